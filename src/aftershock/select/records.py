"""Which recorded tests a change affects."""

from aftershock.baseline.model import Baseline
from aftershock.select import surroundings
from aftershock.select.analysis import Analysis
from aftershock.select.graph import Solution, Why
from aftershock.select.recorded import RecordedDependents
from aftershock.select.suite import file_of
from aftershock.select.workspace import Workspace


class RecordCheck:
    """The baseline's tree and surroundings, compared with the present ones."""

    def __init__(self, workspace: Workspace, baseline: Baseline) -> None:
        self.baseline = baseline
        summary = baseline.summary
        workspace.tree.watch(summary.watched)
        self.analysis = Analysis(workspace, baseline)
        self.environment = summary.environment
        if workspace.focus is None:
            self.environment = surroundings.observe(workspace, summary.environment)
        around = surroundings.SurroundingChanges(
            self.analysis, summary.environment, self.environment
        )
        self.impact = impact = self.analysis.run(around.seeds, around.everything)
        self.unsettles_origin = around.unsettles_origin or bool(impact.everything)
        self.differs = bool(impact.changed or impact.seeds or impact.everything or impact.collect)
        self.affected: dict[str, Why] = {}
        # By module: tests that are affected unless collection has imported it.
        self.unless_loaded: dict[str, dict[str, Why]] = {}
        self.solution: Solution | None = None
        if impact.graph.nodes:
            dependents = self.analysis.dependents
            assert isinstance(dependents, RecordedDependents)
            solution = self.solution = impact.graph.solve(dependents.masks(impact.graph.nodes))
            self.affected = solution.explain(impact.seeds, dependents.tests)
            for module, seed in impact.unless_loaded.items():
                if found := solution.explain([seed], dependents.tests):
                    self.unless_loaded[module] = found
        for test in baseline.tests if impact.must_run else ():
            if reason := impact.demanded(test):
                self.affected[test] = reason

    def files_to_collect(self) -> set[str]:
        tests = (test for each in (self.affected, *self.unless_loaded.values()) for test in each)
        return self.impact.collect | set(map(file_of, tests))
