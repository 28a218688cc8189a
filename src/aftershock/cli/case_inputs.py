"""The repository, cases and pins that `analyze` and the `pins` commands are given."""

from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from aftershock.baseline.store import FOLDER
from aftershock.cases.index import CaseIndex
from aftershock.cases.index_cache import index_files
from aftershock.errors import UserError
from aftershock.pins import documents
from aftershock.pins.declared import TICKET_FILE
from aftershock.pins.files import read_pin_file
from aftershock.pins.model import Declared, ProblemKind
from aftershock.repo.repository import Repository
from aftershock.repo.snapshots import Snapshot, WorkingSnapshot


def add_inputs(parser: ArgumentParser, *, needs_cases: bool) -> None:
    add_files(parser, "--cases", "exports of test cases, or folders of feature files", needs_cases)
    add_files(parser, "--pins", "more pins, in the form of testmap.yml")
    parser.add_argument(
        "--repo",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="a clone or a bare repository (default: the one you are in)",
    )


def add_files(parser: ArgumentParser, flag: str, purpose: str, required: bool = False) -> None:
    parser.add_argument(
        flag,
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        required=required,
        metavar="FILE",
        help=purpose,
    )


def load_index(repository: Repository, paths: Sequence[Path]) -> CaseIndex:
    folder = repository.folder / FOLDER / "cases"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if not (ignore := folder / ".gitignore").exists():
            ignore.write_text("*\n", encoding="utf-8")
    return index_files(folder, paths)


def open_checkout(repository: Repository) -> Snapshot:
    return Snapshot(repository, "HEAD") if repository.is_bare else WorkingSnapshot(repository)


def read_pins(files: Iterable[Path]) -> Declared:
    declared = Declared([], [])
    for file in {file.resolve(): file for file in files}.values():
        declared.include(read_pin_file(str(file), documents.read(file)).declared)
    return declared


def read_ticket_pins(snapshot: Snapshot, given: Iterable[Path]) -> Declared:
    """The scan's file applies by itself, even if git ignores it."""
    file = snapshot.repository.folder / TICKET_FILE
    if any(file == each.resolve() for each in given):
        return Declared([], [])
    if isinstance(snapshot, WorkingSnapshot):
        content = documents.read(file) if file.is_file() and not file.is_symlink() else b""
    else:
        content = dict(snapshot.read([TICKET_FILE])).get(TICKET_FILE, b"")
    return read_pin_file(TICKET_FILE, content).declared


def refuse_unreadable(declared: Declared) -> Declared:
    for problem in declared.problems:
        if problem.kind == ProblemKind.SYNTAX:
            raise UserError(str(problem))
    return declared
