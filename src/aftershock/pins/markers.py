"""Comments that pin cases to the code below them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from aftershock.pins.blocks import LINE_COMMENT, Line
from aftershock.pins.model import Declared, Pin, PinKind, PinSource, Problem, ProblemKind, Span
from aftershock.pins.pytest_ids import as_pytest_id
from aftershock.pins.source import Source
from aftershock.pins.symbols import Symbol

MARKER = re.compile(r"@(?:aftershock|testplanit)[ \t]+(case|test)s?[ \t]*[:=][ \t]*", re.IGNORECASE)
# It ends before what closes a comment or a sentence.
CASE_ID = re.compile(r"\w(?:[\w./:-]{0,500}\w)?(?:\[[^\]]{0,500}\]|/(?!\*))?")
SEPARATOR = re.compile(r"[ \t]*[,;][ \t]*(?:case:[ \t]*)?|[ \t]+(?:case:[ \t]*|(?=[Cc]?\d+\b))")
# A word without any of these is prose, unless it comes first.
ID_SIGN = re.compile(r"[\d/_-]|\.py")


def marked_cases(source: Source) -> Iterator[tuple[int, list[str]]]:
    """The line of each marker, and the ids in it."""
    if not MARKER.search(source.content.decode(errors="replace")):
        return
    for number, line in enumerate(source.lines, 1):
        for marker in MARKER.finditer(line):
            ids = list(_ids(line, marker.end()))
            yield number, list(map(as_pytest_id, ids)) if marker[1].lower() == "test" else ids


def read_markers(source: Source, commit: str = "") -> Declared:
    declared = Declared([], [])
    blocks = _Blocks(source)
    for number, ids in marked_cases(source):
        origin = f"{source.path}:{number}"
        if not ids:
            problem = Problem(ProblemKind.BAD_ENTRY, origin, "the marker names no case")
            declared.problems.append(problem)
            continue
        lines = blocks.marked_at(number)
        kind = PinKind.LINES if lines else PinKind.FILE
        pin = Pin("", kind, source.path, lines, "", commit, PinSource.ANNOTATION, origin=origin)
        declared.pins.extend(pin._replace(case_id=each) for each in dict.fromkeys(ids))
    return declared


def _ids(line: str, position: int) -> Iterator[str]:
    start = position = position + 2 * line.startswith("./", position)
    while (found := CASE_ID.match(line, position)) and (
        position == start or ID_SIGN.search(found[0])
    ):
        yield found[0]
        if not (separator := SEPARATOR.match(line, found.end())):
            return
        position = separator.end()


class _Blocks:
    def __init__(self, source: Source) -> None:
        self._source = source

    def marked_at(self, number: int) -> Span | None:
        """None is the whole file. Where no block follows, it is the declaration around it."""
        source, code = self._source, self._code
        outer = self._owners[number]
        if outer and source.line_kinds[number - 1] == Line.DOCSTRING:
            return outer.lines
        # A comment may also end the line of code that it is about.
        at = bisect_left(code, number)
        if at == len(code):
            return None
        first = code[at]
        end = source.block_ends[first]
        declared = self._starting.get(first)
        # Between a decorator and its function, or within a long header.
        if outer and (first == number or self._is_in_header(outer, at)):
            return Span(outer.lines.start, max(outer.lines.end, end))
        is_line_comment = LINE_COMMENT.match(source.lines[number - 1].lstrip())
        if at and is_line_comment and self._indent(number) > self._indent(first):
            # It ends an indented body, and what follows lies outside that.
            ended = self._owners[code[at - 1]]
            return Span(ended.lines.start, max(end, ended.lines.end)) if ended else None
        if declared:
            return Span(number, declared.lines.end)
        if end > first and not source.lines[first - 1].lstrip().startswith(("import", "from")):
            return Span(number, end)
        return outer.lines if outer else None

    def _indent(self, number: int) -> int:
        lines = self._source.lines
        return len(lines[number - 1]) - len(lines[number - 1].lstrip())

    def _is_in_header(self, symbol: Symbol, at: int) -> bool:
        before = self._code[at - 1]
        is_decorator = self._source.lines[before - 1].lstrip().startswith(("@", "#[", "["))
        return is_decorator and symbol.lines.holds(before)

    @cached_property
    def _code(self) -> list[int]:
        return sorted(self._source.block_ends)

    @cached_property
    def _owners(self) -> list[Symbol | None]:
        return self._source.innermost()

    @cached_property
    def _starting(self) -> dict[int, Symbol]:
        """The widest declaration that starts on each line."""
        by_width = sorted(self._source.symbols, key=lambda each: each.lines.end)
        return {symbol.lines.start: symbol for symbol in by_width}
