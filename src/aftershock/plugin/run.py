"""One pytest process's use of the engine. Whatever goes wrong here only makes more tests run."""

import os
import threading
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from aftershock.baseline.environment import locally_built_modules
from aftershock.baseline.model import Baseline
from aftershock.baseline.recording import Recording
from aftershock.baseline.store import Store
from aftershock.outline.build import collector_paused
from aftershock.outline.cache import OutlineCache
from aftershock.plugin.configuration import describe_suite
from aftershock.plugin.items import Items
from aftershock.plugin.recording import RecordingHooks
from aftershock.record.harvest import Harvest
from aftershock.record.places import Places
from aftershock.repo import git
from aftershock.repo.bytecode import remove_stale_bytecode
from aftershock.repo.copies import Copies
from aftershock.repo.tree import WorkingTree, changed_paths
from aftershock.rules import Doubt, Notice, Rule, internal_error
from aftershock.select.keeping import keep
from aftershock.select.outlining import Outlining
from aftershock.select.plan import Base, Plan
from aftershock.select.records import RecordCheck
from aftershock.select.suite import Suite
from aftershock.select.workspace import Workspace
from aftershock.settings import SettingsError, check_targets, load_settings


@contextmanager
def doubts_into(notices: list[Notice]) -> Iterator[None]:
    try:
        yield
    except Doubt as doubt:
        notices.append(doubt.notice)
    except SettingsError as error:
        raise pytest.UsageError(f"aftershock: {error}") from None
    except Exception as error:
        if os.environ.get("AFTERSHOCK_DEBUG"):
            raise
        notices.append(internal_error(error))


class Run:
    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        self.is_record_run: bool = options.impact_record
        self.plan = Plan(Base(options.impact_base, not options.impact_no_merge_base))
        self.notices: list[Notice] = []
        self.items: Items | None = None
        self.hooks: RecordingHooks | None = None
        self._config = config
        self._workspace: Workspace | None = None
        self._store: Store | None = None
        self._baseline: Baseline | None = None
        self._check: RecordCheck | None = None
        self._rejected: list[Notice] = []
        with doubts_into(self.plan.everything):
            self._open(options)

    def _open(self, options: Namespace) -> None:
        started, config = time.time_ns(), self._config
        try:
            root = git.find_root(project := config.rootpath.resolve())
        except Doubt:
            project = root = git.find_root(config.invocation_params.dir)
        settings = load_settings(project, root)
        tree = WorkingTree(root)
        check_targets(settings, tree.digests)
        copies = Copies(tree, locally_built_modules)
        variables = dict(os.environ)
        self._workspace = Workspace(
            tree, settings, Suite(), OutlineCache(), copies, variables, started
        )
        places = Places(str(root), copies.originals)
        self.items = Items(config, places)
        if not options.impact_cold:
            self._store = Store(project)
            self._load_baseline(self._store, tree)
        before = self._baseline.summary.digests if self._baseline else tree.digests
        remove_stale_bytecode(root, tree.edited.union(changed_paths(before, tree.digests)))
        is_newer = any(notice.rule == Rule.BASELINE_NEWER for notice in self._rejected)
        if self._store and not (options.impact_readonly or is_newer or _only_looks(options)):
            with doubts_into(self.notices):
                self._outlining = Outlining(self._workspace, self._baseline)
                harvest = Harvest(places, self._outlining.layout)
                config.add_cleanup(partial(self._close, harvest))
                self.hooks = RecordingHooks(harvest, self.items)
                config.pluginmanager.register(self.hooks)

    def _close(self, harvest: Harvest) -> None:
        with doubts_into(self.notices):
            harvest.close()

    def _load_baseline(self, store: Store, tree: WorkingTree) -> None:
        with doubts_into(self._rejected):
            if baseline := store.load():
                tree.watch(baseline.summary.watched)
                self._baseline = baseline
        if not self.is_record_run:
            self.plan.everything += self._rejected
        else:
            self.notices += (n for n in self._rejected if n.rule == Rule.BASELINE_NEWER)

    def decide(self, options: dict[str, str]) -> None:
        plan, config = self.plan, self._config
        if self._workspace is None or self.items is None:
            return
        with self._deciding(self._workspace):
            suite = describe_suite(config, self.items, options)
            workspace = self._workspace = self._workspace._replace(suite=suite)
            if not (self.is_record_run or plan.everything):
                self._check = RecordCheck(workspace, self._baseline) if self._baseline else None
                plan.make(workspace, self._check)
            # A baseline may have made the base needless, but a mistake in it should still show.
            if plan.base.ref != "HEAD" or config.option.impact_explain_json or not self._baseline:
                self._resolve_base(workspace)

    def decide_the_rest(self) -> None:
        if self._workspace is not None and self.plan.undecided_files:
            with self._deciding(self._workspace):
                self.plan.add_cold(self._workspace, self._check)

    @contextmanager
    def _deciding(self, workspace: Workspace) -> Iterator[None]:
        with (
            doubts_into(self.plan.everything),
            self._unrecorded(),
            collector_paused(),
            workspace.outlines.backed_by(self._cache_folder),
        ):
            yield
        if self.plan.everything:
            self.plan.skipped_files = set()

    def _resolve_base(self, workspace: Workspace) -> None:
        plan = self.plan
        try:
            plan.resolve_base(workspace)
        except Doubt as doubt:
            is_needless = doubt.notice.rule == Rule.NO_COMMITS or doubt.notice in plan.unrecorded
            plan.notices += [] if is_needless else [doubt.notice]

    @contextmanager
    def _unrecorded(self) -> Iterator[None]:
        """Our own reading of files is nothing that a test depends on."""
        if self.hooks is None:
            yield
            return
        recorder = self.hooks.harvest.recorder
        recorder.busy = threading.get_ident()
        try:
            yield
        finally:
            recorder.busy = 0

    def _cache_folder(self) -> Path | None:
        cache: pytest.Cache | None = getattr(self._config, "cache", None)
        with suppress(OSError):
            if cache is not None:
                # pytest 8.0 makes its cache ignore itself only when a value is stored.
                folder = cache.mkdir("aftershock")
                (folder / ".gitignore").write_text("*\n", encoding="utf-8")
                return folder
        return None

    def save(self, recordings: Sequence[Recording]) -> None:
        if self._store is None or self._workspace is None or self.hooks is None:
            return
        check = self._check
        has_news = any(r.passed or r.due or r.collected or r.broken_files for r in recordings)
        if check and not check.differs and not has_news:
            return
        # After a fault, no test may count as having passed on the base.
        origin = None if self.plan.everything or self._rejected else self.plan.base.effective
        failures: list[Notice] = []
        with doubts_into(failures), collector_paused():
            keep(
                self._store,
                self._workspace,
                check,
                origin,
                recordings,
                self._outlining,
                afresh=self.is_record_run,
            )
        self.notices += map(not_saved, failures)


def not_saved(notice: Notice) -> Notice:
    rule = Rule.BASELINE_NOT_SAVED if notice.rule == Rule.BASELINE_UNAVAILABLE else notice.rule
    return notice._replace(rule=rule, cause=f"this run was not recorded: {notice.cause}")


def _only_looks(options: Namespace) -> bool:
    names = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
    return any(getattr(options, name, False) for name in names)
