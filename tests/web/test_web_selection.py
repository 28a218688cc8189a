"""A run's pytest selection misses no test that the change breaks, whatever the project knows."""

import pytest
from sample import ALL, BREAK_SHOUT, BREAK_TAX, NEW_TEST
from web_shop import commit
from web_site import text_of

from aftershock.baseline.store import current_lane
from aftershock.web.models import Ranking, Repository

pytestmark = pytest.mark.usefixtures("unconfined")
EVERYTHING = "--rootdir=.\n"
NAMES = "tests/test_names.py"


def connect(site, project):
    project.git("tag", "v1")
    Repository.objects.update(url=str(project.root))
    if project.baseline.exists():
        site.editor.api("PUT", f"/baselines/{current_lane()}", project.baseline.read_bytes())


def run_for(site, project, **more):
    head = commit(project, "Change").git("rev-parse", "HEAD")
    return site.run(analysis=site.analyze("v1", head)["id"], **more)


def selection(site, run, status=200):
    return site.viewer.api("GET", f"/runs/{run}/selection", status=status).text


def outcome(site, project, run):
    return project.pytest(*selection(site, run).splitlines())


def test_a_project_without_cases_or_a_baseline_gets_the_cold_selection(site, cold):
    connect(site, cold)
    cold.edit(*BREAK_TAX)
    assert selection(site, run_for(site, cold)) == "tests/test_prices.py\n"


def test_a_change_that_reaches_no_test_selects_nothing(site, either):
    connect(site, either)
    either.append("README.md", "More.\n")
    assert selection(site, run_for(site, either), 204) == ""


def test_tests_without_a_case_run(site, either):
    connect(site, either)
    if not either.baseline.exists():
        site.editor.api("POST", "/cases", {"id": f"{NAMES}::test_greet", "title": "Known"}, 201)
    either.append(NAMES, NEW_TEST)
    either.write({"tests/test_[x].py": "def test_odd(): ...\n"})
    assert {"test_new", "test_odd"} <= outcome(site, either, run_for(site, either)).ran


def test_neither_a_score_nor_a_person_drops_an_affected_test(site, either):
    connect(site, either)
    either.edit(*BREAK_TAX)
    run = run_for(site, either, min_score=100)
    wanted, analysis = selection(site, run), site.project.analyses.get().pk
    assert "tests/test_prices.py" in wanted and NAMES not in wanted
    assert "ticked or not" in text_of(site.editor.get("analysis_page", analysis))
    site.editor.post("accept_cases", analysis, cases="")
    site.project.cases.update(archived=True)
    assert selection(site, run + 1) == wanted


def test_a_stale_baseline_misses_no_test_that_came_after_it(site, recorded):
    recorded.write({"tests/test_late.py": "from shop.names import shout\n"})
    recorded.append("tests/test_late.py", "def test_late(): assert shout('a') == 'A'\n")
    recorded.append(NAMES, "def test_loud(): assert shout('b') == 'B'\n")
    connect(site, recorded.commit())
    recorded.edit(*BREAK_SHOUT)
    failed = outcome(site, recorded, run_for(site, recorded)).failed
    assert failed == {"test_shout", "test_late", "test_loud"}


@pytest.mark.parametrize("part", ["tests/test_prices.py", f"{NAMES}::test_greet"])
def test_a_partial_baseline_misses_no_test_that_it_lacks(site, cold, part):
    cold.record(part)
    connect(site, cold)
    cold.edit(*BREAK_SHOUT)
    assert outcome(site, cold, run_for(site, cold)).failed == {"test_shout"}


@pytest.mark.parametrize("manifest", ["requirements.txt", "uv.lock"])
def test_changed_dependencies_select_everything(site, either, manifest):
    connect(site, either)
    either.write({manifest: "# six\nsix = 1\n"})
    assert selection(site, run_for(site, either)) == EVERYTHING


def test_a_test_that_must_always_run_is_selected(site, cold, mode):
    cold.append(NAMES, "import pytest\n@pytest.mark.impact_always\ndef test_ever(): ...\n")
    if mode == "recorded":
        cold.commit().record()
    else:
        cold.commit()
    connect(site, cold)
    cold.edit(*BREAK_TAX)
    assert "test_ever" in outcome(site, cold, run_for(site, cold)).ran


def test_a_folder_stands_for_the_tests_in_it(site):
    ids = ["tests/", f"{NAMES}::test_greet"]
    for each in ids:
        site.editor.api("POST", "/cases", {"id": each, "title": "Test"}, 201)
    assert selection(site, site.run(*ids)) == "tests/\n"


def test_an_unusable_baseline_selects_everything(site, recorded):
    connect(site, recorded)
    site.connection.baselines.update(content=b"damaged" * 1000)
    recorded.edit(*BREAK_TAX)
    assert outcome(site, recorded, run_for(site, recorded)).ran == ALL


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}, "app/checks.py\n"),
        ({"app/pytest.ini": "[pytest]\npython_files = checks.py\n"}, EVERYTHING),
    ],
)
def test_tests_in_files_of_other_names_count(site, files, wanted):
    source = 'def test_one():\n    """\n    >>> 1\n    1\n    """\n    assert 1\n'
    commit(site.shop.write(files | {"app/checks.py": source}), "Check").git("tag", "-f", "v1")
    site.shop.edit("app/checks.py", "assert 1", "assert 0")
    assert selection(site, run_for(site, site.shop)) == wanted


def test_an_analysis_that_kept_no_targets_selects_everything(site):
    run = site.run(analysis=site.analyze()["id"])
    assert selection(site, run, 204) == ""
    Ranking.objects.update(pytest_targets=None)
    assert selection(site, run) == EVERYTHING
