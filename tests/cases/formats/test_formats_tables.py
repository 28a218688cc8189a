"""A plain table, as people type and save it."""

import pytest
from case_files import only_case, read, refusal

from aftershock.cases.formats import Field, preview
from aftershock.cases.records import Case, Step

CLEAN = """\
ID,Title,Steps,Tags,Folder,References
C1,Pay by card,Open the cart,smoke,Shop/Checkout,SHOP-12
C2,Café menu,Open the menu,,Shop,#42
"""
CASES = [
    Case(
        "C1",
        "Pay by card",
        ("Shop", "Checkout"),
        ("smoke",),
        steps=(Step("Open the cart"),),
        tickets=("SHOP-12",),
    ),
    Case("C2", "Café menu", ("Shop",), steps=(Step("Open the menu"),), tickets=("#42",)),
]
HEADER, FIRST, SECOND = CLEAN.splitlines()

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "colons": CLEAN.replace(",", ":"),
    "padded": CLEAN.replace(",", " , "),
    "byte order mark": "\ufeff" + CLEAN,
    "separator line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title rows": "Regression; spring, 2026\nName: Sprint 3\n,,,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "repeated header": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}",
    "empty rows": f"\n{HEADER}\n,,,,,\n{FIRST}\n  \n{SECOND}\n,,,,,\n",
    "header case": f"{HEADER.upper().replace(',', ' ,')}\n{FIRST}\n{SECOND}",
    "trailing separator": f"{HEADER}\n{FIRST},\n{SECOND},\n",
    "reversed": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "extra column": f"{HEADER},Remarks\n{FIRST},fine\n{SECOND},fine",
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_saved_file_reads_like_a_clean_one(text):
    assert read("Cases.CSV", text.encode()) == (CASES, [], "CSV")


@pytest.mark.parametrize("later", [",", "C1,", "1,Pay", ",Pay"])
def test_later_rows_add_steps_however_they_name_the_case(later):
    text = f"ID,Title,Step,Expected,Tags\nC1,Pay,1. Open,1. Opens,a\n{later},2. Click,Paid,b\n"
    steps = (Step("Open", "Opens"), Step("Click", "Paid"))
    assert only_case("a.csv", text) == Case("C1", "Pay", tags=("a", "b"), steps=steps)


def test_a_row_far_from_its_case_joins_it_with_a_notice():
    cases, notices, _ = read("a.csv", "ID,Title,Steps\n1,Pay,Open\n2,Ship,Pack\n1,Pay,Click\n")
    assert cases[0].steps == (Step("Open"), Step("Click"))
    assert "(row 4)" in notices[0]


@pytest.mark.parametrize(
    ("actions", "expected", "steps"),
    [
        ("1. Open\n2. Pay", "1. Opens\n2. Paid", [("Open", "Opens"), ("Pay", "Paid")]),
        ("Step 1:\nOpen\nStep 2:\nPay", "", [("Open", ""), ("Pay", "")]),
        ("1) Open|2) Pay", "Paid", [("Open", ""), ("Pay", "Paid")]),
        ("1. Open\nthe cart\n2. Pay", "2. Paid", [("Open\nthe cart", ""), ("Pay", "Paid")]),
        ("1. A\n2. B\n3. C", "1. X\n2. Y", [("A", ""), ("B", ""), ("C", "1. X\n2. Y")]),
        ("1.5 kg is entered\n2.5 kg too", "", [("1.5 kg is entered\n2.5 kg too", "")]),
        (
            "<ol><li><p>Open</p></li><li>Pay &amp; go</li></ol>",
            "",
            [("Open", ""), ("Pay & go", "")],
        ),
        ("<p>Type <name></p><p>Save</p>", "a<br />b", [("Type <name>\nSave", "a\nb")]),
        ("Type <b>x</b> and <script>", "a < b", [("Type <b>x</b> and <script>", "a < b")]),
        ("'-- OR 1=1", "", [("'-- OR 1=1", "")]),
        ("[{}] is sent", "", [("[{}] is sent", "")]),
    ],
)
def test_the_steps_in_one_cell(actions, expected, steps):
    case = only_case("a.csv", f'ID,Title,Steps,Expected\n1,T,"{actions}","{expected}"'.encode())
    assert [step[:2] for step in case.steps] == steps


def test_a_column_of_step_numbers_is_not_the_steps():
    case = only_case("a.csv", "ID,Title,Step,Action\n1,Pay,1,Open\n1,Pay,2,Click\n")
    assert case.steps == (Step("Open"), Step("Click"))


@pytest.mark.parametrize(
    ("cell", "tickets"),
    [
        ("A-1, B-2; #3", ("A-1", "B-2", "#3")),
        ("A-1 AB#7 group/project#42", ("A-1", "AB#7", "group/project#42")),
        ("A-1: Sign-in page", ("A-1",)),
        ("REQ-AUTH-1.2", ("REQ-AUTH-1.2",)),
        ("https://jira.example/browse/A-1?x=1", ("A-1",)),
        ("https://git.example/group/project/-/issues/42", ("group/project#42",)),
        ("42", ("42",)),
        ("the wiki", ("the wiki",)),
    ],
)
def test_tickets_are_reduced_to_their_keys(cell, tickets):
    assert only_case("a.csv", f'ID,Title,Tickets\n1,T,"{cell}"').tickets == tickets


