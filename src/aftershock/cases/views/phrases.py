"""What the views for people say alike."""

from collections.abc import Iterator, Sequence

from aftershock.cases.model import Analysis, RankedCase, Tier
from aftershock.pins.model import Pin, StalePin
from aftershock.wording import counted


def headline(analysis: Analysis) -> str:
    added = sum(file.added for file in analysis.files)
    removed = sum(file.removed for file in analysis.files)
    return (
        f"{analysis.base[:8]}..{analysis.head[:8]}: "
        f"{counted(len(analysis.files), 'file')} changed (+{added:,} -{removed:,})"
    )


def tiers(analysis: Analysis) -> dict[Tier, list[RankedCase]]:
    return {tier: [case for case in analysis.cases if case.tier == tier] for tier in Tier}


def abridged(cases: list[RankedCase], most_related: int | None) -> tuple[list[RankedCase], str]:
    """The cases of one tier to show, and a line about the rest."""
    shown = cases[:most_related] if cases[0].tier == Tier.RELATED else cases
    rest = len(cases) - len(shown)
    return shown, f"And {rest:,} more. List them with --min-score 1." if rest else ""


def totals(analysis: Analysis) -> str:
    counts = ", ".join(f"{len(cases):,} {tier}" for tier, cases in tiers(analysis).items())
    return f"{counts} (affected from a score of {analysis.threshold})"


def describe_pin(pin: Pin) -> str:
    return f"{pin.case_id or f'tag {pin.tag}'} on {pin.place}"


def describe_stale(stale: StalePin) -> str:
    origin = f"{stale.pin.origin}: " if stale.pin.origin else ""
    return f"{origin}the pin of {describe_pin(stale.pin)} is stale: {stale.why}"


def lists(analysis: Analysis) -> Iterator[tuple[str, Sequence[str]]]:
    """What follows the cases: each heading that has lines."""
    found = {
        "Changed files that no case covers": analysis.uncovered_files,
        "Stale pins": [describe_stale(each) for each in analysis.stale_pins],
        "Problems in pins": [str(each) for each in analysis.problems],
        "Pins that the model suggests": [describe_pin(each) for each in analysis.suggested_pins],
        "Notices": [f"{each.message}." for each in analysis.notices],
    }
    return ((heading, lines) for heading, lines in found.items() if lines)
