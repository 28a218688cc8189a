"""Compare the working tree with an earlier one, and explore all that the difference can affect."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from aftershock import facts
from aftershock.baseline.model import UNKNOWN, Baseline
from aftershock.outline import model
from aftershock.outline.build import compile_failure
from aftershock.outline.cache import OutlineCache
from aftershock.outline.diff import Difference
from aftershock.outline.model import Outline
from aftershock.repo import configs, kinds
from aftershock.repo.copies import Copies
from aftershock.repo.tree import CommitTree, WorkingTree, changed_paths
from aftershock.rules import Notice, Rule
from aftershock.select import nodes
from aftershock.select.code_changes import CodeChanges
from aftershock.select.cold import ColdDependents
from aftershock.select.data_files import DataFiles
from aftershock.select.dependents import Dependents
from aftershock.select.exploration import Impact, explore, unreadable
from aftershock.select.file_changes import OPAQUE, FileChanges
from aftershock.select.graph import Graph, Seed
from aftershock.select.modules import Modules, folders_of
from aftershock.select.nodes import Node, narrowed
from aftershock.select.project import Project, Sources
from aftershock.select.recorded import RecordedDependents
from aftershock.select.suite import Suite, is_conftest
from aftershock.settings import Settings, matches

# How --impact-explain-json and --junitxml begin. A report left behind changes nothing.
REPORT = re.compile(rb'\{\n  "impact_base"|<\?xml[^>]*><testsuites[^>]*><testsuite name="pytest"')


class Workspace(NamedTuple):
    """The working tree, and all that applies to any comparison with it."""

    tree: WorkingTree
    settings: Settings
    suite: Suite
    outlines: OutlineCache
    copies: Copies
    # The environment's variables, and the time, before any of the project's code ran.
    variables: Mapping[str, str]
    started_ns: int

    def read(self, path: str, limit: int | None = None) -> bytes:
        """A file that has just gone is as good as empty: the next run sees that it changed."""
        with suppress(OSError):
            if limit is None or (self.tree.root / path).stat().st_size <= limit:
                return self.tree.read(path)
        return b""

    def outline(self, path: str) -> Outline:
        return self.outlines.get(self.read(path))


class Analysis:
    def __init__(self, workspace: Workspace, earlier: Baseline | CommitTree) -> None:
        self.workspace = workspace
        self.baseline = earlier if isinstance(earlier, Baseline) else None
        self._commit = earlier if isinstance(earlier, CommitTree) else None
        self._before = earlier.summary.digests if isinstance(earlier, Baseline) else earlier.digests
        self._after = workspace.tree.digests
        self.changed = changed_paths(self._before, self._after)
        self.differences: dict[str, Difference] = {}
        self._impact = Impact(self.changed, [], [], Graph(), [], set(), {}, {})
        self._dependents: Dependents | None = None
        self._doubtful_modules: set[str] = set()

    @property
    def dependents(self) -> Dependents:
        if self._dependents is None:
            self._dependents = self._prepare()
        return self._dependents

    def run(self, more: Iterable[Seed] = (), everything: Iterable[Notice] = ()) -> Impact:
        impact, settings = self._impact, self.workspace.settings
        impact.everything.extend(everything)
        impact.everything.extend(self._full_run_files())
        for pattern, tests in settings.must_run.items():
            for path in (path for path in self.changed if matches(path, [pattern])):
                impact.must_run.update(
                    dict.fromkeys(tests, f"{path} changed, and must_run ties it to this test")
                )
                break
        relevant = [path for path in self.changed if not self._is_vouched(path)]
        impact.seeds.extend(more)
        if relevant or impact.seeds:
            self._code = CodeChanges(self.dependents, self._new)
            self._files = FileChanges(self.dependents, self.baseline)
            self._listings = _changed_listings(self._before, self._after, self.changed)
        for path in relevant if not impact.everything else ():
            impact.seeds.extend(self._python(path) if kinds.is_python(path) else self._other(path))
        if impact.everything:
            impact.seeds.clear()
        elif impact.seeds or self._doubtful_modules:
            explore(impact, self.dependents, self._doubtful_modules)
        return impact

    def doubt_imports(self, modules: Iterable[str]) -> None:
        self._doubtful_modules.update(modules)

    def _is_vouched(self, path: str) -> bool:
        is_loose = path not in self._before or self.baseline is not None
        is_report = is_loose and path.endswith((".json", ".xml")) and self._is_report(path)
        return is_report or matches(path, self.workspace.settings.inert)

    def _is_report(self, path: str) -> bool:
        if path not in self.workspace.tree.edited or self._was_opened(path):
            return False
        return REPORT.match(self.workspace.read(path)) is not None

    def _was_opened(self, path: str) -> bool:
        return self.baseline is not None and facts.OPENED + path in self.baseline.facts

    def difference(self, path: str) -> Difference:
        if path not in self.differences:
            old, new = self.dependents.project.outline(path), self._new.outline(path)
            self.differences[path] = Difference(old, new)
        return self.differences[path]

    def _prepare(self) -> Dependents:
        workspace, baseline = self.workspace, self.baseline
        changed = set(self.changed)
        before = set(filter(kinds.is_python, self._before))
        after = set(filter(kinds.is_python, self._after))
        observed = baseline.summary.module_names if baseline else {}
        modules = Modules(before | after, workspace.tree.root.name, observed)
        sources = Sources(sorted(after - changed), workspace.read)
        known = dict.fromkeys(sorted(baseline.modules if baseline else before))
        old = Project(known, self._old_outline, modules, sources, self.changed)
        new_outline = cache(
            lambda path: (
                workspace.outline if path in changed or path not in known else old.outline
            )(path)
        )
        self._new = Project(
            dict.fromkeys(sorted(after)), new_outline, modules, sources, self.changed
        )
        if baseline is None:
            data = DataFiles(lambda: filter(kinds.is_settings_file, self._after), workspace.read)
            return ColdDependents(old, workspace.suite, data)
        data = DataFiles(baseline.opened_files, workspace.read)
        return RecordedDependents(old, workspace.suite, baseline, data)

    def _old_outline(self, path: str) -> Outline:
        if self.baseline is not None:
            return self.baseline.outline(path)
        if self._commit is not None and self._before[path] != self._after.get(path):
            return self.workspace.outlines.get(self._commit.read(path))
        return self.workspace.outline(path)

    # Files that force a full run.

    def _full_run_files(self) -> Iterator[Notice]:
        workspace = self.workspace
        for path in self.changed:
            if matches(path, workspace.settings.full_run):
                yield _full_run(Rule.FULL_RUN_FILE, path, "full_run lists it")
            elif matches(path, workspace.suite.full_run_patterns):
                yield _full_run(Rule.FULL_RUN_FILE, path, "impact_fallback_files lists it")
            elif not (matches(path, workspace.settings.inert) or path in workspace.tree.ignored):
                yield from self._unbounded_file(path)

    def _unbounded_file(self, path: str) -> Iterator[Notice]:
        if kinds.is_native(path) and not self._was_opened(path):
            yield _full_run(Rule.NATIVE_CODE_CHANGED, path, "native code cannot be followed")
        elif path in self.workspace.tree.links and not kinds.is_prose(path):
            yield _full_run(Rule.LINK_CHANGED, path, "it is a link to something else now")
        elif link := self._link_to(path):
            yield _full_run(Rule.LINK_CHANGED, path, f"{link} links to it")
        elif self._commit is None:
            return
        elif basename(path) in kinds.PYTEST_CONFIGS:
            yield from self._config_file(path, self._commit)
        elif path == self.workspace.suite.config_file:
            yield _full_run(Rule.CONFIG_CHANGED, path, "it is pytest's configuration")
        elif kinds.is_manifest(path) or self._is_setup_script(path):
            yield _dependencies_changed(path)

    def _link_to(self, path: str) -> str | None:
        """A file behind a link has a second name. A recording sees through that for data."""
        if kinds.is_python(path) or (self.baseline is None and not kinds.is_prose(path)):
            links = self.workspace.tree.links_to(path)
            return next((link for link in links if not kinds.is_prose(link)), None)
        return None

    def _is_setup_script(self, path: str) -> bool:
        return basename(path) == "setup.py" and f"{dirname(path)}/__init__.py" not in self._after

    def _config_file(self, path: str, commit: CommitTree) -> Iterator[Notice]:
        try:
            old = configs.meaning(path, commit.read(path) if path in self._before else b"")
            new = configs.meaning(path, self.workspace.read(path))
        except ValueError:
            yield _full_run(Rule.CONFIG_CHANGED, path, "one version of it is malformed")
            return
        moves_root = (path in self._before) != (path in self._after) and "pytest." in path
        if old.pytest != new.pytest or moves_root:
            yield _full_run(Rule.CONFIG_CHANGED, path, "pytest's settings are not the same")
        elif old.packaging != new.packaging:
            yield _dependencies_changed(path)

    # Seeds.

    def _other(self, path: str) -> Iterator[Seed]:
        files = self._files
        came_or_went = (path in self._before) != (path in self._after)
        change = f"{path} {self._verb(path)}"
        is_config = basename(path) in kinds.PYTEST_CONFIGS or kinds.is_manifest(path)
        is_mapped = matches(path, self.workspace.settings.must_run)
        is_known = (
            is_config or is_mapped or files.is_inert(path) or path in self.workspace.tree.ignored
        )
        if self.baseline is None and not is_known and files.is_homeless(path):
            if not files.is_explained(path) and not self.workspace.suite.may_collect(path):
                remedy = "If no test reads it, add it to `inert` in [tool.aftershock]."
                cause = f"{change}, and nothing says which tests read it"
                self._impact.everything.append(Notice(Rule.UNEXPLAINED_FILE, cause, remedy, path))
        self._impact.collect.add(path)
        listings = self._listings.get(path, [])
        by_name_only = is_config or path in self.workspace.tree.ignored
        for term in files.of_data(path, came_or_went, listings, by_name_only=by_name_only):
            yield Seed(change, term)

    def _python(self, path: str) -> Iterator[Seed]:
        change = f"{path} {self._verb(path)}"
        for term in self._files.of_source_text(path, self._listings.get(path, [])):
            yield Seed(change, term)
        old_project = self.dependents.project
        came_or_went = (path in self._before) != (path in self._after)
        if came_or_went:
            yield from self._code.module_seeds(path, change)
            self.doubt_imports(file for file, _ in old_project.importers(path))
        elif path not in old_project.paths:
            # No recorded test ran it.
            self._impact.collect.add(path)
            yield from self._unseen_readers(path, change)
            return
        old, new = old_project.outline(path), self._new.outline(path)
        failure = new.failure or (
            path in self._after and compile_failure(self.workspace.read(path))
        )
        if failure:
            self._impact.notices.append(unreadable(path, failure))
        if failure or old.failure or self._before.get(path) == UNKNOWN:
            yield from self._replaced(path, change)
        elif not (difference := self.difference(path)) and not came_or_went:
            return
        else:
            yield from self._code.seeds(path, difference)
            touched = [old.units[i] for i in (*difference.removed, *difference.moved)]
            touched += [new.units[i] for i in difference.added]
            if came_or_went or any(map(_can_fail_import, touched)):
                self._doubtful_modules.add(path)
            for name in old.bindings.keys() - new.bindings.keys():
                self.doubt_imports(file for file, _ in old_project.aliases(path, name))
            if not difference.edits and all(unit.kind == model.DOC for unit in touched):
                self._impact.collect.add(path)
                if not came_or_went:
                    return
        self._impact.collect.add(path)
        yield from self._unseen_readers(path, change)

    def _replaced(self, path: str, change: str) -> Iterator[Seed]:
        """One of the versions has no outline to go by."""
        self._doubtful_modules.add(path)
        yield Seed(change, Node(nodes.LOADS, path))
        yield Seed(change, Node(nodes.WHOLE, path))
        yield Seed(change, Node(nodes.RAN, path, "code", -1))
        old, new = self.dependents.project.outline(path), self._new.outline(path)
        for difference in (Difference(old, Outline()), Difference(Outline(), new)):
            yield from (Seed(change, seed.term) for seed in self._code.seeds(path, difference))

    def _unseen_readers(self, path: str, change: str) -> Iterator[Seed]:
        """Code that cannot be followed may use any module, but a test file only by naming it."""
        if self.workspace.suite.is_test_file(path) or is_conftest(path):
            stem = splitext(basename(path))[0]
            yield Seed(change, [OPAQUE, Node(nodes.TEXT, stem, stem)])
            # A child may also be this very file, or be sent one of its functions.
            own = self.dependents.project.outline(path).chains_by_word.get("__file__", {})
            for term in self.dependents.of_units(path, own.get("__file__", ())):
                yield Seed(change, narrowed(term, OPAQUE))
            if self.baseline is not None:
                yield Seed(change, [OPAQUE, Node(nodes.LOADS, path)])
        elif path not in self.workspace.tree.ignored:
            yield Seed(change, OPAQUE)

    def _verb(self, path: str) -> str:
        if path not in self._before:
            return "was added"
        return "changed" if path in self._after else "was deleted"

    # Exploring.


def _can_fail_import(unit: model.Unit) -> bool:
    if unit.kind == model.HINTS:
        return bool(unit.flags & model.RISKY)
    return unit.kind != model.DOC and not unit.flags & model.DORMANT


def _changed_listings(
    before: Mapping[str, str], after: Mapping[str, str], changed: list[str]
) -> dict[str, list[str]]:
    """For each file that came or went, the folders that gained or lost an entry by it."""
    moved = [path for path in changed if (path in before) != (path in after)]
    if not moved:
        return {}
    old, new = (
        {f for d in set(map(dirname, side)) for f in (d, *folders_of(d))}
        for side in (before, after)
    )
    listings: dict[str, list[str]] = {}
    for path in moved:
        for folder in folders_of(path):
            listings.setdefault(path, []).append(folder)
            if folder in old and folder in new:
                break
    return listings


def _full_run(rule: Rule, path: str, why: str) -> Notice:
    return Notice(rule, f"{path} changed: {why}", path=path)


def _dependencies_changed(path: str) -> Notice:
    return Notice(
        Rule.DEPENDENCIES_CHANGED,
        f"{path} changed, and without a baseline nothing says which tests use a package",
        "With a baseline, only the users of a changed package run.",
        path,
    )
