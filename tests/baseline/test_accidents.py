"""Runs that die, overlap or cannot write must cause no wrong skip and lose no other record."""

import signal
from contextlib import ExitStack

import pytest
from projects import posix_only
from sample import ALL, BREAK_GREET, BREAK_SHOUT, BREAK_TAX, PRICES, TOUCH_GREET, TOUCH_TAX, undo

# Dies with a transaction half written to the file: the tiny cache makes SQLite write early.
DIE_BEFORE_COMMIT = """
    import os, sqlite3

    connect = sqlite3.connect

    def doomed(file, *arguments, **options):
        database = connect(file, *arguments, **options)
        if str(file).endswith("baseline.db"):
            database.execute("PRAGMA cache_size = 1")
            database.set_trace_callback(
                lambda sql: sql == "COMMIT" and database.total_changes and os._exit(9)
            )
        return database

    sqlite3.connect = doomed
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


def assert_only_due(project, tests):
    """All the other tests are still skipped by their records."""
    result = project.impact("-pno:cacheprovider")
    assert (result.ran, result.rules) == (tests, [])
    assert "(recorded" in result.summary
    assert "cold" not in result.summary


@pytest.mark.parametrize("moment", ["collected", "test_tax", "finished"])
def test_killed_run_leaves_its_tests_due(recorded, moment, tmp_path):
    recorded.env["TMPDIR"] = str(tmp_path)
    recorded.edit(*BREAK_GREET)
    recorded.edit(*BREAK_TAX)
    with recorded.paused(moment, "--impact") as run:
        run.process.kill()
    assert_only_due(recorded.commit(), {"test_greet", "test_tax"})


def test_run_killed_while_saving_leaves_its_tests_due(recorded, tmp_path):
    recorded.env["TMPDIR"] = str(tmp_path)
    recorded.edit(*TOUCH_TAX)
    recorded.prelude = DIE_BEFORE_COMMIT
    assert recorded.impact().status == 9
    recorded.prelude = ""
    assert_only_due(recorded, {"test_tax"})


def test_first_run_killed_while_saving_leaves_a_clean_tree(cold, tmp_path):
    cold.env["TMPDIR"] = str(tmp_path)
    cold.prelude = DIE_BEFORE_COMMIT
    assert cold.pytest("--impact-record").status == 9
    assert cold.git("status", "--porcelain") == ""
    cold.prelude = ""
    cold.edit(*BREAK_TAX)
    assert cold.impact().failed == {"test_tax"}


@posix_only
def test_interrupted_run_keeps_what_passed_and_leaves_the_rest_due(recorded):
    recorded.prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    recorded.edit(*TOUCH_GREET)
    recorded.edit(*BREAK_TAX)
    with recorded.paused("test_tax", "--impact") as run:
        run.process.send_signal(signal.SIGINT)
    assert run.result.status == pytest.ExitCode.INTERRUPTED
    assert_only_due(recorded, {"test_tax"})


def test_test_that_exits_pytest_has_not_passed(recorded):
    leave = "import pytest; pytest.exit('enough')"
    recorded.edit("tests/test_names.py", 'assert shout("a") == "A"', leave)
    for _ in range(2):
        assert recorded.impact().status == pytest.ExitCode.INTERRUPTED


@pytest.mark.parametrize("moment", ["collected", "finished"])
def test_file_edited_during_a_run_is_not_taken_as_tested(cold, moment):
    with cold.paused(moment, "--impact-record") as run:
        cold.edit(*BREAK_TAX)
    assert run.result.status == 0
    result = cold.commit().impact()
    assert result.failed == {"test_tax"}
    assert result.ran <= PRICES
    assert_only_due(cold, {"test_tax"})


def test_file_edited_and_restored_during_a_run_is_not_taken_as_tested(cold):
    late = """
        def test_late():
            from shop.late import ANSWER

            assert ANSWER == 42
    """
    cold.write({"tests/test_late.py": late, "shop/late.py": "ANSWER = 41\n"}).commit()
    with cold.paused("collected", "--impact-record") as run:
        cold.edit("shop/late.py", "41", "42")
    assert run.result.status == 0
    cold.edit("shop/late.py", "42", "41")
    assert cold.impact().failed == {"test_late"}


def test_test_file_added_during_a_run_runs_next_time(recorded):
    recorded.edit(*TOUCH_TAX)
    with recorded.paused("test_tax", "--impact"):
        recorded.write({"tests/test_late.py": "def test_late():\n    pass\n"})
    assert recorded.commit().impact().ran == {"test_late"}


def test_two_runs_at_once_both_keep_their_records(cold):
    with ExitStack() as stack:
        runs = [
            stack.enter_context(cold.paused("finished", "--impact-record", file))
            for file in ("tests/test_names.py", "tests/test_prices.py")
        ]
        for run in runs:
            run.process.stdin.write("\n")
            run.process.stdin.flush()
    assert [(run.result.status, run.result.rules) for run in runs] == [(0, []), (0, [])]
    cold.edit(*BREAK_TAX)
    assert_only_due(cold, {"test_tax"})


def test_slow_run_does_not_erase_the_failure_that_a_later_one_found(recorded):
    with recorded.paused("finished", "--impact-record"):
        recorded.edit(*BREAK_SHOUT)
        assert recorded.impact().failed == {"test_shout"}
    assert recorded.commit().impact("-pno:cacheprovider").failed == {"test_shout"}


def test_slow_run_does_not_take_a_later_ones_pass_for_its_own_tree(recorded):
    recorded.edit(*BREAK_TAX)
    recorded.edit(*TOUCH_GREET)
    with recorded.paused("finished", "--impact", "tests/test_names.py"):
        recorded.edit(*undo(BREAK_TAX))
        recorded.record()
        recorded.edit(*BREAK_TAX)
    assert recorded.impact().failed == {"test_tax"}


def test_crashed_xdist_worker_leaves_its_test_due(recorded):
    recorded.edit(*TOUCH_GREET)
    crash = ("shop/prices.py", "    return price + ", "    os._exit(1)\n    return price + ")
    recorded.edit("shop/prices.py", "TAX = 20", "import os\n\nTAX = 20")
    recorded.edit(*crash)
    result = recorded.impact("-pxdist", "-n1", "-pno:cacheprovider")
    assert (result.ran, result.failed) == ({"test_greet", "test_tax"}, {"test_tax"})
    assert "ran 2 tests, skipped 3 tests" in result.summary
    recorded.edit(*undo(crash))
    assert {"test_tax"} <= recorded.impact().ran <= {"test_tax", "test_greet"}


@posix_only
def test_full_disk_keeps_the_old_baseline_and_the_verdict(recorded):
    recorded.edit(*TOUCH_TAX)
    recorded.prelude = FULL_DISK.format(2048)
    result = recorded.impact()
    assert (result.ran, result.status) == ({"test_tax"}, 0)
    assert "free space" in result.message("baseline-not-saved")
    recorded.prelude = ""
    assert_only_due(recorded, {"test_tax"})


@posix_only
def test_disk_without_a_byte_to_spare_is_not_called_a_bug(recorded):
    recorded.edit(*TOUCH_TAX)
    recorded.env["AFTERSHOCK_DEBUG"] = None
    recorded.prelude = FULL_DISK.format(0)
    # pytest's own capturing and cache need the disk too, and so does the probe.
    recorded.env["PYTEST_PROBE_FILE"] = "/dev/null"
    result = recorded.impact("-s", "-pno:cacheprovider")
    assert "1 passed" in result.output
    assert result.rules in (["baseline-not-saved"], ["recorder-unavailable"])


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_truncated_baseline_runs_everything_once(recorded, share):
    data = recorded.baseline.read_bytes()
    recorded.baseline.write_bytes(data[: int(len(data) * share)])
    recorded.edit(*BREAK_TAX)
    result = recorded.commit().impact()
    assert (result.ran, result.rules) == (ALL, ["baseline-corrupt"])
    assert_only_due(recorded, {"test_tax"})


@pytest.mark.parametrize("part", ["summary", "tests", "traces", "facts", "lines/%", "outline/%"])
def test_damaged_part_of_a_baseline_is_noticed_and_healed(recorded, part):
    recorded.sql(f"UPDATE parts SET data = x'00' WHERE CAST(name AS TEXT) LIKE '{part}'")
    recorded.edit(*BREAK_TAX)
    result = recorded.commit().impact()
    assert (result.ran, result.rules) == (ALL, ["baseline-corrupt"])
    assert_only_due(recorded, {"test_tax"})


def test_damaged_records_of_tests_are_no_bug_of_ours_when_nothing_changed(recorded):
    recorded.sql("UPDATE parts SET data = x'00' WHERE CAST(name AS TEXT) = 'tests'")
    result = recorded.impact("--impact-explain")
    assert (result.ran, result.rules) == (ALL, ["baseline-corrupt"])
    assert_only_due(recorded, set())
