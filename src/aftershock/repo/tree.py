"""Snapshots of the files in a working tree or a commit, named by their git blob ids."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from aftershock.repo import git

SUBMODULE = "160000"
SYMLINK = "120000"
CLOCK_TICK_NS = 20_000_000
# Larger ignored files, such as data sets, go by their size and time.
MAX_HASHED_IGNORED = 16_000_000

# Folders that tools fill. They count only where git tracks them.
LITTER = frozenset(
    {
        "__pycache__",
        ".aftershock",
        ".hypothesis",
        ".mypy_cache",
        ".nox",
        ".pytest_cache",
        ".ruff_cache",
        ".tox",
        "node_modules",
        "site-packages",
    }
)


class WorkingTree:
    """The files on disk, except those in folders that git ignores as a whole."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.digests: dict[str, str] = {}
        self.links: list[str] = []
        # Files that may differ from what git has staged.
        self.edited: set[str] = set()
        self.ignored: set[str] = set()
        self.untracked: set[str] = set()
        self._algorithm = "sha1"
        self._list("")
        words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        ignored = os.fsdecode(git.output(root, *words)).split("\0")[:-1]
        self.watch(path for path in ignored if not path.endswith("/"))

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def watch(self, paths: Iterable[str]) -> None:
        """Take in files that git does not list, or with a final slash all files in a folder."""
        for path in paths:
            if path.endswith("/"):
                with suppress(OSError):
                    folder = path.lstrip("/")
                    self.watch(folder + name for name in os.listdir(self.root / folder))
            elif path in self.digests or is_litter(path):
                continue
            elif digest := self._hash(path, is_ignored=True):
                self.digests[path] = digest
                self.ignored.add(path)

    def modified_since(self, moment_ns: int, paths: Iterable[str]) -> set[str]:
        """Those of some files that were written between a moment and now."""
        # A time in the future is a wrong clock, and file times trail the clock by a tick.
        window = range(moment_ns - CLOCK_TICK_NS, time.time_ns() + CLOCK_TICK_NS)
        found = set()
        for path in paths:
            with suppress(OSError):
                status = os.stat(os.path.join(self.root, path))
                if status.st_mtime_ns in window or status.st_ctime_ns in window:
                    found.add(path)
        return found

    def links_to(self, path: str) -> list[str]:
        """The symbolic links in the tree through which a file can also be reached."""
        return [link for link, target in self._targets if (self.root / path).is_relative_to(target)]

    @cached_property
    def _targets(self) -> list[tuple[str, str]]:
        return [(link, os.path.realpath(self.root / link)) for link in self.links]

    def _hash(self, path: str, *, is_ignored: bool = False) -> str | None:
        file = self.root / path
        try:
            if file.is_symlink():
                return self._blob_id(os.fsencode(os.readlink(file)))
            if not file.is_file():
                return None
            with file.open("rb") as stream:
                status = os.fstat(stream.fileno())
                if is_ignored and status.st_size > MAX_HASHED_IGNORED:
                    return f"{status.st_size}@{status.st_mtime_ns}"
                header = b"blob %d\0" % status.st_size
                hasher = hashlib.new(self._algorithm, header, usedforsecurity=False)
                return hashlib.file_digest(stream, lambda: hasher).hexdigest()
        except OSError:
            return None

    def _blob_id(self, data: bytes) -> str:
        blob = b"blob %d\0%b" % (len(data), data)
        return hashlib.new(self._algorithm, blob, usedforsecurity=False).hexdigest()

    def _list(self, prefix: str) -> None:
        words = ("ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard")
        listing = os.fsdecode(git.output(self.root / prefix, *words))
        stale, untracked, nested = set(), [], set()
        for entry in listing.split("\0")[:-1]:
            if entry[0] == "?":
                untracked.append(prefix + entry[2:])
                continue
            details, _, name = entry.partition("\t")
            tag, mode, digest, _ = details.split()
            path = prefix + name
            if len(digest) == 64:
                self._algorithm = "sha256"
            if mode == SUBMODULE:
                nested.add(path + "/")
                continue
            if mode == SYMLINK:
                self.links.append(path)
            self.digests[path] = digest
            # Any other tag means modified, unmerged, or a file that git was told not to look at.
            if tag != "H":
                stale.add(path)
        environments = tuple(
            path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg")
        )
        for path in untracked:
            # Git lists a clone or worktree inside this one as a bare folder.
            if not (is_litter(path) or path.startswith(environments) or path.endswith("/")):
                stale.add(path)
        self.edited |= stale
        self.untracked.update(stale.intersection(untracked))
        for path in stale:
            if found := self._hash(path):
                self.digests[path] = found
            else:
                self.digests.pop(path, None)
        for folder in nested:
            if (self.root / folder / ".git").exists():
                self._list(folder)


class CommitTree:
    """The files of a commit, submodules included where they are checked out."""

    def __init__(self, root: Path, commit: str) -> None:
        self.digests: dict[str, str] = {}
        self._root = root
        self._repositories: dict[str, Path] = {}
        self._list("", root, commit)
        self._commit = commit

    def adopt_ignored(self, tree: WorkingTree) -> None:
        """Git has no past for an ignored file: it counts as unchanged if older than the commit."""
        if tree.ignored:
            header = git.output(self._root, "cat-file", "commit", self._commit)
            committer = next(line for line in header.split(b"\n") if line.startswith(b"committer "))
            newer = tree.modified_since(int(committer.split()[-2]) * 10**9, tree.ignored)
            self.digests |= {path: tree.digests[path] for path in tree.ignored - newer}

    def read(self, path: str) -> bytes:
        prefix = max(each for each in self._repositories if path.startswith(each))
        return git.output(self._repositories[prefix], "cat-file", "blob", self.digests[path])

    def _list(self, prefix: str, repository: Path, commit: str) -> None:
        self._repositories[prefix] = repository
        listing = os.fsdecode(git.output(repository, "ls-tree", "-r", "-z", commit))
        for entry in listing.split("\0")[:-1]:
            details, _, name = entry.partition("\t")
            mode, _, digest = details.split()
            if mode != SUBMODULE:
                self.digests[prefix + name] = digest
            elif (repository / name / ".git").exists():
                self._list(f"{prefix}{name}/", repository / name, digest)
            elif (stored := repository / ".git" / "modules" / name).is_dir():
                # It was checked out once, so its files have gone.
                self._list(f"{prefix}{name}/", stored, digest)


def is_litter(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        not LITTER.isdisjoint(folders)
        or any(folder.endswith((".egg-info", ".dist-info")) for folder in folders)
        or name in (".coverage", ".DS_Store")
        or name.startswith(".coverage.")
        or name.endswith((".pyc", ".swp", "~"))
    )


def changed_paths(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})
