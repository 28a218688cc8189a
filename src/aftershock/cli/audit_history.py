"""`aftershock audit history`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.audit.history import audit_history
from aftershock.cli.auditing import add_shared_arguments, report
from aftershock.cli.console import positive_integer, tell

EXAMPLE = "aftershock audit history --commits 40 --format json > audit.json"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--commits",
        type=positive_integer,
        default=20,
        metavar="N",
        help="first-parent commits to replay, ending at HEAD (default: %(default)s)",
    )
    add_shared_arguments(parser)


def run(options: Namespace) -> int:
    audit = audit_history(
        Path.cwd(),
        options.pytest_args,
        count=options.commits,
        timeout=options.timeout,
        progress=tell,
    )
    return report(audit, options)
