"""`aftershock watch`."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import sample
from projects import posix_only

from aftershock.local.saves import PATIENCE, Saves

pytestmark = posix_only
WAITING = "waiting for changes"
WRITER = """
    import pathlib, tempfile, uuid

    def test_writes():
        pathlib.Path("out.dat").write_text(uuid.uuid4().hex)
        pathlib.Path(f"made_{uuid.uuid4().hex}.py").write_text("")
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "saved.txt").write_text("")
        print("holding", flush=True)
        input()
        assert False
    """
SERVER = """
    import subprocess, sys, time
    import pytest

    @pytest.fixture
    def server():
        deaf = "trap '' INT; echo started; sleep 600"
        subprocess.Popen(["sh", "-c", deaf])
        yield
        print("torn down")

    def test_serves(server):
        time.sleep(600)
    """


@contextmanager
def watching(project, *arguments):
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "aftershock", "watch", "--", "-qs", "--tb=no", *arguments],
        cwd=project.root,
        env=project.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell's background jobs, such as a CI run, inherit a deaf ear for Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    limit = threading.Timer(60, process.terminate)
    limit.start()
    with process:
        try:
            yield process
        finally:
            limit.cancel()
            process.terminate()


def until(process, words):
    seen = ""
    for line in process.stdout:
        seen += line
        if words in line:
            return seen
    raise AssertionError(f"{words!r} never came:\n{seen}")


def test_each_save_brings_one_run_and_what_tests_write_brings_none(cold):
    cold.write({"tests/test_writer.py": WRITER, "saved.txt": ""})
    with watching(cold, "--junitxml=results.xml", "--log-file=run.txt") as process:

        def go_on():
            print(file=process.stdin, flush=True)

        until(process, "holding")
        go_on()
        assert " changed\n" not in until(process, WAITING)
        cold.edit(*sample.BREAK_TAX)
        assert until(process, "holding").startswith("aftershock: shop/prices.py changed\n")
        cold.write({"saved.txt": "During the run."})
        go_on()
        seen = until(process, "holding")
        assert "FAILED tests/test_prices.py::test_tax" in seen and "ran 2 tests" in seen
        assert "aftershock: saved.txt changed\n" in seen and WAITING not in seen
        go_on()
        until(process, WAITING)


def test_ctrl_c_tears_down_and_leaves_no_process(cold):
    with watching(cold.write({"tests/test_server.py": SERVER})) as process:
        until(process, "started")
        process.send_signal(signal.SIGINT)
        # The pipe stays open for as long as any descendant lives.
        assert "torn down" in process.communicate(timeout=30)[0]
        assert process.returncode == 130


def test_what_an_unseen_child_writes_soon_counts_as_output(cold):
    def run(number):
        cold.write({"state.dat": str(number), f"shots/{number}/a.png": ""})
        return saves.during_run(())

    saves = Saves(cold.write({"state.dat": ""}).root)
    assert all(run(number)[0] for number in range(PATIENCE))
    assert run(7) == ([], ["shots/7/a.png", "state.dat"])
    assert run(8) == ([], [])
    cold.write({"state.dat": "late"})
    assert saves.just_after_run() == []
    cold.write({"state.dat": "by hand", "server.log": "Noise."})
    assert saves.while_idle() == ["state.dat"]
    assert run(9) == (["state.dat"], [])


def test_source_that_was_changed_and_changed_back_in_a_run_is_a_save(cold):
    saves = Saves(cold.root)
    os.utime(cold.root / "shop/prices.py", (0, 0))
    os.utime(cold.root / "README.md", (0, 0))
    assert saves.during_run(()) == (["shop/prices.py"], [])
