"""How this Python finds the project, so that the scratch copy can take its place."""

import filecmp
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

from aftershock.audit.checkout import Checkout

PACKAGING_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
SOURCE_FOLDERS = ("src", "lib", "python")
BUILT_ENDINGS = (*EXTENSION_SUFFIXES, "version.py")


class Installation:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        # The folders to import from, by their path from the root.
        self.import_roots = [path for each in sys.path if (path := checkout.own_path(each))]
        # What a build added to an installed copy, by the path that it would have in the checkout.
        self.built_files: dict[str, Path] = {}
        self._copies: list[Path] = []
        for top, sources in self._top_levels().items():
            for location in _locations(top.name.removesuffix(".py")):
                if checkout.own_path(location) == top:
                    self.import_roots.append(top.parent)
                elif not checkout.own_path(location) and self._is_copy(top, sources, location):
                    self.import_roots.append(top.parent)
                    self._note_copy(top, sources, location)
        self.import_roots = list(dict.fromkeys(self.import_roots))

    def holds(self, file: str) -> bool:
        """Whether a file is the project's code as the user has it, which no test may import."""
        real = Path(os.path.realpath(file))
        return any(map(real.is_relative_to, self._copies)) or bool(self._checkout.own_path(real))

    def _top_levels(self) -> dict[Path, list[Path]]:
        """Each file or folder that could be imported by its bare name, with its source files."""
        files = set(self._checkout.files)
        found = defaultdict(list)
        for source in sorted(Path(each) for each in files if each.endswith(".py")):
            for top in (*reversed(source.parents[:-1]), source):
                if (top.parent / "__init__.py").as_posix() in files:
                    break
                found[top].append(source.relative_to(top))
        return found

    def _is_copy(self, top: Path, sources: list[Path], location: Path) -> bool:
        """A namesake may be unrelated: a folder of stubs must not shadow the real library."""
        present = [each for each in sources if (location / each).is_file()]
        if 2 * len(present) <= len(sources):
            return False
        original = self._checkout.root / top
        if self._is_packaged_from(top.parent) and self._is_package_or_module(original):
            return True
        telling = [each for each in present if (location / each).stat().st_size]
        same = sum(filecmp.cmp(original / each, location / each, False) for each in telling)
        return 2 * same > len(telling)

    def _is_packaged_from(self, folder: Path) -> bool:
        project = folder.parent if folder.name in SOURCE_FOLDERS else folder
        root = self._checkout.root
        return not project.parts or any((root / project / n).exists() for n in PACKAGING_FILES)

    @staticmethod
    def _is_package_or_module(top: Path) -> bool:
        return top.is_file() or any(top.glob("**/__init__.py"))

    def _note_copy(self, top: Path, sources: list[Path], location: Path) -> None:
        # A namespace package is shared with other distributions, so only our parts of it count.
        is_shared = location.is_dir() and not (location / "__init__.py").exists()
        for part in {Path(each.parts[0]) for each in sources} if is_shared else {Path()}:
            self._copies.append(location / part)
            for file in (location / part).glob("**/*"):
                path = top / file.relative_to(location)
                if file.name.endswith(BUILT_ENDINGS) and not (self._checkout.root / path).exists():
                    self.built_files[path.as_posix()] = file


def _locations(name: str) -> Iterator[Path]:
    """Where a top-level module would be imported from. Finding it runs none of its code."""
    if name.isidentifier() and name not in sys.stdlib_module_names and name != "__main__":
        with suppress(ImportError, ValueError):
            if spec := find_spec(name):
                places = spec.submodule_search_locations or [spec.origin or ""]
                yield from (Path(p).resolve() for p in places if os.path.exists(p))
