"""Which tests without a record can reach a change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from aftershock.baseline.coverage import Coverage
from aftershock.repo.tree import Tree
from aftershock.select import nodes
from aftershock.select.analysis import Analysis
from aftershock.select.cold import file_masks, unknown_fixture_masks
from aftershock.select.covered import CoveredDependents
from aftershock.select.exploration import Impact
from aftershock.select.graph import Seed, Solution, Why, because
from aftershock.select.nodes import Node
from aftershock.select.suite import ALWAYS_MARK, file_of, root_masks
from aftershock.select.workspace import Workspace

MARKED = f"marked {ALWAYS_MARK}"


class Reach(NamedTuple):
    """A cold analysis as plain data, from which collected tests can be judged."""

    since: str
    impact: Impact
    # With coverage data: its tests, and those among them that each node stands for.
    covered: Sequence[str] = ()
    direct: Mapping[Node, int] = {}

    def explain(
        self, roots: Mapping[str, Iterable[Node]], loaded: Collection[str]
    ) -> dict[str, Why]:
        """`roots` has what pytest knows of each test, and `loaded` the modules imported so far."""
        impact, tests = self.impact, self.covered or list(roots)
        reasons = {}
        if impact.graph.nodes:
            masks = root_masks(tests, impact.graph.nodes, [roots.get(test, ()) for test in tests])
            late = (seed for path, seed in impact.unless_loaded.items() if path not in loaded)
            solution = impact.graph.solve({**masks, **self.direct})
            reasons = solution.explain([*impact.seeds, *late], tests)
        return reasons | {test: why for test in tests if (why := impact.demanded(test))}


class ColdCheck:
    """An earlier tree compared with the present one, for some test files."""

    def __init__(
        self,
        workspace: Workspace,
        since: str,
        earlier: Tree,
        files: list[str],
        coverage: Coverage | None = None,
    ) -> None:
        self.analysis = Analysis(workspace, earlier, coverage)
        self.impact = self.analysis.run()
        self._files = files
        self._seeds = [*self.impact.seeds, *self.impact.unless_loaded.values()]
        self.reach = Reach(since, self.impact)
        if self.impact.everything:
            return
        dependents = self.analysis.dependents
        # Only pytest can say which tests carry the mark, so their files have to be collected.
        if dependents.project.mentioning(ALWAYS_MARK):
            terms = list(dependents.expand(Node(nodes.ATTRIBUTE, name=ALWAYS_MARK)))
            self.impact.graph.explore(terms, dependents.expand)
            self._seeds += [Seed(MARKED, term) for term in terms]
        if coverage is not None and isinstance(dependents, CoveredDependents):
            self.reach = Reach(since, self.impact, coverage.contents.tests, dependents.direct)

    @cached_property
    def solution(self) -> Solution:
        """One bit for each file or, with coverage data, for each of its tests."""
        graph, tests = self.impact.graph, self.reach.covered
        if not tests:
            return graph.solve(file_masks(self._files, graph.nodes))
        masks = root_masks(tests, graph.nodes)
        for node, mask in unknown_fixture_masks(list(map(file_of, tests)), graph.nodes).items():
            masks[node] = masks.get(node, 0) | mask
        return graph.solve({**masks, **self.reach.direct})

    @cached_property
    def affected(self) -> dict[str, Why]:
        """The files or, with coverage data, the tests that can reach the change."""
        subjects = self.reach.covered or self._files
        reasons = self.solution.explain(self._seeds, subjects) if self._seeds else {}
        return reasons | {each: why for each in subjects if (why := self.impact.demanded(each))}

    def files_to_collect(self) -> dict[str, Why]:
        files = {path: why_collected(self.impact, path) for path in self.impact.collect}
        return files | {file_of(each): why for each, why in self.affected.items()}


def why_collected(impact: Impact, path: str) -> Why:
    if path in impact.changed:
        return because(f"{path} changed", path)
    modules = sorted(impact.unless_loaded)
    module = next((each for each in modules if each in impact.changed), None)
    if module is None:
        return because(f"a change reaches what {path} does when it is imported")
    return Why((f"{module} changed", f"importing {path} may now fail"), module)
