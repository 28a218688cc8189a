"""The sheets of an Excel workbook, as text."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from aftershock.cases.formats.limits import ITEM_BYTES, Budget
from aftershock.cases.formats.sheets import Sheet, sheet_of
from aftershock.cases.formats.values import shown
from aftershock.cases.formats.workbook_size import measured_copy
from aftershock.errors import UserError

_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, ExpatError, LookupError, ValueError)


def workbook_sheets(name: str, content: bytes) -> tuple[list[Sheet], list[str]]:
    """The visible sheets that hold anything, and notices of the hidden ones."""
    try:
        archive, budget = measured_copy(name, content)
        book = CalamineWorkbook.from_filelike(archive)
        listed = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        sheets, notices = [], []
        for entry in listed:
            place = f"{name}, sheet {shown(entry.name)}" if len(listed) > 1 else name
            if entry.visible != SheetVisibleEnum.Visible:
                notices.append(f"{place} is hidden, and was not read")
                continue
            loaded = book.get_sheet_by_name(entry.name, load_merged_cells=True)
            budget.spend(loaded.height * loaded.width * ITEM_BYTES, "with all its sheets")
            if loaded.start and (sheet := sheet_of(place, _grid(loaded, budget))):
                sheets.append(sheet)
    except (*_DAMAGE, CalamineError) as error:
        raise UserError(
            f"{name} is not a readable Excel workbook: {error}", "Save it again as .xlsx or CSV."
        ) from None
    if not sheets:
        raise UserError(f"{name} has no visible sheet that holds anything")
    return sheets, notices


def _grid(sheet: CalamineSheet, budget: Budget) -> Iterator[list[str]]:
    """A cell that is merged down several rows, such as a folder's name, belongs to each."""
    first_column = sheet.start[1] if sheet.start else 0
    merged: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if bottom > top and 0 <= left - first_column < sheet.width:
            merged[top].append((left - first_column, bottom))

    carried: dict[int, tuple[str, int]] = {}
    rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, values in enumerate(rows):
        cells = [value if isinstance(value, str) else _as_text(value) for value in values]
        if carried:
            carried = {column: held for column, held in carried.items() if held[1] >= index}
        # A row that is empty but for merged cells is only there for its height.
        if carried and any(cells):
            for column, (text, _) in carried.items():
                budget.spend(len(text), "with its merged cells")
                cells[column] = cells[column] or text
        for column, bottom in merged.get(index, ()):
            carried[column] = cells[column], bottom
        yield cells


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.15G}"
    if isinstance(value, date):
        return value.isoformat()
    return value.value if isinstance(value, CellError) else str(value)
