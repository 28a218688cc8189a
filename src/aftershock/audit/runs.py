"""What one pytest run did, from the probe's log."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest import ExitCode

PASSED = "passed"
FAILED = "failed"
# A test's outcome is the last in this list that any of its reports had.
OUTCOMES = (PASSED, "xpassed", "skipped", "xfailed", FAILED)
# Stands in for a test id where pytest could not start, or could not go on.
SESSION = "(the pytest session)"
ORDERLY_EXITS = (ExitCode.OK, ExitCode.TESTS_FAILED, ExitCode.NO_TESTS_COLLECTED)
LINES_SHOWN = 15


class Run:
    def __init__(self, logs: Path, status: int | None, seconds: float, output: str) -> None:
        """`status` is None if the run was killed for taking too long."""
        self.timed_out = status is None
        self.seconds = seconds
        self.last_lines = output.strip().splitlines()[-LINES_SHOWN:]
        self.is_selective = False
        # The tests that were left to run once collection was over.
        self.tests: set[str] = set()
        # The collectors that failed, and SESSION.
        self.broken: set[str] = set()
        # Of tests, and of all that is broken.
        self.outcomes: dict[str, str] = {}
        self.durations: dict[str, float] = defaultdict(float)
        # The tests that failed on an error in a finalizer, which may be any test's garbage.
        self.met_garbage: set[str] = set()
        self.test_files: set[str] = set()
        self.loaded: set[str] = set()
        self.opened: set[str] = set()
        self.entered: dict[str, set[str]] = defaultdict(set)
        self._unfinished = {SESSION}
        for event in _events(logs):
            self._take(event)
        if status not in ORDERLY_EXITS or SESSION in self._unfinished:
            self.broken.add(SESSION)
        self.outcomes |= dict.fromkeys(self.broken | self._unfinished, FAILED)

    @property
    def failed(self) -> set[str]:
        return {test for test, outcome in self.outcomes.items() if outcome == FAILED}

    @property
    def stopped(self) -> bool:
        return SESSION in self.broken

    @property
    def has_passes(self) -> bool:
        return PASSED in self.outcomes.values()

    def broke_before(self, test: str) -> bool:
        """Whether an error stood between this run and a test."""
        return any(_contains(collector, test) for collector in self.broken)

    def covers(self, test: str) -> bool:
        """Whether this run takes in a test or a collector, or fails on the way to it."""
        if test in self.tests or self.broke_before(test):
            return True
        return any(_contains(test, each) for each in self.tests | self.broken)

    def _take(self, event: list[Any]) -> None:
        match event:
            case ["selecting"]:
                self.is_selective = True
            case ["broken", collector]:
                self.broken.add(collector)
            case ["collected", tests, files]:
                self.tests.update(tests)
                self.test_files.update(files)
            case ["began", test]:
                self._unfinished.add(test)
            case ["report", test, outcome, seconds] if outcome in OUTCOMES:
                so_far = self.outcomes.get(test, PASSED)
                self.outcomes[test] = max(so_far, outcome, key=OUTCOMES.index)
                self.durations[test] += seconds
            case ["met garbage", test]:
                self.met_garbage.add(test)
            case ["ended", test]:
                self._unfinished.discard(test)
            case ["finished"]:
                self._unfinished.discard(SESSION)
            case ["used", loaded, opened, entered]:
                self.loaded.update(loaded)
                self.opened.update(opened)
                for file, function in entered:
                    self.entered[file].add(function)


def _contains(collector: str, test: str) -> bool:
    is_everything = collector in (SESSION, "", ".")
    return (
        is_everything or test == collector or test.startswith((f"{collector}::", f"{collector}/"))
    )


def _events(logs: Path) -> Iterator[list[Any]]:
    for file in sorted(logs.glob("*.jsonl")):
        # What follows the last newline was cut short by a kill.
        yield from map(json.loads, file.read_bytes().split(b"\n")[:-1])
