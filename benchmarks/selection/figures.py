"""Turn raw results into figures that a target can be held against."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.selection import ratios
from benchmarks.selection.ratios import Estimate, Series, Statistic
from benchmarks.selection.results import Document
from benchmarks.selection.tools import OUR_PACKAGE, PLAIN, Tool

APART = "not interleaved"
# A peer that fails on more of the commits than this has no figure.
MOST_FAILURES = 0.25


class Figure(NamedTuple):
    # None where a tool failed.
    estimate: Estimate | None
    notes: tuple[str, ...] = ()
    is_our_failure: bool = False


def series(entry: Document, key: str) -> dict[str, float]:
    return {name: sample[key] for name, sample in entry["samples"].items()}


def _failed(tools: Iterable[Tool]) -> Figure:
    tools = list(tools)
    is_ours = any(tool.package == OUR_PACKAGE for tool in tools)
    return Figure(None, tuple(f"{tool.name} failed" for tool in tools), is_ours)


def of_rounds(
    entries: Document, ours: Tool, peers: Sequence[Tool], measure: Callable[[Document], Series]
) -> Figure | None:
    """Ours over the least of the peers', or by itself if no peer is named."""
    measured = [tool for tool in peers if tool.name in entries]
    if ours.name not in entries or (peers and not measured):
        return None
    if "failure" in entries[ours.name]:
        return _failed([ours])
    mine = measure(entries[ours.name])
    if not peers:
        return Figure(ratios.estimate([*mine.values()]))
    theirs = {e: measure(entries[e.name]) for e in measured if "failure" not in entries[e.name]}
    failures = _failed(tool for tool in measured if tool not in theirs)
    if not theirs:
        return failures
    each_round = {
        peer: [*ratios.by_round(mine, values).values()] for peer, values in theirs.items()
    }
    best = max(each_round, key=lambda peer: median(each_round[peer]))
    notes = [f"against {best.name}"] * (len(peers) > 1)
    notes += [APART] * (not ratios.are_paired(mine, theirs[best]))
    return Figure(ratios.estimate(each_round[best]), (*notes, *failures.notes))


def of_overheads(entries: Document, ours: Tool, peers: Sequence[Tool]) -> Figure | None:
    if "samples" not in entries.get(PLAIN.name, ()):
        return None
    plain = series(entries[PLAIN.name], "cpu")
    return of_rounds(entries, ours, peers, lambda e: ratios.overhead(series(e, "cpu"), plain))


def by_commit(document: Document, tool: Tool, key: str) -> dict[str, float]:
    """For each commit that the tool got through. `share` is of all the tests there."""
    results = document["tools"][tool.name]["commits"]
    done = {commit: result for commit, result in results.items() if "failure" not in result}
    if key == "share":
        return {c: min(1, r["tests"] / document["commits"][c]["tests"]) for c, r in done.items()}
    return {commit: result[key] for commit, result in done.items()}


def has_failed(document: Document, tool: Tool) -> bool:
    results = document["tools"][tool.name]["commits"].values()
    allowed = 0 if tool.package == OUR_PACKAGE else MOST_FAILURES * len(results)
    return not results or sum("failure" in result for result in results) > allowed


def of_commits(
    document: Document, ours: Tool, peers: Sequence[Tool], key: str, statistic: Statistic
) -> Figure | None:
    """Like `of_rounds`, over the commits that both sides got through."""
    tools = document["tools"]
    measured = [tool for tool in peers if tool.name in tools]
    if ours.name not in tools or (peers and not measured):
        return None
    if has_failed(document, ours):
        return _failed([ours])
    mine = by_commit(document, ours, key)
    if not peers:
        return Figure(ratios.estimate([*mine.values()], statistic))
    failures = _failed(tool for tool in measured if has_failed(document, tool))
    candidates = []
    for peer in measured:
        theirs = by_commit(document, peer, key)
        if not has_failed(document, peer) and (shared := [e for e in mine if e in theirs]):
            left, right = ([side[commit] for commit in shared] for side in (mine, theirs))
            is_apart = key != "share" and tools[peer.name]["call"] != tools[ours.name]["call"]
            notes = [f"against {peer.name}"] * (len(peers) > 1) + [APART] * is_apart
            notes += [f"{len(shared)} of {len(mine)} commits"] * (len(shared) < len(mine))
            candidates.append(
                Figure(ratios.ratio_over(left, right, statistic), (*notes, *failures.notes))
            )
    if not candidates:
        return failures if failures.notes else None
    return max(candidates)


def with_floor(document: Document, ours: Tool) -> Document:
    """As if `ours` had run just the floor."""
    entry = document["tools"].get(ours.name, {"commits": {}})
    floors = {each: {"tests": document["commits"][each]["floor"]} for each in entry["commits"]}
    return document | {"tools": document["tools"] | {ours.name: entry | {"commits": floors}}}


def pooled(documents: Iterable[Document]) -> Document:
    """Several histories as one, for the tools that went through all of them."""
    first, *others = documents
    pool: Document = {"commits": dict(first["commits"]), "tools": {}}
    for other in others:
        pool["commits"] |= other["commits"]
    for name in first["tools"]:
        entries = [document["tools"].get(name) for document in (first, *others)]
        if all(entry and entry["commits"] for entry in entries):
            commits = {key: value for entry in entries for key, value in entry["commits"].items()}
            pool["tools"][name] = {"call": [entry["call"] for entry in entries], "commits": commits}
    return pool
