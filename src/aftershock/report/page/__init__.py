"""A report as one HTML page that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template

from aftershock.report import overview
from aftershock.report.model import Report
from aftershock.report.page import listing
from aftershock.report.page.picture import Picture
from aftershock.report.page.tags import text
from aftershock.wording import counted, duration

MOST_ROWS = 1_000
# Beyond these, a list is folded.
OPEN_ROWS = 6


def render(report: Report) -> str:
    frame, style, script = (
        files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("frame.html", "style.css", "script.js")
    )
    picture = Picture(report)
    return Template(frame).substitute(
        mark=overview.MARK,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        decision=report["decision"],
        headline=overview.headline(report),
        mode=text(report["mode"]),
        changes=counted(len(report["changes"]), "changed file"),
        comparison=text(overview.comparison(report)),
        tiles="".join(_tiles(report)),
        rules="".join(_rules(report)),
        caption=picture.caption,
        picture=picture.render(),
        untested="".join(_untested(report)),
        evidence="".join(_evidence(report)),
        listing=listing.render(report, picture.causes),
    )


def _tiles(report: Report) -> Iterator[str]:
    selected, skipped = overview.amounts(report)
    total = sum(selected) + sum(skipped)
    for kind, label, amount in (("run", "Affected", selected), ("skip", "Skipped", skipped)):
        is_by_file = amount.files and not amount.tests
        figure = f"{amount.files if is_by_file else amount.tests:,}"
        note = "test file" if is_by_file or not (selected.tests or skipped.tests) else "test"
        note += "" if figure == "1" else "s"
        if amount.tests and amount.files:
            note += f", and {counted(amount.files, 'whole file')}"
        yield _tile(kind, label, figure, note, _meter(sum(amount), total))
    saved = report["summary"]["seconds_saved"]
    if whole := saved + report["summary"]["seconds_to_run"]:
        note = f"{overview.share(saved, whole)} of {duration(whole)} recorded"
        yield _tile(
            "skip", "Time saved", duration(saved) if saved else "0s", note, _meter(saved, whole)
        )
    else:
        yield _tile("unknown", "Time saved", "Unknown", "without a baseline's durations")
    if report["decision"] == "everything":
        yield _tile("unknown", "Untested changes", "Unknown", "in a full run")
    elif count := len(report["untested"]):
        yield _tile("warn", "Untested changes", f"{count:,}", '<a href="#untested">See which</a>')
    else:
        yield _tile("", "Untested changes", "0", "none found")


def _tile(kind: str, label: str, figure: str, note: str, meter: str = "") -> str:
    return (
        f'<div class="tile {kind}"><dt>{label}</dt>'
        f"<dd><strong>{figure}</strong> <span>{note}</span>{meter}</dd></div>"
    )


def _meter(part: float, whole: float) -> str:
    return f'<div class="meter"><i style="width:{overview.share(part, whole)}"></i></div>'


def _rules(report: Report) -> Iterator[str]:
    if not report["rules"]:
        return
    title = "Why everything runs" if report["decision"] == "everything" else "Rules that fired"
    yield f'<section class="card warn" id="rules"><h2>{title}</h2>'
    yield from _rows(
        [
            f'<code class="rule">{text(rule["rule"])}</code><div>{text(rule["cause"])}.'
            f"<small>{'' if rule['setting'] else text(rule['remedy'])}</small></div>"
            for rule in report["rules"]
        ]
    )
    for setting in overview.settings_of(report):
        lines = "\n".join(map(text, setting.split("\n")))
        yield f'<p>{overview.SETTING_LEAD}</p><div class="setting"><pre tabindex="0">{lines}</pre>'
        yield '<button type="button" class="copy scripted">Copy</button></div>'
    yield "</section>"


def _untested(report: Report) -> Iterator[str]:
    if not report["untested"]:
        return
    yield '<section class="card warn" id="untested"><h2>Untested changes</h2>'
    yield '<p class="hint">This code changed, and no test reaches it.</p>'
    rows = []
    for path, names in overview.untested_by_file(report).items():
        chips = " ".join(f'<code class="chip">{text(name)}</code>' for name in names)
        rows.append(f"<code>{text(path)}</code><div>{chips or 'No test loads this file.'}</div>")
    yield from _rows(rows)
    yield "</section>"


def _evidence(report: Report) -> Iterator[str]:
    changes = [
        f'<span class="status">{change["status"]}</span><code>{text(change["path"])}</code>'
        for change in report["changes"]
    ]
    yield from _fold(counted(len(changes), "changed file"), changes)
    for reach in report["reaches"].values():
        since = reach["since"]
        since = text(
            "the baseline" if since == "baseline" else since if " " in since else since[:8]
        )
        lists = {"change": reach["changes"], "affected definition": reach["affected"]}
        for noun, found in lists.items():
            yield from _fold(f"{counted(len(found), noun)} since {since}", list(map(text, found)))
    inputs, baseline = report["inputs"], report["baseline"]
    bindings = {
        "Tree": report["tree"]["fingerprint"],
        "Base": inputs["base_commit"],
        "Head": inputs["head_commit"],
        "Patch": inputs["patch"],
        "Baseline": baseline and f"{baseline['digest']} ({baseline['lane']})",
    }
    yield from _fold(
        "What the report is bound to",
        [
            f'<span class="status">{name}</span><code>{text(value)}</code>'
            for name, value in bindings.items()
            if value
        ],
    )


def _rows(rows: list[str]) -> Iterator[str]:
    yield _list(rows[:OPEN_ROWS])
    yield from _fold(f"{len(rows) - OPEN_ROWS:,} more", rows[OPEN_ROWS:])


def _fold(title: str, rows: list[str]) -> Iterator[str]:
    if len(rows) > MOST_ROWS:
        rows = [*rows[:MOST_ROWS], f"The JSON report has {len(rows) - MOST_ROWS:,} more."]
    if rows:
        yield f'<details class="fold"><summary>{title}</summary>{_list(rows)}</details>'


def _list(rows: list[str]) -> str:
    return f'<ul class="rows">{"".join(f"<li>{row}</li>" for row in rows)}</ul>'
