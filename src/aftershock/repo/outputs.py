"""Tell the files that a selection or a test run has written from those of the project."""

import os
from collections.abc import Iterable
from contextlib import suppress
from posixpath import basename

from aftershock.repo import kinds
from aftershock.repo.tree import Tree, digest_of


def _may_be_output(tree: Tree, path: str) -> bool:
    """A report that calls a file its output must not hide a change to the project by that."""
    if kinds.is_python(path) or basename(path) in kinds.PYTEST_CONFIGS:
        return False
    is_tracked = path in tree.digests and not (path in tree.untracked or path in tree.ignored)
    return not is_tracked or _is_report(tree, path)


def strays(tree: Tree, paths: Iterable[str]) -> list[str]:
    """Those of some files that can be left out of the tree, as the input or output of a command."""
    return [path for path in paths if not path.startswith("../") and _may_be_output(tree, path)]


def redirected_output(tree: Tree) -> list[str]:
    """The files that the shell has just made for our standard output and error."""
    found = []
    with suppress(OSError):
        streams = [os.fstat(descriptor) for descriptor in (1, 2)]
        for path in sorted(tree.untracked | tree.ignored):
            status = os.lstat(tree.root / path)
            found += [path] if any(os.path.samestat(status, each) for each in streams) else []
    return found


def fingerprint(tree: Tree) -> str:
    """Take this before a baseline has made the tree watch more files."""
    left_out = set(filter(kinds.is_tooling, tree.ignored))
    return digest_of(entry for entry in tree.digests.items() if entry[0] not in left_out)


def _is_report(tree: Tree, path: str) -> bool:
    with suppress(OSError):
        return kinds.is_report(tree.read(path))
    return False
