"""One HTML file with no script, and nothing to fetch."""

from collections.abc import Iterator
from html import escape

from aftershock.cases.model import Analysis, RankedCase, Tier
from aftershock.cases.views.phrases import headline, lists, tiers, totals
from aftershock.wording import printable

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Affected test cases</title>
<style>
:root { color-scheme: light dark; --line: #8884; --quiet: light-dark(#59636e, #a0a8b2); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin-bottom: 0; }
h2, summary { font-size: 1.1rem; font-weight: 600; margin: 1.8rem 0 .4rem; }
summary { cursor: pointer; }
table { width: 100%; border-collapse: collapse; table-layout: fixed; }
th, td { text-align: left; vertical-align: top; padding: .5rem; }
td { border-top: 1px solid var(--line); }
td, li { overflow-wrap: anywhere; }
th:first-child { width: 3.5rem; }
th:nth-child(2) { width: 38%; }
th, small, header p { color: var(--quiet); font-weight: 400; }
small { display: block; }
td p { margin: 0 0 .2rem; }
b { font-size: .8rem; padding: .1rem .5rem; border-radius: 1rem; background: #8883; }
.pinned .score { background: #8250df44; }
.affected .score { background: #d4a72c55; }
</style>"""


def render(analysis: Analysis) -> str:
    return "".join(f"{line}\n" for line in _lines(analysis))


def _lines(analysis: Analysis) -> Iterator[str]:
    yield HEAD
    yield "<header><h1>Affected test cases</h1>"
    yield f"<p>{headline(analysis)}<br>{totals(analysis)}</p></header>"
    if analysis.summary:
        yield f"<p>The model's summary: {_text(analysis.summary)}</p>"
    for tier, cases in tiers(analysis).items():
        if cases:
            yield f'<details class="{tier}"{" open" * (tier != Tier.RELATED)}>'
            yield f"<summary>{tier.capitalize()} ({len(cases):,})</summary>"
            yield "<table><tr><th>Score</th><th>Case</th><th>Why</th></tr>"
            yield from map(_row, cases)
            yield "</table></details>"
    for heading, lines in lists(analysis):
        yield f"<h2>{heading}</h2><ul>"
        yield from (f"<li>{_text(line)}</li>" for line in lines)
        yield "</ul>"
    yield "</html>"


def _row(case: RankedCase) -> str:
    about = [case.id, " / ".join(case.folder), "automated" if case.automated else "manual"]
    small = " &middot; ".join(map(_text, filter(None, about)))
    why = "".join(f"<p><b>{each.kind}</b> {_text(each.detail)}</p>" for each in case.reasons)
    return (
        f'<tr><td><b class="score">{case.score}</b></td>'
        f"<td>{_text(case.title)}<small>{small}</small></td><td>{why}</td></tr>"
    )


def _text(text: str) -> str:
    return escape(printable(text))
