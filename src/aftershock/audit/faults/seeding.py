"""Choose faults at random: area by area, varied in kind, and mostly where tests go."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from posixpath import basename, dirname
from random import Random
from typing import NamedTuple

from aftershock.audit.checkout import Checkout
from aftershock.audit.faults.data import WHOLE_FILE_FAULTS, splices_in_data
from aftershock.audit.faults.model import Area, Fault, Splice
from aftershock.audit.faults.python import sites_in_python
from aftershock.audit.faults.source import parse
from aftershock.audit.runs import Run
from aftershock.audit.scratch import Edit

ROTATION = (Area.BODY, Area.IMPORT_TIME, Area.DATA, Area.FIXTURE, Area.IMPORT_TIME, Area.BODY)
# What no test was seen to use keeps a small chance, since a child process or C code may use it.
UNSEEN_WEIGHT = 0.05
CONFTEST_WEIGHT = 5
MOST_BYTES = 2_000_000


class Candidate(NamedTuple):
    weight: float
    # A file has thousands of candidates, too many to hold the edited content of each.
    make: Callable[[], Fault]


class Seeder:
    def __init__(self, root: Path, checkout: Checkout, survey: Run, seed: int) -> None:
        """`root` is the copy's, in which `survey` ran."""
        self._root = root
        self._start = root / checkout.start
        self._random = Random(seed)
        self._test_files = self._inside(survey.test_files)
        self._entered = {
            path: names for file, names in survey.entered.items() for path in self._inside([file])
        }
        self._seen = self._inside(survey.loaded | survey.opened).union(self._entered)
        # Files are read now, as the copy will hold other faults by the time they are needed.
        eligible = self._eligible(checkout.files)
        self._contents = {path: (root / path).read_bytes() for path in eligible}
        self._weights: dict[Area, dict[str, float]] = {area: {} for area in Area}
        for path in self._contents:
            for area, weight in self._areas_of(path).items():
                self._weights[area][path] = weight if self._is_used(path) else 0
        for weights in self._weights.values():
            # In a large project, the many unused files must not crowd out the used ones.
            unused = [path for path, weight in weights.items() if not weight]
            share = 2 * UNSEEN_WEIGHT * max(sum(weights.values()), 1) / max(len(unused), 1)
            weights |= dict.fromkeys(unused, min(UNSEEN_WEIGHT, share))
        self._candidates: dict[tuple[Area, str], dict[str, list[Candidate]]] = {}

    def __iter__(self) -> Iterator[Fault]:
        for area in cycle(ROTATION):
            if not any(self._weights.values()):
                return
            if fault := self._draw(area):
                yield fault

    def _is_used(self, path: str) -> bool:
        """A module that is only imported, although it has functions, hardly is."""
        is_idle = self._entered and path not in self._entered and b"def " in self._contents[path]
        return path in self._seen and not (is_idle and path.endswith(".py"))

    def _inside(self, files: Iterable[str]) -> set[str]:
        paths = (Path(os.path.normpath(self._start / file)) for file in files)
        return {p.relative_to(self._root).as_posix() for p in paths if p.is_relative_to(self._root)}

    def _eligible(self, files: Iterable[str]) -> Iterator[str]:
        """Leave out what lies far from all that tests use, such as documentation."""
        near = tuple({f"{dirname(path)}/" for path in self._seen if path.endswith(".py")})
        for path in sorted(files):
            file = self._root / path
            is_script = path.endswith(".py") and "/" not in path
            is_likely = path in self._seen or is_script or path.startswith(near)
            is_plain = file.is_file() and not file.is_symlink()
            if is_likely and is_plain and file.stat().st_size <= MOST_BYTES:
                yield path

    def _areas_of(self, path: str) -> dict[Area, float]:
        if not path.endswith(".py"):
            return {} if path.endswith((".pyi", "py.typed", ".gitignore")) else {Area.DATA: 1}
        if self._is_test_support(path):
            return {Area.FIXTURE: 1 if path in self._test_files else CONFTEST_WEIGHT}
        weight = 1 + len(self._entered.get(path, ()))
        fixtures = {Area.FIXTURE: 1} if b"fixture" in self._contents[path] else {}
        return {Area.BODY: weight, Area.IMPORT_TIME: weight, **fixtures}

    def _is_test_support(self, path: str) -> bool:
        return path in self._test_files or basename(path) == "conftest.py"

    def _draw(self, area: Area) -> Fault | None:
        weights, random = self._weights[area], self._random
        while weights:
            [path] = random.choices(list(weights), list(weights.values()))
            if (area, path) not in self._candidates:
                self._candidates[area, path] = self._find_candidates(area, path)
            kinds = self._candidates[area, path]
            if not kinds:
                del weights[path]
                continue
            # The kind comes first, or the many literals would crowd out the few decorators.
            chances = [max(each.weight for each in group) for group in kinds.values()]
            [kind] = random.choices(list(kinds), chances)
            [candidate] = random.choices(kinds[kind], [each.weight for each in kinds[kind]])
            kinds[kind].remove(candidate)
            if not kinds[kind]:
                del kinds[kind]
            fault = candidate.make()
            if area == Area.DATA or parse(fault.edit.content or b""):
                return fault
        return None

    def _find_candidates(self, area: Area, path: str) -> dict[str, list[Candidate]]:
        content = self._contents[path]
        kinds = defaultdict(list)

        def add(splice: Splice, weight: float) -> None:
            kinds[splice.kind].append(
                Candidate(weight, partial(_fault, area, path, content, splice))
            )

        if area == Area.DATA:
            for splice in splices_in_data(content):
                add(splice, 1)
            for kind, make in WHOLE_FILE_FAULTS.items():
                kinds[kind].append(Candidate(1, partial(make, kind, path, content)))
            return kinds
        entered = self._entered.get(path, ())
        for site in sites_in_python(content, is_test_support=self._is_test_support(path)):
            if site.area == area:
                is_unseen = self._entered and site.function and site.function not in entered
                add(site.splice, UNSEEN_WEIGHT if is_unseen else 1)
        return kinds


def _fault(area: Area, path: str, content: bytes, splice: Splice) -> Fault:
    line = content.count(b"\n", 0, splice.start) + 1
    return Fault(area, splice.kind, line, content, Edit(path, splice.applied_to(content)))
