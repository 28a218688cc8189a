"""For a pull request or a CI summary."""

from collections.abc import Iterator

from aftershock.cases.model import Analysis, RankedCase, Tier
from aftershock.cases.views.phrases import abridged, headline, lists, tiers, totals
from aftershock.report.markup import code, prose


def render(analysis: Analysis, most_related: int | None = None) -> str:
    return "".join(f"{line}\n" for line in _lines(analysis, most_related))


def _lines(analysis: Analysis, most_related: int | None) -> Iterator[str]:
    yield from ("## Affected test cases", "", f"{headline(analysis)}. {totals(analysis)}.")
    if analysis.summary:
        yield from ("", f"The model's summary: {prose(analysis.summary)}")
    for tier, cases in tiers(analysis).items():
        if cases:
            is_folded = tier == Tier.RELATED
            yield ""
            yield "<details><summary>Related</summary>" if is_folded else f"### {tier.capitalize()}"
            yield from ("", "| Score | Case | Title | Why |", "|--:|---|---|---|")
            shown, rest = abridged(cases, most_related)
            yield from map(_row, shown)
            yield from ("", rest) if rest else ()
            yield from ("", "</details>") if is_folded else ()
    for heading, lines in lists(analysis):
        yield from ("", f"### {heading}", "")
        yield from (f"- {prose(line)}" for line in lines)


def _row(case: RankedCase) -> str:
    why = "<br>".join(f"**{reason.kind}** {prose(reason.detail)}" for reason in case.reasons)
    title = prose(case.title) + " *(automated)*" * case.automated
    cells = (str(case.score), code(case.id), title, why)
    # A bar ends a cell even within code.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
