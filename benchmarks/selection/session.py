"""What one call of the benchmark was asked for, and where it works."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Lock

from benchmarks.selection import trees
from benchmarks.selection.environments import Environments
from benchmarks.selection.results import Document, Results
from benchmarks.selection.rig import Rig
from benchmarks.selection.stamps import emptied
from benchmarks.selection.subjects import Subject
from benchmarks.selection.tools import OUR_PACKAGE, PLAIN, Tool


class Session:
    def __init__(self, work: Path, tools: list[Tool], rounds: int, commits: int, jobs: int) -> None:
        self.work, self.rounds, self.commits, self.jobs = work, rounds, commits, jobs
        self.id = datetime.now(UTC).isoformat(timespec="seconds")
        self.environments = Environments(work)
        self.results = Results(work)
        self.has_failures = False
        self.interrupted = Event()
        self._tools = tools
        self._installing = Lock()

    def chosen(self, tools: Iterable[Tool]) -> list[Tool]:
        """A plain run is what the others are compared with, so it cannot be left out."""
        return [tool for tool in tools if tool is PLAIN or tool in self._tools]

    def rig(self, subject: Subject, tool: Tool, root: Path, home: Path) -> Rig:
        with self._installing:
            return Rig(self.environments, subject, tool, root, home)

    def replay_rig(self, subject: Subject, tool: Tool, section: str, commit: str) -> Rig:
        """With a fresh copy of the clone, so that each tool compiles what it imports itself."""
        assert subject.clone
        home = emptied(self.work / "replays" / section / subject.name / tool.name)
        trees.copy_clone(subject.clone, home / "project", commit)
        options = (*subject.options, *(f"--deselect={test}" for test in subject.outdated))
        return self.rig(subject._replace(options=options), tool, home / "project", home)

    def provenance(self, rig: Rig) -> Document:
        is_ours = rig.tool.package == OUR_PACKAGE
        measured = self.environments.ours.commit if is_ours else rig.tool.package
        return {"version": rig.version, "measured": measured, "call": self.id, "jobs": self.jobs}

    def tell(self, subject: Subject, text: str) -> None:
        # Ctrl-C reaches only the main thread, and each step of the others ends here.
        if self.interrupted.is_set():
            raise KeyboardInterrupt
        sys.stderr.write(f"{subject.name}: {text}\n")

    def tell_failure(self, subject: Subject, tool: Tool, cause: object) -> None:
        self.has_failures |= tool is PLAIN or tool.package == OUR_PACKAGE
        self.tell(subject, f"{tool.name} FAILED: {cause}")
