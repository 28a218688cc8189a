"""Cases made ready for analyses: their BM25 weights, and what else is needed of them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aftershock.cases.catalog import Catalog
from aftershock.cases.records import Case
from aftershock.cases.words import Stems

# Raise it when what is stored, or how cases are read or words are split, changes.
FORMAT = 2
# How many times a word counts in each field. A match is credited to the first that has it.
FIELDS = {"name": 3, "tags": 2, "folder": 2, "steps": 1, "description": 1}
SATURATION = 2.0
LENGTH_NORMALISATION = 0.9
EXCERPT_LENGTH = 240


class Postings(NamedTuple):
    """For the cases that hold a word, in order: their places, its weight, and its field."""

    cases: NDArray[np.int32]
    weights: NDArray[np.float32]
    fields: NDArray[np.uint8]


class CaseIndex:
    """Threads may share one. Its cases have an excerpt of their steps as their description."""

    def __init__(
        self,
        catalog: Catalog,
        notices: Sequence[str],
        stems: Sequence[str],
        starts: NDArray[np.int64],
        postings: Postings,
    ) -> None:
        self.catalog = catalog
        # From reading the cases' files.
        self.notices = notices
        self._numbers = {stem: number for number, stem in enumerate(stems)}
        self._starts = starts
        self._postings = postings

    @classmethod
    def build(cls, cases: Iterable[Case], notices: Sequence[str] = ()) -> "CaseIndex":
        whole = Catalog(cases).cases
        return cls(Catalog(map(_shortened, whole)), notices, *_weigh(whole))

    @classmethod
    def load(cls, file: IO[bytes]) -> "CaseIndex":
        with np.load(file, allow_pickle=False) as arrays:
            rows, notices, stems = json.loads(arrays["texts"].tobytes())
            postings = Postings._make(arrays[name] for name in Postings._fields)
            return cls(Catalog(map(Case._make, rows)), notices, stems, arrays["starts"], postings)

    def save(self, file: IO[bytes]) -> None:
        texts = np.frombuffer(self._texts(), np.uint8)
        np.savez(file, texts=texts, starts=self._starts, **self._postings._asdict())

    def digest(self) -> str:
        """It differs when the cases differ in any way that an analysis can tell."""
        hasher = sha256(self._texts())
        for array in (self._starts, *self._postings):
            hasher.update(array.tobytes())
        return hasher.hexdigest()

    def postings(self, stem: str) -> Postings | None:
        if (number := self._numbers.get(stem)) is None:
            return None
        part = slice(self._starts[number], self._starts[number + 1])
        return Postings._make(array[part] for array in self._postings)

    def _texts(self) -> bytes:
        texts = [self.catalog.cases, self.notices, list(self._numbers)]
        return json.dumps(texts, separators=(",", ":")).encode()


def _steps(case: Case) -> str:
    return " ".join(part for step in case.steps for part in step if part)


def _shortened(case: Case) -> Case:
    excerpt = " ".join(f"{case.description} {_steps(case)}"[: 2 * EXCERPT_LENGTH].split())
    return case._replace(description=excerpt[:EXCERPT_LENGTH], steps=())


def _texts_of(case: Case) -> Iterator[tuple[str, int]]:
    texts = case.title, " ".join(case.tags), " ".join(case.folder), _steps(case), case.description
    return zip(texts, FIELDS.values(), strict=True)


def _weigh(cases: Sequence[Case]) -> tuple[list[str], NDArray[np.int64], Postings]:
    # Loading it takes longer than most analyses of cases that are already indexed.
    from bm25s import BM25  # type: ignore[import-untyped]

    stems = Stems()
    numbers: dict[str, int] = {}
    documents = []
    lengths = []
    for case in cases:
        document: list[int] = []
        for text, count in _texts_of(case):
            found = [numbers.setdefault(stem, len(numbers)) for stem, _ in stems.words(text)]
            document += found * count
            lengths.append(len(found) * count)
        documents.append(document)
    if not numbers:
        nothing = Postings(np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0, np.uint8))
        return [], np.zeros(1, np.int64), nothing
    model = BM25(k1=SATURATION, b=LENGTH_NORMALISATION)
    matrix = model.build_index_from_ids(list(numbers.values()), documents, show_progress=False)
    postings = Postings(matrix["indices"], matrix["data"], _first_fields(documents, lengths))
    return list(numbers), matrix["indptr"], postings


def _first_fields(documents: Sequence[Sequence[int]], lengths: Sequence[int]) -> NDArray[np.uint8]:
    """For each pair of a word and a case, in the order of the weights, where it first occurs."""
    count = len(documents)
    words = np.fromiter((word for document in documents for word in document), np.int64)
    pairs = words * count + np.repeat(np.arange(count), list(map(len, documents)))
    fields = np.repeat(np.tile(np.arange(len(FIELDS), dtype=np.uint8), count), lengths)
    return fields[np.unique(pairs, return_index=True)[1]]
