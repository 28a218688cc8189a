"""CSV whose cells stay text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Where Excel expects semicolons it ignores the quotes of a file with commas, and starts a cell
# after each semicolon and line break. Apostrophes that are already there count as part of the
# formula, so that adding one can be undone.
_CELL_START = r"(?:\A|(?<=[;\r\n]))"
_FORMULA = r"""(?=['" \t]*+[-=+@\uff0d\uff1d\uff0b\uff20])"""
_UNGUARDED = re.compile(rf"\A(?=[\t\r])|{_CELL_START}{_FORMULA}")
_GUARD = re.compile(rf"{_CELL_START}'{_FORMULA}")


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Text that could start a formula gets an apostrophe before it. Numbers stay numbers."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_guarded, row) for row in rows)
    return text.getvalue()


def _guarded(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    return _UNGUARDED.sub("'", str(cell))


def without_guards(cell: str) -> str:
    return _GUARD.sub("", cell) if "'" in cell else cell
