"""The words that a changed file is about, and how much each counts."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from math import sqrt
from posixpath import splitext
from typing import NamedTuple

from aftershock.cases.callers import Codebase
from aftershock.cases.words import Stems
from aftershock.pins.changes import ChangedFile
from aftershock.pins.roles import is_made_by_tools, is_product_code
from aftershock.pins.symbols import SymbolKind

# What code is called whatever it does.
GENERIC = frozenset(
    """
    src source lib libs app apps pkg packages internal cmd main index init mod core common shared
    util utils helper helpers impl base java kotlin com org net components page constructor get set
    new self str repr doc docs min
    """.split()
)
FOLDER_WEIGHT = 0.4
CALLER_WEIGHT = 0.5
# For tests, documentation and the like.
SIDE_WEIGHT = 0.5
# With more words than this from changed symbols, each says less.
FEW_WORDS = 8


class Origin(StrEnum):
    PATH = "path"
    SYMBOL = "symbol"
    # The name of a declaration that did not change, but leads to the change or lies beside it.
    NEARBY = "nearby"


class Term(NamedTuple):
    stem: str
    word: str
    weight: float
    origin: Origin
    # The file that has the word.
    path: str


def terms_of(file: ChangedFile, stems: Stems, codebase: Codebase) -> list[Term]:
    terms: dict[str, Term] = {}
    source = file.sides[-1]
    scale = 1 if is_product_code(file.path, source.content) else SIDE_WEIGHT

    def words(names: Iterable[str]) -> dict[str, str]:
        return {stem: word for stem, word in stems.words(" ".join(names)) if word not in GENERIC}

    def add(found: dict[str, str], weight: float, origin: Origin, path: str = file.path) -> None:
        for stem, word in found.items():
            term = terms.get(stem) or Term(stem, word, 0, origin, path)
            terms[stem] = Term(stem, term.word, term.weight + weight * scale, *term[3:])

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
        shares: dict[str, float] = defaultdict(float)
        firsts: dict[str, tuple[str, str]] = {}
        for caller, share in codebase.callers(source, changed).items():
            for stem, word in words(caller.symbol.parts).items():
                shares[stem] += share
                firsts.setdefault(stem, (word, caller.source.path))
        for stem, (word, path) in firsts.items():
            add({stem: word}, CALLER_WEIGHT * sqrt(shares[stem]), Origin.NEARBY, path)
        neighbours = words(
            symbol.parts[-1]
            for symbol in source.symbols
            if symbol.kind != SymbolKind.VALUE and not symbol.is_local
        )
        add(neighbours, 1 / sqrt(max(FEW_WORDS, len(neighbours))), Origin.NEARBY)
    return list(terms.values())
