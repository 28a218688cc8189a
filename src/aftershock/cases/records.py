"""Test cases and their results, as plain records."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class Step(NamedTuple):
    action: str
    expected: str = ""
    data: str = ""


class Case(NamedTuple):
    # As its source spells it: C7, PROJ-T1, or a pytest node id.
    id: str
    title: str
    # From the top folder down.
    folder: Sequence[str] = ()
    tags: Sequence[str] = ()
    # Its objective and preconditions.
    description: str = ""
    steps: Sequence[Step] = ()
    automated: bool = False
    # Keys such as PROJ-123 or #42.
    tickets: Sequence[str] = ()
    # The ids of the cases that it is linked to.
    links: Sequence[str] = ()
    # How many seconds it should take.
    estimate: float | None = None


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    BLOCKED = "blocked"
    SKIPPED = "skipped"
    UNTESTED = "untested"


class Result(NamedTuple):
    case_id: str
    status: Status
    seconds: float | None = None
    message: str = ""


def case_key(case_id: str) -> str:
    """What two spellings of one id share: C7, c7 and 7 name the same case."""
    number = re.fullmatch(r"[Cc]?0*([0-9]+)", case_id.strip())
    return number[1] if number else case_id.strip()
