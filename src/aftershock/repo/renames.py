"""What became of files that a commit no longer has."""

from collections.abc import Collection, Container, Iterable

from aftershock.repo.diffs import FileStatus, list_changes
from aftershock.repo.repository import Repository, is_one_line


def follow_renames(
    repository: Repository, commit: str, present: Container[str], paths: Iterable[str]
) -> dict[str, str | None]:
    """The name in `commit` of each path that its history moved away, or None if it was deleted.

    It goes commit by commit, so a file may have been rewritten altogether along the way.
    """
    missing = {path for path in paths if path not in present}
    moves: dict[str, str | None] = {}
    asked: set[str] = set()
    pending = missing
    while pending:
        asked |= pending
        moves |= _last_moves(repository, commit, pending)
        pending = {to for to in moves.values() if to and to not in present and to not in asked}
    return {path: _destination(path, moves, present) for path in missing if path in moves}


def renames_between(repository: Repository, pairs: list[tuple[str, str]]) -> list[dict[str, str]]:
    """For each pair of commits in any order, the second one's name for files of the first."""
    return [
        {each.old_path: each.path for each in changes if each.status == FileStatus.RENAMED}
        for changes in list_changes(repository, pairs)
    ]


def _last_moves(
    repository: Repository, commit: str, paths: Collection[str]
) -> dict[str, str | None]:
    # Git rejects a path that leads out of the tree.
    sound = [p for p in paths if is_one_line(p) and {"", ".", ".."}.isdisjoint(p.split("/"))]
    if not sound:
        return {}
    options = ["--date-order", "--full-history", "--no-merges"]
    touching = repository.git("rev-list", *options, "--stdin", lines=[commit, "--", *sound])
    moves: dict[str, str | None] = {}
    for changes in list_changes(repository, [("", each) for each in touching.decode().split()]):
        for change in changes:
            if change.old_path in paths and change.status == FileStatus.RENAMED:
                moves.setdefault(change.old_path, change.path)
            elif change.old_path in paths and change.status == FileStatus.REMOVED:
                moves.setdefault(change.old_path, None)
    return moves


def _destination(path: str, moves: dict[str, str | None], present: Container[str]) -> str | None:
    seen = set()
    current: str | None = path
    while current is not None and current not in present:
        if current in seen:
            return None
        seen.add(current)
        current = moves.get(current)
    return current
