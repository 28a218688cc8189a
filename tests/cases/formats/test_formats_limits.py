"""Files that are too large, or that stand for far more than they hold."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from case_files import only_case, refusal, workbook

from aftershock.cases.formats import MAX_BYTES, limits, read_results
from aftershock.errors import UserError

PAY = [["ID", "Title"], ["C1", "Pay"]]
LAUGHS = (
    '<!DOCTYPE suite [<!ENTITY a0 "ha">'
    + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))
    + "]><suite>&a9;</suite>"
)


def edited(part, change):
    file = io.BytesIO()
    with ZipFile(io.BytesIO(workbook(PAY))) as old, ZipFile(file, "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(part) else old.read(name))
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.csv", "a.feature"])
def test_an_oversized_file(name):
    assert "over the limit of 200 MB" in refusal(name, bytes(MAX_BYTES + 1))


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "Title\nA\nB\nC"), ("a.yml", "[{title: A}, {title: B}, {title: C}]")],
)
def test_too_many_cases(name, text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CASES", 2)
    assert "over the limit of 2 cases" in refusal(name, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities(encoding):
    assert "DOCTYPE with definitions" in refusal("a.xml", LAUGHS.encode(encoding))
    with pytest.raises(UserError, match="DOCTYPE with definitions"):
        read_results("a.xml", LAUGHS.encode(encoding))


def test_xml_entities_in_a_workbook():
    content = edited("sharedStrings.xml", lambda _: LAUGHS.encode())
    assert "DOCTYPE with definitions" in refusal("a.xlsx", content)


def test_a_workbook_that_unpacks_to_too_much():
    content = edited("sheet1.xml", lambda xml: xml + b" " * 51_000_000)
    assert "grows past its limit of 50 MB when it is unpacked" in refusal("a.xlsx", content)


def test_a_stray_cell_in_the_far_corner():
    content = workbook(PAY, finish=lambda _, sheet: sheet.write("XFD1048576", "x"))
    assert "1,048,576 rows and 16,384 columns" in refusal("a.xlsx", content)


def test_formats_far_beyond_the_table_do_no_harm():
    def paint(book, sheet):
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))

    assert only_case("a.xlsx", workbook(PAY, finish=paint)).id == "C1"


def test_a_long_text_in_many_cells():
    content = workbook([*PAY, *[["x" * 32_000] * 10] * 200])
    assert "the text that its cells repeat" in refusal("a.xlsx", content)


def test_a_workbook_that_declares_too_many_texts():
    content = edited("Strings.xml", lambda xml: xml.replace(b'Count="4"', b'Count="9999999999"'))
    assert "the texts that it declares" in refusal("a.xlsx", content)


def test_yaml_aliases():
    levels = [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(9)]
    text = "\n".join(["a0: &a0 ha", *levels, "cases: [{title: T, tags: *a9}]"])
    assert "when its aliases are written out" in refusal("a.yml", text)


def test_a_yaml_alias_of_itself():
    assert "no finished value has the anchor" in refusal("a.yml", "&a [*a]")


def test_gherkin_outlines():
    text = f"Feature: F\nScenario: S\nGiven {'x' * 100_000}\nExamples:\n" + "| 1 |\n" * 600
    assert "outlines are written out" in refusal("a.feature", text)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.yml", "[" * 200), ("a.xml", "<section><name>a</name>" * 9000 + "</section>" * 9000)],
    ids=["yaml", "xml"],
)
def test_deep_nesting(name, text):
    assert "the nesting is over the limit of 50 levels" in refusal(name, text)


def test_deep_json_in_a_cell_stays_text():
    cell = "[{" + '""a"":[' * 50_000
    assert only_case("a.csv", f'ID,Title,Steps\n1,T,"{cell}"').steps[0].action.startswith('[{"a":[')
