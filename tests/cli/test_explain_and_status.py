"""`aftershock explain` and `aftershock status`."""

import pytest
import sample
from projects import BY_STATEMENT
from sample import BREAK_TAX

PRICES = "tests/test_prices.py"
CHILD = "import subprocess\n\ndef test_child():\n    subprocess.run('exit 0', shell=True)\n"


def explain(project, *words):
    printed = project.aftershock("explain", *words)
    assert printed.status == 0
    return printed.out


def test_running_test_gets_its_path_from_the_change(either):
    either.edit(*BREAK_TAX)
    lines = explain(either, f"{PRICES}::test_tax").splitlines()
    assert lines[:2] == [f"RUNS    {PRICES}::test_tax", "    TAX in shop/prices.py changed"]
    assert "with_tax in shop/prices.py" in lines[2]


def test_skipped_test_gets_its_reason(either):
    either.edit(*BREAK_TAX)
    out = explain(either, "tests/test_names.py::test_greet")
    assert out.startswith("SKIPPED tests/test_names.py::test_greet\n    nothing that it")


@pytest.mark.parametrize(
    ("subject", "tests"),
    [
        ("shop/prices.py", sample.PRICES),
        ("shop/prices.py::TAX", {"test_tax"}),
        ("shop/prices.py::discount", {"test_member", "test_guest"}),
        ("shop/prices.py:11", {"test_member"} if BY_STATEMENT else {"test_member", "test_guest"}),
        ("tests/conftest.py::customer", {"test_greet"}),
        ("README.md", set()),
    ],
)
def test_code_gets_the_tests_that_depend_on_it(recorded, subject, tests):
    lines = explain(recorded, subject).splitlines()
    assert {line.rpartition("::")[2] for line in lines if line.startswith("tests/")} == tests


def test_line_is_counted_in_the_file_as_it_is_now(recorded):
    recorded.edit(
        "shop/prices.py", "TAX = 20", "# One.\n# Two.\n# Three.\n# Four.\n# Five.\nTAX = 20"
    )
    assert "test_tax" in explain(recorded, "shop/prices.py:11")
    assert "test_member" not in explain(recorded, "shop/prices.py:11")


def test_without_a_baseline_code_gets_test_files(cold):
    out = explain(cold, "shop/prices.py::TAX")
    assert out.startswith(f"{PRICES}\n")
    assert out.endswith("1 test file depends on shop/prices.py::TAX.\n")


@pytest.mark.parametrize(
    ("subject", "complaint"),
    [
        ("shop/gone.py", "not a file of the project"),
        ("shop/prices.py:900", "no code on line 900"),
        ("shop/prices.py::gone", "defines no gone"),
        (f"{PRICES}::test_gone", "has no test test_gone"),
    ],
)
def test_unknown_subject_is_an_error(either, subject, complaint):
    printed = either.aftershock("explain", subject)
    assert printed.status == 2
    assert complaint in printed.err


def test_status_tells_of_a_missing_partial_and_complete_baseline(cold):
    assert "No test has a record" in cold.aftershock("status").out
    cold.record(PRICES)
    assert "Incomplete in 1 test file, such as tests/test_names.py" in cold.aftershock("status").out
    cold.record()
    cold.edit(*BREAK_TAX)
    out = cold.aftershock("status").out
    for part in ("Saved just now", " kB)", "Records of 5 tests", "Complete", "1 affected test"):
        assert part in out


def test_status_names_what_limits_selection_with_its_remedy(build):
    out = build({"tests/test_child.py": CHILD}).aftershock("status").out
    assert "a child process or dynamic code" in out
    assert "See tests/test_child.py" in out
    assert "sys.executable" in out
    assert "impact_always" not in out
