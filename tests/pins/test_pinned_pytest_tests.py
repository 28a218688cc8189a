"""`pytest --impact` also runs the tests that markers and map files name."""

import pytest
from sample import ALL, FILES, NAMES

SCRIPT = """\
// @aftershock case:12,tests/test_names.py::test_greet
function greet() {
  return 1;
}

function other() {
  return 2;
}
"""
MARKED = SCRIPT[: SCRIPT.index("function other")]
INERT = {
    "pyproject.toml": FILES["pyproject.toml"] + '[tool.aftershock]\ninert = ["web", "*.yml"]\n'
}
NO_EXTRA = "import sys; sys.modules.update(yaml=None, tree_sitter=None)"


def with_map(entry):
    return INERT | {"web/a.js": SCRIPT.partition("\n")[2], "testmap.yml": f"pins:\n  - {entry}\n"}


def test_a_marker_runs_its_test_when_its_block_changes_or_goes(build):
    project = build(INERT | {"web/a.js": SCRIPT})
    project.edit("web/a.js", "return 2", "return 3")
    assert project.impact("--impact-readonly").ran == set()
    project.edit("web/a.js", MARKED, "")
    result = project.impact("--impact-explain")
    assert result.ran == {"test_greet"}
    assert "web/a.js:1 pins this test" in result.explained["test_greet"][1]


def test_a_file_counts_whole_when_git_lacks_its_earlier_content(empty):
    empty.write(FILES | INERT | {"web/a.js": SCRIPT}).commit()
    empty.edit("web/a.js", "return 2", "return 3")
    empty.record()
    empty.edit("web/a.js", MARKED, "")
    assert empty.impact().ran == {"test_greet"}


def test_a_map_entry_runs_its_tests(build):
    project = build(with_map("{file: web/a.js, symbol: other, tests: tests/test_names.py}"))
    project.edit("web/a.js", "return 2", "return 3")
    assert project.impact().ran == NAMES


@pytest.mark.parametrize(
    ("files", "prelude", "ran", "message"),
    [
        (with_map("{glob: web/**, tests: [tests/test_names.py]}"), NO_EXTRA, ALL, "'cases' extra"),
        (with_map("glob: web/**\n    cases: [1]"), NO_EXTRA, set(), None),
        (INERT | {"web/a.js": SCRIPT}, NO_EXTRA, {"test_greet"}, None),
        (with_map("{glob: ["), "", ALL, "not valid YAML"),
        (with_map("{glob: web/*, cases: tests/test_gone.py}"), "", ALL, "no test file"),
        (with_map("{glob: web/*, cases: 'test_names.py::test_old'}"), "", NAMES, None),
        (with_map("{file: old.js, cases: 'tests/test_names.py'}"), "", NAMES, None),
    ],
    ids=[
        "no extra",
        "no test",
        "marker alone",
        "broken",
        "file gone",
        "test renamed",
        "code moved",
    ],
)
def test_doubt_runs_more(empty, files, prelude, ran, message):
    empty.write(FILES | files).commit()
    empty.edit("web/a.js", "return 2", "return 3")
    empty.prelude = prelude
    result = empty.pytest("--impact-cold")
    assert result.ran == ran
    assert message in result.message("pins-unreadable") if message else result.rules == []
