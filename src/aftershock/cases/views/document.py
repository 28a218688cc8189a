"""For programs."""

import json
from collections.abc import Mapping

from aftershock.cases.model import Analysis, RankedCase, Reason
from aftershock.pins.model import Pin, StalePin
from aftershock.repo.diffs import FileChange

VERSION = 1
# One glob or ticket may tie thousands of cases to thousands of files.
MAX_FILES_IN_REASON = 20


def render(analysis: Analysis) -> str:
    return as_json(as_document(analysis))


def as_json(document: Mapping[str, object]) -> str:
    """One line for each item of a list, which suits grep and is far quicker than indenting."""

    def shown(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return json.dumps(value)

    entries = (f'  "{key}": {shown(value)}' for key, value in document.items())
    return "{\n" + ",\n".join(entries) + "\n}\n"


def as_document(analysis: Analysis) -> dict[str, object]:
    return {
        "version": VERSION,
        "base": analysis.base,
        "head": analysis.head,
        "threshold": analysis.threshold,
        "summary": analysis.summary,
        "cases": [_case(case) for case in analysis.cases],
        "changed_files": [_file(each, analysis.pin_counts) for each in analysis.files],
        "uncovered_files": list(analysis.uncovered_files),
        "stale_pins": [stale_entry(each) for each in analysis.stale_pins],
        "problems": [each._asdict() for each in analysis.problems],
        "suggested_pins": [pin_entry(each) for each in analysis.suggested_pins],
        "notices": [each._asdict() for each in analysis.notices],
    }


def pin_entry(pin: Pin) -> dict[str, object]:
    return pin._asdict() | {"lines": pin.lines and list(pin.lines)}


def stale_entry(stale: StalePin) -> dict[str, object]:
    return pin_entry(stale.pin) | {"reason": stale.why.name.lower().replace("_", "-")}


def _case(case: RankedCase) -> dict[str, object]:
    return {
        "id": case.id,
        "title": case.title,
        "folder": list(case.folder),
        "automated": case.automated,
        "score": case.score,
        "tier": case.tier,
        "reasons": [_reason(reason) for reason in case.reasons],
    }


def _reason(reason: Reason) -> dict[str, object]:
    return {
        "kind": reason.kind,
        "detail": reason.detail,
        "score": reason.score,
        "files": list(reason.paths[:MAX_FILES_IN_REASON]),
        "file_count": len(reason.paths),
        **reason.facts,
    }


def _file(change: FileChange, pin_counts: Mapping[str, int]) -> dict[str, object]:
    return {
        "path": change.path,
        "old_path": change.old_path,
        "status": change.status,
        "added": change.added,
        "removed": change.removed,
        "unread": change.unread,
        "pins": pin_counts.get(change.path, 0),
    }
