"""The two commits that a user asked to compare."""

import re
from typing import NamedTuple

from aftershock.errors import UserError
from aftershock.repo.repository import Repository


class Range(NamedTuple):
    # Commit ids.
    base: str
    head: str
    # They were given the wrong way round.
    swapped: bool = False
    # Neither leads to the other, so the diff also undoes what only the base has.
    diverged: bool = False


def parse_range(repository: Repository, text: str) -> Range:
    """`BASE..HEAD`, or `BASE...HEAD` to start from the merge base. An empty side is HEAD."""
    found = re.fullmatch(r"(.*?)(\.\.\.?)(.*)", text.strip(), re.DOTALL)
    if not found:
        raise UserError(
            f"'{text}' is no range of commits",
            "Write BASE..HEAD, or BASE...HEAD to start from their merge base.",
        )
    base, dots, head = found.groups()
    return resolve_range(repository, base or "HEAD", head or "HEAD", from_merge_base=dots == "...")


def resolve_range(
    repository: Repository, base: str, head: str, *, from_merge_base: bool = False
) -> Range:
    first, last = repository.resolve(base), repository.resolve(head)
    if first == last:
        raise UserError(
            f"'{base}' and '{head}' are the same commit ({first[:8]})",
            "Name two different commits, such as HEAD~1..HEAD.",
        )
    fork = repository.merge_base(first, last)
    if fork == last:
        return Range(last, first, swapped=True)
    if not from_merge_base:
        return Range(first, last, diverged=fork != first)
    if fork is None:
        raise UserError(
            f"'{base}' and '{head}' share no history here",
            "Compare them directly with BASE..HEAD. In a shallow clone: git fetch --unshallow",
        )
    return Range(fork, last)
