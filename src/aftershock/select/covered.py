"""Cold selection, narrowed by imported coverage data wherever that can be believed.

The data has the lines that ran during each test. It does not show the files that a test opened,
its child processes, or the work that a cache, an import or a wide fixture did for it.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property, reduce
from operator import or_
from typing import NamedTuple

from aftershock.baseline.coverage import SHARED, Coverage
from aftershock.outline import model
from aftershock.outline.model import Unit
from aftershock.select import features, nodes
from aftershock.select.calls import Place
from aftershock.select.cold import ColdDependents
from aftershock.select.data_files import DataFiles
from aftershock.select.graph import bitmap
from aftershock.select.nodes import Node, Terms
from aftershock.select.project import Project
from aftershock.select.suite import Suite

WRAPPED = model.DECORATED | model.CACHED


class Keeper(NamedTuple):
    """A function that may serve one test with work done in another."""

    path: str
    function: int
    # The tests in which it may have done such work, and the functions that it calls by name.
    fillers: int
    callees: frozenset[Place]


class CoveredDependents(ColdDependents):
    def __init__(self, project: Project, suite: Suite, data: DataFiles, coverage: Coverage) -> None:
        super().__init__(project, suite, data, project.paths)
        self._rules[nodes.KEPT] = self._of_keeper
        self._coverage = coverage
        self._measured = set(coverage.contents.files)
        self._is_exhaustive = coverage.contents.is_exhaustive
        self._everyone = (1 << len(coverage.contents.tests)) - 1
        self._rows = cache(self._load_rows)
        # For each node that stands for lines: the tests, in the data's order.
        self.direct: dict[Node, int] = {}

    def of_steps(self, path: str, function: int, steps: list[int]) -> Terms:
        by_name = list(super().of_steps(path, function, steps))
        units = self.project.outline(path).units
        header = units[function]
        # The data has no line for entering a function: its header runs at import.
        lines = self._body(path, function) if function in steps else _lines(units[i] for i in steps)
        tests, is_shared = self._ran(path, lines)
        if is_shared or path not in self._measured or header.fixture or not lines:
            yield from by_name
            return
        yield self._node(nodes.RAN, path, header, lines, tests)
        is_resumed = any(
            units[i].flags & (model.GENERATOR | model.DEFERS)
            for i in self.project.outline(path).within(function)
        )
        if is_resumed and not self._is_exhaustive:
            yield from by_name
        elif header.flags & WRAPPED or not self._is_exhaustive:
            yield self._unentered(path, function)
        for keeper in self._keepers:
            is_called = (path, function) in keeper.callees
            if keeper.fillers & tests or (is_called and tests):
                yield Node(nodes.KEPT, keeper.path, number=keeper.function)

    def _of_keeper(self, node: Node) -> Terms:
        path, function = node.path, node.number
        header, body = self.project.outline(path).units[function], self._body(path, function)
        yield self._node(nodes.RAN, path, header, body, self._ran(path, body)[0])
        yield from self.effects.kept_by(path, function)
        if header.flags & WRAPPED:
            yield self._unentered(path, function)

    def _of_opaque(self, node: Node) -> Terms:
        yield from super()._of_opaque(node)
        yield Node(nodes.USES, name=features.FORKS)

    def _unentered(self, path: str, function: int) -> list[Node]:
        """Those who name a function without being seen to enter it."""
        outline = self.project.outline(path)
        header, steps = outline.units[function], self._steps(path, function)
        entry = steps[0].lines if steps else 0
        if steps and not self._is_exhaustive:
            # A later line of a compound statement may be the first that is credited to this test.
            entry = 1 << steps[0].start
        others = self._everyone & ~self._ran(path, entry)[0]
        unentered = self._node(nodes.UNENTERED, path, header, entry, others)
        return [Node(nodes.CALLABLE, path, header.qualname), unentered]

    def _node(self, kind: str, path: str, header: Unit, lines: int, tests: int) -> Node:
        node = Node(kind, path, header.qualname, lines)
        self.direct[node] = tests
        return node

    @cached_property
    def _keepers(self) -> list[Keeper]:
        return [keeper for path in sorted(self._measured) for keeper in self._keepers_in(path)]

    def _keepers_in(self, path: str) -> Iterator[Keeper]:
        outline = self.project.outline(path)
        lines = {memo.line for memo in outline.memos}
        for index in outline.import_time if lines else ():
            header = outline.units[index]
            if header.kind != model.DEF or not any(header.start <= n <= header.end for n in lines):
                continue
            inside = [outline.units[each] for each in outline.within(index)[1:]]
            entered = self._ran(path, self._body(path, index))[0]
            fillers = entered if header.flags & model.CACHED or self._is_foreign(path, index) else 0
            for step in inside:
                tests = self._ran(path, step.lines)[0] if step.writes or step.mutates else 0
                # What every caller stores for itself serves no other.
                fillers |= tests if step.writes or tests != entered else 0
            is_cache = header.flags & model.GUARDED or fillers
            callees = self.effects.calls.with_callees([(path, index)] if is_cache else ())
            yield Keeper(path, index, fillers, frozenset(callees))

    def _is_foreign(self, path: str, index: int) -> bool:
        return self.classes.is_shown_to_library(path, index, nodes.DOC)

    def _steps(self, path: str, function: int) -> list[Unit]:
        outline = self.project.outline(path)
        children = (outline.units[each] for each in outline.children.get(function, ()))
        return [unit for unit in children if unit.kind == model.STEP]

    def _body(self, path: str, function: int) -> int:
        return _lines(self._steps(path, function))

    def _load_rows(self, path: str) -> list[tuple[int, int, bool]]:
        return [
            (lines, bitmap(each for each in tests if each != SHARED), SHARED in tests)
            for lines, tests in self._coverage.lines(path)
        ]

    def _ran(self, path: str, lines: int) -> tuple[int, bool]:
        """The tests that ran some lines, and whether they also ran outside any test's call."""
        rows = [row for row in self._rows(path) if row[0] & lines]
        return reduce(or_, (row[1] for row in rows), 0), any(row[2] for row in rows)


def _lines(units: Iterable[Unit]) -> int:
    return reduce(or_, (unit.lines for unit in units), 0)
