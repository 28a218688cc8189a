"""The declarations that lead to changed ones, judged by name. A case rarely names a helper."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from posixpath import dirname
from typing import NamedTuple

from aftershock.pins.blocks import Line
from aftershock.pins.grammars import grammar_of
from aftershock.pins.roles import is_made_by_tools, is_product_code
from aftershock.pins.source import Source
from aftershock.pins.symbols import Symbol, SymbolKind

STEPS = 3
# What is left of a weight with each step further from the change.
FADING = 0.7
# More callees than this are followed no further, nor is a name that more files than this hold.
MAX_CALLEES = 20
MAX_HOLDERS = 20
# A wider change has words enough of its own, so its callers are sought in each file alone.
MAX_CHANGED_FILES = 50
# These bound the work in a large repository.
MAX_FILES, MAX_BYTES, MAX_PARSED_BYTES = 3000, 8_000_000, 2_000_000
SPACED = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))

Read = Callable[[Iterable[str]], Iterable[tuple[str, bytes]]]


class Caller(NamedTuple):
    source: Source
    symbol: Symbol


class Codebase:
    """The product's source files, as far as they are searched."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        self._sources = {source: _words(source.content) for source in sources}
        self._parsed: set[Source] = set()
        self._room = MAX_PARSED_BYTES
        self._holders: dict[str, list[Source]] = {}

    @classmethod
    def around(cls, changed: Collection[str], paths: Iterable[str], read: Read) -> "Codebase":
        """The files that share the deepest folders with the changed ones come first."""
        code = list(filter(_is_searched, changed))
        if not 0 < len(code) <= MAX_CHANGED_FILES:
            return cls()
        near = {folder for path in code for folder in _folders(path)}
        ordered = sorted(paths, key=lambda path: -len(near.intersection(_folders(path))))
        wanted = zip(range(MAX_FILES), filter(_is_searched, ordered), strict=False)
        sources, room = [], MAX_BYTES
        for path, content in read(path for _, path in wanted):
            if (room := room - len(content)) < 0:
                break
            if not is_made_by_tools(path, content):
                sources.append(Source(path, content))
        return cls(sources)

    def callers(self, source: Source, changed: Sequence[Symbol]) -> dict[Caller, float]:
        """Each declaration's weight is shared among those that mention it."""
        found: dict[Caller, float] = {}
        latest = {Caller(source, symbol): 1.0 for symbol in changed}
        seen = set(latest)
        for step in range(STEPS):
            if len(latest) > MAX_CALLEES:
                break
            reached: dict[Caller, float] = defaultdict(float)
            for callee, weight in latest.items():
                mentions = [each for each in self._mentions(callee, source) if each not in seen]
                for caller in mentions:
                    reached[caller] += weight / len(mentions)
            seen.update(reached)
            found |= {caller: weight * FADING**step for caller, weight in reached.items()}
            latest = reached
        return found

    def _mentions(self, callee: Caller, start: Source) -> Iterator[Caller]:
        # __init__ is called by its class's name.
        parts = [part for part in callee.symbol.parts if not part.startswith("__")]
        name = (parts or callee.symbol.parts)[-1]
        others = (each for each in self._holding(name) if each.path != start.path)
        for source in dict.fromkeys([start, callee.source, *others]):
            users = _users(source, name, is_declared=source is callee.source)
            yield from (Caller(source, symbol) for symbol in users)

    def _holding(self, name: str) -> list[Source]:
        if name not in self._holders:
            wanted = _words(name.encode(errors="replace"))
            holders = [source for source, words in self._sources.items() if wanted <= words]
            self._holders[name] = [] if len(holders) > MAX_HOLDERS else self._affordable(holders)
        return self._holders[name]

    def _affordable(self, sources: Sequence[Source]) -> list[Source]:
        for source in sources:
            if source not in self._parsed and len(source.content) <= self._room:
                self._room -= len(source.content)
                self._parsed.add(source)
        return [source for source in sources if source in self._parsed]


def _is_searched(path: str) -> bool:
    return grammar_of(path) is not None and is_product_code(path)


def _words(text: bytes) -> set[bytes]:
    return set(text.translate(SPACED).split())


def _folders(path: str) -> Iterator[str]:
    while path := dirname(path):
        yield path


def _places(source: Source, name: str) -> Iterator[re.Match[bytes]]:
    content, word = source.content, name.encode(errors="replace")
    # A pattern that starts with plain text is many times quicker than one that starts with \b.
    found = re.finditer(re.escape(word) + rb"(?!\w)", content)
    return (
        each for each in found if not re.match(rb"\w", content[each.start() - 1 : each.start()])
    )


def _users(source: Source, name: str, *, is_declared: bool) -> list[Symbol]:
    """The functions and types whose code mentions a name, other than its declarations."""
    lines, line, position = [], 1, 0
    for place in _places(source, name):
        line += source.content.count(b"\n", position, place.start())
        position = place.start()
        lines.append(line)
    if len(lines) <= is_declared:
        return []
    owners = source.innermost(
        each for each in source.symbols if not each.is_local and each.kind != SymbolKind.VALUE
    )
    users = ((n, owner) for n in lines if (owner := owners[n]) and owner.parts[-1] != name)
    return list(dict.fromkeys(user for n, user in users if source.line_kinds[n - 1] == Line.CODE))
