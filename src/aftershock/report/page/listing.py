"""The tests as compact data, of which the page's script shows a part at a time."""

import json
from collections import defaultdict
from collections.abc import Sequence

from aftershock.report import overview
from aftershock.report.model import Report
from aftershock.wording import printable

WITNESSES = {
    "recorded": "nothing that it ran, named or opened has changed since it last passed",
    "cold": "nothing that it can reach has changed",
    "coverage": "nothing that it ran in the coverage data, or can reach unseen, has changed",
}
# In place of the number of a cause.
SKIPPED = -1


def render(report: Report, causes: Sequence[str]) -> str:
    """By file, a row for each test: its name, its cause and reason by number, and its seconds."""
    numbers = {cause: number for number, cause in enumerate(causes)}
    reasons: dict[tuple[str, ...], int] = {}
    files = defaultdict(list)

    def add(test: str, cause: int, steps: Sequence[str], seconds: float | None) -> None:
        path, _, name = printable(test).partition("::")
        files[path].append((name, cause, reasons.setdefault(tuple(steps), len(reasons)), seconds))

    for entry in report["selected"]:
        add(entry["test"], numbers[overview.cause_of(entry)], entry["reason"], entry["seconds"])
    for skip in report["skipped"]:
        add(skip["test"], SKIPPED, [WITNESSES[skip["witness"]["kind"]]], skip["seconds"])
    data = {
        "causes": list(map(printable, causes)),
        "reasons": [list(map(printable, steps)) for steps in reasons],
        "files": sorted(files.items()),
    }
    # A name must not end the script element, or open a comment in it.
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
