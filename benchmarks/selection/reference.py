"""What full runs say of a commit. None of it depends on a tool, so it is kept by commit."""

import sys
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.selection import probe, statements, trees
from benchmarks.selection.commits import Commit, History
from benchmarks.selection.processes import Failure
from benchmarks.selection.results import Document, load, store
from benchmarks.selection.rig import Rig
from benchmarks.selection.session import Session
from benchmarks.selection.stamps import digest
from benchmarks.selection.subjects import PYTEST, Subject
from benchmarks.selection.tools import PLAIN

Outcomes = Mapping[str, str]


class Truth(NamedTuple):
    outcomes: Outcomes
    # The new tests, and those that execute a changed statement before or after the commit.
    floor: set[str]
    # The tests that are new or end differently.
    changed: set[str]
    # Of the full run.
    wall: float
    cpu: float

    def summary(self) -> Document:
        return {
            "tests": len(self.outcomes),
            "failing": [*self.outcomes.values()].count("failed"),
            "floor": len(self.floor),
            "changed": len(self.changed),
            "wall": self.wall,
            "cpu": self.cpu,
        }


def changed_outcomes(before: Outcomes, after: Outcomes) -> set[str]:
    return {test for test, outcome in after.items() if before.get(test) != outcome}


def compare(before: Document, after: Document) -> Truth:
    tests = after["outcomes"].keys()
    executing = {*before["executed"]["going"], *after["executed"]["come"]}
    floor = (executing & tests) | (tests - before["outcomes"].keys())
    changed = changed_outcomes(before["outcomes"], after["outcomes"])
    return Truth(after["outcomes"], floor, changed, after["wall"], after["cpu"])


class Reference:
    def __init__(self, session: Session, subject: Subject) -> None:
        assert subject.clone
        self._session, self._subject = session, subject
        self.history = History(subject.clone, subject.source)
        if not self.history.source_commits:
            raise Failure(f"no commit of {subject.clone} changes a module in {subject.source}")
        method = [Path(each.__file__ or "").read_bytes() for each in (probe, statements)]
        suite = (subject.requirements, subject.options, subject.outdated, subject.part)
        self.version = digest(suite, PYTEST, sys.version, method)
        self._cache = session.work / "reference" / f"{subject.name}-{self.version}"

    def truth(self, commit: Commit) -> Truth:
        before, after = (self.history.code_of(each) for each in (commit.parent, commit.id))
        run = self._full_run(after)
        if before == after:
            return Truth(run["outcomes"], set(), set(), run["wall"], run["cpu"])
        return compare(self._full_run(before), run)

    def misses(self, commit: Commit, chosen: Collection[str]) -> list[str]:
        """The changed tests that were left out, unless a second pair of runs says otherwise."""
        truth = self.truth(commit)
        if not (suspects := truth.changed.difference(chosen)):
            return []
        before, after = (self._full_run(e, "again")["outcomes"] for e in (commit.parent, commit.id))
        suspects &= changed_outcomes(before, after)
        return sorted(test for test in suspects if after[test] == truth.outcomes[test])

    def _full_run(self, commit: str, attempt: str = "first") -> Document:
        """One run watches what this commit brought, and what the next one will take away."""
        following = self.history.next_change(commit)
        file = self._cache / f"{commit}-{(following or 'last')[:8]}-{attempt}.json"
        if not file.exists():
            watch = {
                "come": self.history.changed_statements(commit)[1],
                "going": self.history.changed_statements(following)[0],
            }
            store(self._rig.home / "watch.json", watch)
            trees.move_to(self._rig.root, commit)
            try:
                seen = self._rig.execute(f"{probe.WATCH_VARIABLE}={{home}}/watch.json pytest")
            except Failure as failure:
                raise Failure(f"the full run of {commit[:8]} failed: {failure}") from None
            run = {"outcomes": seen.outcomes, "executed": seen.executed, **seen.cost._asdict()}
            store(file, run)
        return load(file)

    @cached_property
    def _rig(self) -> Rig:
        return self._session.replay_rig(self._subject, PLAIN, "reference", "HEAD")


def reference(session: Session, subject: Subject) -> None:
    """Make the full runs ahead of the sections that need them."""
    runs = Reference(session, subject)
    history, last = runs.history, slice(-session.commits, None)
    wanted = {*history.source_commits[last], *history.commits[last]}
    for commit in filter(wanted.__contains__, history.commits):
        text = "{tests} tests, {failing} failing, floor {floor}"
        session.tell(subject, f"{commit.id[:8]}: {text.format_map(runs.truth(commit).summary())}")
