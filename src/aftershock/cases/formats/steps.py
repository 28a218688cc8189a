"""Steps from the ways in which a cell can hold several."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from aftershock.cases.formats.headers import STEP_KEYS
from aftershock.cases.formats.model import Field
from aftershock.cases.formats.rich_text import plain_text
from aftershock.cases.formats.values import clean, word
from aftershock.cases.records import Step

_NUMBER = re.compile(r"(?:^|\| ?|; )(?:Step )?(\d{1,3})[.):](?:\s|$|(?=[^\W\d]))", re.MULTILINE)
_LABEL = re.compile(r"^(Step|Expected Result) \d+:\n", re.MULTILINE)
_NEXT_STEP = re.compile(r"\n---\n|\n(?=Step \d+:\n)")


def steps_of(rows: Sequence[Step]) -> tuple[Step, ...]:
    """A case with one row may hold all its steps there. Otherwise each row is a step."""
    if len(rows) == 1:
        return tuple(step for step in _unpacked(rows[0]) if any(step))
    return tuple(_without_number(step, number) for number, step in enumerate(rows, 1))


def stored_steps(cell: str) -> list[Step] | None:
    """The steps in TestPlanIt's and Xray's JSON, or None for other text."""
    if not re.match(r"\[\s*[{\]]", cell):
        return None
    try:
        entries = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    if not all(isinstance(entry, dict) for entry in entries):
        return None
    known = [_stored_fields(entry) for entry in entries]
    if entries and not any(known):
        return None
    parts = (Field.STEPS, Field.EXPECTED, Field.DATA)
    steps = (Step(*(fields.get(part, "") for part in parts)) for fields in known)
    return [step for step in steps if any(step)]


def _stored_fields(entry: Mapping[str, object]) -> dict[Field, str]:
    fields = entry.get("fields")
    return {
        field: _stored_text(value)
        for key, value in (fields if isinstance(fields, dict) else entry).items()
        if (field := STEP_KEYS.get(word(key)))
    }


def _stored_text(value: object) -> str:
    if value is None:
        return ""
    return plain_text(clean(value if isinstance(value, str) else json.dumps(value)))


def _unpacked(whole: Step) -> list[Step]:
    if _LABEL.match(whole.action) and not whole.expected and not whole.data:
        return [_labelled(text) for text in _NEXT_STEP.split(whole.action)]
    actions = _numbered(whole.action)
    if 1 not in actions:
        return [whole]
    numbers = list(actions)
    expected = _spread(whole.expected, numbers, otherwise=numbers[-1])
    data = _spread(whole.data, numbers, otherwise=1)
    return [Step(actions[n], expected.get(n, ""), data.get(n, "")) for n in numbers]


def _labelled(text: str) -> Step:
    before, *parts = _LABEL.split(text)
    action, expected = [before], list[str]()
    for label, body in zip(parts[::2], parts[1::2], strict=True):
        (action if label == "Step" else expected).append(body)
    return Step("".join(action).strip(), "".join(expected).strip())


def _numbered(text: str) -> dict[int, str]:
    """The items of a text that is a numbered list. A number that does not rise starts none."""
    if not _NUMBER.match(text):
        return {}
    marks: list[re.Match[str]] = []
    for mark in _NUMBER.finditer(text):
        if not marks or int(mark[1]) > int(marks[-1][1]):
            marks.append(mark)
    items = {int(a[1]): text[a.end() : b.start()].strip() for a, b in pairwise(marks)}
    return items | {int(marks[-1][1]): text[marks[-1].end() :].strip()}


def _spread(text: str, numbers: list[int], otherwise: int) -> dict[int, str]:
    """Which step each part of the text belongs to."""
    items = _numbered(text)
    # Two outcomes under five steps are a list of their own.
    own_list = len(items) < len(numbers) and list(items) == numbers[: len(items)]
    return {otherwise: text} if own_list or not items.keys() <= set(numbers) else items


def _without_number(step: Step, number: int) -> Step:
    if not step.action[:1].isdigit() or list(_numbered(step.action)) != [number]:
        return step
    action, expected = (_numbered(text) for text in step[:2])
    own = expected[number] if list(expected) == [number] else step.expected
    return Step(action[number], own, step.data)
