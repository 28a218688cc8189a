"""The pytest tests that the selection engine chose."""

from collections.abc import Iterator

from aftershock.cases.model import CodeSelection, Finding, Notice, NoticeKind, Reason, Signal

SCORE = 90


def match_code(selection: CodeSelection) -> Iterator[Finding]:
    for test in selection.tests:
        facts = {"steps": list(test.steps)}
        yield test.id, Reason(Signal.CODE, SCORE, " -> ".join(test.steps), test.paths, facts)


def fallback_notices(selection: CodeSelection) -> list[Notice]:
    message = f"Every pytest test has to run: {selection.fallback}"
    return [Notice(NoticeKind.CODE_FALLBACK, message)] if selection.fallback else []
