FILES = {
    "limits.py": "def limit():\n    return 1\n",
    "test_limit.py": "from limits import limit\ndef test_limit(): assert limit() == 1",
    "test_other.py": "def test_other(): pass",
}


def test_baseline_is_carried_through_edits_of_equal_size(audited):
    audited.write(FILES).commit()
    for old, new in ("12", "21"):
        audited.edit("limits.py", old, new)
        audited.commit()
    audited.write({"limits.py": "uncommitted, and no part of the history"})
    done = audited.audit("history", "--commits=2", "--format=json")
    assert done.status == 0
    commits = done.document["commits"]
    assert commits[-1]["commit"] == audited.git("rev-parse", "HEAD")
    for commit in commits:
        assert commit["changed_tests"] == ["test_limit.py::test_limit"]
        assert [mode["tests_run"] for mode in commit["modes"].values()] == [1, 1]
    assert commits[-1]["modes"]["recorded"]["rules"] == {}


def test_newly_failing_misses_are_told_from_other_changes(audited):
    tests = """
        from pathlib import Path
        def test_is_old(): assert Path("mode.txt").read_text() == "old"
        def test_is_new(): assert Path("mode.txt").read_text() == "new"
        """
    settings = '[tool.aftershock]\ninert = ["mode.txt"]\n'
    audited.write({"test_mode.py": tests, "mode.txt": "old", "pyproject.toml": settings}).commit()
    audited.write({"mode.txt": "new"}).git("commit", "-qam", "Clear \x1b[2J the screen")
    done = audited.audit("history", "--commits=1")
    assert done.status == 1
    assert "cold skipped test_mode.py::test_is_old (newly failing: passed -> failed)" in done.stdout
    assert "test_mode.py::test_is_new (outcome changed: failed -> passed)" in done.stdout
    assert "Clear \\x1b[2J the screen" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_replay_begins_where_tests_can_run_and_names_costly_rules(audited):
    audited.write(FILES | {"conftest.py": "import absent_module"}).commit()
    audited.write({"conftest.py": "", "pyproject.toml": "[tool.aftershock]\nfull_run = ['*.cfg']"})
    audited.commit().write({"all.cfg": ""}).commit()
    document = audited.audit("history", "--commits=2", "--format=json").document
    assert [each["status"] for each in document["commits"]] == ["nothing to compare with", "judged"]
    for summary in document["summary"].values():
        assert summary["rules"] == [{"name": "full-run-file", "tests": 2, "changes": 1}]


def test_too_few_commits_is_an_error_that_says_how_many_there_are(audited):
    done = audited.write(FILES).commit().commit().audit("history", "--commits=5")
    assert done.status == 2
    assert "Pass --commits 1" in done.stderr


def test_selection_that_crashes_does_not_pass_for_a_sound_one(audited):
    conftest = "def pytest_sessionstart(session): assert not session.config.option.impact_cold"
    done = (
        audited.write(FILES | {"conftest.py": conftest})
        .commit()
        .commit()
        .audit("history", "--commits=1")
    )
    assert done.status == 2
    assert "pytest failed only when selecting (1)" in done.stderr


LITTERING = """
    import tempfile
    from pathlib import Path

    from limits import limit

    def test_first():
        lock = Path(tempfile.gettempdir(), "lock")
        lock.touch()
        {statement}
        lock.unlink()

    def test_second():
        assert not Path(tempfile.gettempdir(), "lock").exists()
    """


def audit_of_littering(audited, statement):
    audited.write(FILES | {"test_lock.py": LITTERING.format(statement=statement)}).commit()
    audited.edit("limits.py", "1", "2")
    return audited.commit().audit("history", "--commits=1", "--format=json")


def test_failure_that_follows_from_a_selected_failure_is_no_miss(audited):
    done = audit_of_littering(audited, "assert limit() == 1")
    assert done.document["commits"][0]["knock_on_tests"] == ["test_lock.py::test_second"]
    assert done.status == 0


def test_failure_that_follows_from_a_passing_test_is_a_miss(audited):
    done = audit_of_littering(audited, "if limit() == 2: return")
    assert done.document["commits"][0]["knock_on_tests"] == []
    assert done.status == 1
