"""The tests for some files of the working tree, by the engine."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from aftershock.errors import UserError
from aftershock.repo import git, kinds
from aftershock.repo.bytecode import remove_stale_bytecode
from aftershock.repo.states import CommitTree
from aftershock.repo.tree import Tree, path_from
from aftershock.report import targets
from aftershock.rules import Notice
from aftershock.select.decision import Decision
from aftershock.select.graph import because
from aftershock.select.inquiry import Inquiry
from aftershock.select.opening import Opened
from aftershock.select.suite import file_of

# For more modules than this, asking who depends on each takes longer than it saves.
MOST_INQUIRIES = 100
# The digest that makes the engine take a file for changed.
TOUCHED = "touched"


class Choice(NamedTuple):
    # Arguments for pytest, or None for everything.
    tests: list[str] | None
    mode: str
    notices: Sequence[Notice]
    # Whether only changes since HEAD chose them, which the plugin can then judge test by test.
    is_by_change: bool


class TooWide(Exception):
    """It cannot be said, or not in good time, who depends on some files."""


def choose(opened: Opened, files: Sequence[Path]) -> Choice:
    tree, is_since_head = opened.workspace.tree, opened.base.ref == "HEAD"
    head = _commit(tree, "HEAD")
    earlier = head if is_since_head else head | _commit(tree, opened.base.ref)
    # pre-commit does not name these.
    deleted = earlier.keys() - tree.digests.keys()
    named = _paths(tree, files, deleted)
    unchanged = {path for path in named - deleted if head.get(path) == tree.digests[path]}
    remove_stale_bytecode(tree.root, named)
    _leave_out_strays(opened, named)
    # So that the rules for a changed file apply, such as must_run and those for data.
    tree.digests |= dict.fromkeys(unchanged, TOUCHED)
    try:
        if any(map(_steers_all, unchanged)):
            raise TooWide
        dependents = _dependents(opened, filter(kinds.is_python, unchanged))
    except TooWide:
        return Choice(None, "full run", (), False)
    decision = _decide(opened, named | deleted)
    _add(decision, dependents)
    chosen = targets.arguments(targets.targets_of(decision, (), opened.folder))
    is_by_change = is_since_head and not unchanged
    if is_by_change and decision.workspace.focus is None:
        # The plugin picks from these, and a baseline then knows all of their tests.
        chosen = sorted(set(map(file_of, chosen)))
    tests = None if decision.plan.everything else chosen
    return Choice(tests, decision.mode, decision.notices, is_by_change)


def _steers_all(path: str) -> bool:
    """pytest's settings, a manifest or native code."""
    return not (kinds.is_python(path) or kinds.is_resource(path))


def _decide(opened: Opened, paths: set[str]) -> Decision:
    whole = Decision(opened)
    if any(map(_steers_all, paths)) or (paths and paths.issuperset(whole.plan.changed)):
        return whole
    decision = Decision(opened.focused_on(paths))
    if decision.plan.everything or not (whole.plan.everything or whole.selected):
        return decision
    # Another change may have led a test to these files, which its record or the base cannot show.
    present = paths & opened.workspace.tree.digests.keys()
    try:
        reaching = _dependents(opened._replace(baseline=None), present)
    except TooWide:
        return whole
    if whole.plan.everything:
        _add(decision, reaching)
    else:
        _add(decision, (test for test in whole.selected if file_of(test) in reaching))
    return decision


def _dependents(opened: Opened, paths: Iterable[str]) -> set[str]:
    """Node ids and test files."""
    paths = sorted(paths)
    if len(paths) > MOST_INQUIRIES:
        raise TooWide
    inquiry, found = Inquiry(opened), set(filter(opened.workspace.suite.may_collect, paths))
    for path in paths:
        try:
            found.update(*inquiry.about_code(path, None, ""))
        except UserError:
            # It does not parse.
            raise TooWide from None
    return found


def _add(decision: Decision, tests: Iterable[str]) -> None:
    workspace, why = decision.workspace, because("it depends on a file that was named")
    for test in tests:
        if file_of(test) in workspace.tree.digests and workspace.suite.looks_at(file_of(test)):
            decision.selected.setdefault(test, why)


def _commit(tree: Tree, ref: str) -> dict[str, str]:
    commit = git.find_commit(tree.root, ref)
    return CommitTree(tree.root, commit).digests if commit else {}


def _paths(tree: Tree, files: Iterable[Path], deleted: Collection[str]) -> set[str]:
    """A folder, such as a submodule, stands for its files."""
    found = set()
    for file in files:
        # A link is a file of its own.
        path = f"{path_from(tree.root, file.parent)}/{file.name}".lstrip("/")
        if file.is_dir() and not file.is_symlink():
            path = path_from(tree.root, file)
        if f"{path}/".startswith("../"):
            raise UserError(f"{file} is outside the repository")
        tree.watch([path] if path else ())
        if path in tree.digests or path in deleted:
            found.add(path)
        elif file.is_dir():
            found.update(each for each in tree.digests if each.startswith(f"{path}/".lstrip("/")))
        elif not file.exists():
            raise UserError(f"there is no file {file}")
    return found


def _leave_out_strays(opened: Opened, named: set[str]) -> None:
    """Notes and output that lie about are no part of the change, and would make everything run."""
    tree, baseline = opened.workspace.tree, opened.baseline
    known = baseline.summary.digests.keys() if baseline else ()
    tree.leave_out(list(filter(kinds.is_resource, tree.untracked.difference(named, known))))
