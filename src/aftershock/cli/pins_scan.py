"""`aftershock pins scan`."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.cases.linking import link_pins
from aftershock.cases.ticket_scan import (
    FULL_HISTORY,
    MAX_FILES_IN_COMMIT,
    RECENT,
    Scan,
    Window,
    removal_key,
    scan_tickets,
)
from aftershock.cases.views.phrases import describe_pin
from aftershock.cli import case_inputs
from aftershock.cli.console import OK, positive_integer
from aftershock.errors import UserError
from aftershock.outline.cache import collector_paused
from aftershock.pins import documents
from aftershock.pins.declared import TICKET_FILE, scan_repository
from aftershock.pins.files import PinFile, read_pin_file, write_pin_file
from aftershock.pins.model import PinSource
from aftershock.repo.repository import Repository
from aftershock.repo.snapshots import Snapshot
from aftershock.wording import counted, printable

EXAMPLE = "aftershock pins scan --cases cases.csv --all"
SIGNATURE = "Written by `aftershock pins scan`"
HEADER = f"""\
# {SIGNATURE}, which keeps no comments.
# To remove a pin for good, delete its entry. `made` is how later scans know.
"""


def add_arguments(parser: ArgumentParser) -> None:
    case_inputs.add_inputs(parser, needs_cases=True)
    parser.add_argument("--ref", default="HEAD", help="the branch to read (default: %(default)s)")
    for name, default in RECENT._asdict().items():
        parser.add_argument(
            f"--{name}",
            type=positive_integer,
            metavar="N",
            help=f"go back at most this many {name} (default: {default})",
        )
    parser.add_argument("--all", action="store_true", help="read the whole history")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help=f"(default: {TICKET_FILE} in the top folder)"
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would change")


@collector_paused()
def run(options: Namespace) -> int:
    repository = Repository.around(options.repo)
    if repository.is_bare and not options.output:
        raise UserError(
            "a bare repository has no folder for the pins", "Name a file with --output."
        )
    file = options.output or Path(os.path.relpath(repository.folder / TICKET_FILE))
    tip = Snapshot(repository, options.ref)
    (earlier, _), made = _read_own(file)
    catalog = case_inputs.load_index(repository, options.cases).catalog
    others = case_inputs.refuse_unreadable(case_inputs.read_pins(options.pins))
    others.include(
        scan_repository(case_inputs.open_checkout(repository) if options.ref == "HEAD" else tip)
    )
    existing = [p for p in link_pins(others.pins, catalog).pins if p.source != PinSource.TICKET]
    removed = set(made).difference(map(removal_key, earlier))
    defaults = FULL_HISTORY if options.all else RECENT
    window = Window(options.days or defaults.days, options.commits or defaults.commits)
    scan = scan_tickets(tip, catalog, existing + earlier, removed, window)
    dropped = set(scan.dropped)
    pins = sorted(
        [pin for pin in earlier if pin not in dropped] + scan.added,
        key=lambda pin: (pin.path, pin.symbol, pin.case_id),
    )
    if (scan.added or dropped) and not options.dry_run:
        _replace(file, HEADER + write_pin_file(pins, removed.union(map(removal_key, pins))))
    _report(scan, f"{file} {'would hold' if options.dry_run else 'holds'}", len(pins))
    return OK


def _read_own(file: Path) -> PinFile:
    """All that is in the file has to survive being written again."""
    content = documents.read(file) if file.exists() else b""
    found = read_pin_file(str(file), content)
    for problem in found.declared.problems:
        raise UserError(str(problem), "Mend it, and scan again.")
    foreign = [p.origin for p in found.declared.pins if p.source != PinSource.TICKET or p.tag]
    is_ours = found.made or SIGNATURE.encode() in content or not content.strip()
    if foreign or not is_ours:
        raise UserError(
            f"{foreign[0] if foreign else file}: a scan did not write this, and would replace it",
            "Keep it in another file, or name another with --output.",
        )
    return found


def _replace(file: Path, content: str) -> None:
    if len(encoded := content.encode()) > documents.MAX_BYTES:
        limit = f"{documents.MAX_BYTES // 10**6} MB"
        raise UserError(f"the pins would take over {limit}", "Scan fewer commits.")
    if not file.parent.is_dir():
        raise UserError(f"{file.parent} is no folder")
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        draft = Path(scratch, file.name)
        draft.write_bytes(encoded)
        draft.replace(file)


def _report(scan: Scan, holds: str, total: int) -> None:
    for sign, pins in (("-", scan.dropped), ("+", scan.added)):
        for pin in pins:
            print(printable(f"{sign} {describe_pin(pin)} ({pin.note} in {pin.commit[:8]})"))
    read = (
        f"Read {counted(scan.commits_read, 'commit')}: {scan.commits_linked:,} with linked tickets"
    )
    if scan.commits_skipped:
        read += f", {scan.commits_skipped:,} of them skipped for over {MAX_FILES_IN_COMMIT} files"
    print(f"{read}.")
    changes = f"{len(scan.added):,} added, {len(scan.dropped):,} dropped"
    print(
        printable(
            f"{holds} {counted(total, 'pin')} ({changes})."
            if total or scan.dropped
            else "No pins to write."
        )
    )
