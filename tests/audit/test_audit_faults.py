import os
import signal
import sys
import time

import pytest

# Whatever is done to the data file breaks the test, and no other fault is possible.
READS_DATA = {
    "data/limit.txt": "3\n",
    "test_limit.py": """
        def test_limit():
            import os
            assert os.listdir("data") == ["limit.txt"]
            with open("data/limit.txt") as file:
                assert file.read() == "3\\n"

        def test_other():
            pass
        """,
}
VOUCHES_WRONGLY = {"pyproject.toml": '[tool.aftershock]\ninert = ["data"]\n'}


def test_sound_selection_passes_and_shows_what_it_saves(audited):
    audited.write(READS_DATA | {"test_old.py": "def test_old(): assert False"}).commit()
    done = audited.audit("faults", "--count=1", "--format=json", pytest_args=["-x"])
    assert done.status == 0
    assert "[1/1] fault 1" in done.stderr
    [fault] = done.document["faults"]
    assert fault["changed_tests"] == ["test_limit.py::test_limit"]
    assert done.document["already_failing"] == ["test_old.py::test_old"]
    summary = done.document["summary"]["recorded"]
    assert summary["tests"] == {"mean_run": 0.6667, "median_run": 0.6667, "saved": 0.3333}
    assert {"name": "failed last time", "tests": 1, "changes": 1} in summary["reasons"]


def test_miss_is_reported_with_its_diff_and_the_reason_for_the_skip(audited):
    audited.write(READS_DATA | VOUCHES_WRONGLY).commit()
    done = audited.audit("faults", "--count=1")
    assert done.status == 1
    assert "MISS: fault 1" in done.stdout
    assert "--- a/data/limit.txt" in done.stdout
    assert "cold skipped test_limit.py::test_limit (newly failing: passed -> failed)" in done.stdout
    assert "- nothing that it can reach has changed" in done.stdout
    assert "cold: MISSED 1 test (1 newly failing) in 1 of 1 fault." in done.stdout


def test_flaky_test_is_not_a_miss(audited, tmp_path):
    flaky = f"""
        def test_fails_on_its_fourth_run():
            with open({str(tmp_path / "runs")!r}, "ab") as runs:
                runs.write(b".")
                assert runs.tell() != 4
        """
    audited.write(READS_DATA | {"test_flaky.py": flaky}).commit()
    done = audited.audit("faults", "--count=1", "--format=json")
    assert done.status == 0
    [fault] = done.document["faults"]
    assert fault["flaky_tests"] == ["test_flaky.py::test_fails_on_its_fourth_run"]
    assert fault["changed_tests"] == ["test_limit.py::test_limit"]


def test_hanging_fault_is_reported_and_the_audit_goes_on(audited, tmp_path):
    hangs_once = f"""
        def test_hangs_on_its_fourth_run():
            import time
            with open({str(tmp_path / "runs")!r}, "ab") as runs:
                runs.write(b".")
                number = runs.tell()
            time.sleep(100 * (number == 4))
        """
    audited.write(READS_DATA | {"test_hangs.py": hangs_once}).commit()
    done = audited.audit("faults", "--count=1", "--timeout=3", "--format=json")
    assert [fault["status"] for fault in done.document["faults"]] == ["timed out", "judged"]


def test_audit_in_which_nothing_breaks_is_an_error(audited):
    audited.write({"test_nothing.py": "def test_nothing(): pass"}).commit()
    done = audited.audit("faults")
    assert done.status == 2
    assert "no fault could be judged" in done.stderr


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"README": ""}, "pytest found no tests"),
        ({"conftest.py": "import absent_module"}, "No module named 'absent_module'"),
        ({"test_a.py": "def test_a(): assert False"}, "no test passes"),
        ({"pytest.ini": "[pytest]\naddopts = --impact"}, "an --impact flag is set for every run"),
    ],
)
def test_suite_that_cannot_be_audited_is_an_error_with_its_cause(audited, files, cause):
    done = audited.write(files).commit().audit("faults")
    assert (done.status, done.stdout) == (2, "")
    assert cause in done.stderr


def test_folder_without_git_or_commits_is_an_error(audited):
    audited.env["GIT_CEILING_DIRECTORIES"] = str(audited.root.parent)
    assert "git finds no working tree" in audited.audit("faults").stderr
    audited.git("init", "-q")
    done = audited.audit("faults")
    assert done.status == 2
    assert "no commits" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_interrupt_ends_pytest_and_removes_the_copy(audited, tmp_path):
    marker = tmp_path / "pid"
    waits = f"""
        import os, pathlib, time
        def test_waits():
            pathlib.Path({str(marker)!r}).write_text(str(os.getpid()))
            time.sleep(100)
        """
    process = audited.write({"test_waits.py": waits}).commit().start_audit("faults")
    while process.poll() is None and not (marker.exists() and marker.read_text()):
        time.sleep(0.02)
    # A background job ignores SIGINT, and the command treats the two alike.
    process.send_signal(signal.SIGTERM)
    assert "interrupted" in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert not list(audited.temporary.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
