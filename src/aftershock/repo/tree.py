"""The files of the working tree, named by their git blob ids."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from posixpath import dirname, splitext

from aftershock.repo import git, kinds

SUBMODULE = "160000"
SYMLINK = "120000"
LIST_FILES = ("ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard")
LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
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


class Tree:
    """One state of the project's files."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.digests: dict[str, str] = {}
        self.links: list[str] = []
        self.ignored: set[str] = set()
        self.untracked: set[str] = set()
        # Files of which only the digest is known.
        self.unreadable: set[str] = set()
        # Output of our own, which is no part of any state.
        self.left_out: set[str] = set()
        self.algorithm = "sha1"

    def read(self, path: str) -> bytes:
        raise NotImplementedError

    def size(self, path: str) -> int:
        return len(self.read(path))

    def watch(self, paths: Iterable[str]) -> None:
        """Take in files that git does not list, or with a final slash all files in a folder."""

    def modified_since(self, moment_ns: int, paths: Iterable[str]) -> set[str]:
        """Those of some files that were written between a moment and now."""
        return set()

    def leave_out(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._drop(path)
            self.left_out.add(path)

    def _drop(self, path: str) -> None:
        self.digests.pop(path, None)
        self.ignored.discard(path)
        self.untracked.discard(path)

    def code_digest(self) -> str:
        """The same for all checkouts of one state, whatever output their runs have left in them."""
        strays = {path for path in self.untracked if not path.endswith(".py")} | self.ignored
        return digest_of((path, each) for path, each in self.digests.items() if path not in strays)

    def blob_id(self, data: bytes) -> str:
        blob = b"blob %d\0%b" % (len(data), data)
        return hashlib.new(self.algorithm, blob, usedforsecurity=False).hexdigest()

    def links_to(self, path: str) -> list[str]:
        """The symbolic links in the tree through which a file can also be reached."""
        return [link for link, target in self._targets if (self.root / path).is_relative_to(target)]

    @cached_property
    def _targets(self) -> list[tuple[str, str]]:
        return [(link, os.path.realpath(self.root / link)) for link in self.links]


class WorkingTree(Tree):
    """The files on disk, except those in folders that git ignores as a whole."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        # Files that may differ from what git has staged.
        self.edited: set[str] = set()
        listed, others = git.outputs(root, LIST_FILES, LIST_IGNORED)
        self._take("", listed)
        ignored = os.fsdecode(others).split("\0")[:-1]
        unwatched = _environments(ignored)
        self.watch(p for p in ignored if not (p.endswith("/") or p.startswith(unwatched)))
        # A report that was left behind is no change. If a test reads it, a baseline watches it.
        reports = list(filter(self._is_report, self.untracked | self.ignored))
        tracked = self.digests.keys() - self.untracked - self.ignored if reports else ()
        samples = {(dirname(path), splitext(path)[1]) for path in tracked if "/" in path}
        for path in reports:
            if path in self.ignored or (dirname(path), splitext(path)[1]) not in samples:
                self._drop(path)

    def read(self, path: str) -> bytes:
        with open(os.path.join(self.root, path), "rb", buffering=0) as file:
            return file.readall()

    def size(self, path: str) -> int:
        return os.path.getsize(os.path.join(self.root, path))

    def watch(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path.endswith("/"):
                with suppress(OSError):
                    folder = path.lstrip("/")
                    self.watch(folder + name for name in os.listdir(self.root / folder))
            elif path in self.digests or path in self.left_out or is_litter(path):
                continue
            elif digest := self._hash(path, is_ignored=True):
                self.digests[path] = digest
                self.ignored.add(path)

    def modified_since(self, moment_ns: int, paths: Iterable[str]) -> set[str]:
        # A time in the future is a wrong clock, and file times trail the clock by a tick.
        window = range(moment_ns - CLOCK_TICK_NS, time.time_ns() + CLOCK_TICK_NS)
        found = set()
        for path in paths:
            with suppress(OSError):
                status = os.stat(os.path.join(self.root, path))
                if status.st_mtime_ns in window or status.st_ctime_ns in window:
                    found.add(path)
        return found

    def _is_report(self, path: str) -> bool:
        if path.endswith(kinds.REPORT_SUFFIXES) and path in self.digests:
            with suppress(OSError), open(self.root / path, "rb") as file:
                return kinds.is_report(file.read(500))
        return False

    def _hash(self, path: str, *, is_ignored: bool = False) -> str | None:
        file = self.root / path
        try:
            if file.is_symlink():
                return self.blob_id(os.fsencode(os.readlink(file)))
            if not file.is_file():
                return None
            with file.open("rb") as stream:
                status = os.fstat(stream.fileno())
                if is_ignored and status.st_size > MAX_HASHED_IGNORED:
                    return f"{status.st_size}@{status.st_mtime_ns}"
                header = b"blob %d\0" % status.st_size
                hasher = hashlib.new(self.algorithm, header, usedforsecurity=False)
                return hashlib.file_digest(stream, lambda: hasher).hexdigest()
        except OSError:
            return None

    def _take(self, prefix: str, listing: bytes) -> None:
        stale, untracked, nested = set(), [], set()
        for entry in os.fsdecode(listing).split("\0")[:-1]:
            if entry[0] == "?":
                untracked.append(prefix + entry[2:])
                continue
            details, _, name = entry.partition("\t")
            tag, mode, digest, _ = details.split()
            path = prefix + name
            if len(digest) == 64:
                self.algorithm = "sha256"
            if mode == SUBMODULE:
                nested.add(path + "/")
                continue
            if mode == SYMLINK:
                self.links.append(path)
            self.digests[path] = digest
            # Any other tag means modified, unmerged, or a file that git was told not to look at.
            if tag != "H":
                stale.add(path)
        environments = _environments(untracked)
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
                self._take(folder, git.output(self.root / folder, *LIST_FILES))


def _environments(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))


def is_litter(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        not LITTER.isdisjoint(folders)
        or any(folder.endswith((".egg-info", ".dist-info")) for folder in folders)
        or name in (".coverage", ".DS_Store")
        or name.startswith(".coverage.")
        or name.endswith((".pyc", ".swp", "~"))
    )


def path_from(root: Path, file: Path) -> str:
    """A path as git spells it. It begins with `..` if it is outside the root."""
    path = Path(os.path.relpath(file.resolve(), root)).as_posix()
    return "" if path == "." else path


def digest_of(entries: Iterable[tuple[str, str]]) -> str:
    listing = "\0".join(map("\0".join, sorted(entries)))
    return hashlib.sha256(listing.encode(errors="surrogatepass")).hexdigest()


def changed_paths(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})
