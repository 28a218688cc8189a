"""The objects of a clone or a bare mirror.

Only git's plumbing is used, which users' settings do not restyle. What users typed goes to git on
standard input, so it cannot become an option.
"""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from aftershock.errors import UserError
from aftershock.repo import git
from aftershock.rules import Doubt

# A larger file is never read. It counts as changed throughout.
MAX_FILE_BYTES = 4_000_000
BATCH_BYTES = 16_000_000


class GitObject(NamedTuple):
    id: str
    size: int


class Repository:
    def __init__(self, folder: Path) -> None:
        """`folder` is the top of a working tree, or a bare repository."""
        self.folder = folder.resolve()
        self.is_bare = _is_git_folder(self.folder)

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """The repository that holds a folder."""
        if _is_git_folder(folder):
            return cls(folder)
        done = start_git(folder, ["rev-parse", "--show-toplevel"], git.plain_environment())
        if done.returncode:
            raise UserError(
                f"git finds no repository at {folder}",
                "Run inside a clone, or name one with --repo.",
                _complaint(done),
            )
        return cls(Path(os.fsdecode(done.stdout.rstrip(b"\r\n"))))

    def git(self, *words: str, lines: Iterable[str] = (), may_fail: bool = False) -> bytes:
        """`may_fail` allows status 1, by which some commands answer no."""
        environment = {
            name: value
            for name, value in git.plain_environment().items()
            if not name.endswith("_PATHSPECS")
        }
        # A mirror that has gone missing must not be mistaken for a repository above it.
        environment["GIT_CEILING_DIRECTORIES"] = str(self.folder.parent)
        options = ["--no-replace-objects", "--literal-pathspecs"]
        options += ["--git-dir=."] if self.is_bare else []
        text = os.fsencode("".join(f"{line}\n" for line in lines))
        done = start_git(self.folder, [*options, *words], environment, text)
        if done.returncode not in (0, may_fail):
            remedy = "Check the repository with: git fsck"
            raise UserError(f"git {words[0]} failed", remedy, _complaint(done))
        return done.stdout

    def find_commits(self, refs: Iterable[str]) -> dict[str, str]:
        """The commit of each branch, tag or id that names one."""
        names = {f"{ref}^{{commit}}": ref for ref in refs}
        return {names[name]: each.id for name, each in self.objects(names, "commit").items()}

    def resolve(self, ref: str) -> str:
        if commit := self.find_commits([ref]).get(ref):
            return commit
        raise UserError(f"'{ref}' names no commit in this repository", self.fetching_advice())

    def fetching_advice(self) -> str:
        if self.git("rev-parse", "--is-shallow-repository").strip() == b"true":
            return "This clone is shallow. Deepen it with: git fetch --unshallow"
        return "Check the spelling, or fetch it with: git fetch"

    def merge_base(self, first: str, second: str) -> str | None:
        found = self.git("merge-base", "--end-of-options", first, second, may_fail=True)
        return found.decode().strip() or None

    def files(self, commit: str) -> dict[str, str]:
        """The object id of each path in a commit."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit)
        entries = (entry.partition("\t") for entry in os.fsdecode(listing).split("\0")[:-1])
        return {path: details.rpartition(" ")[2] for details, _, path in entries}

    def hosted_name(self) -> str:
        """The `group/project` of the remote `origin`, if that is on a host."""
        url = self.git("config", "--get", "remote.origin.url", may_fail=True)
        found = re.fullmatch(r"(?:\w+://[^/]+/|[^/:]+:(?!/))(.+)", os.fsdecode(url).strip())
        return found[1].rstrip("/").removesuffix(".git") if found else ""

    def objects(self, names: Iterable[str], kind: str = "blob") -> dict[str, GitObject]:
        """Those of some ids, or of names such as COMMIT:PATH, that exist."""
        asked = [name for name in dict.fromkeys(names) if name and is_one_line(name)]
        if not asked:
            return {}
        answers = self.git("cat-file", "--batch-check", lines=asked).split(b"\n")[:-1]
        form = re.compile(rb"([0-9a-f]+) %b ([0-9]+)" % kind.encode())
        return {
            name: GitObject(found[1].decode(), int(found[2]))
            for name, answer in zip(asked, answers, strict=True)
            if (found := form.fullmatch(answer))
        }

    def contents(self, blobs: Mapping[str, GitObject]) -> Iterator[tuple[str, bytes]]:
        """The content of each of `objects` that is not too large, with few in memory at once."""
        batch: dict[str, GitObject] = {}
        size = 0
        for name, blob in blobs.items():
            if blob.size <= MAX_FILE_BYTES:
                batch[name] = blob
                size += blob.size
            if size > BATCH_BYTES:
                yield from self._read(batch)
                batch, size = {}, 0
        if batch:
            yield from self._read(batch)

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        return dict(self.contents(self.objects(names)))

    def _read(self, blobs: Mapping[str, GitObject]) -> Iterator[tuple[str, bytes]]:
        stream = self.git("cat-file", "--batch", lines=(blob.id for blob in blobs.values()))
        position = 0
        for name, blob in blobs.items():
            start = stream.index(b"\n", position) + 1
            yield name, stream[start : start + blob.size]
            position = start + blob.size + 1


def start_git(
    folder: Path, words: Sequence[str], environment: Mapping[str, str], text: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder")
    try:
        return git.finish(git.start(folder, *words, environment=environment), text)
    except Doubt as doubt:
        raise UserError(doubt.notice.cause, doubt.notice.remedy) from None


def is_one_line(name: str) -> bool:
    return re.search(r"[\0\n\r]", name) is None


def is_binary(content: bytes) -> bool:
    """As git judges it."""
    return b"\0" in content[:8000]


def _is_git_folder(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def _complaint(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    return done.stderr.decode(errors="replace").strip().splitlines()[:3]
