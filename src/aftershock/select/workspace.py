"""The present: the working tree, the settings and the pytest run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aftershock.outline.cache import OutlineCache
from aftershock.outline.model import Outline
from aftershock.repo.copies import Copies
from aftershock.repo.tree import WorkingTree
from aftershock.select.suite import Suite
from aftershock.settings import Settings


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
