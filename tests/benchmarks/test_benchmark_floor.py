"""What the selection benchmark takes to have changed, and how it edits and reads selections."""

import ast
import json

import pytest

from benchmarks.selection import tools
from benchmarks.selection.edits import with_statement
from benchmarks.selection.generated import Shape, generate
from benchmarks.selection.reference import compare
from benchmarks.selection.statements import changed_lines

OLD = b'''\
def price(net):
    """With tax."""
    if net:
        net += 1
    return round(
        net * 1.2
    )
'''
TESTS = ["a/test_x.py::test_one[1]", "a/test_x.py::test_two", "b/test_y.py::test_one"]


@pytest.mark.parametrize(
    ("old", "new", "gone", "come"),
    [
        (b"With tax.", b"With more\n    tax.", set(), set()),
        (b"net += 1", b"net+=1  # A fee.", set(), set()),
        (b"1.2", b"1.3", {5, 6}, {5, 6}),
        (b"if net:", b"if net > 0:", {3}, {3}),
        (b"    if net:\n        net += 1\n", b"", {3, 4}, set()),
        (b"    return", b"        return", {5, 6}, {5, 6}),
    ],
    ids=["docstring", "layout", "long statement", "condition", "removal", "moved into a block"],
)
def test_only_statements_that_differ_have_changed(old, new, gone, come):
    assert changed_lines(OLD, OLD.replace(old, new)) == (gone, come)


def test_the_floor_has_new_tests_and_those_that_ran_either_side_of_the_change():
    before = {
        "outcomes": dict.fromkeys(["old side", "new side", "breaks", "removed", "far"], "passed"),
        "executed": {"going": ["old side", "removed"], "come": ["far"]},
    }
    passing = dict.fromkeys(["old side", "new side", "added", "far"], "passed")
    after = {
        "outcomes": passing | {"breaks": "failed"},
        "executed": {"come": ["new side"], "going": ["far"]},
        "wall": 1,
        "cpu": 1,
    }
    truth = compare(before, after)
    assert truth.floor == {"old side", "new side", "added"}
    assert truth.changed == {"added", "breaks"}


def test_an_edit_keeps_the_docstring_and_passes_over_overloads():
    source = 'class A:\n  def f(s): ...\n  def f(s):\n    "Doc."\n    @d\n    def g(): ...\n'
    function = ast.parse(with_statement(source, "A.f", "x = 1")).body[0].body[1]
    assert [type(each) for each in function.body] == [ast.Expr, ast.Assign, ast.FunctionDef]
    assert function.body[2].decorator_list


@pytest.mark.parametrize(
    ("output", "chosen"),
    [
        ("", []),
        ("./\n", TESTS),
        ("a/\n", TESTS[:2]),
        ("b/test_y.py\n", TESTS[2:]),
        ("a/test_x.py::test_one\n", TESTS[:1]),
    ],
)
def test_printed_targets_stand_for_their_tests(output, chosen, tmp_path):
    assert tools.from_lines(tools.Answer(output, [], tmp_path), TESTS) == set(chosen)


def test_acquit_runs_what_it_does_not_skip(tmp_path):
    (tmp_path / "selection.json").write_text(json.dumps({"skip": [{"path": "a/test_x.py"}]}))
    assert tools.from_acquit(tools.Answer("", [], tmp_path), TESTS) == {TESTS[2]}


def test_the_generated_project_repeats_and_has_1000_lines_for_each_module():
    files = generate(Shape(packages=4))
    assert files == generate(Shape(packages=4))
    assert 40_000 <= sum(text.count("\n") for text in files.values()) < 44_000
