"""The sections that go through a clone's commits."""

from collections.abc import Callable, Collection, Iterable

from benchmarks.selection import reasons, trees
from benchmarks.selection.commits import Commit
from benchmarks.selection.processes import Failure
from benchmarks.selection.reference import Reference
from benchmarks.selection.results import Document, load, store
from benchmarks.selection.rig import Rig
from benchmarks.selection.session import Session
from benchmarks.selection.stand import in_turn, sample
from benchmarks.selection.subjects import Subject
from benchmarks.selection.tools import OUR_PACKAGE, STATIC, TOOLS, Tool


def history(session: Session, subject: Subject) -> None:
    """Each tool selects, runs and records at each commit that touches the source."""
    replay = Replay(session, subject, "history")
    commits = replay.reference.history.source_commits[-session.commits :]
    # By tool, the last commit at which it ran.
    positions: dict[str, str] = {}

    def begin(rig: Rig) -> None:
        """Record, and see that the tool selects. For one that stores nothing, warm its caches."""
        rig.forget()
        total = len(rig.execute(*rig.tool.record or ["pytest --collect-only"]).outcomes)
        if not rig.tool.record:
            rig.select(())
        elif len(rig.run().outcomes) >= total:
            raise Failure("it ran every test, though nothing changed")

    def advance(rig: Rig, commit: Commit) -> Document:
        # It is taken out, so that a tool which fails below begins afresh at the next commit.
        position = positions.pop(rig.tool.name, None)
        trees.move_to(rig.root, commit.parent)
        if position is None:
            begin(rig)
        elif position != commit.parent and rig.tool.record:
            # Untimed, so that no tool is charged for the commits in between.
            rig.run(position)
        trees.move_to(rig.root, commit.id)
        rig.save("before")
        seen = rig.run(commit.parent)
        result = sample(seen.cost) | replay.judge(commit, seen.outcomes)
        if rig.tool.package == OUR_PACKAGE and seen.outcomes:
            # Afterwards, so that asking warms nothing for the timed run.
            with rig.undoing():
                rig.restore("before")
                result |= reasons.grouped(reasons.explain(rig, commit.parent)[1], seen.outcomes)
        positions[rig.tool.name] = commit.id
        return result

    replay.go_through(commits, TOOLS, advance, keeps_peers=False)


def cold(session: Session, subject: Subject) -> None:
    """Each static tool selects at the last commits, whatever they touch. No test runs."""
    replay = Replay(session, subject, "cold")

    def choose(rig: Rig, commit: Commit) -> Document:
        trees.move_to(rig.root, commit.id)
        if rig.tool.package != OUR_PACKAGE:
            tests = replay.reference.truth(commit).outcomes
            return replay.judge(commit, rig.select(tests, commit.parent)[1])
        seen, explanation = reasons.explain(rig, commit.parent)
        chosen = set(seen.collected)
        return replay.judge(commit, chosen) | reasons.grouped(explanation, chosen)

    commits = replay.reference.history.commits[-session.commits :]
    replay.go_through(commits, STATIC, choose, keeps_peers=True)


class Replay:
    def __init__(self, session: Session, subject: Subject, section: str) -> None:
        self._session, self._subject, self._section = session, subject, section
        self.reference = Reference(session, subject)
        self._file = session.results.file(section, subject.name)
        self._document = load(self._file)
        if self._document.get("version") != self.reference.version:
            self._document = {"version": self.reference.version, "commits": {}, "tools": {}}

    def judge(self, commit: Commit, chosen: Collection[str]) -> Document:
        return {"tests": len(chosen), "misses": self.reference.misses(commit, chosen)}

    def go_through(
        self,
        commits: list[Commit],
        tools: Iterable[Tool],
        step: Callable[[Rig, Commit], Document],
        *,
        keeps_peers: bool,
    ) -> None:
        rigs = self._enter(self._session.chosen(tools), commits[0].parent, keeps_peers)
        source_commits = set(self.reference.history.source_commits)
        for number, commit in enumerate(commits):
            truth = self.reference.truth(commit).summary()
            about = {"title": commit.title, "touches_source": commit in source_commits}
            self._document["commits"][commit.id] = about | truth
            counts = {}
            for tool in in_turn(list(rigs), number):
                results = self._document["tools"][tool.name]["commits"]
                if "tests" not in results.get(commit.id, ()):
                    try:
                        results[commit.id] = step(rigs[tool], commit)
                    except Failure as failure:
                        results[commit.id] = {"failure": str(failure)}
                        self._session.tell_failure(self._subject, tool, failure)
                counts[tool.name] = results[commit.id].get("tests", "failed")
            store(self._file, self._document)
            chosen = "".join(f", {name} {count}" for name, count in sorted(counts.items()))
            progress = f"{self._section} {number + 1}/{len(commits)} {commit.id[:8]}"
            self._session.tell(
                self._subject, f"{progress}: all {truth['tests']}, floor {truth['floor']}{chosen}"
            )

    def _enter(self, tools: list[Tool], start: str, keeps_peers: bool) -> dict[Tool, Rig]:
        rigs = {}
        entries = self._document["tools"]
        for tool in tools:
            try:
                rig = self._session.replay_rig(self._subject, tool, self._section, start)
            except Failure as failure:
                entries[tool.name] = {"failure": str(failure), "commits": {}}
                self._session.tell_failure(self._subject, tool, failure)
                continue
            rigs[tool] = rig
            is_kept = keeps_peers and tool.package != OUR_PACKAGE
            if not is_kept or entries.get(tool.name, {}).get("version") != rig.version:
                entries[tool.name] = self._session.provenance(rig) | {"commits": {}}
        return rigs
