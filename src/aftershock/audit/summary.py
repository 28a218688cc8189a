"""An audit's totals for one mode."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from aftershock.audit.results import Audit, MissKind


class Share(NamedTuple):
    """Of a full run, over all changes."""

    mean_run: float
    median_run: float
    saved: float


class Cost(NamedTuple):
    name: str
    tests: int
    changes: int


class Summary(NamedTuple):
    judged: int
    changes_missed: int
    tests_missed: int
    newly_failing_missed: int
    tests: Share
    time: Share
    rules: Sequence[Cost]
    reasons: Sequence[Cost]


def summarise(audit: Audit, mode: str) -> Summary:
    judgements = [trial.judgements[mode] for trial in audit.trials if trial.judgements]
    misses = [miss for each in judgements for miss in each.misses]
    return Summary(
        judged=len(judgements),
        changes_missed=sum(bool(each.misses) for each in judgements),
        tests_missed=len(misses),
        newly_failing_missed=sum(miss.kind == MissKind.NEWLY_FAILING for miss in misses),
        tests=_share([each.test_share for each in judgements]),
        time=_share([each.time_share for each in judgements]),
        rules=_costs(each.rules for each in judgements),
        reasons=_costs(each.reasons for each in judgements),
    )


def _share(shares: Sequence[float]) -> Share:
    mean = fmean(shares)
    return Share(round(mean, 4), round(median(shares), 4), round(1 - mean, 4))


def _costs(counts: Iterable[Mapping[str, int]]) -> list[Cost]:
    tests: Counter[str] = Counter()
    changes: Counter[str] = Counter()
    for each in counts:
        tests.update(each)
        changes.update(each.keys())
    return [Cost(name, number, changes[name]) for name, number in tests.most_common()]
