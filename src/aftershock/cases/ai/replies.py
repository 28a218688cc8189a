"""What is taken from a reply. It can only ever add a reason to a case that was asked about."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from aftershock.wording import printable

MAX_RATIONALE = 300
MAX_SUMMARY = 600
VERDICT_START = re.compile(r'\{\s*"(?:id|score|rationale)"')
SUMMARY = re.compile(r'"summary"\s*:\s*(?=")')
MAX_TRIES = 1000


class Verdict(NamedTuple):
    case_id: str
    score: int
    rationale: str
    paths: Sequence[str]
    suggests_pin: bool


class Reply(NamedTuple):
    summary: str
    verdicts: list[Verdict]
    is_cut_off: bool


def schema(ids: Sequence[str]) -> dict[str, object]:
    def record(**properties: object) -> dict[str, object]:
        rules = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **rules}

    text = {"type": "string"}
    verdict = record(
        id=text | {"enum": ids},
        score={"type": "integer"},
        rationale=text,
        files={"type": "array", "items": text},
        pin={"type": "boolean"},
    )
    return record(summary=text, cases={"type": "array", "items": verdict})


def read_reply(
    content: str, ids: Collection[str], paths: Collection[str], *, is_cut_off: bool
) -> Reply | None:
    """None if it is not what was asked for. Of one that was cut off, whole entries count."""
    content = content.rpartition("</think>")[2]
    if is_cut_off:
        summary = next(_values(content, (each.end() for each in SUMMARY.finditer(content))), "")
        entries = list(_values(content, (each.start() for each in VERDICT_START.finditer(content))))
    else:
        # Models like to put a fence or a remark around their JSON.
        found = next(_values(content, iter([max(0, content.find("{"))])), None)
        if not isinstance(found, dict) or not isinstance(found.get("cases"), list):
            return None
        summary, entries = found.get("summary"), found["cases"]
    verdicts = sorted(
        filter(None, (_verdict(e, ids, paths) for e in entries)), key=lambda v: v.score
    )
    strongest = {verdict.case_id: verdict for verdict in verdicts}
    return Reply(_plain(summary, MAX_SUMMARY), list(strongest.values()), is_cut_off)


def _values(content: str, starts: Iterator[int]) -> Iterator[object]:
    decoder = json.JSONDecoder(strict=False)
    for _, start in zip(range(MAX_TRIES), starts, strict=False):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(content, start)[0]


def _verdict(entry: object, ids: Collection[str], paths: Collection[str]) -> Verdict | None:
    if not isinstance(entry, dict):
        return None
    case_id, score, files = str(entry.get("id")), str(entry.get("score")), entry.get("files")
    if case_id not in ids or not re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]+)?", score):
        return None
    named = [each for each in files if isinstance(each, str)] if isinstance(files, list) else []
    return Verdict(
        case_id,
        min(100, round(float(score))),
        _plain(entry.get("rationale"), MAX_RATIONALE),
        [path for path in dict.fromkeys(named) if path in paths],
        entry.get("pin") is True,
    )


def _plain(text: object, limit: int) -> str:
    return printable(" ".join(text.split())[:limit]) if isinstance(text, str) else ""
