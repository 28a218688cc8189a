"""For a pull request or a CI summary."""

import re
from collections.abc import Iterator

from aftershock.cases.model import Analysis, RankedCase, Tier
from aftershock.cases.views.phrases import abridged, headline, lists, tiers, totals
from aftershock.wording import printable

MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!#]|^[-+=/]|(?<=\w):(?=\S)|(?<=[Ww]{3})\.")


def render(analysis: Analysis, most_related: int | None = None) -> str:
    return "".join(f"{line}\n" for line in _lines(analysis, most_related))


def _lines(analysis: Analysis, most_related: int | None) -> Iterator[str]:
    yield from ("## Affected test cases", "", f"{headline(analysis)}. {totals(analysis)}.")
    if analysis.summary:
        yield from ("", f"The model's summary: {_text(analysis.summary)}")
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
        yield from (f"- {_text(line)}" for line in lines)


def _row(case: RankedCase) -> str:
    why = "<br>".join(f"**{reason.kind}** {_text(reason.detail)}" for reason in case.reasons)
    title = _text(case.title) + " *(automated)*" * case.automated
    return f"| {case.score} | {_text(case.id)} | {title} | {why} |"


def _text(text: str) -> str:
    # Hosts notify whoever follows an @, escaped or not, unless an invisible joiner comes between.
    return MARKUP.sub(r"\\\g<0>", printable(text)).replace("@", "@&#8288;")
