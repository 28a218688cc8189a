"""A pytest plugin that logs what pytest does, as it happens, so that a crash loses nothing.

PYTEST_DONT_REWRITE
"""

import json
import os
import sys
from collections.abc import Generator
from inspect import CO_OPTIMIZED
from types import CodeType, ModuleType

import pytest

from aftershock.plugin import SESSION

# Variables that start with PYTEST_ are no part of a baseline's environment.
LOG_VARIABLE = "PYTEST_AFTERSHOCK_AUDIT_LOG"
SURVEY_VARIABLE = "PYTEST_AFTERSHOCK_AUDIT_SURVEY"
# Beside the logs: the ids of the tests to leave out, as JSON.
LEAVE_OUT = "leave-out.json"
UNASSIGNED_TOOL_IDS = (4, 3)
# xdist's workers add a group's name to a node id later on.
FIRST_ID = pytest.StashKey[str]()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    probe = Probe(os.environ[LOG_VARIABLE])
    if os.environ.get(SURVEY_VARIABLE):
        probe.start_survey()
    early_config.pluginmanager.register(probe)
    early_config.add_cleanup(probe.close)


class Probe:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, LEAVE_OUT), "rb") as listing:
            self._leave_out = set(json.load(listing))
        file = os.path.join(folder, f"{os.getpid()}.jsonl")
        self._file = open(file, "ab", buffering=0)  # noqa: SIM115
        # Tests may patch the json module while their reports are logged.
        self._encode = json.JSONEncoder().encode
        self._test: str | None = None
        self._opened: set[str] = set()
        self._entered: set[tuple[str, str]] = set()

    def start_survey(self) -> None:
        """Note the files and functions that tests use, where faults are likeliest to show."""

        def on_audit_event(event: str, arguments: tuple[object, ...]) -> None:
            if event == "open" and isinstance(arguments[0], str | os.PathLike):
                self._opened.add(os.fsdecode(arguments[0]))

        sys.addaudithook(on_audit_event)
        if sys.version_info >= (3, 12):
            monitoring = sys.monitoring

            def on_start(code: CodeType, offset: int) -> object:
                if code.co_flags & CO_OPTIMIZED:
                    self._entered.add((code.co_filename, code.co_name))
                return monitoring.DISABLE

            for tool in [each for each in UNASSIGNED_TOOL_IDS if not monitoring.get_tool(each)][:1]:
                monitoring.use_tool_id(tool, "aftershock audit")
                monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
                monitoring.set_events(tool, monitoring.events.PY_START)

    def close(self) -> None:
        # A lazy module would load itself if it were asked for an attribute in the usual way.
        modules = [m for m in list(sys.modules.values()) if issubclass(type(m), ModuleType)]
        files = (object.__getattribute__(each, "__dict__").get("__file__") for each in modules)
        loaded = [file for file in files if type(file) is str]
        self._log("used", loaded, list(self._opened), list(self._entered))
        self._file.close()

    def _log(self, *event: object) -> None:
        self._file.write(self._encode(event).encode() + b"\n")

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # Aftershock selects what failed last time, so a full run would give the answer away.
        cache: pytest.Cache | None = getattr(config, "cache", None)
        if cache is not None and cache.get("cache/lastfailed", None):
            cache.set("cache/lastfailed", {})
        if config.pluginmanager.has_plugin(SESSION):
            self._log("selecting")

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.stash[FIRST_ID] = item.nodeid

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if _id_of(item) not in self._leave_out]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._log("broken", report.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        files = sorted({str(item.path) for item in session.items})
        self._log("collected", [_id_of(item) for item in session.items], files)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._test = _id_of(item)
        self._log("began", self._test)
        result = yield
        self._log("ended", self._test)
        self._test = None
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._test is not None:
            outcome: str = report.outcome
            if hasattr(report, "wasxfail") and not report.failed:
                outcome = "xpassed" if report.passed else "xfailed"
            self._log("report", self._test, outcome, report.duration)
            if report.failed and "PytestUnraisableExceptionWarning" in report.longreprtext:
                self._log("met garbage", self._test)

    def pytest_sessionfinish(self) -> None:
        self._log("finished")


def _id_of(item: pytest.Item) -> str:
    return item.stash.get(FIRST_ID, item.nodeid)
