"""A clone's first-parent history."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.selection.processes import git, git_bytes
from benchmarks.selection.statements import changed_lines

# Line numbers by file.
Lines = dict[str, list[int]]


class Commit(NamedTuple):
    id: str
    parent: str
    title: str


class History:
    def __init__(self, clone: Path, source: str) -> None:
        self.clone = clone
        self.commits = self._log()
        self.source_commits = self._log(f"{source}/*.py", f":!{source}/*tests/*")
        self._position = {commit.id: number for number, commit in enumerate(self.commits)}
        self._python_commits = self._log("*.py")

    def _log(self, *paths: str) -> list[Commit]:
        """Oldest first, without the root."""
        log = git(self.clone, "log", "--first-parent", "--format=%H %P%x00%s", "HEAD", "--", *paths)
        entries = (line.partition("\0") for line in reversed(log.split("\n")))
        rows = ((ids.split(), title) for ids, _, title in entries)
        return [Commit(ids[0], ids[1], title) for ids, title in rows if len(ids) > 1]

    def code_of(self, commit: str) -> str:
        """The first commit that has the same Python files, so that one full run serves for both."""
        position = self._position.get(commit, -1)
        earlier = [each for each in self._python_commits if self._position[each.id] <= position]
        return earlier[-1].id if earlier else commit

    def next_change(self, commit: str) -> str | None:
        """The next commit that touches a Python file."""
        position = self._position.get(commit, -1)
        return next((e.id for e in self._python_commits if self._position[e.id] > position), None)

    def changed_statements(self, commit: str | None) -> tuple[Lines, Lines]:
        """The lines of those that a commit took away, and of those that it brought."""
        gone: Lines = {}
        come: Lines = {}
        if commit in self._position:
            listing = ("diff", "--name-status", "--no-renames", "-z", f"{commit}^", commit)
            words = git(self.clone, *listing, "--", "*.py").split("\0")
            for status, path in zip(words[::2], words[1::2], strict=False):
                old = b"" if status == "A" else git_bytes(self.clone, "show", f"{commit}^:{path}")
                new = b"" if status == "D" else git_bytes(self.clone, "show", f"{commit}:{path}")
                gone[path], come[path] = map(sorted, changed_lines(old, new))
        return gone, come
