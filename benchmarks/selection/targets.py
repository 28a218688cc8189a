"""Each target, with the figures that were measured for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean, median
from typing import NamedTuple

from benchmarks.selection import figures
from benchmarks.selection.figures import Figure, series
from benchmarks.selection.ratios import Estimate, Statistic
from benchmarks.selection.results import Document, Results
from benchmarks.selection.speed import EDITED, RECORD, RECORD_AGAIN, START, UNCACHED, UNCHANGED
from benchmarks.selection.subjects import LARGE, LARGE_SUBJECTS, SMALL
from benchmarks.selection.tools import (
    ACQUIT,
    IMPACTED,
    OURS,
    OURS_COLD,
    PLAIN,
    PRONGS,
    TESTMON,
    Tool,
)

TIMES, PERCENT, BYTES, MEGABYTES, COUNT = "times", "percent", "bytes", "megabytes", "count"
PEERS = (TESTMON, PRONGS, ACQUIT, IMPACTED)
ALL_PROJECTS = "all together"
SLOW_TEST_SECONDS = 0.01
MOST_TESTS_FOR_A_QUICK_START = 10_000
# What is compared between the two generated projects.
OPERATIONS = {
    "recording": ("recording", RECORD, OURS),
    "pytest, no change": ("rerun", UNCHANGED, OURS),
    "pytest, one function": ("rerun", EDITED, OURS),
    "select": ("select", EDITED, OURS),
    "select, cold": ("select", EDITED, OURS_COLD),
    "select, no cache": ("select", UNCACHED, OURS_COLD),
}


class Target(NamedTuple):
    title: str
    limit: float
    # By subject.
    figures: Mapping[str, Figure]
    unit: str = TIMES
    is_minimum: bool = False

    def is_met(self, figure: Figure) -> bool | None:
        """None where only a peer failed, so that there is nothing to compare with."""
        if figure.estimate is None:
            return False if figure.is_our_failure else None
        value = figure.estimate.value
        return value >= self.limit if self.is_minimum else value <= self.limit


def targets(results: Results, clock: str) -> list[Target]:
    groups = (_selectivity, _recording, _answers, _scale)
    return [target for group in groups for target in group(results, clock)]


def _each(
    documents: Mapping[str, Document], figure_of: Callable[[Document], Figure | None]
) -> dict[str, Figure]:
    return {name: figure for name, each in documents.items() if (figure := figure_of(each))}


def _cases(results: Results, section: str, case: str) -> dict[str, Document]:
    return {name: each[case] for name, each in results.of(section).items() if case in each}


def _selectivity(results: Results, clock: str) -> Iterator[Target]:
    history, cold = results.of("history"), results.of("cold")
    floors = {name: figures.with_floor(each, OURS) for name, each in history.items()}

    def over(
        documents: Document, ours: Tool, peers: Sequence[Tool], key: str, statistic: Statistic
    ) -> dict[str, Figure]:
        pool = {ALL_PROJECTS: figures.pooled(documents.values())} if len(documents) > 1 else {}
        return _each(documents | pool, lambda e: figures.of_commits(e, ours, peers, key, statistic))

    def misses(tool: Tool, document: Document) -> Figure | None:
        if figure := figures.of_commits(document, tool, (), "share", fmean):
            commits = document["tools"][tool.name]["commits"].values()
            count = sum(len(result.get("misses", ())) for result in commits)
            return Figure(Estimate.exactly(count)) if figure.estimate else figure
        return None

    yield Target("Missed tests, recorded", 0, _each(history, partial(misses, OURS)), COUNT)
    yield Target("Missed tests, cold", 0, _each(cold, partial(misses, OURS_COLD)), COUNT)
    for name, statistic, limit in (("median", median, 0.5), ("mean", fmean, 0.7)):
        for peer in (TESTMON, PRONGS):
            title = f"Tests run per commit, {name}, against {peer.name}"
            shares = over(history, OURS, [peer], "share", statistic)
            for subject, floor in over(floors, OURS, [peer], "share", statistic).items():
                if floor.estimate and (figure := shares.get(subject)):
                    note = f"floor {floor.estimate.value:.2f}x"
                    shares[subject] = figure._replace(notes=(note, *figure.notes))
            yield Target(title, limit, shares)
    whole_time = over(history, OURS, PEERS, clock, sum)
    yield Target("Whole time over the commits, against the best peer", 0.5, whole_time)
    selective = over(cold, OURS_COLD, (), "share", share_selective)
    yield Target("Commits that are selective, cold", 0.6, selective, PERCENT, is_minimum=True)
    cold_share = over(cold, OURS_COLD, [ACQUIT], "share", fmean)
    yield Target("Tests run per commit, cold, mean, against acquit", 0.5, cold_share)


def share_selective(shares: Sequence[float]) -> float:
    return fmean(share < 1 for share in shares)


def seconds_per_test(entries: Document) -> float:
    samples = entries.get(PLAIN.name, {}).get("samples", {}).values()
    return float(median([each["seconds"] / each["tests"] for each in samples] or [0]))


def bytes_per_test(entry: Document) -> dict[str, float]:
    return {key: each["bytes"] / each["tests"] for key, each in entry["samples"].items()}


def _recording(results: Results, clock: str) -> Iterator[Target]:
    cases = _cases(results, "recording", RECORD)
    for peer, limit in ((TESTMON, 0.2), (PRONGS, 1)):
        for case in (RECORD, RECORD_AGAIN):
            overhead = partial(figures.of_overheads, ours=OURS, peers=[peer])
            overheads = _each(_cases(results, "recording", case), overhead)
            yield Target(f"Recording overhead, {case}, against {peer.name}", limit, overheads)
    slow = {
        name: each for name, each in cases.items() if seconds_per_test(each) >= SLOW_TEST_SECONDS
    }
    overheads = _each(slow, partial(figures.of_overheads, ours=OURS, peers=()))
    yield Target("Recording overhead, where tests take 10 ms or more", 0.1, overheads, PERCENT)
    large = {name: each for name, each in cases.items() if name in LARGE_SUBJECTS}
    sizes = _each(large, lambda each: figures.of_rounds(each, OURS, (), bytes_per_test))
    yield Target("Baseline size for each test", 1000, sizes, BYTES)


def _answers(results: Results, clock: str) -> Iterator[Target]:
    def against(cases: Document, ours: Tool, *peers: Tool) -> dict[str, Figure]:
        return _each(cases, lambda e: figures.of_rounds(e, ours, peers, partial(series, key=clock)))

    idle = _cases(results, "rerun", UNCHANGED)
    sizes = {name: each["tests"] for name, each in results.of("subjects").items()}
    small = {name: e for name, e in idle.items() if sizes[name] <= MOST_TESTS_FOR_A_QUICK_START}
    yield Target("pytest, no change, against an empty folder", 1.25, against(small, OURS, PLAIN))
    yield Target("pytest, no change, against testmon", 1, against(idle, OURS, TESTMON))
    for case in (UNCHANGED, EDITED):
        cases = _cases(results, "select", case)
        recorded, cold = against(cases, OURS, *PEERS), against(cases, OURS_COLD, ACQUIT, IMPACTED)
        yield Target(f"select, {case}, against the fastest peer", 0.5, recorded)
        yield Target(f"select, {case}, cold, against the fastest static peer", 0.5, cold)
    uncached = against(_cases(results, "select", UNCACHED), OURS_COLD, ACQUIT)
    yield Target("select, cold with no cache, against acquit", 0.5, uncached)
    starts = against(_cases(results, "off", START), OURS, PLAIN)
    added = {
        name: each._replace(estimate=each.estimate and Estimate(*(e - 1 for e in each.estimate)))
        for name, each in starts.items()
    }
    yield Target("Plugin off, added to pytest's start", 0.01, added, PERCENT)


def _scale(results: Results, clock: str) -> Iterator[Target]:
    large, small = OURS._replace(name=LARGE), OURS._replace(name=SMALL)
    operations: dict[str, Document] = {}
    for operation, (section, case, tool) in OPERATIONS.items():
        cases = _cases(results, section, case).items()
        entries = {name: each[tool.name] for name, each in cases if tool.name in each}
        # Otherwise the two would be measurements of different code.
        if len({entries.get(each, {}).get("version") for each in (LARGE, SMALL)} - {None}) > 1:
            del entries[SMALL]
        operations[operation] = entries

    def each(key: str, *peers: Tool) -> dict[str, Figure]:
        measure = partial(series, key=key)
        found = _each(operations, lambda entries: figures.of_rounds(entries, large, peers, measure))
        return {name: e._replace(notes=()) if e.estimate else e for name, e in found.items()}

    yield Target("Ten times the project: time", 12, each(clock, small))
    yield Target("Ten times the project: peak memory", 12, each("peak", small))
    yield Target("Peak memory at 100,000 tests", 1e9, each("peak"), MEGABYTES)
