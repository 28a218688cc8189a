"""Which recorded tests a change affects."""

from collections.abc import Sequence

from aftershock.baseline.model import Baseline
from aftershock.select import surroundings
from aftershock.select.analysis import Analysis
from aftershock.select.exploration import Impact
from aftershock.select.graph import Seed, Solution, members
from aftershock.select.recorded import RecordedDependents
from aftershock.select.suite import file_of
from aftershock.select.workspace import Workspace
from aftershock.settings import matches

ARROW = " -> "


class RecordCheck:
    """The baseline's tree and surroundings, compared with the present ones."""

    def __init__(self, workspace: Workspace, baseline: Baseline) -> None:
        self.baseline = baseline
        summary = baseline.summary
        workspace.tree.watch(summary.watched)
        self.analysis = Analysis(workspace, baseline)
        self.environment = surroundings.observe(workspace, summary.environment)
        around = surroundings.SurroundingChanges(
            self.analysis, summary.environment, self.environment
        )
        self.impact = impact = self.analysis.run(around.seeds, around.everything)
        self.unsettles_origin = around.unsettles_origin or bool(impact.everything)
        self.differs = bool(impact.changed or impact.seeds or impact.everything or impact.collect)
        self.affected: dict[str, str] = {}
        # By module: tests that are affected unless collection has imported it.
        self.unless_loaded: dict[str, dict[str, str]] = {}
        if impact.graph.nodes:
            dependents = self.analysis.dependents
            assert isinstance(dependents, RecordedDependents)
            solution = impact.graph.solve(dependents.masks(impact.graph.nodes))
            self.affected = explain(solution, impact.seeds, dependents.tests)
            for module, seed in impact.unless_loaded.items():
                if found := explain(solution, [seed], dependents.tests):
                    self.unless_loaded[module] = found
        for test in baseline.tests if impact.must_run else ():
            if reason := demanded(impact, test):
                self.affected[test] = reason

    def files_to_collect(self) -> set[str]:
        tests = (test for each in (self.affected, *self.unless_loaded.values()) for test in each)
        return self.impact.collect | set(map(file_of, tests))


def explain(solution: Solution, seeds: Sequence[Seed], tests: Sequence[str]) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for group, path in solution.paths(seeds):
        reasons |= dict.fromkeys((tests[bit] for bit in members(group)), ARROW.join(path))
    return reasons


def demanded(impact: Impact, test: str) -> str:
    """Why `must_run` calls for a test or, given a file, for any test in it."""
    path, _, name = test.partition("::")
    for pattern, reason in impact.must_run.items():
        files, _, names = pattern.partition("::")
        is_named = not (name and names) or name.startswith((f"{names}::", f"{names}["))
        if matches(path, [files]) and (is_named or matches(name, [names])):
            return reason
    return ""
