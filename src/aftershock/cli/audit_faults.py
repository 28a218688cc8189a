"""`aftershock audit faults`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.audit.faults.campaign import ATTEMPTS_PER_FAULT, audit_faults
from aftershock.cli.auditing import add_shared_arguments, report
from aftershock.cli.console import positive_integer, tell

EXAMPLE = "aftershock audit faults --count 50 --seed 7 -- tests/unit"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--count",
        type=positive_integer,
        default=20,
        metavar="N",
        help=f"faults that must break a test, in at most {ATTEMPTS_PER_FAULT} attempts for each "
        "(default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="chooses the faults (default: %(default)s)"
    )
    add_shared_arguments(parser)


def run(options: Namespace) -> int:
    audit = audit_faults(
        Path.cwd(),
        options.pytest_args,
        count=options.count,
        seed=options.seed,
        timeout=options.timeout,
        progress=tell,
    )
    return report(audit, options)
