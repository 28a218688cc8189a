"""Cases as a file that reads back to the same cases."""

import io
from collections.abc import Iterable, Iterator, Sequence

import yaml

from aftershock.cases.formats.formulas import csv_text
from aftershock.cases.formats.values import join_folder, join_list, shown
from aftershock.cases.records import Case, Step
from aftershock.errors import UserError

# With the width of each column in Excel.
_CASE_HEADERS = {
    "ID": 12,
    "Title": 45,
    "Folder": 28,
    "Tags": 20,
    "Description": 45,
    "Automated": 12,
    "Tickets": 16,
    "Links": 14,
}
_HEADERS = _CASE_HEADERS | {"Step (Action)": 45, "Step (Data)": 25, "Step (Expected)": 45}
_EXCEL_CELL = 32_767
_EXCEL_ROWS = 1_048_576


def write_cases(cases: Iterable[Case], format: str) -> bytes:
    """`format` is csv, xlsx or yaml."""
    if format not in _WRITERS:
        raise UserError(f"cases cannot be written as {shown(format)}", "Use csv, xlsx or yaml.")
    return _WRITERS[format](cases)


def case_rows(cases: Iterable[Case]) -> Iterator[Sequence[str]]:
    """The header, and then a row for each step."""
    yield list(_HEADERS)
    for case in cases:
        cells = [
            case.id,
            case.title,
            join_folder(case.folder),
            join_list(case.tags),
            case.description,
            "yes" if case.automated else "no",
            join_list(case.tickets),
            join_list(case.links),
        ]
        for step in case.steps or [Step("")]:
            yield [*cells, step.action, step.data, step.expected]
            cells = [case.id] + [""] * (len(_CASE_HEADERS) - 1)


def _csv(cases: Iterable[Case]) -> bytes:
    # Without the byte order mark, Excel does not take the file for UTF-8.
    return csv_text(case_rows(cases)).encode("utf-8-sig")


def _xlsx(cases: Iterable[Case]) -> bytes:
    # It is slow to import, and only this needs it.
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    file = io.BytesIO()
    book = Workbook(file, {"in_memory": True})
    sheet = book.add_worksheet("Cases")
    # As text, a cell does not become a formula or a date when someone edits it.
    style = {"num_format": "@", "text_wrap": True, "valign": "top"}
    body, heading = book.add_format(style), book.add_format(style | {"bold": True})
    for column, width in enumerate(_HEADERS.values()):
        sheet.set_column(column, column, width, body)
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(case_rows(cases)):
        if row == _EXCEL_ROWS or max(map(len, cells)) > _EXCEL_CELL:
            raise UserError(
                f"case {shown(cells[0])} does not fit Excel's limits of {_EXCEL_CELL:,} characters "
                f"a cell and {_EXCEL_ROWS:,} rows",
                "Write the cases as csv or yaml.",
            )
        for column, text in enumerate(cells):
            if text:
                sheet.write_string(row, column, text, body if row else heading)
    book.close()
    return file.getvalue()


def _yaml(cases: Iterable[Case]) -> bytes:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    # One case at a time, since the dumper holds many objects for each value.
    entries = (
        yaml.dump([_entry(case)], Dumper=dumper, sort_keys=False, allow_unicode=True, width=10**6)
        for case in cases
    )
    listed = "".join(entries)
    return (f"cases:\n{listed}" if listed else "cases: []\n").encode()


def _entry(case: Case) -> dict[str, object]:
    entry = {
        "id": case.id,
        "title": case.title,
        "folder": list(case.folder),
        "tags": list(case.tags),
        "description": case.description,
        "automated": case.automated,
        "tickets": list(case.tickets),
        "links": list(case.links),
        "steps": [
            _filled({"action": step.action, "data": step.data, "expected": step.expected})
            if step.data or step.expected
            else step.action
            for step in case.steps
        ],
    }
    return _filled(entry)


def _filled(entry: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in entry.items() if value}


_WRITERS = {"csv": _csv, "xlsx": _xlsx, "yaml": _yaml}
