"""For a spreadsheet: one row a case."""

from aftershock.cases.formats import csv_text
from aftershock.cases.model import Analysis

HEADERS = ("ID", "Title", "Folder", "Automated", "Score", "Tier", "Signals", "Reasons")


def render(analysis: Analysis) -> str:
    rows = [
        (
            case.id,
            case.title,
            " > ".join(case.folder),
            "yes" if case.automated else "no",
            case.score,
            case.tier.value,
            ", ".join(dict.fromkeys(reason.kind for reason in case.reasons)),
            "\n".join(f"{reason.kind}: {reason.detail}" for reason in case.reasons),
        )
        for case in analysis.cases
    ]
    return csv_text([HEADERS, *rows])
