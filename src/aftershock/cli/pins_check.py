"""`aftershock pins check`."""

import sys
from argparse import ArgumentParser, Namespace

from aftershock.cases.linking import link_pins, unknown_tests
from aftershock.cases.views.document import VERSION, as_json, pin_entry, stale_entry
from aftershock.cases.views.phrases import describe_pin, describe_stale
from aftershock.cli import case_inputs
from aftershock.cli.console import FOUND_PROBLEM, OK
from aftershock.outline.cache import collector_paused
from aftershock.pins.declared import scan_repository
from aftershock.pins.locating import check_pins
from aftershock.pins.model import PinSource, StalePin
from aftershock.repo.repository import Repository
from aftershock.repo.snapshots import Snapshot
from aftershock.wording import counted, printable

EXAMPLE = "aftershock pins check --cases cases.csv"


def add_arguments(parser: ArgumentParser) -> None:
    case_inputs.add_inputs(parser, needs_cases=False)
    case_inputs.add_files(parser, "--other-cases", "other projects' cases, to tell their ids apart")
    parser.add_argument("--ref", help="check a commit (default: the working tree)")
    parser.add_argument("--format", choices=("text", "json"), default="text")


@collector_paused()
def run(options: Namespace) -> int:
    repository = Repository.around(options.repo)
    if options.ref:
        snapshot = Snapshot(repository, options.ref)
    else:
        snapshot = case_inputs.open_checkout(repository)
    pins, problems = declared = scan_repository(snapshot)
    declared.include(case_inputs.read_pins(options.pins))
    declared.include(case_inputs.read_ticket_pins(snapshot, options.pins))
    problems += unknown_tests(snapshot, pins)
    # A marker was read from the very lines that it pins.
    located = check_pins(snapshot, [pin for pin in pins if pin.source != PinSource.ANNOTATION])
    stale = [StalePin(each.pin, each.stale) for each in located if each.stale]
    if options.cases:
        catalog = case_inputs.load_index(repository, options.cases).catalog
        others = [case_inputs.load_index(repository, [each]) for each in options.other_cases]
        foreign = [case.id for index in others for case in index.catalog.cases]
        pins, unlinked = link_pins(pins, catalog, foreign)
        problems += unlinked
    problems = list(dict.fromkeys(problems))
    if options.format == "json":
        document = {
            "version": VERSION,
            "pins": [pin_entry(pin) for pin in pins],
            "stale_pins": [stale_entry(each) for each in stale],
            "problems": [problem._asdict() for problem in problems],
        }
        sys.stdout.write(as_json(document))
    else:
        moved = [
            f"{each.pin.origin}: the pin of {describe_pin(each.pin)} has moved to {each.path}"
            for each in located
            if each.path != each.pin.path and each.pin.source != PinSource.TICKET
        ]
        counts = f"{counted(len(pins), 'pin')}, {len(stale):,} stale, "
        counts += counted(len(problems), "problem")
        counts += "." if options.cases else ". Pass --cases to check their ids and tags too."
        for line in (*map(str, problems), *map(describe_stale, stale), *moved, counts):
            print(printable(line))
    return FOUND_PROBLEM if problems or stale else OK
