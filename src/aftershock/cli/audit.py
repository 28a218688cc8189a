"""`aftershock audit faults` and `aftershock audit history`."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from aftershock.audit import document, text
from aftershock.audit.faults.campaign import ATTEMPTS_PER_FAULT, audit_faults
from aftershock.audit.history import audit_history
from aftershock.audit.results import Audit
from aftershock.cli.console import FOUND_PROBLEM, OK, Commands, add_command, tell

FORMATS = {"text": text.render, "json": document.render}


def add_to(commands: Commands) -> None:
    audit = add_command(
        commands,
        "audit",
        "Check on your own code that no test is skipped wrongly.",
        "aftershock audit faults --count 20",
    )
    audits = audit.add_subparsers(title="audits", metavar="AUDIT", required=True)

    faults = add_command(
        audits,
        "faults",
        "Seed faults in a scratch copy, and compare selections with full runs.",
        "aftershock audit faults --count 50 --seed 7 -- tests/unit",
    )
    faults.add_argument(
        "--count",
        type=_positive_integer,
        default=20,
        metavar="N",
        help=f"faults that must break a test, in at most {ATTEMPTS_PER_FAULT} attempts for each "
        "(default: %(default)s)",
    )
    faults.add_argument(
        "--seed", type=int, default=0, metavar="S", help="chooses the faults (default: %(default)s)"
    )
    _add_shared_arguments(faults)
    faults.set_defaults(run=_run_faults)

    history = add_command(
        audits,
        "history",
        "Replay commits in a scratch clone, and compare selections with full runs.",
        "aftershock audit history --commits 40 --format json > audit.json",
    )
    history.add_argument(
        "--commits",
        type=_positive_integer,
        default=20,
        metavar="N",
        help="first-parent commits to replay, ending at HEAD (default: %(default)s)",
    )
    _add_shared_arguments(history)
    history.set_defaults(run=_run_history)


def _add_shared_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="(default: %(default)s)")
    parser.add_argument(
        "--timeout",
        type=_seconds,
        metavar="S",
        help="seconds after which a run counts as hanging (default: from the first runs)",
    )
    parser.add_argument(
        "pytest_args", nargs="*", metavar="-- PYTEST_ARGS", help="passed to every pytest run"
    )


def _run_faults(options: Namespace) -> int:
    audit = audit_faults(
        Path.cwd(),
        options.pytest_args,
        count=options.count,
        seed=options.seed,
        timeout=options.timeout,
        progress=tell,
    )
    return _report(audit, options)


def _run_history(options: Namespace) -> int:
    audit = audit_history(
        Path.cwd(),
        options.pytest_args,
        count=options.commits,
        timeout=options.timeout,
        progress=tell,
    )
    return _report(audit, options)


def _report(audit: Audit, options: Namespace) -> int:
    tell("")
    print(FORMATS[options.format](audit), flush=True)
    return FOUND_PROBLEM if audit.has_miss else OK


def _positive_integer(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise ArgumentTypeError(f"{word!r} is not a whole number above 0")
    return int(word)


def _seconds(word: str) -> float:
    try:
        seconds = float(word)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ArgumentTypeError(f"{word!r} is not a number of seconds above 0")
    return seconds
