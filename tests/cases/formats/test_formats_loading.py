"""Several files and folders."""

import pytest

from aftershock.cases.formats import load_cases
from aftershock.cases.records import Case, Step
from aftershock.errors import UserError

FEATURE = "Feature: F\n{}\nScenario: Pays\nGiven a cart\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        return list(files)

    return write


def test_a_folder_gives_its_feature_files_once(write):
    features = ["b.feature", "a/c.FEATURE", "node_modules/x.feature", ".cache/x.feature"]
    write({f"specs/{path}": FEATURE.format("") for path in features})
    write({"specs/data.csv": "x", "specs/empty.feature": "", "a.yml": "- {id: 1, title: T}"})
    cases, notices, format = load_cases(["specs", "specs/b.feature", "a.yml", "./a.yml"])
    assert [case.id for case in cases] == ["specs/a/c.FEATURE:Pays", "specs/b.feature:Pays", "1"]
    assert [notice.endswith("empty.feature holds no cases") for notice in notices] == [True]
    assert format == "Gherkin, YAML"


def test_a_scenario_has_one_id_however_its_file_is_named(write, tmp_path, monkeypatch):
    write({"repo/.git/HEAD": "", "repo/qa/specs/a.feature": FEATURE.format("")})
    monkeypatch.chdir("repo/qa")
    for path in (".", "specs/a.feature", tmp_path):
        assert load_cases([path]).cases[0].id == "qa/specs/a.feature:Pays"


def test_one_id_with_one_title_is_merged(write):
    files = {"a.csv": "ID,Title,Tags\nC7,Pay,a", "b.yml": "- {id: 7, title: pay, tickets: A-1}"}
    cases, notices, _ = load_cases(write(files))
    assert cases == [Case("C7", "Pay", tags=("a",), tickets=("A-1",))]
    assert notices == ["b.yml: merged 1 case with the same id in an earlier file ('7')"]


def test_a_tagged_scenario_automates_the_exported_case(write):
    files = {"a.feature": FEATURE.format("@C7"), "b.csv": "ID,Title,Folder\nC7,Pay by card,Shop"}
    case = Case("C7", "Pay by card", ("Shop",), steps=(Step("Given a cart"),), automated=True)
    assert load_cases(write(files)).cases == [case]


def test_one_id_with_two_titles_is_refused(write):
    files = write({"a.csv": "ID,Title\nC7,Pay", "b.csv": "ID,Title\n7,Ship"})
    with pytest.raises(UserError, match=r"the id '7' is 'Pay' in a\.csv, but 'Ship' in b\.csv"):
        load_cases(files)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing.csv", "cannot read missing.csv: No such file"),
        ("docs", "docs holds no .feature files"),
        ("docs/a.md", "not a kind of file that holds test cases"),
        ("empty.csv", "empty.csv is empty"),
    ],
)
def test_a_wrong_path_is_named(write, path, message):
    write({"docs/a.md": "# Cases", "empty.csv": "\n"})
    with pytest.raises(UserError, match=message):
        load_cases([path])
