"""An audit as text for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from aftershock.audit.results import MODES, Audit, Status, Trial
from aftershock.audit.summary import Share, Summary, summarise
from aftershock.wording import counted, printable

NOUNS = ("tests", "time")
MOST_TESTS = 10
MOST_COSTS = 5
MOST_DIFF_LINES = 40


def render(audit: Audit) -> str:
    summaries = {mode: summarise(audit, mode) for mode in MODES}
    flaky = sorted({test for trial in audit.trials for test in trial.flaky})
    knock_ons = sorted({test for trial in audit.trials for test in trial.knock_ons})
    unjudged = [
        f"{trial.title}: {trial.status}"
        for trial in audit.trials
        if trial.status not in (Status.JUDGED, Status.HARMLESS, Status.FLAKY)
    ]
    sections = [
        _overview(audit),
        _listed("Not judged", unjudged),
        _listed("Failing from the start", audit.already_failing),
        _listed("Flaky, so not counted as misses", flaky),
        _listed("Failing only after a selected test has failed, so not counted", knock_ons),
        *(_misses(trial) for trial in audit.trials if trial.has_miss),
        _savings(summaries),
        *(_costs(mode, summary, audit.subject) for mode, summary in summaries.items()),
        _conclusion(audit, summaries),
    ]
    return "\n\n".join(filter(None, ("\n".join(map(printable, each)) for each in sections)))


def verdict(trial: Trial) -> str:
    """One trial in a few words."""
    if not trial.judgements:
        return trial.status
    modes = (
        f"{mode} ran {each.tests_run:,} of {each.tests_total:,}"
        + (f" and MISSED {len(each.misses):,}" if each.misses else "")
        for mode, each in trial.judgements.items()
    )
    return f"{counted(len(trial.changed), 'outcome')} changed; {', '.join(modes)}"


def tally(trials: Sequence[Trial]) -> str:
    statuses = Counter(trial.status for trial in trials)
    return ", ".join(f"{status} ({statuses[status]})" for status in Status if statuses[status])


def _overview(audit: Audit) -> Iterator[str]:
    seed = f" from seed {audit.settings['seed']}" if "seed" in audit.settings else ""
    yield f"{counted(len(audit.trials), audit.subject)}{seed}: {tally(audit.trials)}."
    yield from audit.notes


def _listed(heading: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield f"{heading}:"
        yield from (f"  {each}" for each in entries[:MOST_TESTS])
        yield from _rest(len(entries) - MOST_TESTS, "  ")


def _rest(number: int, indent: str) -> Iterator[str]:
    if number > 0:
        yield f"{indent}and {number:,} more (see --format json)"


def _misses(trial: Trial) -> Iterator[str]:
    yield f"MISS: {trial.title}"
    diff = str(trial.details.get("diff", "")).split("\n")[:-1]
    yield from (f"    {line}".expandtabs().removesuffix("\r") for line in diff[:MOST_DIFF_LINES])
    yield from _rest(len(diff) - MOST_DIFF_LINES, "    ")
    for mode, judgement in trial.judgements.items():
        for miss in judgement.misses[:MOST_TESTS]:
            change = f"{miss.before or 'absent'} -> {miss.after}"
            yield f"  {mode} skipped {miss.test} ({miss.kind}: {change})"
            yield f"    - {miss.skip_reason}"
        yield from _rest(len(judgement.misses) - MOST_TESTS, "  ")


def _savings(summaries: dict[str, Summary]) -> Iterator[str]:
    def columns(share: Share) -> str:
        return f"{share.saved:>14.1%}{share.mean_run:>10.1%}{share.median_run:>12.1%}"

    headings = (f"{f'{noun} saved':>14}{'mean run':>10}{'median run':>12}" for noun in NOUNS)
    yield f"{'':8}{''.join(headings)}"
    for mode, summary in summaries.items():
        yield f"{mode:8}{columns(summary.tests)}{columns(summary.time)}"


def _costs(mode: str, summary: Summary, subject: str) -> Iterator[str]:
    rules = [cost._replace(name=f"rule {cost.name}") for cost in summary.rules]
    if costs := sorted((*rules, *summary.reasons[:MOST_COSTS]), key=lambda cost: -cost.tests):
        yield f"What selected the most tests, {mode}:"
        for cost in costs:
            yield f"{cost.tests:>9,}  {cost.name} ({counted(cost.changes, subject)})"


def _conclusion(audit: Audit, summaries: dict[str, Summary]) -> Iterator[str]:
    for mode, summary in summaries.items():
        judged = counted(summary.judged, audit.subject)
        if summary.tests_missed:
            tests = counted(summary.tests_missed, "test")
            failing = f"{summary.newly_failing_missed:,} newly failing"
            yield f"{mode}: MISSED {tests} ({failing}) in {summary.changes_missed} of {judged}."
        else:
            yield f"{mode}: no miss in {judged}."
