"""The `aftershock` command."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from io import TextIOWrapper

from aftershock.audit.errors import AuditError
from aftershock.cli import audit
from aftershock.cli.console import ERROR, INTERRUPTED, complain
from aftershock.rules import Doubt, internal_error

COMMANDS = (audit,)
EXAMPLE = """\
example:
  aftershock audit faults --count 20

To select tests, run pytest itself: pytest --impact
"""


def main(words: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(words)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A cancelled CI job cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = options.run(options)
        return status
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except AuditError as error:
        complain(error.cause, error.remedy, error.output)
    except Doubt as doubt:
        complain(doubt.notice.cause, doubt.notice.remedy)
    except OSError as error:
        complain(str(error))
    except Exception as error:
        if os.environ.get("AFTERSHOCK_DEBUG"):
            raise
        notice = internal_error(error)
        complain(notice.cause, notice.remedy)
    return ERROR


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aftershock",
        description="Test impact analysis for pytest.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('aftershock')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_to(commands)
    return parser
