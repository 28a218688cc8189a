"""What a change did to the declarations and lines of one file."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from aftershock.pins.model import Span
from aftershock.pins.source import Source
from aftershock.pins.symbols import Symbol, SymbolKind
from aftershock.repo.diffs import FileChange


class Side(Source):
    """The old or the new version of a changed file."""

    def __init__(self, path: str, blob: str, content: bytes, edited: Iterable[range]) -> None:
        super().__init__(path, content)
        self.blob = blob
        # An empty range is a gap where the other version has lines.
        self.edited = list(edited)

    def is_edited(self, span: Span) -> bool:
        """Whether a line within a span changed, or lines came or went between two of its own."""
        first = bisect_right(self.edited, span.start, key=lambda lines: lines.stop)
        return first < len(self.edited) and self.edited[first].start <= span.end

    def edited_lines(self) -> Iterator[int]:
        return (n for lines in self.edited for n in lines if self.lines[n - 1].strip())

    def edited_symbols(self, *, with_local: bool) -> list[Symbol]:
        """The closest declaration around each edit. A field counts as its class."""
        if not any(self.edited):
            return []
        owners = self.innermost(
            symbol
            for symbol in self.symbols
            if not (symbol.is_member and symbol.kind == SymbolKind.VALUE)
            and (with_local or not symbol.is_local)
        )
        return list(dict.fromkeys(filter(None, (owners[n] for n in self.edited_lines()))))


class ChangedFile:
    def __init__(self, change: FileChange) -> None:
        self.change = change
        self.path = change.path
        edits = change.edits
        self.old = Side(
            change.old_path, change.old_blob, change.old_content, (e.old for e in edits)
        )
        self.new = Side(change.path, change.new_blob, change.new_content, (e.new for e in edits))

    @property
    def sides(self) -> list[Side]:
        """Those on which the file exists."""
        return [side for side in (self.old, self.new) if side.blob]

    def symbols(self, *, with_local: bool) -> list[Symbol]:
        """The declarations that were added, edited or removed, one for each name."""
        found = (each for side in self.sides for each in side.edited_symbols(with_local=with_local))
        return list({each.parts: each for each in found}.values())
