"""One tool, set up on one copy of a subject."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.selection import probe
from benchmarks.selection.environments import Environments
from benchmarks.selection.processes import PLAIN_GIT, Cost, Failure, timed
from benchmarks.selection.stamps import emptied, write
from benchmarks.selection.subjects import Subject
from benchmarks.selection.tools import Answer, Tool

PROBE_MODULE = "benchmark_probe"
# prongs shortens tracebacks by itself, so all get the same.
OPTIONS = ("-p", PROBE_MODULE, "-q", "--tb=native")
NO_TESTS = 5
TROUBLE = re.compile("error|inconsistent", re.IGNORECASE)


class Observation(NamedTuple):
    cost: Cost
    output: str
    messages: str
    # These are the probe's.
    collected: list[str]
    outcomes: dict[str, str]
    seconds: float
    executed: dict[str, list[str]]


class Rig:
    def __init__(
        self, environments: Environments, subject: Subject, tool: Tool, root: Path, home: Path
    ) -> None:
        """`root` holds the project, and `home` all else, so that tools can share a project."""
        self.subject, self.tool, self.root, self.home = subject, tool, root, home
        self.version = environments.version_of(tool)
        self.state = home / "state"
        self.state.mkdir(parents=True, exist_ok=True)
        self._programs = environments.provide(subject, tool)
        self._site = home / "site"
        # With the import path, this stands for an editable install of any commit, with no build.
        name = Path(subject.source).name
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        write(self._site / f"{name}-1.0.dist-info" / "METADATA", metadata)
        shutil.copy2(probe.__file__, self._site / f"{PROBE_MODULE}.py")

    def execute(self, *commands: str, base: str = "HEAD", whole: bool = False) -> Observation:
        """Run commands in turn. With `whole`, they see all tests and not the subject's part."""
        logs = emptied(self.home / "logs")
        variables = self._variables(logs, whole)
        fields = {
            "base": base,
            "git_mode": "unstaged" if base == "HEAD" else "branch",
            "state": self.state,
            "home": self.home,
            "source": self.subject.source,
            "tests": self.subject.tests,
        }
        total, output, messages = Cost(), "", ""
        for command in commands:
            words = [word.format_map(fields) for word in shlex.split(command)]
            own = dict([words.pop(0).split("=", 1)]) if "=" in words[0] else {}
            status, cost = timed(words, self.root, variables | own, logs)
            output, messages = (_read(logs / name) for name in ("stdout", "stderr"))
            total = total.then(cost)
            self._check(words, status, output + messages, _read(logs / "probe"))
        seen = json.loads(_read(logs / "probe").partition("\n")[0] or "{}")
        return Observation(
            total,
            output,
            messages,
            seen.get("collected", []),
            seen.get("outcomes", {}),
            seen.get("seconds", 0),
            seen.get("executed", {}),
        )

    def run(self, base: str = "HEAD") -> Observation:
        """Select, run and record again, in the way that suits the tool best."""
        tool = self.tool
        if tool.renews_on:
            with self.undoing("peek"):
                is_due = tool.renews_on in self.execute(tool.select).output
            if is_due:
                return self.execute(tool.select, tool.record[0])
        return self.execute(*tool.run, base=base)

    def select(self, tests: Collection[str], base: str = "HEAD") -> tuple[Cost, set[str]]:
        """What the tool would run, of `tests`."""
        seen = self.execute(self.tool.select, base=base, whole=not self.tool.record)
        # pytest-impacted prints absolute paths.
        output = seen.output.replace(f"{self.root}/", "")
        return seen.cost, self.tool.read(Answer(output, seen.collected, self.state), tests)

    def forget(self) -> None:
        """Drop its baseline and its caches."""
        for folder in self._stores:
            shutil.rmtree(folder, ignore_errors=True)
        self.state.mkdir()

    def baseline_bytes(self) -> int:
        folders = (self.state, *(self.root / each for each in self.tool.leaves[:1]))
        files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
        return sum(file.stat().st_size for file in files)

    def save(self, name: str) -> None:
        """Copy aside all that the tool and pytest remember."""
        shelf = emptied(self.home / name)
        for number, folder in enumerate(self._memory):
            if folder.exists():
                shutil.copytree(folder, shelf / str(number))

    def restore(self, name: str) -> None:
        for number, folder in enumerate(self._memory):
            shutil.rmtree(folder, ignore_errors=True)
            if (saved := self.home / name / str(number)).exists():
                shutil.copytree(saved, folder)

    @contextmanager
    def undoing(self, name: str = "undo") -> Iterator[None]:
        self.save(name)
        try:
            yield
        finally:
            self.restore(name)

    @property
    def _stores(self) -> list[Path]:
        return [self.state, *(self.root / each for each in self.tool.leaves)]

    @property
    def _memory(self) -> list[Path]:
        return [*self._stores, self.root / ".pytest_cache" / "v"]

    def _variables(self, logs: Path, whole: bool) -> dict[str, str]:
        """None of the caller's, such as one that would stop bytecode from being cached."""
        subject = self.subject
        part = ("-o", f"testpaths={' '.join(subject.part)}") if subject.part and not whole else ()
        path = (self._programs, Path(shutil.which("git") or "").parent, os.defpath)
        import_path = ((self.root / subject.source).parent, self._site)
        return {
            **PLAIN_GIT,
            **{name: value.format(state=self.state) for name, value in self.tool.variables},
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join(map(str, path)),
            "PYTEST_ADDOPTS": shlex.join((*OPTIONS, *subject.options, *part)),
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(map(str, import_path)),
            "TMPDIR": str(emptied(self.home / "tmp")),
            probe.OUTPUT_VARIABLE: str(logs / "probe"),
        }

    def _check(self, words: list[str], status: int, text: str, seen: str) -> None:
        # A crash also exits with 1, so that status needs a failed test to explain it.
        is_explained = status == 1 and '": "failed"' in seen
        is_empty = status == NO_TESTS and words[0] == "pytest"
        lines = text.strip().splitlines()
        if status and not is_explained and not is_empty:
            errors = [line for line in lines if TROUBLE.search(line)] or lines or [""]
            raise Failure(f"{words[0]} exited with {status}: {errors[-1].strip()[:200]}")
        for line in lines:
            if any(sign in line for sign in self.tool.gives_up):
                raise Failure(line[:200])


def _read(file: Path) -> str:
    return file.read_bytes().decode(errors="replace") if file.exists() else ""
