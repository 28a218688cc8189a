"""Tie the ids and tags that pins name to a project's cases."""

from collections.abc import Collection, Iterable, Iterator

from aftershock.cases.catalog import Catalog
from aftershock.cases.records import case_key
from aftershock.pins.model import Declared, Pin, Problem, ProblemKind
from aftershock.pins.pytest_ids import files_of, is_pytest_id, is_written_in
from aftershock.repo.snapshots import Snapshot


def link_pins(
    pins: Iterable[Pin],
    catalog: Catalog,
    foreign_ids: Collection[str] = (),
    archived_ids: Collection[str] = (),
) -> Declared:
    """One pin for each case, by the id that the case has. `foreign_ids` are other projects'."""
    foreign, archived = set(map(case_key, foreign_ids)), set(map(case_key, archived_ids))
    linked = Declared([], [])

    def report(kind: ProblemKind, pin: Pin, message: str) -> None:
        linked.problems.append(Problem(kind, pin.origin, message))

    for pin in pins:
        if pin.tag:
            ids = catalog.tagged(pin.tag)
            linked.pins.extend(pin._replace(case_id=each, tag="") for each in ids)
            if not ids:
                report(ProblemKind.EMPTY_TAG, pin, f"no case has the tag '{pin.tag}'")
        elif case := catalog.get(pin.case_id):
            linked.pins.append(pin if case.id == pin.case_id else pin._replace(case_id=case.id))
        elif is_pytest_id(pin.case_id):
            linked.pins.append(pin)
        elif case_key(pin.case_id) in archived:
            report(ProblemKind.UNKNOWN_CASE, pin, f"case {pin.case_id} is archived")
        elif case_key(pin.case_id) in foreign:
            report(ProblemKind.OTHER_PROJECT, pin, f"case {pin.case_id} belongs to another project")
        else:
            report(ProblemKind.UNKNOWN_CASE, pin, f"case {pin.case_id} does not exist")
    return linked


def unknown_tests(snapshot: Snapshot, pins: Iterable[Pin]) -> Iterator[Problem]:
    naming = [pin for pin in pins if is_pytest_id(pin.case_id)]
    files = {test: files_of(test, snapshot.files) for test in {pin.case_id for pin in naming}}
    contents = dict(snapshot.read({path for t in files if "::" in t for path in files[t]}))
    for pin in naming:
        test = pin.case_id
        if not files[test]:
            yield Problem(ProblemKind.UNKNOWN_TEST, pin.origin, f"{test} names no test file")
        elif not any(is_written_in(test, contents.get(path, b"")) for path in files[test]):
            yield Problem(ProblemKind.UNKNOWN_TEST, pin.origin, f"{test} is not in its file")
