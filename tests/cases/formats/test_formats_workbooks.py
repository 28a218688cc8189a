"""What Excel adds to a table: types, sheets and merged cells."""

from datetime import date

import pytest
from case_files import read, refusal, workbook

from aftershock.cases.formats import Field, preview
from aftershock.cases.records import Case, Step

PAY = [["ID", "Title"], ["C1", "Pay"]]


def test_typed_cells_read_as_they_look():
    rows = [["ID", "Title", "Automated", "Data"], [7, 404, True, 0.1], [8.0, "Ship", False, None]]
    rows.append([123456789012, "Born", None, date(2024, 2, 29)])
    assert read("a.xlsx", workbook(rows)).cases == [
        Case("7", "404", steps=(Step("", data="0.1"),), automated=True),
        Case("8", "Ship"),
        Case("123456789012", "Born", steps=(Step("", data="2024-02-29"),)),
    ]


def test_an_id_that_became_a_date_is_refused_with_the_row_that_excel_shows():
    rows = [[], [], [None, "ID", "Title"], [None, date(2026, 3, 1), "Pay"]]
    assert "a.xlsx, row 4: the id '2026-03-01' has become" in refusal("a.xlsx", workbook(rows))


def test_a_formula_gives_its_value_and_an_error_is_named():
    def formula(value):
        return workbook(PAY, finish=lambda _, sheet: sheet.write_formula(1, 0, "=X1", None, value))

    assert read("a.xlsx", formula("C5")).cases == [Case("C5", "Pay")]
    assert "row 2: the id is the error #REF!" in refusal("a.xlsx", formula("#REF!"))


def test_a_merged_cell_belongs_to_each_of_its_rows():
    rows = [[], [None, "Module", "ID", "Title"], *([None, None, n, f"T{n}"] for n in (1, 2, 3))]
    content = workbook(rows, finish=lambda _, sheet: sheet.merge_range("B3:B4", "Shop"))
    assert [case.folder for case in read("a.xlsx", content).cases] == [("Shop",), ("Shop",), ()]


def test_each_sheet_of_cases_is_read_and_notes_are_not():
    notes, totals = [["Exported on Monday"]], [["State", "Count"], ["Passed", 3]]
    content = workbook(notes, PAY, [], totals, [["Name", "Key"], ["Ship", "C2"]])
    cases, notices, _ = read("a.xlsx", content)
    assert cases == [Case("C1", "Pay"), Case("C2", "Ship")]
    assert notices == ["a.xlsx, sheet 'Sheet4' has no header of test cases, and was not read"]
    assert preview("a.xlsx", content).headers == ["ID", "Title"]


def test_corrections_hold_for_each_sheet_with_the_same_headers():
    content = workbook([["Nr", "Titel"], [1, "Zahlen"]], [["Nr", "Titel"], [2, "Senden"]])
    cases = read("a.xlsx", content, {0: Field.ID, 1: Field.TITLE}).cases
    assert cases == [Case("1", "Zahlen"), Case("2", "Senden")]


def test_a_hidden_sheet_is_left_out_with_a_notice():
    content = workbook(PAY, [["ID", "Title"], ["C2", "Old"]], finish=lambda _, sheet: sheet.hide())
    notice = "a.xlsx, sheet 'Sheet2' is hidden, and was not read"
    assert read("a.xlsx", content) == ([Case("C1", "Pay")], [notice], "Excel")


def test_one_id_on_two_sheets_is_refused():
    message = refusal("a.xlsx", workbook(PAY, PAY))
    assert "sheet 'Sheet2', row 2: sheet 'Sheet1', row 2 already has the id 'C1'" in message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(PAY)[:900], "not a readable Excel workbook"),
        (b"ID,Title\n1,Pay", "not a readable Excel workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old or password-protected"),
        (workbook([]), "no visible sheet that holds anything"),
    ],
    ids=["cut short", "text", "xls", "empty"],
)
def test_what_is_no_workbook_is_refused(content, message):
    assert message in refusal("a.xlsx", content)
