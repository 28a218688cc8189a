"""The repository in which an audit edits files and runs tests."""

import itertools
import os
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aftershock.audit.checkout import Checkout, list_paths
from aftershock.repo import git

# The user's global settings must neither run hooks here nor leave processes behind.
CONFIG = """
[user]
name = Aftershock
email = audit@aftershock.invalid
[core]
hooksPath = .git/no-hooks
fsmonitor = false
[gc]
auto = 0
[submodule]
recurse = false
"""
VERBATIM = "* -text -filter -ident -working-tree-encoding\n"
SUBMODULE_MODE = "160000"
DAY_SECONDS = 86_400


class Edit(NamedTuple):
    path: str
    # None deletes the file.
    content: bytes | None


class State(NamedTuple):
    commit: str
    edit: Edit | None = None


class Scratch:
    def __init__(self, root: Path, checkout: Checkout, built_files: Mapping[str, Path]) -> None:
        self.root = root
        self._checkout = checkout
        # Files that tests may need although git knows nothing of them.
        self._extras = {path: checkout.root / path for path in checkout.ignored} | dict(built_files)
        self._exclude_file = root / ".git" / "info" / "exclude"
        self._stamps = itertools.count(int(time.time()) - DAY_SECONDS, 2)

    def copy_working_tree(self) -> State:
        """Commit the files as they are now, so that a later edit is the only change."""
        self.root.mkdir(parents=True)
        git.output(self.root, "init", "--quiet", "--template=")
        _configure(self.root)
        (self.root / ".git" / "info" / "attributes").write_text(VERBATIM, encoding="utf-8")
        for path in self._checkout.files:
            self._copy(self._checkout.root / path, path)
        git.output(self.root, "add", "--all", "--force")
        self._copy_extras()
        return State(self._commit(git.output(self.root, "write-tree").decode().strip()))

    def clone(self) -> None:
        _clone(self._checkout.root, self.root)
        self._copy_extras()

    def base_for(self, commit: str) -> str:
        """What to compare with for the changes since a commit.

        A cold selection takes an ignored file for changed if it is newer than the base, as every
        copy is. A twin of the commit, made now, does not have that effect.
        """
        return self._commit(f"{commit}^{{tree}}") if self._extras else commit

    def restore(self, state: State) -> None:
        """Bring about a state, and remove what earlier runs left, except the baseline."""
        self._check_out(self.root, state.commit)
        leftovers = ("ls-files", "-z", "--others", f"--exclude-from={self._exclude_file}")
        for path in list_paths(self.root, *leftovers):
            self._remove(self.root / path)
        if state.edit is not None:
            file = self.root / state.edit.path
            if state.edit.content is None:
                file.unlink()
            else:
                file.write_bytes(state.edit.content)
                self._stamp(file)

    def _check_out(self, folder: Path, commit: str) -> None:
        changed = list_paths(folder, "diff", "-z", "--name-only", "--no-renames", commit, "--")
        git.output(folder, "checkout", "--quiet", "--force", "--detach", commit)
        for path in changed:
            self._stamp(folder / path)
        if (folder / ".gitmodules").exists():
            self._check_out_submodules(folder)

    def _check_out_submodules(self, folder: Path) -> None:
        for entry in list_paths(folder, "ls-files", "-z", "--stage"):
            details, _, path = entry.partition("\t")
            mode, commit, _ = details.split()
            source = self._checkout.root / (folder / path).relative_to(self.root)
            if mode == SUBMODULE_MODE and (source / ".git").exists():
                if not (folder / path / ".git").exists():
                    _clone(source, folder / path)
                self._check_out(folder / path, commit)

    def _stamp(self, file: Path) -> None:
        """Bytecode is checked by size and whole seconds, so each version gets its own second."""
        if file.suffix == ".py" and file.is_file() and not file.is_symlink():
            moment = next(self._stamps)
            os.utime(file, (moment, moment))

    def _remove(self, leftover: Path) -> None:
        with suppress(OSError):
            if leftover.is_dir() and not leftover.is_symlink():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()
            os.removedirs(leftover.parent)

    def _commit(self, tree: str) -> str:
        words = ("commit-tree", "--no-gpg-sign", "-m", "Audit", tree)
        return git.output(self.root, *words).decode().strip()

    def _copy_extras(self) -> None:
        for path, source in self._extras.items():
            with suppress(PermissionError, FileNotFoundError, FileExistsError):
                self._copy(source, path)
        literals = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in self._extras)
        self._exclude_file.write_bytes(os.fsencode("\n".join((".aftershock/", *literals, ""))))
        if self._extras:
            # Commits are dated in whole seconds, and ours have to be newer than these files.
            time.sleep(1.1 - time.time() % 1)

    def _copy(self, source: Path, path: str) -> None:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            target.symlink_to(self._link_target(source, target), source.is_dir())
        else:
            shutil.copyfile(source, target)
            target.chmod(source.stat().st_mode | 0o200)

    def _link_target(self, link: Path, copy: Path) -> str:
        """A link into the checkout leads into the copy, and any other to where it led."""
        if inside := self._checkout.own_path(link):
            return os.path.relpath(self.root / inside, copy.parent)
        return os.path.realpath(link)


def _clone(source: Path, target: Path) -> None:
    # Borrowing objects is quick, and unlike a worktree or a hard link leaves no mark on the source.
    options = ("--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin")
    target.mkdir(parents=True, exist_ok=True)
    git.output(target, "clone", *options, str(source), ".")
    git.output(target, "remote", "remove", "origin")
    _configure(target)


def _configure(root: Path) -> None:
    (root / ".git" / "info").mkdir(exist_ok=True)
    with (root / ".git" / "config").open("a", encoding="utf-8") as config:
        config.write(CONFIG)
