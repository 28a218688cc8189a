"""A pytest plugin that notes what really ran, so that nothing rests on a tool's own account.

Asked to watch some lines, it also notes which tests execute them. It shares nothing with
Aftershock's recorder. It is copied beside each subject, so it imports nothing from here.

PYTEST_DONT_REWRITE
"""

import json
import os
import sys
from types import CodeType
from typing import Any

OUTPUT_VARIABLE = "PYTEST_BENCHMARK_PROBE"
# Names a JSON file that holds, for each label, the lines to watch by file.
WATCH_VARIABLE = "PYTEST_BENCHMARK_WATCH"
# Hides -m and --deselect once they have worked, as prongs takes no run with them for a full one.
WHOLE_VARIABLE = "PYTEST_BENCHMARK_WHOLE"
MONITORING_ID = 4


def pytest_configure(config: Any) -> None:
    # xdist's controller hears of all that its workers do.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Probe())


class Probe:
    def __init__(self) -> None:
        self._output = os.environ[OUTPUT_VARIABLE]
        self._collected: list[str] = []
        self._outcomes: dict[str, str] = {}
        self._seconds = 0.0
        self._test = ""
        self._executed: dict[str, set[str]] = {}
        if listing := os.environ.get(WATCH_VARIABLE):
            with open(listing, "rb") as file:
                self._watch(json.load(file))

    def _watch(self, wanted: dict[str, dict[str, list[int]]]) -> None:
        watched: dict[tuple[str, int], list[set[str]]] = {}
        for label, listing in wanted.items():
            tests = self._executed[label] = set()
            for path, lines in listing.items():
                for line in lines:
                    watched.setdefault((os.path.abspath(path), line), []).append(tests)

        files = {file for file, _ in watched}

        def on_start(code: CodeType, offset: int) -> object:
            if code.co_filename in files:
                monitoring.set_local_events(MONITORING_ID, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            groups = watched.get((code.co_filename, line))
            for tests in groups or ():
                tests.add(self._test)
            return None if groups else monitoring.DISABLE

        monitoring = sys.monitoring
        monitoring.use_tool_id(MONITORING_ID, "benchmark probe")
        monitoring.register_callback(MONITORING_ID, monitoring.events.LINE, on_line)
        monitoring.register_callback(MONITORING_ID, monitoring.events.PY_START, on_start)
        monitoring.set_events(MONITORING_ID, monitoring.events.PY_START)

    def pytest_collection_finish(self, session: Any) -> None:
        options = session.config.option
        if WHOLE_VARIABLE in os.environ:
            options.markexpr, options.deselect = "", None
        if options.collectonly:
            self._collected = [item.nodeid for item in session.items]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._seconds += report.duration
        if report.failed or self._outcomes.get(report.nodeid, "passed") == "passed":
            self._outcomes[report.nodeid] = report.outcome

    def pytest_runtest_logfinish(self) -> None:
        self._test = ""

    def pytest_sessionfinish(self) -> None:
        seen = {
            "collected": self._collected,
            "outcomes": self._outcomes,
            "seconds": self._seconds,
            "executed": {label: sorted(tests - {""}) for label, tests in self._executed.items()},
        }
        # A line for each session, as prongs starts more of them to retry flaky tests.
        with open(self._output, "a", encoding="utf-8") as file:
            file.write(json.dumps(seen) + "\n")
