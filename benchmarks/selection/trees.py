"""Lay a subject's files out as a git repository."""

import tarfile
from pathlib import Path

from benchmarks.selection.environments import Environments
from benchmarks.selection.generated import generate
from benchmarks.selection.processes import git
from benchmarks.selection.stamps import digest, emptied, keep_current, write
from benchmarks.selection.subjects import Subject


def lay_out(subject: Subject, root: Path, environments: Environments) -> str:
    """Returns the version of the files. An earlier call's tree is kept, with its bytecode."""
    files = generate(subject.shape) if subject.shape else {}
    head = git(subject.clone, "rev-parse", "--short=8", "HEAD") if subject.clone else ""
    version = subject.release or head or f"generated {digest(files)}"

    def make() -> None:
        if subject.clone and not subject.release:
            copy_clone(subject.clone, root, head)
            return
        emptied(root)
        if subject.release:
            _extract(environments.download(subject.release), root)
        for path, text in files.items():
            write(root / path, text)
        git(root, "init", "--quiet", "--initial-branch=main")
        _ignore_bytecode(root)
        git(root, "add", ".")
        git(root, "-c", "gc.auto=0", "commit", "--quiet", "--message", version)

    keep_current(root.with_name("laid-out"), version, make)
    return version


def copy_clone(clone: Path, root: Path, commit: str) -> None:
    git(emptied(root), "clone", "--quiet", "--shared", "--no-checkout", clone, ".")
    _ignore_bytecode(root)
    git(root, "checkout", "--quiet", "--detach", commit)


def move_to(root: Path, commit: str) -> None:
    # Bytecode goes by size and the second, which two commits in quick succession can share.
    for path in git(root, "diff", "--name-only", "-z", "HEAD", commit, "--", "*.py").split("\0"):
        for file in (root / path).parent.glob(f"__pycache__/{Path(path).stem}.*") if path else ():
            file.unlink()
    git(root, "checkout", "--quiet", "--force", "--detach", commit)


def count_lines(root: Path) -> int:
    paths = git(root, "ls-files", "*.py").splitlines()
    return sum((root / path).read_bytes().count(b"\n") for path in paths)


def _ignore_bytecode(root: Path) -> None:
    write(root / ".git" / "info" / "exclude", "__pycache__/\n.hypothesis/\n")


def _extract(archive: Path, root: Path) -> None:
    with tarfile.open(archive) as tar:
        members = [m.replace(name=m.name.partition("/")[2]) for m in tar if "/" in m.name]
        tar.extractall(root, members, filter="data")
