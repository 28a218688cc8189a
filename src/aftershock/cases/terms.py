"""The words that a changed file is about, and how much each counts."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from math import sqrt
from posixpath import splitext
from typing import NamedTuple

from aftershock.cases.words import Stems
from aftershock.pins.changes import ChangedFile
from aftershock.pins.roles import is_made_by_tools, is_product_code
from aftershock.pins.source import Source
from aftershock.pins.symbols import Symbol, SymbolKind

# What code is called whatever it does.
GENERIC = frozenset(
    """
    src source lib libs app apps pkg packages internal cmd main index init mod core common shared
    util utils helper helpers impl base java kotlin com org net components page constructor get set
    new self str repr doc docs min
    """.split()
)
FOLDER_WEIGHT = 0.4
CALLER_WEIGHT = 1.0
NEIGHBOUR_WEIGHT = 1.0
# For tests, documentation and the like.
SIDE_WEIGHT = 0.5
# With more words than this from changed symbols, each says less.
FEW_WORDS = 8
MAX_CALLEES = 20


class Origin(StrEnum):
    PATH = "path"
    SYMBOL = "symbol"
    # The name of a declaration in the same file, which did not change itself.
    NEARBY = "nearby"


class Term(NamedTuple):
    stem: str
    word: str
    weight: float
    origin: Origin


def terms_of(file: ChangedFile, stems: Stems) -> list[Term]:
    terms: dict[str, Term] = {}
    source = file.sides[-1]
    scale = 1 if is_product_code(file.path, source.content) else SIDE_WEIGHT

    def words(names: Iterable[str]) -> dict[str, str]:
        return {stem: word for stem, word in stems.words(" ".join(names)) if word not in GENERIC}

    def add(found: dict[str, str], weight: float, origin: Origin) -> None:
        for stem, word in found.items():
            term = terms.get(stem) or Term(stem, word, 0, origin)
            terms[stem] = Term(stem, term.word, term.weight + weight * scale, term.origin)

    named: dict[str, str] = {}
    folders: dict[str, str] = {}
    for side in file.sides:
        parts = [words([part]) for part in splitext(side.path)[0].split("/")]
        # For checkout/index.ts, the folder is the name.
        named |= next(filter(None, reversed(parts)), {})
        folders |= {stem: word for part in parts for stem, word in part.items()}
    add(named, 1, Origin.PATH)
    add({s: word for s, word in folders.items() if s not in named}, FOLDER_WEIGHT, Origin.PATH)
    if not is_made_by_tools(file.path, source.content) and (
        changed := file.symbols(with_local=True)
    ):
        found = words(part for symbol in changed for part in symbol.parts)
        add(found, 1 / sqrt(max(1, len(found) / FEW_WORDS)), Origin.SYMBOL)
        callers = words(part for symbol in _callers(source, changed) for part in symbol.parts)
        neighbours = words(
            symbol.parts[-1]
            for symbol in source.symbols
            if symbol.kind != SymbolKind.VALUE and not symbol.is_local
        )
        for nearby, weight in ((callers, CALLER_WEIGHT), (neighbours, NEIGHBOUR_WEIGHT)):
            add(nearby, weight / sqrt(max(FEW_WORDS, len(nearby))), Origin.NEARBY)
    return list(terms.values())


def _callers(source: Source, changed: Sequence[Symbol]) -> list[Symbol]:
    """The declarations in a file that mention changed ones. A test rarely names a helper."""
    # __init__ is called by its class's name.
    names = {
        next((part for part in reversed(symbol.parts) if not part.startswith("__")), symbol.name)
        for symbol in changed
    }
    if len(names) > MAX_CALLEES:
        return []
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    lines = [n for n, line in enumerate(source.lines, 1) if mention.search(line)]
    owners = source.innermost()
    found = dict.fromkeys(owners[n] for n in lines)
    return [symbol for symbol in found if symbol and symbol not in changed]
