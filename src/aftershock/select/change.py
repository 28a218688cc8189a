"""The files that differ between an earlier tree and the working tree."""

import re
from functools import cached_property
from posixpath import dirname

from aftershock import facts
from aftershock.baseline.model import Baseline
from aftershock.repo.tree import CommitTree, changed_paths
from aftershock.select.modules import folders_of
from aftershock.select.workspace import Workspace
from aftershock.settings import matches

# How --impact-explain-json and --junitxml begin. A report left behind changes nothing.
REPORT = re.compile(rb'\{\n  "impact_base"|<\?xml[^>]*><testsuites[^>]*><testsuite name="pytest"')


class Change:
    def __init__(self, workspace: Workspace, earlier: Baseline | CommitTree) -> None:
        self.workspace = workspace
        self.baseline = earlier if isinstance(earlier, Baseline) else None
        self.commit = earlier if isinstance(earlier, CommitTree) else None
        self.before = earlier.summary.digests if isinstance(earlier, Baseline) else earlier.digests
        self.after = workspace.tree.digests
        self.paths = changed_paths(self.before, self.after)

    def describe(self, path: str) -> str:
        if path not in self.before:
            return f"{path} was added"
        return f"{path} changed" if path in self.after else f"{path} was deleted"

    def came_or_went(self, path: str) -> bool:
        return (path in self.before) != (path in self.after)

    def was_opened(self, path: str) -> bool:
        return self.baseline is not None and facts.OPENED + path in self.baseline.facts

    def matters(self, path: str) -> bool:
        return not (matches(path, self.workspace.settings.inert) or self._is_report(path))

    def listings(self, path: str) -> list[str]:
        """The folders that gained or lost an entry by a file."""
        found = []
        for folder in folders_of(path) if self.came_or_went(path) else ():
            found.append(folder)
            if folder in self._lasting_folders:
                break
        return found

    @cached_property
    def _lasting_folders(self) -> set[str]:
        old, new = (
            {each for parent in set(map(dirname, side)) for each in (parent, *folders_of(parent))}
            for side in (self.before, self.after)
        )
        return old & new

    def _is_report(self, path: str) -> bool:
        is_untracked = path in self.workspace.tree.untracked
        if not (is_untracked and path.endswith((".json", ".xml"))) or self.was_opened(path):
            return False
        return REPORT.match(self.workspace.read(path)) is not None
