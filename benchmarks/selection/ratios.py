"""Ratios between series of measurements, with their spread."""

import math
from collections.abc import Callable, Mapping, Sequence
from random import Random
from statistics import median
from typing import NamedTuple

# By round or by commit. Two values with the same key were measured side by side.
Series = Mapping[str, float]
Statistic = Callable[[Sequence[float]], float]

RESAMPLES = 400
# Of the resampled values, this share is cut from each end.
TAIL = 0.05


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        return cls(value, value, value)


def quotient(ours: float, theirs: float) -> float:
    """Nothing is within any multiple of nothing, and something is within none."""
    if theirs > 0:
        return ours / theirs
    return 0 if ours <= 0 else math.inf


def estimate(values: Sequence[float], statistic: Statistic = median) -> Estimate:
    return _resampled(len(values), lambda indices: statistic([values[i] for i in indices]))


def ratio_over(ours: Sequence[float], theirs: Sequence[float], statistic: Statistic) -> Estimate:
    """The ratio of two statistics. Values at the same place belong together."""

    def ratio(indices: Sequence[int]) -> float:
        return quotient(*(statistic([side[i] for i in indices]) for side in (ours, theirs)))

    return _resampled(len(ours), ratio)


def _resampled(count: int, value_of: Callable[[Sequence[int]], float]) -> Estimate:
    random, indices = Random(0), range(count)
    values = sorted(value_of(random.choices(indices, k=count)) for _ in range(RESAMPLES))
    cut = int(RESAMPLES * TAIL)
    return Estimate(value_of(indices), values[cut], values[-cut - 1])


def are_paired(ours: Series, theirs: Series) -> bool:
    return not ours.keys().isdisjoint(theirs)


def by_round(ours: Series, theirs: Series) -> dict[str, float]:
    """Each shared round's ratio. With no shared round, ours are set against their median."""
    if are_paired(ours, theirs):
        return {key: quotient(ours[key], theirs[key]) for key in ours if key in theirs}
    return {key: quotient(value, median(theirs.values())) for key, value in ours.items()}


def overhead(series: Series, plain: Series) -> dict[str, float]:
    return {key: ratio - 1 for key, ratio in by_round(series, plain).items()}
