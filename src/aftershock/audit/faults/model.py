"""A fault, and the places where one can go."""

import difflib
from enum import StrEnum
from typing import NamedTuple

from aftershock.audit.scratch import Edit


class Area(StrEnum):
    BODY = "function body"
    IMPORT_TIME = "import-time code"
    FIXTURE = "fixture or test support"
    DATA = "data file"


class Splice(NamedTuple):
    """A way to change a file: put `text` in place of a range of its bytes."""

    kind: str
    start: int
    end: int
    text: bytes

    def applied_to(self, content: bytes) -> bytes:
        return content[: self.start] + self.text + content[self.end :]


class Site(NamedTuple):
    area: Area
    splice: Splice
    # The function that has to run for it to show.
    function: str = ""


class Fault(NamedTuple):
    area: Area
    kind: str
    line: int
    # None where the edit adds the file.
    original: bytes | None
    edit: Edit

    @property
    def diff(self) -> str:
        path, old, new = self.edit.path, self.original, self.edit.content
        names = (
            "/dev/null" if old is None else f"a/{path}",
            "/dev/null" if new is None else f"b/{path}",
        )
        if b"\0" in (old or b"") + (new or b""):
            return f"Binary files {names[0]} and {names[1]} differ\n"
        lines = difflib.unified_diff(_lines(old), _lines(new), *names)
        ending = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + ending for line in lines)


def _lines(content: bytes | None) -> list[str]:
    return [line.decode(errors="replace") for line in (content or b"").splitlines(keepends=True)]
