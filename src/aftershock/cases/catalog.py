"""A project's cases, by id, tag and ticket."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from aftershock.cases.records import Case, case_key
from aftershock.cases.tickets import linked_keys
from aftershock.pins.pytest_ids import wider_ids


class Catalog:
    def __init__(self, cases: Iterable[Case]) -> None:
        """Leave archived cases out."""
        self._by_key = {case_key(case.id): case for case in cases}
        self.cases = list(self._by_key.values())
        self._by_id = {case.id: case for case in self.cases}

    def get(self, case_id: str) -> Case | None:
        return self._by_id.get(case_id) or self._by_key.get(case_key(case_id))

    def tagged(self, tag: str) -> list[str]:
        return self._by_tag.get(_tag_key(tag), [])

    def linked_to(self, ticket: str) -> list[str]:
        return self._by_ticket.get(ticket, [])

    def within(self, pytest_id: str) -> list[str]:
        """The cases that a pytest folder, file, class or function holds."""
        return self._by_pytest_id.get(pytest_id, [])

    @cached_property
    def _by_tag(self) -> dict[str, list[str]]:
        return _grouped((_tag_key(tag), case.id) for case in self.cases for tag in case.tags)

    @cached_property
    def _by_ticket(self) -> dict[str, list[str]]:
        return _grouped((key, case.id) for case in self.cases for key in linked_keys(case.tickets))

    @cached_property
    def _by_pytest_id(self) -> dict[str, list[str]]:
        return _grouped((wider, case.id) for case in self.cases for wider in wider_ids(case.id))


def _tag_key(tag: str) -> str:
    return tag.strip().removeprefix("@").casefold()


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, case_id in pairs:
        groups[key].append(case_id)
    return groups
