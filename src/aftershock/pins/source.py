"""One version of a text file, parsed as far as anyone asks."""

from collections.abc import Iterable
from functools import cached_property

from aftershock.pins import blocks
from aftershock.pins.grammars import grammar_of
from aftershock.pins.model import Span
from aftershock.pins.roles import is_documentation
from aftershock.pins.symbols import Symbol, named
from aftershock.repo.edits import split_lines


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.content)

    @cached_property
    def line_kinds(self) -> list[blocks.Line]:
        return blocks.classify(self.lines)

    @cached_property
    def block_ends(self) -> dict[int, int]:
        return blocks.block_ends(self.lines, self.line_kinds)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """In the order of the file, so that each comes after those around it."""
        if not self.content:
            return []
        if grammar := grammar_of(self.path):
            from aftershock.pins.syntax import parse_symbols

            return parse_symbols(grammar, self.content)
        if is_documentation(self.path):
            return []
        return blocks.guess_symbols(self.lines, self.block_ends)

    def find(self, name: str) -> list[Span]:
        return [symbol.lines for symbol in named(self.symbols, name)]

    def innermost(self, symbols: Iterable[Symbol] | None = None) -> list[Symbol | None]:
        """By line number, the closest of the file's symbols, or of some of them, around it."""
        owners: list[Symbol | None] = [None] * (len(self.lines) + 2)
        for symbol in self.symbols if symbols is None else symbols:
            owners[symbol.lines.start : symbol.lines.end + 1] = [symbol] * symbol.lines.size
        return owners
