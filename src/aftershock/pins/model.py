"""Pins, as plain records."""

from enum import StrEnum
from typing import NamedTuple


class PinKind(StrEnum):
    FILE = "file"
    LINES = "lines"
    SYMBOL = "symbol"
    GLOB = "glob"


class PinSource(StrEnum):
    MANUAL = "manual"
    AI = "ai"
    ANNOTATION = "annotation"
    MAP_FILE = "map-file"
    TICKET = "ticket"


class Span(NamedTuple):
    """Lines, counted from 1, with both ends."""

    start: int
    end: int

    def __str__(self) -> str:
        return str(self.start) if self.start == self.end else f"{self.start}-{self.end}"

    @property
    def size(self) -> int:
        return self.end - self.start + 1

    def holds(self, line: int) -> bool:
        return self.start <= line <= self.end


class Pin(NamedTuple):
    # Empty while it names a tag instead.
    case_id: str
    kind: PinKind
    # From the top of the repository. For a glob, the pattern.
    path: str
    lines: Span | None = None
    symbol: str = ""
    # The commit in which the path and the lines mean what they say.
    commit: str = ""
    source: PinSource = PinSource.MANUAL
    note: str = ""
    tag: str = ""
    # Where it is written down, such as testmap.yml:12, or a database's key.
    origin: str = ""

    @property
    def target(self) -> tuple[PinKind, str, Span | None, str]:
        """What two pins to the same code share."""
        return self.kind, self.path, self.lines, self.symbol

    @property
    def place(self) -> str:
        if self.kind == PinKind.SYMBOL:
            return f"{self.symbol} in {self.path}"
        return f"{self.path}:{self.lines}" if self.kind == PinKind.LINES else self.path


class Staleness(StrEnum):
    FILE_GONE = "its file does not exist"
    LINES_GONE = "its lines can no longer be found"
    SYMBOL_GONE = "its symbol is not in the file"
    NO_ANCHOR = "it does not say in which `commit` its lines were counted"
    ANCHOR_GONE = "the commit in which its lines were counted is not here, or lacks the file"
    UNREADABLE = "its file is binary or too large to search"
    NO_MATCH = "its pattern matches no file"


class StalePin(NamedTuple):
    pin: Pin
    why: Staleness


class ProblemKind(StrEnum):
    SYNTAX = "syntax"
    BAD_ENTRY = "bad-entry"
    UNKNOWN_CASE = "unknown-case"
    OTHER_PROJECT = "other-project"
    EMPTY_TAG = "empty-tag"
    UNKNOWN_TEST = "unknown-test"


class Problem(NamedTuple):
    kind: ProblemKind
    origin: str
    message: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}" if self.origin else self.message


class Declared(NamedTuple):
    """What some files say. Valid entries apply even where others have problems."""

    pins: list[Pin]
    problems: list[Problem]

    def include(self, other: "Declared") -> None:
        self.pins.extend(other.pins)
        self.problems.extend(other.problems)
