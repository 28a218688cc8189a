"""Files that are written."""

import csv
import io
import random
from zipfile import ZipFile

import pytest

from aftershock.cases.formats import csv_text, read_cases, write_cases
from aftershock.cases.records import Case, Step
from aftershock.errors import UserError

FORMATS = ["csv", "xlsx", "yaml"]
PIECES = [
    *"""= + - @ ' " "" , ; / \\ > # : | * & ! ~ { [ a é 表 🙂 007 1.0 no null #42 #N/A 1-Mar <br>
    <p>x</p> <r>x</r> &amp; _x0041_ [] sep=; ---""".split(),
    *(" ", " > ", "1. a", "ID", "Title"),
]
BREAKS = ["\n", "\n2. b", "\n\n", "\t"]


def random_cases(seed):
    choose = random.Random(seed)

    def text(pieces=PIECES):
        return "".join(choose.choices(pieces, k=choose.randint(1, 4))).strip() or "x"

    def prose():
        return choose.choice(["", text(PIECES + BREAKS * 5)])

    def texts():
        return tuple(dict.fromkeys(text() for _ in range(choose.randint(0, 3))))

    def steps():
        drawn = (Step(prose(), prose(), prose()) for _ in range(choose.randint(0, 3)))
        return tuple(filter(any, drawn))

    ids = dict.fromkeys(text() for _ in range(400))
    tickets = ("A-1", "#42")
    return [
        Case(id, text(), texts(), texts(), prose(), steps(), n % 2 == 0, tickets[: n % 3], texts())
        for n, id in enumerate(ids)
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_cases_read_back_the_same(format):
    cases = random_cases(seed=6)
    assert read_cases(f"a.{format}", write_cases(cases, format))[:2] == (cases, [])


@pytest.mark.parametrize("format", FORMATS)
def test_no_cases_read_back_as_none(format):
    assert read_cases(f"a.{format}", write_cases([], format)).cases == []


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1", " =1", "\uff1d1", "a;=1", "a\n=1", 'a;"=1']
)
def test_no_cell_starts_a_formula_whichever_separator_is_assumed(text, separator):
    written = io.StringIO(csv_text([["id", text]]), newline="")
    cells = [cell for row in csv.reader(written, delimiter=separator) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for cell in cells)


def test_numbers_and_plain_text_are_left_alone():
    assert csv_text([[-1, 2.5, "a-b", "it's"]]) == '-1,2.5,"a-b","it\'s"\r\n'


def test_a_workbook_holds_no_formula():
    content = write_cases([Case("=1+1", "{=A1}", description="https://example.com")], "xlsx")
    sheet = ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"<hyperlink" not in sheet


def test_text_that_excel_would_cut_is_refused():
    with pytest.raises(UserError, match="case 'C1' does not fit Excel's limits"):
        write_cases([Case("C1", "T", description="x" * 40_000)], "xlsx")


def test_an_unknown_format_is_refused():
    with pytest.raises(UserError, match="cannot be written as 'pdf'"):
        write_cases([], "pdf")
