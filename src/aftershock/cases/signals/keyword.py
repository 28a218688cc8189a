"""Cases whose words are those of the changed paths and symbols."""

from collections.abc import Iterator, Sequence
from math import log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aftershock.cases.callers import Codebase
from aftershock.cases.index import FIELDS, CaseIndex, Postings
from aftershock.cases.model import THRESHOLD, Finding, Reason, Signal
from aftershock.cases.terms import Origin, Term, terms_of
from aftershock.cases.words import Stems
from aftershock.pins.changes import ChangedFile

# Scores approach this as evidence grows. One telling word in a case's name gives about 55.
CEILING = 85
EVIDENCE_SCALE = 0.55
# The evidence that just rounds to the default threshold, and how many cases may have more.
AFFECTED = -EVIDENCE_SCALE * log1p(-(THRESHOLD - 0.49) / CEILING)
AFFECTED_BY_ONE_FILE = 0.1
AFFECTED_IN_ALL = 0.25
FEW_CASES = 20
# Evidence below this, about 3 points, is not listed. It takes about 20 points to cover a file.
LISTED = 0.02
COVERING = 0.15
# The most that unchanged declarations can add: about 40 points.
NEARBY_LIMIT = 0.35
# A word in this share of the cases is a telling one.
TELLING_SHARE = 0.05
TERMS_SHOWN = 3
FIELD_NAMES = list(FIELDS)

Query = list[tuple[Term, Postings]]


class Keywords(NamedTuple):
    # The strongest first.
    findings: list[Finding]
    covered: set[str]


def match_keywords(index: CaseIndex, files: Sequence[ChangedFile], codebase: Codebase) -> Keywords:
    """A case is judged by the one file that it matches best, so a large diff lifts no case."""
    cases = index.catalog.cases
    stems = Stems()
    best = np.zeros(len(cases), np.float32)
    best_file = np.zeros(len(cases), np.int32)
    is_listed = np.zeros(len(cases), bool)
    queries = []
    covered = set()
    for number, file in enumerate(files):
        found = ((term, index.postings(term.stem)) for term in terms_of(file, stems, codebase))
        queries.append(query := [(term, postings) for term, postings in found if postings])
        if not query:
            continue
        named, nearby = _evidence(query, len(cases))
        if named.max() >= COVERING:
            covered.add(file.path)
        evidence = named + NEARBY_LIMIT * nearby / (NEARBY_LIMIT + nearby)
        is_listed |= evidence >= LISTED
        evidence = _thinned(evidence, AFFECTED_BY_ONE_FILE)
        best_file[evidence > best] = number
        np.maximum(best, evidence, out=best)
    # With another type, each search would convert all of a word's postings.
    listed = np.flatnonzero(is_listed).astype(np.int32)
    points = CEILING * -np.expm1(-_thinned(best, AFFECTED_IN_ALL) / EVIDENCE_SCALE)
    scores = np.rint(points).clip(min=1).astype(int).tolist()
    reasons = {}
    for number in np.unique(best_file[listed]).tolist():
        places, paths = listed[best_file[listed] == number], (files[number].path,)
        for place, matches in zip(places.tolist(), _matches(queries[number], places), strict=True):
            reasons[place] = _reason(scores[place], paths, matches)
    order = listed[np.argsort(-best[listed], kind="stable")].tolist()
    return Keywords([(cases[place].id, reasons[place]) for place in order], covered)


def _thinned(evidence: NDArray[np.float32], share: float) -> NDArray[np.float32]:
    """Words that fit most cases tell little. Keep the order, but let only a share be affected."""
    most = max(FEW_CASES, round(share * len(evidence)))
    if np.count_nonzero(evidence > AFFECTED) <= most:
        return evidence
    return evidence * (AFFECTED / float(np.partition(evidence, -most)[-most]))


def _evidence(query: Query, count: int) -> NDArray[np.float32]:
    """For each case, from the change's own words and from those nearby."""
    # BM25's weights grow with the number of cases, and a threshold should not have to.
    holders = max(TELLING_SHARE * count, min(3, (count + 1) // 2))
    telling = log1p((count - holders + 0.5) / (holders + 0.5))
    sums = np.zeros((2, count), np.float32)
    for term, postings in query:
        row = sums[int(term.origin == Origin.NEARBY)]
        np.add.at(row, postings.cases, postings.weights * (term.weight / telling))
    return sums


def _matches(query: Query, places: NDArray[np.int32]) -> Iterator[list[tuple[Term, str]]]:
    """For each of some cases, its weightiest terms and their fields."""
    weights = np.zeros((len(query), len(places)), np.float32)
    fields = np.zeros(weights.shape, np.uint8)
    for row, (term, postings) in enumerate(query):
        at = postings.cases[:-1].searchsorted(places)
        weights[row] = (postings.cases[at] == places) * postings.weights[at] * term.weight
        fields[row] = postings.fields[at]
    top = np.argsort(-weights, axis=0, kind="stable")[:TERMS_SHOWN]
    columns = (top, np.take_along_axis(weights, top, 0), np.take_along_axis(fields, top, 0))
    for rows in zip(*(each.T.tolist() for each in columns), strict=True):
        found = zip(*rows, strict=True)
        yield [(query[row][0], FIELD_NAMES[field]) for row, weight, field in found if weight]


def _reason(score: int, paths: Sequence[str], matches: Sequence[tuple[Term, str]]) -> Reason:
    shown = [each for each in matches if each[0].origin != Origin.NEARBY]
    where = "from" if shown else "from unchanged code in"
    shown = shown or [each for each in matches if each[0].path == matches[0][0].path]
    words: dict[str, str] = {}
    for term, field in shown:
        words[field] = f'{words[field]}, "{term.word}"' if field in words else f'"{term.word}"'
    listed = " and ".join(f"{quoted} in case {field}" for field, quoted in words.items())
    facts = {"term": shown[0][0].word, "field": shown[0][1]}
    path = shown[0][0].path
    place = f"{where} {path}" if path == paths[0] else f"from code in {path} that uses {paths[0]}"
    return Reason(Signal.KEYWORD, score, f"Matched {listed} ({place})", paths, facts)
