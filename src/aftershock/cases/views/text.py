"""For a terminal."""

from collections.abc import Iterator

from aftershock.cases.model import Analysis, RankedCase
from aftershock.cases.views.phrases import abridged, headline, lists, tiers, totals
from aftershock.wording import printable


def render(analysis: Analysis, most_related: int | None = None) -> str:
    return "".join(f"{printable(line)}\n" for line in _lines(analysis, most_related))


def _lines(analysis: Analysis, most_related: int | None) -> Iterator[str]:
    yield headline(analysis)
    if analysis.summary:
        yield f"The model's summary: {analysis.summary}"
    for tier, cases in tiers(analysis).items():
        if cases:
            yield from ("", tier.capitalize())
            shown, rest = abridged(cases, most_related)
            yield from (line for case in shown for line in _case(case))
            yield from [f"  {rest}"] if rest else ()
    for heading, lines in lists(analysis):
        yield from ("", heading)
        yield from (f"  {line}" for line in lines)
    yield from ("", totals(analysis))


def _case(case: RankedCase) -> Iterator[str]:
    title = "" if case.id.endswith(case.title) and case.automated else f"  {case.title}"
    yield f"  {case.score:3}  {case.id}{title}{' (automated)' * case.automated}"
    yield from (f"         {reason.kind:8} {reason.detail}" for reason in case.reasons)
