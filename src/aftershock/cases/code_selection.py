"""Ask the selection engine which pytest tests a range of commits affects. No code is run."""

from collections.abc import Collection, Iterator
from pathlib import Path

from aftershock.baseline.model import Baseline
from aftershock.baseline.store import COVERAGE_LANE, Store, current_lane
from aftershock.cases.model import CodeSelection, SelectedTest
from aftershock.errors import UserError
from aftershock.outline.cache import collector_paused
from aftershock.repo.repository import Repository
from aftershock.repo.states import CommitTree
from aftershock.repo.tree import changed_paths
from aftershock.rules import Doubt
from aftershock.select.bases import Base
from aftershock.select.decision import Decision
from aftershock.select.graph import Why
from aftershock.select.opening import Opened, open_tree
from aftershock.select.records import RecordCheck


def select_tests(
    repository: Repository, base: str, head: str, baseline_file: Path | None
) -> CodeSelection:
    """`base` and `head` are commit ids. The baseline may be from any machine and commit."""
    try:
        with collector_paused():
            return _select(repository.folder, base, head, baseline_file)
    except Doubt as doubt:
        return CodeSelection(fallback=doubt.notice.cause)
    except UserError as error:
        return CodeSelection(fallback=error.cause)


def _select(root: Path, base: str, head: str, baseline_file: Path | None) -> CodeSelection:
    before, after = CommitTree(root, base), CommitTree(root, head)
    changed = set(changed_paths(before.digests, after.digests))
    baseline = _latest(baseline_file) if baseline_file else None
    comparison = Base(base, False, head, resolved=base, effective=base)
    opened = _open(after, comparison, baseline)
    if not (baseline or any(map(opened.workspace.suite.is_test_file, after.digests))):
        return CodeSelection()
    decision = Decision(opened)
    if decision.plan.everything:
        return CodeSelection(fallback=decision.plan.everything[0].cause)
    reasons = decision.selected
    if baseline is not None:
        # A baseline from after the change finds it by looking back.
        earlier = _open(before, comparison, baseline).focused_on(changed)
        check = RecordCheck(earlier.workspace, baseline)
        if check.impact.everything:
            return CodeSelection(fallback=check.impact.everything[0].cause)
        reasons = check.affected | reasons
    tests = list(_tests(decision, reasons, changed))
    return CodeSelection(tests, "".join(notice.cause for notice in decision.plan.unrecorded[:1]))


def _open(tree: CommitTree, comparison: Base, baseline: Baseline | None) -> Opened:
    paths = set(tree.digests)
    if baseline is not None:
        digests = baseline.summary.digests
        tree.assume({path: digests[path] for path in baseline.summary.ignored if path in digests})
        paths.update(digests)
    # With a focus, this machine's packages and variables are not held against the baseline's.
    opened = open_tree(tree, "", comparison, (), is_here=False)
    return opened._replace(baseline=baseline).focused_on(paths) if baseline else opened


def _latest(file: Path) -> Baseline | None:
    lanes = [lane for lane in Store(file).lanes() if lane != COVERAGE_LANE]
    found = (Store(file, lane).load() for lane in sorted(lanes, key=current_lane().__ne__))
    return max(filter(None, found), key=lambda each: each.summary.saved_at, default=None)


def _tests(
    decision: Decision, reasons: dict[str, Why], changed: Collection[str]
) -> Iterator[SelectedTest]:
    fallbacks = {notice.cause for notice in decision.plan.unrecorded}
    for test, why in sorted(reasons.items()):
        if why.steps[0] not in fallbacks:
            covered = [why.path] if why.path in changed else []
            yield SelectedTest(test, why.steps, covered)
