"""A grid of cells with its header found, from CSV or a workbook."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from aftershock.cases.formats.headers import likeness
from aftershock.cases.formats.limits import MAX_BYTES
from aftershock.cases.formats.values import clean, decoded
from aftershock.errors import UserError

_SEPARATORS = ",;\t|:"
_HEADER_WITHIN = 30
_SAMPLES = 200
_MAX_COLUMNS = 16_384

# A cell of HTML may hold a whole picture.
csv.field_size_limit(MAX_BYTES)


class Row(NamedTuple):
    # As a spreadsheet numbers it.
    number: int
    cells: Sequence[str]


class Sheet(NamedTuple):
    # The file, and the sheet if the file has several.
    place: str
    header: Row
    # The first rows below the header, cleaned and as long as it.
    samples: Sequence[Sequence[str]]
    # All the rows below the header that hold anything. They can be read once.
    rows: Iterator[Row]
    is_csv: bool = False


def sheet_of(place: str, grid: Iterable[Sequence[str]]) -> Sheet | None:
    """None if no cell holds anything."""
    rows = _filled(grid)
    head = list(islice(rows, _SAMPLES))
    if not head:
        return None
    at = _header_index(head[:_HEADER_WITHIN])
    header = Row(head[at].number, [clean(cell) for cell in head[at].cells])
    width = len(header.cells)
    if width > _MAX_COLUMNS:
        raise UserError(f"{place} is over the limit of {_MAX_COLUMNS:,} columns")
    below = head[at + 1 :]
    samples = [[*map(clean, cells[:width]), *[""] * (width - len(cells))] for _, cells in below]
    # Exports that were pasted together repeat the header.
    repeated = head[at].cells
    body = (row for row in chain(below, rows) if row.cells != repeated)
    return Sheet(place, header, samples, body)


def csv_sheet(name: str, content: bytes) -> Sheet:
    text = decoded(name, content)
    if text.startswith("```"):
        # It was copied from a chat or a README, with its fences.
        text = text.rstrip().removesuffix("```")
    if hint := re.match(r'"?sep=([^\w\r\n" ])"?[\r\n]', text):
        separator, text = hint[1], text[hint.end() :].removeprefix("\n")
    else:
        separator = max(_SEPARATORS, key=lambda separator: _fit(text[:100_000], separator))
    sheet = sheet_of(name, _csv_rows(name, text, separator))
    if sheet is None:
        raise UserError(f"{name} is empty")
    return sheet._replace(rows=_within_header(sheet, separator), is_csv=True)


def _filled(grid: Iterable[Sequence[str]]) -> Iterator[Row]:
    return (Row(number, cells) for number, cells in enumerate(grid, 1) if "".join(cells).strip())


def _header_index(rows: Sequence[Row]) -> int:
    """The row that names the most fields. Failing that, the first that is no title or note."""
    scores = [likeness(row.cells[:_MAX_COLUMNS]) for row in rows]
    if max(scores) > 1:
        return scores.index(max(scores))
    widths = [sum(map(bool, row.cells)) for row in rows]
    wide = [at for at, width in enumerate(widths) if 2 * width > max(widths)]
    return next((at for at in wide[:2] if scores[at]), wide[0])


def _fit(head: str, separator: str) -> tuple[int, int]:
    """How well the separator divides the header."""
    rows: list[Row] = []
    with suppress(UserError):
        rows.extend(islice(_filled(_csv_rows("", head, separator)), _HEADER_WITHIN))
    if not rows:
        return 0, 0
    header = rows[_header_index(rows)].cells
    known = likeness(header)
    # One known word is as likely to come from a line such as `Name: Sprint 3`.
    return known if known > 1 else 0, len(header) if separator != ":" else 0


def _csv_rows(name: str, text: str, separator: str) -> Iterator[list[str]]:
    # A StringIO would hold four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    read = 0
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            read += 1
            yield cells
    except csv.Error:
        raise UserError(
            f"{name}, row {read + 1}: a cell starts with a quote, but does not end with one",
            'Put the whole cell in quotes, and write each quote inside it as "".',
        ) from None


def _within_header(sheet: Sheet, separator: str) -> Iterator[Row]:
    """A separator in unquoted text moves the rest of its row into the wrong columns."""
    width = len(sheet.header.cells)
    first_width = 0
    for row in sheet.rows:
        count = len(row.cells)
        # Some programs end each row but the header with a separator.
        first_width = first_width or count
        if count > width and (count > first_width or "".join(row.cells[width:]).strip()):
            raise UserError(
                f"{sheet.place}, row {row.number}: it has {count} cells, "
                f"but the header has {width}",
                f"Put quotes around each cell that holds a {separator!r}.",
            )
        yield row
