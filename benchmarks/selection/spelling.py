"""How figures and tables are written."""

import math
from collections.abc import Iterable, Sequence

from benchmarks.selection.figures import Figure
from benchmarks.selection.ratios import Estimate
from benchmarks.selection.targets import BYTES, COUNT, MEGABYTES, PERCENT, TIMES, Target

SECONDS = "seconds"
# The factor and the suffix.
UNITS = {
    TIMES: (1, "x"),
    PERCENT: (100, "%"),
    BYTES: (1, " B"),
    MEGABYTES: (1e-6, " MB"),
    SECONDS: (1, " s"),
    COUNT: (1, ""),
}


def number(value: float) -> str:
    """Three digits at most, unless they are before the point."""
    if math.isinf(value):
        return "∞"
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.{1 if abs(value) >= 10 else 2 if abs(value) >= 0.1 else 3}f}"


def amount(value: float, unit: str) -> str:
    factor, suffix = UNITS[unit]
    return number(round(value * factor, 6)) + suffix


def with_spread(estimate: Estimate, unit: str) -> str:
    low, high = (number(round(each * UNITS[unit][0], 6)) for each in estimate[1:])
    return amount(estimate.value, unit) + (f" ({low} to {high})" if low != high else "")


def figure_text(figure: Figure, unit: str) -> str:
    value = [with_spread(figure.estimate, unit)] if figure.estimate else []
    return ", ".join((*value, *figure.notes))


def limit_text(target: Target) -> str:
    bound = "at least " if target.is_minimum else "at most " if target.limit else ""
    return bound + amount(target.limit, target.unit)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    head = ["| " + " | ".join(header) + " |", "|" + "---|" * len(header)]
    return "\n".join([*head, *lines]) if lines else "Not measured."
