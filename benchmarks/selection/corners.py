"""The slow corners. Heavy parametrization and xdist are subjects of their own."""

import shutil
from contextlib import AbstractContextManager
from functools import partial

from benchmarks.selection import edits
from benchmarks.selection.processes import Failure, git
from benchmarks.selection.results import Document
from benchmarks.selection.rig import Rig
from benchmarks.selection.speed import fill_caches, selection
from benchmarks.selection.stand import Stand, Task, sample
from benchmarks.selection.tools import ACQUIT, OURS, OURS_COLD, PLAIN, TOOLS, Tool

# One module in so many is changed at once.
MANY = 2
PAST_THE_LIMITS = {
    "select, a 5 MB file": "\nPADDING = 1" * 420_000 + "\n",
    "select, nesting 100,000 deep": "\nNESTED = 1" + " + 1" * 100_000 + "\n",
}
SHARDS = 2


def corners(stand: Stand) -> None:
    subject = stand.subject
    contest = stand.contest("corners", (PLAIN, *TOOLS))
    fill_caches(stand, contest)
    selecting = dict.fromkeys(TOOLS, partial(selection, stand))
    many = edits.first_functions(stand.root, subject.source)[::MANY]
    contest.measure(f"select, {len(many)} changed files", selecting, partial(stand.editing, *many))
    contest.measure("select, a core function", selecting, partial(stand.editing, subject.core))
    for case, text in PAST_THE_LIMITS.items():
        ours = dict.fromkeys((OURS, OURS_COLD), _select_past_a_limit)
        contest.measure(case, ours, partial(_appending, stand, text))
    edit = partial(stand.editing, subject.leaf)
    explaining: dict[Tool, Task] = {PLAIN: _collect, OURS: partial(_explain, stand)}
    contest.measure("`--impact-explain --collect-only`", explaining, edit)
    verifying = {OURS: _verify_recorded, OURS_COLD: _verify_cold, ACQUIT: _replay}
    contest.measure("`verify`, or acquit's `replay`", verifying, edit)
    contest.measure(f"`baseline merge`, {SHARDS} shards", {OURS: _merge}, edit)


def _appending(stand: Stand, text: str) -> AbstractContextManager[None]:
    path = stand.subject.leaf.partition("::")[0]
    edited = edits.function_edits(stand.root, stand.subject.leaf)[path]
    return edits.applied(stand.root, {path: edited + text}, compiled=False)


def _select_past_a_limit(rig: Rig) -> Document:
    with rig.undoing():
        seen = rig.execute(rig.tool.select)
    if "[file-too-large]" not in seen.messages or not seen.output:
        raise Failure("it gave no message about the file, or chose no test")
    return sample(seen.cost)


def _collect(rig: Rig) -> Document:
    return sample(rig.execute("pytest --collect-only -qq").cost)


def _explain(stand: Stand, rig: Rig) -> Document:
    seen = rig.execute("pytest --impact-readonly --impact-explain --collect-only -qq")
    if seen.output.count("SELECTED ") < len(stand.tests):
        raise Failure("it did not explain every test")
    return sample(seen.cost)


def _verify(rig: Rig, flags: str) -> Document:
    rig.execute(f"aftershock select {flags} --report {{home}}/report.json")
    return sample(rig.execute("aftershock verify {home}/report.json").cost)


def _verify_recorded(rig: Rig) -> Document:
    return _verify(rig, "")


def _verify_cold(rig: Rig) -> Document:
    return _verify(rig, f"--cold --base HEAD --head {_edit_as_commit(rig)}")


def _replay(rig: Rig) -> Document:
    rig.execute(f"{rig.tool.select} --head {_edit_as_commit(rig)}")
    files = "--witnesses {state}/witnesses.json --selection {state}/selection.json"
    return sample(rig.execute(f"acquit replay {{state}}/report.json {files}").cost)


def _edit_as_commit(rig: Rig) -> str:
    """acquit replays only commits. This makes one, and changes no file or ref."""
    return git(rig.root, "stash", "create")


def _merge(rig: Rig) -> Document:
    for number in range(1, SHARDS + 1):
        with rig.undoing():
            rig.execute(f"pytest --impact-shard={number}/{SHARDS}")
            shutil.copy(rig.root / ".aftershock" / "baseline.db", rig.home / f"{number}.db")
    shards = " ".join(f"{{home}}/{number}.db" for number in range(1, SHARDS + 1))
    (rig.home / "merged.db").unlink(missing_ok=True)
    merge = f"aftershock baseline merge {shards} --output {{home}}/merged.db"
    return sample(rig.execute(merge).cost)
