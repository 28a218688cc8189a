"""Declarations in source code, and the names by which pins refer to them."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from aftershock.pins.model import Span

# Enough to tell namesakes apart, and a bound on the cost of deep nesting.
MAX_NAME_PARTS = 8


class SymbolKind(StrEnum):
    FUNCTION = "function"
    # Also a module, a namespace and the like.
    TYPE = "type"
    VALUE = "value"


class Symbol(NamedTuple):
    # Its own name, after those of the declarations around it.
    parts: tuple[str, ...]
    kind: SymbolKind
    # With its decorators and attributes.
    lines: Span
    is_member: bool = False
    # It lies within a function.
    is_local: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.parts)


def name_parts(name: str) -> tuple[str, ...]:
    """Cart.total, Cart::total, Cart#total, (*Cart).total and Cart<T>::total() are one name."""
    if name.isidentifier():
        return (name,)
    plain = re.sub(r"<[^<>]+>|\[[^\[\]]+\]|(?<=\w)\([^()]*\)$", "", name.strip())
    parts = (part.strip(" ()*&\"'`") for part in re.split(r"\.|::|#|\\|->", plain))
    return tuple(filter(None, parts)) or (name,)


def nest(found: Iterable[tuple[int, int, Symbol]]) -> list[Symbol]:
    """Qualify symbols by what surrounds them, given where each starts and ends."""
    symbols = []
    around: list[tuple[int, Symbol]] = []
    for start, end, symbol in sorted(found, key=lambda each: (each[0], -each[1])):
        while around and around[-1][0] <= start:
            around.pop()
        if around:
            outer = around[-1][1]
            is_local = outer.is_local or outer.kind == SymbolKind.FUNCTION
            if is_local and symbol.kind == SymbolKind.VALUE:
                continue
            parts = (outer.parts + symbol.parts)[-MAX_NAME_PARTS:]
            symbol = Symbol(parts, symbol.kind, symbol.lines, True, is_local)
        symbols.append(symbol)
        around.append((end, symbol))
    return symbols


def named(symbols: Sequence[Symbol], name: str) -> list[Symbol]:
    """All overloads. A bare name means the methods of that name too."""
    parts = name_parts(name)
    return [each for each in symbols if each.parts[-len(parts) :] == parts]
