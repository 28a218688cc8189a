"""Run pytest on states of the scratch copy, and make sure that it tests that copy."""

import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from aftershock.audit import probe
from aftershock.audit.checkout import Checkout
from aftershock.audit.installation import Installation
from aftershock.audit.processes import run_to_end
from aftershock.audit.reasons import Explanation
from aftershock.audit.runs import Run
from aftershock.audit.scratch import Scratch, State
from aftershock.errors import UserError
from aftershock.repo import git

# Every test has to get its turn, and long tracebacks only cost time.
OPTIONS = ("--continue-on-collection-errors", "--maxfail=0", "--tb=native", "--color=no", "-q")
TIMEOUT_FACTOR = 5
TIMEOUT_MARGIN_SECONDS = 30
TRY_PYTEST = "Check that `python -m pytest` works here, and pass its arguments after `--`."


@contextmanager
def open_bench(
    checkout: Checkout, arguments: Sequence[str], timeout: float | None
) -> Iterator["Bench"]:
    if Path(tempfile.gettempdir()).resolve().is_relative_to(checkout.root):
        remedy = "Set TMPDIR to a folder outside it."
        raise UserError("the folder for temporary files is inside the checkout", remedy)
    with tempfile.TemporaryDirectory(prefix="aftershock-", ignore_cleanup_errors=True) as folder:
        yield Bench(Path(folder).resolve(), checkout, arguments, timeout)


class Bench:
    def __init__(
        self, folder: Path, checkout: Checkout, arguments: Sequence[str], timeout: float | None
    ) -> None:
        installation = Installation(checkout)
        root = folder / "copy" / (checkout.root.name or "root")
        self.scratch = Scratch(root, checkout, installation.built_files)
        self._timeout = timeout
        self._checkout = checkout
        self._is_original = cache(installation.holds)
        self._logs = folder / "logs"
        self._temporary = folder / "tmp"
        self._report = folder / "explanation.json"
        self._arguments = [self._redirect(each) for each in arguments]
        self._env = self._environment(folder, [root / each for each in installation.import_roots])

    def run_all(self, state: State, *, survey: bool = False) -> Run:
        run = self._run(state, (), survey=survey)
        if run.is_selective:
            raise UserError(
                "an --impact flag is set for every run, so there is no full run to compare with",
                "Take it out of the arguments and PYTEST_ADDOPTS, or pass: -- -o addopts=",
            )
        return run

    def run_without(self, state: State, tests: Iterable[str]) -> Run:
        return self._run(state, (), leave_out=tests)

    def record(self, state: State, full: Run) -> Run:
        """Begin a baseline. How long that takes also tells what counts as hanging."""
        run = self._run(state, ["--impact-record"], is_timed=False)
        if run.stopped:
            raise UserError("pytest --impact-record failed", TRY_PYTEST, run.last_lines)
        if not any(self.scratch.root.glob("**/.aftershock/baseline.db")):
            remedy = "Check that `pytest --impact-record` works here."
            raise UserError("no baseline was recorded", remedy, run.last_lines)
        slowest = max(run.seconds, full.seconds)
        self._timeout = self._timeout or TIMEOUT_FACTOR * slowest + TIMEOUT_MARGIN_SECONDS
        return run

    def run_impact(self, state: State, flags: Sequence[str]) -> Run:
        return self._run(state, flags)

    def select(self, state: State, flags: Sequence[str]) -> Run:
        """The real selection, with files left uncollected, but without running the tests."""
        return self._run(state, [*flags, "--collect-only"])

    def explain(self, state: State, flags: Sequence[str]) -> Explanation:
        """A run of its own, since asking for reasons makes pytest collect every file."""
        self._report.unlink(missing_ok=True)
        self.select(state, [*flags, f"--impact-explain-json={self._report}"])
        try:
            return Explanation(json.loads(self._report.read_bytes()))
        except (OSError, ValueError):
            return Explanation({})

    def _run(
        self,
        state: State,
        flags: Sequence[str],
        *,
        survey: bool = False,
        is_timed: bool = True,
        leave_out: Iterable[str] = (),
    ) -> Run:
        self.scratch.restore(state)
        start = self.scratch.root / self._checkout.start
        for folder in (self._logs, self._temporary):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in (self._logs, self._temporary, start):
            folder.mkdir(parents=True, exist_ok=True)
        (self._logs / probe.LEAVE_OUT).write_text(json.dumps(list(leave_out)), encoding="utf-8")
        pytest = (sys.executable, "-m", "pytest", "-p", probe.__name__)
        command = [*pytest, *self._arguments, *OPTIONS, *flags]
        env = self._env | {probe.SURVEY_VARIABLE: "1" if survey else ""}
        log = self._logs / "output"
        began = time.perf_counter()
        status = run_to_end(command, start, env, log, self._timeout if is_timed else None)
        seconds = time.perf_counter() - began
        run = Run(self._logs, status, seconds, log.read_bytes().decode(errors="replace"))
        self._check_imports(run)
        return run

    def _check_imports(self, run: Run) -> None:
        files = filter(os.path.isabs, run.loaded.union(run.entered))
        if file := min(filter(self._is_original, files), default=None):
            raise UserError(
                f"tests import {file} and not its scratch copy, so no change there would show",
                "Remove what puts that path first, or use an environment where the project "
                "is found through PYTHONPATH alone.",
            )

    def _redirect(self, text: str) -> str:
        """Make the checkout's paths in an argument lead into the copy."""
        pattern = re.escape(str(self._checkout.root)) + r"(?![^/\\\s])"
        return re.sub(pattern, lambda _: str(self.scratch.root), text)

    def _environment(self, folder: Path, import_roots: list[Path]) -> dict[str, str]:
        env = git.plain_environment()
        inherited = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
        foreign = [os.path.abspath(p) for p in inherited if not self._checkout.own_path(p)]
        # PYTHONPATH comes before site-packages, .pth files and most editable finders.
        env["PYTHONPATH"] = os.pathsep.join([*map(str, import_roots), *foreign])
        # Bytecode makes the many runs quick, but none of it may land in the checkout.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        env.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
        env["PYTEST_ADDOPTS"] = self._redirect(env.get("PYTEST_ADDOPTS", ""))
        env["PWD"] = str(self.scratch.root / self._checkout.start)
        env[probe.LOG_VARIABLE] = str(self._logs)
        return env | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._temporary))


def unfit_reference(run: Run) -> UserError | None:
    """Why a full run is nothing to compare others with."""
    if run.timed_out:
        return UserError("the tests did not finish in time", "Raise --timeout.")
    if run.stopped:
        cause = "pytest stopped early" if run.tests else "pytest could not start"
        return UserError(f"{cause} in the scratch copy", TRY_PYTEST, run.last_lines)
    if not (run.tests or run.broken):
        return UserError("pytest found no tests", TRY_PYTEST)
    if not run.has_passes:
        return UserError("no test passes in the scratch copy", TRY_PYTEST, run.last_lines)
    return None
