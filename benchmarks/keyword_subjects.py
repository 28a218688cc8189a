"""A recorded project as a QA team would see it: prose cases, and changes whose truth is known."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from aftershock.baseline.model import Baseline
from aftershock.baseline.store import Store
from aftershock.cases.records import Case
from aftershock.pins.roles import is_product_code
from aftershock.repo.diffs import FileChange, FileStatus
from aftershock.repo.edits import Edit
from aftershock.repo.repository import Repository
from aftershock.repo.snapshots import WorkingSnapshot

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Question(NamedTuple):
    change: FileChange
    # The cases whose tests ran the changed function.
    truth: frozenset[str]


class Subject(NamedTuple):
    cases: list[Case]
    questions: list[Question]
    # By path, the content of each file that git tracks.
    files: dict[str, bytes]


def read_subject(project: Path) -> Subject:
    baseline = Store.of(project).load()
    if baseline is None or not baseline.tests:
        raise SystemExit(f"{project} has no baseline. Run there: pytest --impact-record")
    cases_by_trace = _cases_by_trace(baseline)
    ids = sorted({each for cases in cases_by_trace.values() for each in cases})
    docstrings = {path: _docstrings(project / path) for path in {i.split("::")[0] for i in ids}}
    questions = [
        question
        for path in sorted(filter(is_product_code, baseline.modules))
        for question in _questions(project, path, baseline, cases_by_trace)
    ]
    checkout = WorkingSnapshot(Repository(project))
    files = dict(checkout.read(checkout.files))
    return Subject([_case(each, docstrings) for each in ids], questions, files)


def _cases_by_trace(baseline: Baseline) -> dict[int, set[str]]:
    """A test's parameters make one case, which also owns what its wide fixtures ran."""
    found = defaultdict(set)
    for test, record in baseline.tests.items():
        used = baseline.traces[record.trace].uses
        for trace in (record.trace, *(n for n in used if baseline.traces[n].kind == "fixture")):
            found[trace].add(test.partition("[")[0])
    return found


def _docstrings(file: Path) -> dict[str, str]:
    nodes = ast.walk(ast.parse(file.read_bytes()))
    return {n.name: ast.get_docstring(n) or "" for n in nodes if isinstance(n, FUNCTIONS)}


def _case(test: str, docstrings: dict[str, dict[str, str]]) -> Case:
    path, *classes, name = test.split("::")
    title = name.removeprefix("test").replace("_", " ").strip()
    folder = (PurePosixPath(path).stem.removeprefix("test_"), *classes)
    return Case(test, title, folder, description=docstrings[path].get(name, ""))


def _questions(
    project: Path, path: str, baseline: Baseline, cases_by_trace: dict[int, set[str]]
) -> Iterator[Question]:
    """For each function that a test ran, an edit to the last line of it that one ran."""
    content = (project / path).read_bytes()
    runs = [
        (lines, cases)
        for lines, traces in baseline.lines(path)
        if (cases := {case for trace in traces for case in cases_by_trace.get(trace, ())})
    ]
    for node in ast.walk(ast.parse(content)):
        if isinstance(node, FUNCTIONS):
            body = (2 << node.end_lineno) - (1 << node.body[0].lineno)
            if truth := frozenset(case for lines, cases in runs if lines & body for case in cases):
                line = max(lines & body for lines, _ in runs).bit_length() - 1
                edits = [Edit(range(line, line + 1), range(line, line + 1))]
                change = FileChange(
                    FileStatus.MODIFIED, path, path, "a", "b", content, content, edits
                )
                yield Question(change, truth)
