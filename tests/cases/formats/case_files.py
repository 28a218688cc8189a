"""Small files of test cases, and ways to read them."""

import io
from textwrap import dedent

import pytest
import xlsxwriter

from aftershock.cases.formats import read_cases
from aftershock.errors import UserError


def read(name, content, columns=None):
    if isinstance(content, str):
        content = dedent(content).encode()
    return read_cases(name, content, columns)


def only_case(name, content):
    (case,) = read(name, content).cases
    return case


def refusal(name, content, columns=None):
    with pytest.raises(UserError) as raised:
        read(name, content, columns)
    return f"{raised.value.cause}. {raised.value.remedy}"


def workbook(*grids, finish=lambda book, sheet: None):
    """`finish` is called with the last sheet."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "d-mmm"}) as book:
        for grid in grids:
            sheet = book.add_worksheet()
            for number, row in enumerate(grid):
                sheet.write_row(number, 0, row)
        finish(book, sheet)
    return file.getvalue()
