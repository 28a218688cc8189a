"""Commits and branches, to read and to search."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from aftershock.repo.diffs import FileChange, list_changes
from aftershock.repo.repository import Repository

# How far back a search of a branch looks.
MAX_SEARCHED_COMMITS = 20_000
LAST_SECOND = 253_402_300_799


class Commit(NamedTuple):
    id: str
    parents: Sequence[str]
    author: str
    committed: datetime
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Branch(NamedTuple):
    name: str
    commit: str
    is_default: bool


def read_commits(
    repository: Repository,
    head: str,
    base: str = "",
    *,
    limit: int | None = None,
    since: datetime | None = None,
) -> list[Commit]:
    """The commits that lead to `head` but not to `base`, newest first."""
    options = ["--date-order", "--encoding=UTF-8", "--format=%x00%H%n%P%n%an%n%ct%n%B%x00"]
    options += [] if limit is None else [f"--max-count={limit}"]
    options += [] if since is None else [f"--max-age={max(0, int(since.timestamp()))}"]
    ends = [repository.resolve(head), *([f"^{repository.resolve(base)}"] if base else [])]
    listing = repository.git("rev-list", *options, *ends, "--").decode(errors="replace")
    return [_commit(*record.split("\n", 4)) for record in listing.split("\0")[1::2]]


def search_commits(
    repository: Repository, ref: str, query: str = "", *, limit: int = 50, skip: int = 0
) -> list[Commit]:
    """A branch's commits whose id starts with the query, or whose message or author holds it."""
    query = query.strip().casefold()
    commits = read_commits(repository, ref, limit=MAX_SEARCHED_COMMITS if query else skip + limit)
    found = [
        each
        for each in commits
        if each.id.startswith(query) or query in f"{each.author}\n{each.message}".casefold()
    ]
    return found[skip : skip + limit]


def search_branches(repository: Repository, query: str = "") -> list[Branch]:
    """The default branch first, and then the most recently changed."""
    form = "--format=%(objectname) %(refname:lstrip=2) %(HEAD)"
    listing = repository.git("for-each-ref", "--sort=-committerdate", form, "refs/heads")
    rows = (line.split(" ", 2) for line in os.fsdecode(listing).split("\n")[:-1])
    found = [
        Branch(name, commit, mark == "*")
        for commit, name, mark in rows
        if query.strip().casefold() in name.casefold()
    ]
    return sorted(found, key=lambda branch: not branch.is_default)


def changes_of(repository: Repository, commits: Sequence[Commit]) -> list[list[FileChange]]:
    """What each commit changed. For a merge, that is all that it brought in."""
    return list_changes(repository, [(next(iter(each.parents), ""), each.id) for each in commits])


def _commit(name: str, parents: str, author: str, seconds: str, message: str) -> Commit:
    # A commit can claim any date.
    moment = min(int(seconds), LAST_SECOND) if seconds.isdecimal() else 0
    committed = datetime.fromtimestamp(moment, UTC)
    return Commit(name, tuple(parents.split()), author, committed, message.strip())
