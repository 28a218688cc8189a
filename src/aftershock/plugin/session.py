"""The hooks of a run that selects or records, alone or as xdist's controller or worker."""

import pickle
from argparse import Namespace
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from aftershock.baseline.model import Due
from aftershock.baseline.recording import Recording
from aftershock.plugin.configuration import describe_options
from aftershock.plugin.run import Run, doubts_into, not_saved
from aftershock.report import document, terminal
from aftershock.report.outcome import Outcome, Selection
from aftershock.rules import Notice
from aftershock.select.plan import FAILED, Verdict
from aftershock.select.suite import file_of, is_in_scope
from aftershock.wording import PREFIX

KEY = "aftershock"


class Session:
    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        if options.impact_record and (options.impact_cold or options.impact_readonly):
            other = "--impact-cold" if options.impact_cold else "--impact-readonly"
            raise pytest.UsageError(f"--impact-record writes a baseline, which {other} forbids")
        self._config = config
        self._run = Run(config, options)
        self._explains = bool(options.impact_explain or options.impact_explain_json)
        self._options: dict[str, str] | None = None
        self._verdicts: list[tuple[str, Verdict]] = []
        self._skipped_files: set[str] = set()
        self._finished: set[str] = set()
        self._recordings: list[Recording] = []
        self._crashed: list[str] = []
        self._outcome: Outcome | None = None
        self._report_error = ""

    # Before collection.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self) -> Generator[None, object, object]:
        with doubts_into(self._run.plan.everything):
            self._describe_options()
        return (yield)

    def _describe_options(self) -> dict[str, str]:
        if self._options is None:
            self._options = describe_options(self._config, self._config.rootpath)
        return self._options

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        run = self._run
        if from_controller := getattr(self._config, "workerinput", {}).get(KEY):
            run.plan = pickle.loads(from_controller)
            return
        with doubts_into(run.plan.everything):
            run.decide(self._describe_options())
        if run.hooks and self._config.pluginmanager.has_plugin("dsession"):
            # The workers record themselves.
            run.hooks.harvest.ignore_children()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._run.decide_the_rest()
        node.workerinput[KEY] = pickle.dumps(self._run.plan)

    # Collection.

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, object, object]:
        ignored = yield
        items, plan = self._run.items, self._run.plan
        if ignored or self._explains or items is None:
            return ignored
        path = items.path_of(collection_path)
        if path in plan.undecided_files:
            self._run.decide_the_rest()
        if path not in plan.skipped_files:
            return ignored
        # pytest also asks about the neighbours of a file that it was given.
        if is_in_scope(path, plan.scope):
            self._skipped_files.add(path)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, object, object]:
        found = list(items)
        result = yield
        run = self._run
        verdicts = None
        with doubts_into(run.plan.everything):
            if run.hooks:
                run.hooks.note_collection(config, found, items)
            if run.items and not run.is_record_run:
                tests = [run.items.as_test(item) for item in items]
                if any(file_of(test.id) in run.plan.undecided_files for test in tests):
                    run.decide_the_rest()
                verdicts = run.plan.judge(tests, run.items.loaded_modules() if tests else ())
        if verdicts is None:
            causes = [notice.cause for notice in run.plan.everything]
            verdicts = [Verdict(True, (*causes, "--impact-record runs every test")[0])] * len(items)
        judged = list(zip(items, verdicts, strict=True))
        self._verdicts = [(item.nodeid, verdict) for item, verdict in judged]
        if skipped := [item for item, verdict in judged if not verdict.runs]:
            config.hook.pytest_deselected(items=skipped)
            items[:] = [item for item, verdict in judged if verdict.runs]
        return result

    # The end.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._finished.add(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        self._crashed.append(crashitem)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if output := getattr(node, "workeroutput", {}).pop(KEY, None):
            selection, recordings, everything, notices = pickle.loads(output)
            self._verdicts, self._skipped_files = selection.verdicts, set(selection.skipped_files)
            self._recordings += recordings
            _add_new(self._run.plan.everything, everything)
            _add_new(self._run.notices, notices)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        run, config = self._run, self._config
        failures: list[Notice] = []
        with doubts_into(failures):
            self._recordings += [self._with_crashes(run.hooks.finish())] if run.hooks else []
        _add_new(run.notices, [not_saved(each) for each in failures])
        selection = Selection(self._verdicts, sorted(self._skipped_files))
        if hasattr(config, "workeroutput"):
            output = (selection, self._recordings, run.plan.everything, run.notices)
            config.workeroutput[KEY] = pickle.dumps(output)
            return
        if not failures:
            run.save(self._recordings)
        tests_run = None if config.option.collectonly else len(self._finished)
        outcome = self._outcome = Outcome(
            run.plan, selection, tests_run, run.notices, run.is_record_run and run.hooks is not None
        )
        has_skipped = bool(outcome.deselected or selection.skipped_files)
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and has_skipped:
            session.exitstatus = pytest.ExitCode.OK
        if target := config.option.impact_explain_json:
            with doubts_into(run.notices):
                self._write_report(config.invocation_params.dir / target, outcome, session)

    def _with_crashes(self, recording: Recording) -> Recording:
        items = self._run.items
        crashed = {items.id_from_root(test): Due(FAILED) for test in self._crashed} if items else {}
        return recording._replace(due={**recording.due, **crashed})

    def _write_report(self, file: Path, outcome: Outcome, session: pytest.Session) -> None:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(document.render(outcome).encode())
        except OSError as error:
            self._report_error = f"{PREFIX}cannot write {file}: {error.strerror}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_unconfigure(self) -> None:
        # Under --no-summary, some versions of pytest do not call the hook below.
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            self.pytest_terminal_summary(reporter)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        outcome, self._outcome = self._outcome, None
        if outcome is None:
            return
        write = terminalreporter.write_line
        if self._config.option.impact_explain:
            terminalreporter.section("why each test runs or is skipped")
            for line in terminal.explanation(outcome):
                write(line)
        for line in terminal.messages(outcome):
            write(line, yellow=True)
        if self._report_error:
            write(self._report_error, red=True)
        write(terminal.summary(outcome))


def _add_new(notices: list[Notice], more: list[Notice]) -> None:
    notices += [each for each in more if each not in notices]
