"""An audit as JSON."""

import json

from aftershock.audit.results import MODES, Audit, Judgement, Trial
from aftershock.audit.summary import Summary, summarise

VERSION = 1


def render(audit: Audit) -> str:
    document = {
        "version": VERSION,
        "settings": audit.settings,
        "missed": audit.has_miss,
        "notes": audit.notes,
        "already_failing": audit.already_failing,
        "summary": {mode: _summary(summarise(audit, mode)) for mode in MODES},
        f"{audit.subject}s": [_trial(trial) for trial in audit.trials],
    }
    return json.dumps(document, indent=2)


def _summary(summary: Summary) -> dict[str, object]:
    return summary._asdict() | {
        "tests": summary.tests._asdict(),
        "time": summary.time._asdict(),
        "rules": [cost._asdict() for cost in summary.rules],
        "reasons": [cost._asdict() for cost in summary.reasons],
    }


def _trial(trial: Trial) -> dict[str, object]:
    return {
        **trial.details,
        "status": trial.status,
        "changed_tests": trial.changed,
        "flaky_tests": trial.flaky,
        "knock_on_tests": trial.knock_ons,
        "modes": {mode: _judgement(each) for mode, each in trial.judgements.items()},
    }


def _judgement(judgement: Judgement) -> dict[str, object]:
    return judgement._asdict() | {
        "seconds": round(judgement.seconds, 3),
        "full_seconds": round(judgement.full_seconds, 3),
        "misses": [miss._asdict() for miss in judgement.misses],
    }
