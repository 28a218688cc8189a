"""What an audit found."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

COLD = "cold"
RECORDED = "recorded"
MODES = (COLD, RECORDED)


class Status(StrEnum):
    JUDGED = "judged"
    HARMLESS = "broke no test"
    FLAKY = "broke only flaky tests"
    TIMED_OUT = "timed out"
    SELECTION_FAILED = "pytest failed only when selecting"
    UNRUNNABLE = "tests cannot run"
    NO_REFERENCE = "nothing to compare with"


class MissKind(StrEnum):
    NEWLY_FAILING = "newly failing"
    NEW_TEST = "new test"
    OUTCOME_CHANGED = "outcome changed"


class Miss(NamedTuple):
    test: str
    kind: MissKind
    before: str | None
    after: str
    skip_reason: str


class Judgement(NamedTuple):
    """One mode's selection for one change."""

    tests_run: int
    tests_total: int
    seconds: float
    full_seconds: float
    misses: Sequence[Miss]
    # The number of tests selected, by named rule and by kind of reason.
    rules: Mapping[str, int]
    reasons: Mapping[str, int]

    @property
    def test_share(self) -> float:
        return self.tests_run / self.tests_total if self.tests_total else 1

    @property
    def time_share(self) -> float:
        return self.seconds / self.full_seconds


class Trial(NamedTuple):
    """One fault or commit."""

    title: str
    # What identifies it, for the JSON. A fault has its diff here.
    details: Mapping[str, str | int]
    status: Status
    # The tests that a selection had to include.
    changed: Sequence[str] = ()
    flaky: Sequence[str] = ()
    knock_ons: Sequence[str] = ()
    judgements: Mapping[str, Judgement] = {}

    @property
    def has_miss(self) -> bool:
        return any(each.misses for each in self.judgements.values())


class Audit(NamedTuple):
    # "fault" or "commit".
    subject: str
    settings: Mapping[str, int]
    already_failing: Sequence[str]
    trials: Sequence[Trial]
    notes: Sequence[str] = ()

    @property
    def has_miss(self) -> bool:
        return any(trial.has_miss for trial in self.trials)
