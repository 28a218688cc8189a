"""What the two audit commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from aftershock.audit import document, text
from aftershock.audit.results import Audit
from aftershock.cli.console import FOUND_PROBLEM, OK, tell

FORMATS = {"text": text.render, "json": document.render}


def add_shared_arguments(parser: ArgumentParser) -> None:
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


def report(audit: Audit, options: Namespace) -> int:
    tell("")
    print(FORMATS[options.format](audit))
    return FOUND_PROBLEM if audit.has_miss else OK


def _seconds(word: str) -> float:
    try:
        seconds = float(word)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ArgumentTypeError(f"{word!r} is not a number of seconds above 0")
    return seconds
