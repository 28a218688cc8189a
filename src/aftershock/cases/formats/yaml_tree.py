"""YAML in which every value is the text that was typed: 007 is not 7, and `no` is not false."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import yaml
from yaml.reader import ReaderError

from aftershock.cases.formats.limits import ITEM_BYTES, Budget, check_depth
from aftershock.cases.formats.values import decoded, shown
from aftershock.errors import UserError

_QUOTE_IT = "Put the value in quotes."
_LINE_BREAK = re.compile(r"\r\n|[\r\n\x85\u2028\u2029]")
_TICKET_AS_COMMENT = re.compile(r"[\s,:\[]*(#\d+)")


class Entries(dict[str, "Node"]):
    """A mapping, and the line that it starts on."""

    __slots__ = ("line",)
    line: int


class Null(str):
    """An unquoted `null` or `~`, which may mean nothing or just that word."""


Node: TypeAlias = str | list["Node"] | Entries


@dataclass(slots=True)
class _Open:
    """A list or a mapping whose end has not come yet. A mapping's items are keys and values."""

    start: Any
    items: list[Node]
    size_before: int


def documents(name: str, content: bytes) -> list[Node]:
    text = decoded(name, content)
    try:
        return _Builder(name, text).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        started = error.context_mark.line + 1 if error.context_mark else line
        context = f" {error.context} from line {started}" if started != line else ""
        raise UserError(
            f"{name}, line {line}: this is not valid YAML ({error.problem}{context})",
            "Indent with spaces, and put quotes around a value that holds ': ' or '#', "
            "or starts with punctuation.",
        ) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise UserError(f"{name}, line {line}: this is not valid YAML ({error.reason})") from None


class _Builder:
    """Works from the parser's events, since PyYAML's own builder recurses and hides comments."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._text = text
        self._budget = Budget(name, len(text))
        # Each anchor's node, and its size with its own aliases written out.
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._lines_with_tickets = dict(_lines_with_tickets(text))

    def build(self) -> list[Node]:
        items: list[Node] = []
        stack = [_Open(None, items, 0)]
        size = 0
        event: Any
        for event in yaml.parse(self._text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            kind = type(event)
            node: Node
            if kind is yaml.ScalarEvent:
                node, start, size_before = self._scalar(event), event, size
                size += len(event.value) + ITEM_BYTES
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                items = []
                stack.append(_Open(event, items, size))
                size += ITEM_BYTES
                check_depth(self._place(event), len(stack) - 1)
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                closed = stack.pop()
                start, size_before = closed.start, closed.size_before
                node = self._mapping(closed) if kind is yaml.MappingEndEvent else closed.items
                items = stack[-1].items
                if start.flow_style:
                    self._check_bracketed(start, event)
            elif kind is yaml.AliasEvent:
                node, added = self._alias(event)
                size += added
                items.append(node)
                continue
            else:
                continue
            if start.anchor:
                self._anchors[start.anchor] = node, size - size_before
            items.append(node)
        return items

    def _scalar(self, event: Any) -> str:
        text: str = event.value
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            cause = f"YAML takes {shown(event.tag)} for a type"
            raise UserError(f"{self._place(event)}: {cause}", _QUOTE_IT)
        if self._lines_with_tickets and event.style not in ("|", ">"):
            self._check_rest_of_line(event.end_mark.line, event.end_mark.column)
        return Null(text) if text in ("null", "Null", "NULL", "~") and not event.style else text

    def _check_bracketed(self, start: Any, end: Any) -> None:
        """Between brackets, a ticket may have a line to itself."""
        for line in range(start.start_mark.line + 1, end.end_mark.line):
            self._check_rest_of_line(line, 0)

    def _check_rest_of_line(self, line: int, column: int) -> None:
        text = self._lines_with_tickets.get(line)
        if text and (ticket := _TICKET_AS_COMMENT.match(text, column)):
            raise UserError(
                f"{self._name}, line {line + 1}: YAML takes {ticket[1]} for a comment",
                f'{_QUOTE_IT} A list of tickets is written ["{ticket[1]}", PROJ-1].',
            )

    def _alias(self, event: Any) -> tuple[Node, int]:
        if event.anchor not in self._anchors:
            cause = f"no finished value has the anchor {shown(event.anchor)}"
            raise UserError(f"{self._place(event)}: {cause}", f"{_QUOTE_IT} A * starts an alias.")
        node, size = self._anchors[event.anchor]
        self._budget.spend(size, "when its aliases are written out")
        return node, size

    def _mapping(self, closed: _Open) -> Entries:
        entries = Entries()
        entries.line = closed.start.start_mark.line + 1
        for key, value in zip(closed.items[::2], closed.items[1::2], strict=True):
            if not isinstance(key, str):
                raise UserError(f"{self._place(closed.start)}: a key is not text", _QUOTE_IT)
            if key in entries:
                raise UserError(
                    f"{self._place(closed.start)}: the key {shown(key)} is given twice",
                    "Start each case and each step with a dash.",
                )
            entries[key] = value
        if "<<" in entries:
            merged = entries.pop("<<")
            for defaults in merged if isinstance(merged, list) else [merged]:
                if not isinstance(defaults, Entries):
                    raise UserError(f"{self._place(closed.start)}: only mappings can follow <<")
                entries.update({k: v for k, v in defaults.items() if k not in entries})
        return entries

    def _place(self, event: Any) -> str:
        return f"{self._name}, line {event.start_mark.line + 1}"


def _lines_with_tickets(text: str) -> Iterator[tuple[int, str]]:
    suspect = re.compile(r"(?<![^\s\[,])#\d")
    if "#" in text and suspect.search(text):
        lines = enumerate(_LINE_BREAK.split(text))
        yield from ((number, line) for number, line in lines if suspect.search(line))
