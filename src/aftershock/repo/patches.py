"""Find the other side of a patch. git applies it, to copies of the files that it touches."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path, PurePosixPath

from aftershock.repo import git
from aftershock.repo.states import AlteredTree
from aftershock.repo.tree import Tree
from aftershock.rules import Doubt, Rule

MAX_BYTES = 200_000_000
REMEDY = "Make it in the git root with: git diff --no-color --output=changes.diff"
# Stands for the other version of a binary file, which most patches do not hold.
OTHER_BINARY = b"\0another version"


def sides(tree: Tree, patch: bytes) -> tuple[Tree, Tree]:
    """The trees before and after a patch. The given one is whichever of them it fits."""
    if not patch.strip():
        return tree, tree
    if len(patch) > MAX_BYTES:
        raise Doubt(Rule.BAD_PATCH, f"the patch is over {MAX_BYTES // 1_000_000} MB", REMEDY)
    complaints = []
    # With `a/` and `b/` before the paths or without, and applied already or not yet.
    for options in (("-p1", "-R"), ("-p1",), ("-p0", "-R"), ("-p0",)):
        try:
            other = AlteredTree(tree, _apply(tree, _clean(patch), options))
        except subprocess.CalledProcessError as error:
            complaints.append(error.stderr.decode(errors="replace").strip().splitlines()[-1])
        else:
            return (other, tree) if "-R" in options else (tree, other)
    complaint = complaints[0].removeprefix("error: ").partition(" (allow with")[0]
    raise Doubt(Rule.BAD_PATCH, f"the patch does not fit the files ({complaint})", REMEDY)


def _clean(patch: bytes) -> bytes:
    """Undo what editors do. git ends its headers with a bare line feed, whatever the files use."""
    patch = patch.removeprefix(b"\xef\xbb\xbf")
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    return patch if patch.endswith(b"\n") else patch + b"\n"


def _apply(tree: Tree, patch: bytes, options: tuple[str, ...]) -> dict[str, bytes | None]:
    # Few selections need it, and it is slow to import.
    import tempfile

    with tempfile.TemporaryDirectory(prefix="aftershock-") as scratch:
        folder = Path(scratch).resolve()
        # A renamed file is listed under its new name only, so both directions are needed.
        touched = _listed(folder, patch, options[0]) | _listed(folder, patch, options[0], "-R")
        before = {path: tree.read(path) for path in touched if path in tree.digests}
        binary = [path for path, is_binary in touched.items() if is_binary]
        for path, content in before.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        excluded = (f"--exclude={_escape(path)}" for path in binary)
        _git_apply(folder, patch, *options, "--ignore-whitespace", "--unidiff-zero", *excluded)
        contents: dict[str, bytes | None] = dict.fromkeys(touched)
        for path in touched:
            with suppress(OSError):
                contents[path] = (
                    None if (folder / path).is_symlink() else (folder / path).read_bytes()
                )
        contents |= {path: None if path in before else OTHER_BINARY for path in binary}
        return {path: content for path, content in contents.items() if content != before.get(path)}


def _listed(folder: Path, patch: bytes, *options: str) -> dict[str, bool]:
    """The files that a patch touches, and whether each is binary."""
    listing = os.fsdecode(_git_apply(folder, patch, "--numstat", "-z", *options))
    rows = [entry.split("\t", 2) for entry in listing.split("\0")[:-1]]
    for _, _, path in rows:
        if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
            raise Doubt(Rule.BAD_PATCH, f"the patch names {path}, outside the repository", REMEDY)
    return {path: added == "-" for added, _, path in rows}


def _git_apply(folder: Path, patch: bytes, *options: str) -> bytes:
    # Inside a repository, git would skip the paths that lie outside the scratch folder.
    env = git.plain_environment() | {"GIT_CEILING_DIRECTORIES": str(folder.parent), "LC_ALL": "C"}
    command = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", *options]
    done = subprocess.run(
        command, cwd=folder, env=env, input=patch, capture_output=True, check=True
    )
    return done.stdout


def _escape(path: str) -> str:
    return "".join(f"\\{each}" if each in "\\*?[" else each for each in path)
