"""pytest tests among the ranked cases."""

import pytest
from histories import History
from sample import BREAK_TAX, TOUCH_TAX

PRICES = "tests/test_prices.py"


def analyze(project, *more):
    history = History(project.root).write({"../cases.csv": "ID,Title\nC1,Logging in\n"})
    words = ("analyze", "HEAD~..HEAD", "--cases", "../cases.csv", "--format", "json")
    return history.run(*words, *more).json


def coded(document):
    return {case["id"] for case in document["cases"] if case["reasons"][0]["kind"] == "code"}


def test_affected_tests_are_cases_with_the_engines_reasons(either, mode):
    either.edit(*BREAK_TAX)
    document = analyze(either.commit())
    [case] = document["cases"]
    assert case["id"] == {"cold": PRICES, "recorded": f"{PRICES}::test_tax"}[mode]
    assert case["reasons"][0]["detail"].startswith("TAX in shop/prices.py changed -> ")
    assert document["uncovered_files"] == []
    assert analyze(either, "--no-code")["uncovered_files"] == ["shop/prices.py"]


def test_baseline_from_after_the_range_and_another_machine_serves_a_mirror(cold, tmp_path):
    cold.write({".gitignore": "_version.py\n", "shop/_version.py": "V = 1\n"}).commit()
    cold.append("shop/__init__.py", "from shop._version import V\n")
    cold.commit().edit(*TOUCH_TAX)
    cold.commit().record("-W", "error")
    mirror = cold.clone(tmp_path / "mirror", "--mirror").root
    document = analyze(cold, "--repo", mirror, "--baseline", cold.baseline)
    assert coded(document) == {f"{PRICES}::test_tax"}


@pytest.mark.parametrize("files", [{"requirements.txt": "six\n"}, {"pyproject.toml": "["}])
def test_full_run_is_a_notice_that_covers_no_file(cold, files):
    document = analyze(cold.write(files).commit())
    assert coded(document) == set()
    assert "code-fallback" in [notice["kind"] for notice in document["notices"]]
    assert document["uncovered_files"] == list(files)


def test_change_to_pytests_settings_is_a_full_run_with_a_baseline_too(recorded):
    recorded.append("pyproject.toml", 'filterwarnings = ["error"]\n')
    assert "code-fallback" in [notice["kind"] for notice in analyze(recorded.commit())["notices"]]
