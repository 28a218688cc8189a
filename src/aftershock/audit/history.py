"""Replay past commits, and check that each selection held the tests whose outcome changed."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from aftershock.audit.bench import Bench, open_bench, unfit_reference
from aftershock.audit.checkout import Checkout, Commit
from aftershock.audit.judging import Selection, Side, judge
from aftershock.audit.results import COLD, RECORDED, Audit, Status, Trial
from aftershock.audit.scratch import State
from aftershock.audit.text import tally, verdict
from aftershock.errors import UserError
from aftershock.wording import counted


def audit_history(
    folder: Path,
    arguments: Sequence[str],
    *,
    count: int,
    timeout: float | None,
    progress: Callable[[str], None],
) -> Audit:
    checkout = Checkout(folder)
    start, *commits = checkout.first_parents(count + 1)
    if len(commits) < count:
        fewer = f"Pass --commits {len(commits)}" if commits else "Commit a change"
        raise UserError(
            f"too few commits: this clone has {len(commits)} with a parent, not {count}",
            f"{fewer}, or deepen a shallow clone with: git fetch --unshallow",
        )
    with open_bench(checkout, arguments, timeout) as bench:
        progress("Cloning the repository")
        bench.scratch.clone()
        progress(f"Running and recording all tests at {_title(start)}")
        replay = Replay(bench, start)
        trials = []
        for number, commit in enumerate(commits, 1):
            trials.append(replay.advance(commit))
            progress(f"[{number}/{count}] {trials[-1].title}: {verdict(trials[-1])}")
    unjudged = sum(trial.status != Status.JUDGED for trial in trials)
    if unjudged == count:
        remedy = "Install what the older commits need, or replay more commits."
        raise replay.last_problem or UserError(
            f"no commit could be judged: {tally(trials)}", remedy
        )
    notes = [f"{counted(unjudged, 'commit')} could not be judged."] if unjudged else []
    return Audit("commit", {"commits": count}, replay.already_failing, trials, notes)


class Replay:
    def __init__(self, bench: Bench, start: Commit) -> None:
        self._bench = bench
        self._has_baseline = False
        # How each test ended when it last could run.
        self._last_outcomes: dict[str, str] = {}
        self.already_failing: list[str] = []
        self.last_problem: UserError | None = None
        self._parent = self._run_all(start)
        self._move_to(self._parent)

    def advance(self, commit: Commit) -> Trial:
        child = self._run_all(commit)
        details = {"commit": commit.id, "subject": commit.subject}
        trial = Trial(_title(commit), details, self._status_of(child))
        if trial.status == Status.JUDGED:
            trial = self._judge(trial, child)
        elif self._has_baseline and not child.full.timed_out:
            self._bench.run_impact(child.state, ["--impact"])
        self._move_to(child)
        return trial

    def _run_all(self, commit: Commit) -> Side:
        state = State(commit.id)
        return Side(state, self._bench.run_all(state))

    def _move_to(self, side: Side) -> None:
        self._parent = side
        self._last_outcomes |= side.full.outcomes
        if problem := unfit_reference(side.full):
            self.last_problem = problem
        elif not self._has_baseline:
            self._bench.record(side.state, side.full)
            self._has_baseline = True
            self.already_failing = sorted(side.full.failed)

    def _status_of(self, child: Side) -> Status:
        parent = self._parent.full
        if child.full.timed_out:
            return Status.TIMED_OUT
        if not (child.full.has_passes or parent.has_passes):
            return Status.UNRUNNABLE
        return Status.JUDGED if self._has_baseline and not parent.timed_out else Status.NO_REFERENCE

    def _judge(self, trial: Trial, child: Side) -> Trial:
        bench, parent, state = self._bench, self._parent, child.state
        before, after = parent.full.outcomes, child.full.outcomes
        changed = {test for test in after if after[test] != before.get(test)}
        # The parent's error kept these from running, and their records predate it.
        restored = {
            test
            for test in changed - before.keys()
            if parent.full.broke_before(test) and self._last_outcomes.get(test) == after[test]
        }
        base = bench.scratch.base_for(parent.state.commit)
        since = (f"--impact-base={base}", "--impact-no-merge-base")
        cold = ("--impact-cold", *since)
        # The real run rewrites the baseline, so its reasons have to be asked for first.
        explanation = bench.explain(state, ["--impact-readonly"])
        selections = {
            COLD: Selection(
                bench.select(state, cold), changed, partial(bench.explain, state, cold)
            ),
            RECORDED: Selection(
                bench.run_impact(state, ["--impact"]), changed - restored, lambda: explanation
            ),
        }
        yardstick = parent.full if child.full.stopped else child.full
        trial = trial._replace(changed=sorted(changed))
        return judge(bench, trial, parent, child, selections, yardstick)


def _title(commit: Commit) -> str:
    return f"{commit.id[:8]} {commit.subject}"
