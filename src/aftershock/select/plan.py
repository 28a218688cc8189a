"""The decision: first which files need collecting, then which of the collected tests run."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from aftershock.baseline.model import TESTS, Baseline, Due, FileRecord
from aftershock.repo import git
from aftershock.repo.tree import CommitTree
from aftershock.rules import Doubt, Notice, Rule
from aftershock.select import nodes
from aftershock.select.analysis import Analysis
from aftershock.select.cold import file_masks
from aftershock.select.exploration import Impact
from aftershock.select.graph import members
from aftershock.select.nodes import Node
from aftershock.select.records import RecordCheck, demanded, explain
from aftershock.select.suite import ALWAYS_MARK, file_of, root_masks
from aftershock.select.workspace import Workspace

RECORDED = "recorded"
COLD = "cold"
COMPLETE_IT = "Complete the baseline with: pytest --impact-record"
FAILED = "failed last time"
MARKED = f"marked {ALWAYS_MARK}"


class Base(NamedTuple):
    ref: str
    use_merge_base: bool
    resolved: str | None = None
    effective: str | None = None


class Test(NamedTuple):
    """A collected test, by its id from the git root."""

    id: str
    always: bool
    # What only pytest knows: its fixtures, and whether it uses a plugin.
    roots: Callable[[], Iterable[Node]]


class Verdict(NamedTuple):
    runs: bool
    reason: str
    # What decided it, if a record or a cold analysis did.
    source: str = ""
    # How long it took last time.
    seconds: float = 0


class Plan:
    """Plain data, so that xdist's workers can all decide alike from it."""

    def __init__(self, base: Base) -> None:
        self.base = base
        self.changed: list[str] = []
        self.everything: list[Notice] = []
        # Reasons to run every test that has no record.
        self.unrecorded: list[Notice] = []
        self.notices: list[Notice] = []
        self.skipped_files: set[str] = set()
        self.undecided_files: set[str] = set()
        self._wanted: set[str] = set()
        self.files: dict[str, FileRecord] = {}
        self.scope: Sequence[str] = ()
        self._marks = ""
        self._due: dict[str, Due] = {}
        self._affected: dict[str, str] = {}
        self._unless_loaded: dict[str, dict[str, str]] = {}
        self._baseline: Baseline | None = None
        self._colds: list[tuple[str, Impact]] = []
        self._tracked: set[str] = set()

    def make(self, workspace: Workspace, check: RecordCheck | None) -> None:
        suite = workspace.suite
        self.scope, self._marks = suite.scope, suite.marks
        self._due = dict.fromkeys(suite.last_failed, Due(FAILED))
        wanted = set()
        if check is not None:
            wanted = self._take_records(check)
        wanted.update(
            file_of(test) for test, due in self._due.items() if due.hidden_by != self._marks
        )
        if self.everything:
            return
        digests = workspace.tree.digests
        complete = {path for path in self.files if self.is_complete(path) and path in digests}
        if check is not None and check.impact.must_run:
            wanted.update(path for path in complete if demanded(check.impact, path))
        self.skipped_files = complete - wanted
        self._wanted = wanted
        self.undecided_files = {p for p in digests if p not in complete and suite.may_collect(p)}
        if check is None:
            self.add_cold(workspace, None)

    def add_cold(self, workspace: Workspace, check: RecordCheck | None) -> None:
        """Decide the files without a complete record. pytest may well never ask about them."""
        files, self.undecided_files = sorted(self.undecided_files), set()
        wanted = self._analyse_cold(workspace, check, files)
        self._tracked = workspace.tree.digests.keys() - workspace.tree.ignored
        self.skipped_files.update(set(files) - wanted - self._wanted)

    def is_complete(self, path: str) -> bool:
        record = self.files.get(path)
        return record is not None and record.complete_for in ("", self._marks)

    def resolve_base(self, workspace: Workspace) -> str:
        base, root = self.base, workspace.tree.root
        if base.effective is not None:
            return base.effective
        commit = git.resolve(root, base.ref)
        self.base = base._replace(resolved=commit)
        if base.use_merge_base and base.ref != "HEAD":
            commit = git.merge_base(root, base.ref, commit)
        self.base = self.base._replace(effective=commit)
        return commit

    def _take_records(self, check: RecordCheck) -> set[str]:
        summary = check.baseline.summary
        self._baseline = Baseline({TESTS: check.baseline.parts[TESTS]}, check.baseline.generation)
        self.files = summary.files
        self._due |= summary.due
        self._affected, self._unless_loaded = check.affected, check.unless_loaded
        self._absorb(check.impact, self.everything)
        return check.files_to_collect() | {path for path, file in self.files.items() if file.due}

    def _absorb(self, impact: Impact, full_runs: list[Notice]) -> None:
        self.changed = sorted({*self.changed, *impact.changed})
        full_runs += [each for each in impact.everything if each not in full_runs]
        self.notices += [each for each in impact.notices if each not in self.notices]

    def _analyse_cold(
        self, workspace: Workspace, check: RecordCheck | None, files: list[str]
    ) -> set[str]:
        wanted: set[str] = set()
        try:
            for commit in self._commits(workspace, check):
                earlier = CommitTree(workspace.tree.root, commit)
                earlier.adopt_ignored(workspace.tree)
                analysis = Analysis(workspace, earlier)
                impact = analysis.run()
                self._absorb(impact, self.unrecorded)
                if self.unrecorded:
                    break
                self._colds.append((commit, impact))
                wanted |= _cold_files(analysis, impact, files)
        except Doubt as doubt:
            self.unrecorded.append(doubt.notice)
        return set(files) if self.unrecorded else wanted | workspace.tree.ignored

    def _commits(self, workspace: Workspace, check: RecordCheck | None) -> Iterator[str]:
        base = self.resolve_base(workspace)
        origin = check.baseline.summary.origin if check else base
        if check is not None and (origin is None or check.unsettles_origin):
            cause = "the baseline has no record of them, and their surroundings have changed"
            raise Doubt(Rule.BASELINE_ORIGIN_GONE, cause, COMPLETE_IT)
        yield base
        if origin is not None and origin != base:
            if not git.find_commit(workspace.tree.root, origin):
                cause = f"the baseline began on commit {origin[:8]}, which is not in this clone"
                raise Doubt(Rule.BASELINE_ORIGIN_GONE, cause, COMPLETE_IT)
            yield origin

    # After collection.

    def judge(self, tests: Sequence[Test], loaded: Collection[str]) -> list[Verdict]:
        """`loaded` are the project's modules that collection has imported."""
        affected = dict(self._affected)
        for module, found in self._unless_loaded.items():
            if module not in loaded:
                affected = found | affected
        known = [self._by_record(test, affected) for test in tests]
        rest = [test for test, verdict in zip(tests, known, strict=True) if verdict is None]
        cold = iter(self._by_reach(rest, loaded))
        return [verdict or next(cold) for verdict in known]

    def _by_record(self, test: Test, affected: dict[str, str]) -> Verdict | None:
        if self.everything:
            return Verdict(True, self.everything[0].cause)
        source = RECORDED if self._baseline else COLD
        if test.always:
            return Verdict(True, MARKED, source)
        if reason := affected.get(test.id):
            return Verdict(True, reason, source)
        if due := self._due.get(test.id):
            return Verdict(True, due.reason, source)
        if record := self._baseline and self._baseline.tests.get(test.id):
            reason = "nothing that it ran, named or opened has changed since it last passed"
            return Verdict(False, reason, source, record.seconds)
        if self.is_complete(file_of(test.id)):
            return Verdict(True, "it is new", source)
        return None

    def _by_reach(self, tests: Sequence[Test], loaded: Collection[str]) -> list[Verdict]:
        if self.unrecorded or not self._colds:
            reason = self.unrecorded[0].cause if self.unrecorded else "it has no record"
            return [Verdict(True, reason)] * len(tests)
        ids = [test.id for test in tests]
        reasons = {
            each: "git does not track its file" for each in ids if not self._is_tracked(each)
        }
        for _, impact in self._colds:
            if impact.graph.nodes:
                masks = root_masks(ids, impact.graph.nodes, [test.roots() for test in tests])
                late = (seed for path, seed in impact.unless_loaded.items() if path not in loaded)
                reasons = explain(impact.graph.solve(masks), [*impact.seeds, *late], ids) | reasons
            reasons |= {each: reason for each in ids if (reason := demanded(impact, each))}
        since = " or ".join(commit[:8] for commit, _ in self._colds)
        spared = Verdict(False, f"nothing that it can reach has changed since {since}", COLD)
        return [Verdict(True, reasons[each], COLD) if each in reasons else spared for each in ids]

    def _is_tracked(self, test: str) -> bool:
        return file_of(test) in self._tracked


def _cold_files(analysis: Analysis, impact: Impact, files: list[str]) -> set[str]:
    dependents, graph = analysis.dependents, impact.graph
    terms = [seed.term for seed in (*impact.seeds, *impact.unless_loaded.values())]
    # Only pytest can say which tests carry the mark, so their files have to be collected.
    if dependents.project.mentioning(ALWAYS_MARK):
        terms += dependents.expand(Node(nodes.ATTRIBUTE, name=ALWAYS_MARK))
        graph.explore(terms, dependents.expand)
    wanted = impact.collect | {path for path in files if demanded(impact, path)}
    if terms:
        solution = graph.solve(file_masks(files, graph.nodes))
        wanted.update(files[bit] for bit in members(solution.tests(terms)))
    return wanted
