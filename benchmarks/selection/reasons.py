"""Aftershock's own account of a selection, kept so that the worst commits can be studied."""

from collections import Counter
from collections.abc import Collection

from benchmarks.selection.results import Document, load
from benchmarks.selection.rig import Observation, Rig

ARROW = " -> "


def explain(rig: Rig, base: str) -> tuple[Observation, Document]:
    """Select without running. It collects every file, so its time says nothing."""
    flags = "--impact-readonly --collect-only -qq --impact-explain-json={home}/reasons.json"
    seen = rig.execute(f"{rig.tool.run[0]} {flags}", base=base)
    return seen, load(rig.home / "reasons.json")


def grouped(explanation: Document, tests: Collection[str]) -> Document:
    """The reasons of `tests` by their first step, the commonest first, with a chain for each."""
    reasons = [each["reasons"][0] for each in explanation["selected"] if each["nodeid"] in tests]
    groups: dict[str, Counter[str]] = {}
    for reason in reasons:
        groups.setdefault(reason.partition(ARROW)[0], Counter())[reason] += 1
    return {
        "changed_files": explanation["changed_files"],
        "rules": sorted({rule["rule"] for rule in explanation["rules"]}),
        "reasons": [
            {"step": step, "tests": chains.total(), "example": chains.most_common(1)[0][0]}
            for step, chains in sorted(groups.items(), key=lambda group: -group[1].total())
        ],
    }
