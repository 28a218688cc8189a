"""Find some lines of one version of a file in another version."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from aftershock.pins.model import Span
from aftershock.pins.source import Source
from aftershock.repo.edits import Edit, find_edits


class Versions:
    """Two versions of a file, compared without their indentation."""

    def __init__(self, old: Sequence[str], new: Sequence[str], edits: Sequence[Edit]) -> None:
        self._old, self._new, self._edits = old, new, edits

    def follow(self, span: Span) -> list[Span]:
        """Where the lines are now, followed by any that left them. Empty if most have gone."""
        if span.end > len(self._old):
            return []
        numbers = range(span.start, span.end + 1)
        lost = [number for number in numbers if self._is_lost(number)]
        here = Span(self._position(span.start, is_end=False), self._position(span.end, is_end=True))
        if not lost:
            return [here]
        if moved := self._copies(span):
            return moved
        # A brace or an empty line that the diff lines up by chance says nothing.
        telling = [number for number in numbers if any(map(str.isalnum, self._old[number - 1]))]
        gone = set(lost).intersection(telling)
        if not telling or 2 * len(gone) > len(telling):
            return []
        strays = {n for line in {self._old[n - 1] for n in gone} for n in self._added.get(line, ())}
        return [here, *(Span(n, n) for n in sorted(strays) if not here.holds(n))]

    def _edit_before(self, number: int) -> Edit | None:
        count = bisect_right(self._edits, number, key=lambda edit: edit.old.start)
        return self._edits[count - 1] if count else None

    def _is_lost(self, number: int) -> bool:
        edit = self._edit_before(number)
        return edit is not None and number in edit.old

    def _position(self, number: int, *, is_end: bool) -> int:
        edit = self._edit_before(number)
        if edit is None:
            return number
        if number in edit.old:
            return edit.new.stop - 1 if is_end else edit.new.start
        return number + edit.new.stop - edit.old.stop

    def _copies(self, span: Span) -> list[Span]:
        """Places where the whole block stands anew, since a diff knows nothing of moves."""
        block = self._old[span.start - 1 : span.end]
        starts = {
            number - offset
            for offset, line in enumerate(block)
            if any(map(str.isalnum, line))
            for number in self._added.get(line, ())
        }
        return [
            Span(start, start + span.size - 1)
            for start in sorted(starts)
            if start > 0 and self._new[start - 1 : start - 1 + span.size] == block
        ]

    @cached_property
    def _added(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for edit in self._edits:
            for number in edit.new:
                numbers.setdefault(self._new[number - 1], []).append(number)
        return numbers


def compare(pairs: Sequence[tuple[Source, Source]]) -> Iterator[Versions]:
    bare = {source: [line.strip() for line in source.lines] for pair in pairs for source in pair}
    texts = {source: "\n".join([*lines, ""]).encode() for source, lines in bare.items()}
    found = find_edits([(texts[old], texts[new]) for old, new in pairs])
    for (old, new), edits in zip(pairs, found, strict=True):
        yield Versions(bare[old], bare[new], edits)