@pytest.mark.parametrize(
    ("typed", "ids"),
    [(["7.0", "1,200"], ["7", "1200"]), (["1.0", "1.1"], ["1.0", "1.1"]), (["007"], ["007"])],
)
def test_ids_that_became_numbers(typed, ids):
    text = "ID;Title\n" + "".join(f"{id};Case {id}\n" for id in typed)
    assert [case.id for case in read("a.csv", text).cases] == ids


def test_a_case_without_an_id_is_named_by_folder_and_title():
    cases, notices, _ = read("a.csv", "Title,Module,Sub module\nPay,Shop,Cart\nShip,Shop,\n")
    assert [case.id for case in cases] == ["Shop/Cart/Pay", "Shop/Ship"]
    assert "missing id of 2 cases (row 2, row 3)" in notices[0]


def test_a_description_is_the_title_where_there_is_no_other():
    case = only_case("a.csv", "Test Case ID,Pre-conditions,Description\nT1,Signed in,Pay\n")
    assert (case.title, case.description) == ("Pay", "Signed in")


@pytest.mark.parametrize(("cell", "id"), [("TC01", "TC01"), ("Pay by card", "Pay by card")])
def test_a_column_called_test_case_holds_ids_or_titles(cell, id):
    case = only_case("a.csv", f"Test Case,Description\n{cell},Pay by card\n")
    assert (case.id, case.title) == (id, "Pay by card")


def test_an_issue_key_beside_a_better_id_is_a_ticket():
    case = only_case("a.csv", "Issue key,ID,Title\nA-1,7,Pay\n")
    assert (case.id, case.tickets) == ("7", ("A-1",))


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("ID,Title,Automated\n1,T,partly", "automation is 'partly' count as manual"),
        ("ID,Title,Steps\n1,T,#NAME?", "count as empty cells (row 2)"),
        ("ID,Title,How\n1,T,Open the cart and pay", "'How' went unread"),
        ("ID,Title", "holds no cases"),
    ],
)
def test_what_was_assumed_is_a_notice(text, notice):
    (given,) = read("a.csv", text).notices
    assert notice in given


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,Pay,x\n\nC1,Ship,y", "row 4: row 2 already has the id 'C1'"),
        ("1,,x", "row 2: '1' has no title"),
        (",,x", "row 2: it has neither an id nor a title"),
        ("1,Pay, then leave,x", "row 2: it has 4 cells, but the header has 3"),
        ("1,Pay,x\n2,Pay, then leave,", "row 3: it has 4 cells"),
        ('1,Pay,x\n2,"Ship,y\n3,Leave,z', "row 3: a cell starts with a quote"),
        ("1.23457E+11,Pay,x", "row 2: the id '1.23457E+11' has become a date or a rounded"),
        ("1-Mar,Pay,x", "row 2: the id '1-Mar' has become a date"),
        ("#REF!,Pay,x", "row 2: the id is the error #REF!"),
    ],
)
def test_a_faulty_row_is_named(rows, message):
    assert f"a.csv, {message}" in refusal("a.csv", f"ID,Title,Steps\n{rows}")


def test_another_encoding_is_refused_with_its_line():
    assert "line 3: the text is not UTF-8" in refusal("a.csv", CLEAN.encode("cp1252"))


FOREIGN = "Testfälle\nNummer;Bezeichnung;Schritte\n1;Zahlen;Öffnen\n".encode()


def test_unknown_headers_are_previewed_and_can_be_named():
    assert "row 2: none of the headers ('Nummer'," in refusal("a.csv", FOREIGN)
    assert preview("a.csv", FOREIGN) == (
        "CSV",
        ["Nummer", "Bezeichnung", "Schritte"],
        [["1", "Zahlen", "Öffnen"]],
        [Field.IGNORED] * 3,
    )
    named = read("a.csv", FOREIGN, {0: Field.ID, 1: Field.TITLE, 2: Field.STEPS})
    assert named.cases == [Case("1", "Zahlen", steps=(Step("Öffnen"),))]


def test_the_previewed_fields_can_be_passed_back():
    fields = preview("a.csv", CLEAN.encode()).fields
    assert read("a.csv", CLEAN, dict(enumerate(fields))).cases == CASES


def test_a_corrected_title_replaces_the_guess():
    case = read("a.csv", CLEAN, {2: Field.TITLE, 3: Field.IGNORED}).cases[0]
    assert (case.title, case.steps, case.tags) == ("Open the cart", (), ())
    assert "has no column 10" in refusal("a.csv", CLEAN, {9: Field.TITLE})


def test_a_faulty_row_does_not_stop_the_preview():
    assert preview("a.csv", b"ID,Title\n1\n2,a,b").rows == [["1", ""], ["2", "a"]]


def test_an_estimate_counts_only_with_its_unit():
    cells = ["5m", "1h 30m", "1.5 Hours", "2 min 5 sec", "300", "00:05", "0m", "soon"]
    content = "Title,Estimate\n" + "".join(f"Case {n},{cell}\n" for n, cell in enumerate(cells))
    found = [case.estimate for case in read("a.csv", content).cases]
    assert found == [300, 5400, 5400, 125, None, None, None, None]
