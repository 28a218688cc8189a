"""The files that differ between commits, and their changed lines."""

import os
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from aftershock.errors import UserError
from aftershock.repo.edits import Edit, find_edits
from aftershock.repo.repository import MAX_FILE_BYTES, Repository, is_binary

MAX_CHANGED_FILES = 50_000
# Of both versions of all files together. The smallest files are read first.
MAX_DIFF_BYTES = 64_000_000
# Git compares each deleted file with each added one. Past this many it finds only exact renames.
MAX_RENAME_CANDIDATES = 2000


class FileStatus(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    REMOVED = "removed"
    RENAMED = "renamed"


class Unread(StrEnum):
    """Why a file has no changed lines to go by."""

    BINARY = "binary"
    LARGE = "large"
    # A submodule's commit, or an earlier version that git does not have.
    ABSENT = "absent"


class FileChange(NamedTuple):
    status: FileStatus
    # They differ only for a renamed file.
    path: str
    old_path: str
    # Empty on the side where the file does not exist.
    old_blob: str
    new_blob: str
    # `with_edits` fills in the rest.
    old_content: bytes = b""
    new_content: bytes = b""
    edits: Sequence[Edit] = ()
    unread: Unread | None = None

    @property
    def added(self) -> int:
        return sum(len(edit.new) for edit in self.edits)

    @property
    def removed(self) -> int:
        return sum(len(edit.old) for edit in self.edits)


STATUSES = {"A": FileStatus.ADDED, "D": FileStatus.REMOVED, "R": FileStatus.RENAMED}


def read_diff(
    repository: Repository, base: str, head: str, only: str | None = None
) -> list[FileChange]:
    """The changes between two commits with their lines, or `only` that of one path."""
    [changes] = list_changes(repository, [(repository.resolve(base), repository.resolve(head))])
    if len(changes) > MAX_CHANGED_FILES:
        raise UserError(
            f"{len(changes):,} files changed, and the limit is {MAX_CHANGED_FILES:,}",
            "Compare commits that are closer together.",
        )
    return with_edits(repository, [each for each in changes if only in (None, each.path)])


def list_changes(
    repository: Repository, pairs: Sequence[tuple[str, str]]
) -> list[list[FileChange]]:
    """For each pair of commit ids, the files that differ. The base of a first commit is empty."""
    if not pairs:
        return []
    options = ["-r", "-z", "--raw", "--no-abbrev", "--root", "--always", "--ignore-submodules=none"]
    renames = ["--find-renames", f"-l{MAX_RENAME_CANDIDATES}"]
    lines = (f"{head} {base}".strip() for base, head in pairs)
    listing = repository.git("diff-tree", "--stdin", *options, *renames, lines=lines)
    found: list[list[FileChange]] = []
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            found[-1].append(_change(field, fields))
        else:
            found.append([])
    return found


def with_edits(repository: Repository, changes: Sequence[FileChange]) -> list[FileChange]:
    blobs = repository.objects(blob for each in changes for blob in _blobs(each))
    unread: dict[FileChange, Unread] = {}
    sizes = {}
    for change in changes:
        if all(blob in blobs for blob in _blobs(change)):
            sizes[change] = [blobs[blob].size for blob in _blobs(change)]
        else:
            unread[change] = Unread.ABSENT
    room = MAX_DIFF_BYTES
    for change in sorted(sizes, key=lambda each: sum(sizes[each])):
        if max(sizes[change]) > MAX_FILE_BYTES or sum(sizes[change]) > room:
            unread[change] = Unread.LARGE
        else:
            room -= sum(sizes[change])
    wanted = {blob: blobs[blob] for each in sizes if each not in unread for blob in _blobs(each)}
    contents = dict(repository.contents(wanted))
    return compare_contents(
        [
            change._replace(unread=unread[change])
            if change in unread
            else change._replace(
                old_content=contents.get(change.old_blob, b""),
                new_content=contents.get(change.new_blob, b""),
            )
            for change in changes
        ]
    )


def compare_contents(changes: Sequence[FileChange]) -> list[FileChange]:
    """Fill in the edits of changes that have their contents."""
    changes = [
        each._replace(old_content=b"", new_content=b"", unread=Unread.BINARY)
        if is_binary(each.old_content) or is_binary(each.new_content)
        else each
        for each in changes
    ]
    pairs = [
        (b"", b"") if each.unread else (each.old_content, each.new_content) for each in changes
    ]
    found = zip(changes, find_edits(pairs), strict=True)
    return [change._replace(edits=edits) for change, edits in found]


def _blobs(change: FileChange) -> list[str]:
    return [blob for blob in (change.old_blob, change.new_blob) if blob]


def _change(details: str, paths: Iterator[str]) -> FileChange:
    _, _, old_blob, new_blob, letters = details.split()
    status = STATUSES.get(letters[0], FileStatus.MODIFIED)
    old_path = next(paths)
    return FileChange(
        status,
        next(paths) if status == FileStatus.RENAMED else old_path,
        old_path,
        "" if status == FileStatus.ADDED else old_blob,
        "" if status == FileStatus.REMOVED else new_blob,
    )
