"""What reading a file of test cases gives."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from aftershock.cases.records import Case


class Field(StrEnum):
    """What a table's column holds."""

    ID = "id"
    TITLE = "title"
    FOLDER = "folder"
    TAGS = "tags"
    DESCRIPTION = "description"
    # One step's action, or all of a case's steps.
    STEPS = "steps"
    DATA = "data"
    EXPECTED = "expected"
    AUTOMATED = "automated"
    TICKETS = "tickets"
    LINKS = "links"
    ESTIMATE = "estimate"
    # Jira's issue type, which tells tests from preconditions and test sets.
    KIND = "kind"
    IGNORED = "ignored"


class Imported(NamedTuple):
    cases: Sequence[Case]
    # What was left out or assumed. Each names its file, and has no final stop.
    notices: Sequence[str]
    # Such as "TestRail CSV".
    format: str


class Preview(NamedTuple):
    format: str
    headers: Sequence[str]
    # The first rows, each as long as `headers`.
    rows: Sequence[Sequence[str]]
    # The guess for each column. Only tables have columns to correct: for other files it is empty.
    fields: Sequence[Field]
