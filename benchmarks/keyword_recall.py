"""How well keywords alone find the tests that run a changed function.

    python benchmarks/keyword_recall.py RECORDED_PROJECT...

The cases are a project's tests as prose: the name, the docstring, and the file and class as the
folder. Each function that a test runs gives one change, and the recording says which cases it
affects. Record each project first, with `pytest --impact-record`.

The weights were tuned on click, so only other projects' figures are a fair test.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from bm25s import BM25
from keyword_subjects import Subject, read_subject

from aftershock.cases.callers import Codebase
from aftershock.cases.index import CaseIndex
from aftershock.cases.records import Case
from aftershock.cases.signals.keyword import match_keywords
from aftershock.cases.words import Stems
from aftershock.pins.changes import ChangedFile
from aftershock.repo.diffs import FileChange

SHARES = (0.1, 0.2)
# It gives the cases' scores, in their order.
Ranker = Callable[[FileChange], np.ndarray]


def ours(cases: list[Case], files: dict[str, bytes]) -> Ranker:
    index = CaseIndex.build(cases)

    @cache
    def codebase(path: str) -> Codebase:
        return Codebase.around([path], files, lambda paths: ((p, files[p]) for p in paths))

    def scores(change: FileChange) -> np.ndarray:
        findings = match_keywords(index, [ChangedFile(change)], codebase(change.path)).findings
        places = {case_id: len(findings) - place for place, (case_id, _) in enumerate(findings)}
        return np.array([places.get(case.id, 0) for case in cases])

    return scores


def bm25_on_paths(cases: list[Case]) -> Ranker:
    stems, model = Stems(), BM25()

    def words(*texts: str) -> list[str]:
        return [stem for stem, _ in stems.words(" ".join(texts))]

    model.index([words(c.title, c.description, *c.folder) for c in cases], show_progress=False)
    return lambda change: model.get_scores(words(change.path))


def recall(scores: np.ndarray, truth: np.ndarray, share: float) -> float:
    """The expected share of the truth among the top cases, if ties are in random order."""
    top = round(share * len(scores))
    edge = np.sort(scores)[-top]
    above, tied = scores > edge, scores == edge
    return (truth[above].sum() + truth[tied].mean() * (top - above.sum())) / truth.sum()


def report(name: str, subject: Subject) -> None:
    cases = subject.cases
    truths = [np.array([case.id in each.truth for case in cases]) for each in subject.questions]
    narrow = np.array([truth.mean() <= max(SHARES) for truth in truths])
    rankers = {
        "random order": lambda change: np.zeros(len(cases)),
        "BM25 on paths": bm25_on_paths(cases),
        "Aftershock": ours(cases, subject.files),
        "Aftershock, cases without folders": ours(
            [case._replace(folder=()) for case in cases], subject.files
        ),
    }
    rankings = {key: [rank(q.change) for q in subject.questions] for key, rank in rankers.items()}
    rankings["best possible"] = truths
    print(f"{name}: {len(cases)} cases, {len(truths)} changes. Mean recall in the top 10% and 20%,")
    print(f"  of all changes, and of the {narrow.sum()} that affect at most a fifth of the cases:")
    for key, ranking in rankings.items():
        pairs = zip(ranking, truths, strict=True)
        found = np.array([[recall(*pair, share) for share in SHARES] for pair in pairs])
        figures = (*found.mean(axis=0), *found[narrow].mean(axis=0))
        print(f"  {key:34}", *(f"{figure:7.1%}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    for project in parser.parse_args().projects:
        report(project.resolve().name, read_subject(project))


if __name__ == "__main__":
    main()
