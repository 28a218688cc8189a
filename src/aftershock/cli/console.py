"""What all commands share: exit statuses, messages and the look of their help."""

import argparse
import sys
from collections.abc import Iterable
from typing import TypeAlias

from aftershock.report.terminal import PREFIX, printable

OK = 0
FOUND_PROBLEM = 1
ERROR = 2
INTERRUPTED = 130

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(
    commands: Commands, name: str, purpose: str, example: str
) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=purpose,
        description=purpose,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def complain(cause: str, remedy: str = "", output: Iterable[str] = ()) -> None:
    tell(f"{PREFIX}{cause}.")
    for line in output:
        tell(f"  | {line}")
    if remedy:
        tell(f"  {remedy}")
