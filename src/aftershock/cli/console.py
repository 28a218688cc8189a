"""What all commands share: exit statuses, messages and kinds of argument."""

import sys
from argparse import ArgumentTypeError
from collections.abc import Iterable

from aftershock.wording import PREFIX, printable

OK = 0
FOUND_PROBLEM = 1
ERROR = 2
INTERRUPTED = 130


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def show(line: str) -> None:
    print(printable(line))


def complain(cause: str, remedy: str = "", output: Iterable[str] = ()) -> None:
    tell(f"{PREFIX}{cause}.")
    for line in output:
        tell(f"  | {line}")
    if remedy:
        tell(f"  {remedy}")


def positive_integer(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise ArgumentTypeError(f"{word!r} is not a whole number above 0")
    return int(word)
