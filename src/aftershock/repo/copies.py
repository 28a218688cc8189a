"""Find the project's own files in site-packages, where tox or `pip install .` copies them."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from aftershock.repo.tree import Tree


class Copies:
    def __init__(self, tree: Tree, built_here: Callable[[], Collection[str]]) -> None:
        """`built_here` gives the top-level modules that were installed from a local build."""
        self._tree = tree
        self._built_here = built_here
        self._files: dict[str, Path] = {}

    @cached_property
    def originals(self) -> dict[str, str]:
        """The project's file for each copy, by its path below site-packages."""
        found: dict[str, str] = {}
        for site, top, originals in self._namesakes():
            present = {name: path for name, path in originals.items() if (site / name).is_file()}
            self._files |= {name: site / name for name in present}
            code = [name for name, path in present.items() if path.endswith(".py")]
            code = [name for name in code if (site / name).stat().st_size]
            same = sum(self._is_same(name, present[name]) for name in code)
            if code and (2 * same >= len(code) or top.removesuffix(".py") in self._built_here()):
                found |= present
        return found

    def differing(self, names: Iterable[str]) -> list[str]:
        """The project's files whose copies, of those named, are not up to date."""
        copies = ((name, self.originals.get(name)) for name in names)
        return [path for name, path in copies if path and not self._is_same(name, path)]

    def is_orphan(self, name: str) -> bool:
        """Whether a copy is still installed although it is no longer taken for one."""
        return name not in self.originals and any((site / name).is_file() for site in _sites())

    def _is_same(self, name: str, path: str) -> bool:
        with suppress(OSError):
            return self._files[name].read_bytes() == self._tree.read(path)
        return False

    def _namesakes(self) -> Iterable[tuple[Path, str, dict[str, str]]]:
        installed: dict[str, Path] = {}
        for site in reversed(_sites()):
            with suppress(OSError):
                installed |= dict.fromkeys(os.listdir(site), site)
        digests = self._tree.digests
        groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for path in digests:
            parts = path.split("/")
            if installed.keys().isdisjoint(parts):
                continue
            for depth, top in enumerate(parts):
                name = "/".join(parts[depth:])
                root = path.removesuffix(name)
                if f"{root}__init__.py" in digests:
                    break
                if top in installed:
                    groups[root, top][name] = path
        return [(installed[top], top, group) for (_, top), group in sorted(groups.items())]


def _sites() -> list[Path]:
    return [Path(each) for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
