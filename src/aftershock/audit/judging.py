"""Compare selections with what a change did to a full run."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from aftershock.audit.bench import Bench
from aftershock.audit.reasons import Explanation
from aftershock.audit.results import Judgement, Miss, MissKind, Status, Trial
from aftershock.audit.runs import FAILED, Run
from aftershock.audit.scratch import State

RERUNS = 2
BROKEN = "pytest failed before it reached them"


class Side(NamedTuple):
    """A state before or after a change, and its full run."""

    state: State
    full: Run


class Selection(NamedTuple):
    run: Run
    # The tests that it had to include.
    required: Collection[str]
    explain: Callable[[], Explanation]

    @property
    def left_out(self) -> set[str]:
        return {test for test in self.required if not self.run.covers(test)}


def find_flaky(bench: Bench, before: Side, after: Side, suspects: set[str]) -> set[str]:
    """Those tests that do not end the same way each time, with the change and without it."""
    steady = set(suspects)
    # Whole runs, since a test alone may not fail as it does after the others.
    for side in (after, before) * RERUNS:
        if steady:
            again = bench.run_all(side.state).outcomes
            steady = {test for test in steady if again.get(test) == side.full.outcomes.get(test)}
    return suspects - steady


def find_knock_ons(
    bench: Bench, before: Side, after: Side, run: Run, suspects: set[str]
) -> set[str]:
    """Those tests that fail only on what a selected test left behind: by failing, or as garbage."""
    suspects = suspects & after.full.failed & before.full.outcomes.keys()
    failures = {test for test in after.full.failed - before.full.failed if run.covers(test)}
    excused: set[str] = set()
    for victims, causes in ((suspects, failures), (suspects & after.full.met_garbage, run.tests)):
        if causes and victims - excused:
            again = bench.run_without(after.state, sorted(causes)).outcomes
            excused |= {test for test in victims if again.get(test) == before.full.outcomes[test]}
    return excused


def judge(
    bench: Bench,
    trial: Trial,
    before: Side,
    after: Side,
    selections: Mapping[str, Selection],
    yardstick: Run,
) -> Trial:
    """Complete a trial. `yardstick` is the full run that savings are measured against."""
    for run, _, _ in selections.values():
        # Such a run hides no failure, but to count it would let a broken selector pass.
        if run.stopped and not after.full.stopped:
            details = {**trial.details, "output": "\n".join(run.last_lines)}
            return trial._replace(status=Status.SELECTION_FAILED, details=details)
    left_out = {mode: selection.left_out for mode, selection in selections.items()}
    flaky = find_flaky(bench, before, after, set().union(*left_out.values()))
    judgements = {}
    knock_ons: set[str] = set()
    for mode, selection in selections.items():
        run, suspects = selection.run, left_out[mode] - flaky
        excused = find_knock_ons(bench, before, after, run, suspects)
        knock_ons |= excused
        missed = sorted(suspects - excused)
        explanation = selection.explain() if missed or run.tests else Explanation({})
        # A test behind an error is not saved: it runs as soon as the error is put right.
        blocked = set(filter(run.broke_before, yardstick.tests - run.tests))
        rules, reasons = explanation.costs(run.tests)
        tests = run.tests | blocked
        judgements[mode] = Judgement(
            tests_run=len(tests),
            tests_total=len(yardstick.tests | tests),
            seconds=run.seconds + _seconds_of(tests - run.outcomes.keys(), yardstick),
            full_seconds=yardstick.seconds,
            misses=[_miss(test, before.full, after.full, explanation) for test in missed],
            rules=rules,
            reasons=reasons | ({BROKEN: len(blocked)} if blocked else {}),
        )
    changed = sorted(set(trial.changed) - flaky)
    return trial._replace(
        changed=changed, flaky=sorted(flaky), knock_ons=sorted(knock_ons), judgements=judgements
    )


def _seconds_of(tests: set[str], full: Run) -> float:
    seconds = sum(full.durations.get(test, 0) for test in tests)
    # Tests that ran side by side took longer in sum than the run did.
    return seconds * full.seconds / max(full.seconds, sum(full.durations.values()))


def _miss(test: str, before: Run, after: Run, explanation: Explanation) -> Miss:
    old, new = before.outcomes.get(test), after.outcomes[test]
    if new == FAILED:
        kind = MissKind.NEWLY_FAILING
    else:
        kind = MissKind.OUTCOME_CHANGED if old else MissKind.NEW_TEST
    return Miss(test, kind, old, new, explanation.why_skipped(test))
