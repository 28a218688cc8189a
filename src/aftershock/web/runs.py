"""Compose test runs, and record their results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet

from aftershock.cases.formats import read_results
from aftershock.cases.model import Tier
from aftershock.cases.records import Status
from aftershock.errors import UserError
from aftershock.web import catalog, editing, pinning
from aftershock.web.confined import confined
from aftershock.web.models import Analysis, Entry, Job, Project, Ranking, Report, Result, Run, User
from aftershock.web.models.texts import storable
from aftershock.wording import counted

MAX_MESSAGE = 10_000
MAX_SECONDS = 10**7


class StepResult(NamedTuple):
    # From 1.
    number: int
    status: str
    comment: str = ""
    tickets: Sequence[str] = ()


class Outcome(NamedTuple):
    status: str
    comment: str = ""
    seconds: float | None = None
    tickets: Sequence[str] = ()
    steps: Sequence[StepResult] = ()


@contextmanager
def changing(run: Run) -> Iterator[None]:
    with run.project.locked():
        run.refresh_from_db(fields=["is_closed"])
        if run.is_closed:
            raise editing.Conflict("this run is closed", "Reopen it to change it.")
        yield
        run.counts = dict(run.entries.values_list("status").annotate(Count("pk")))
        run.save(update_fields=["counts"])


def default_name(analysis: Analysis) -> str:
    return analysis.subject if analysis.pull_number else f"{analysis.connection} {analysis}"


def ranking_of(analysis: Analysis) -> Ranking:
    if analysis.job.state != Job.State.DONE:
        raise editing.Conflict(f"the analysis is {analysis.job.state}, so it has no cases")
    return analysis.ranking


def chosen_cases(analysis: Analysis, min_score: int | None = None) -> list[dict[str, Any]]:
    """The pinned and affected cases, or those from a score up."""
    ranking = ranking_of(analysis)
    cases = ranking.document["cases"]
    if not min_score:
        return [case for case in cases if case["tier"] != Tier.RELATED]
    rest = [] if cases and cases[-1]["score"] < min_score else ranking.weakest
    return [case for case in cases + rest if case["score"] >= min_score]


def chosen_by(analysis: Analysis, min_score: int | None = None) -> list[int]:
    return [case["pk"] for case in chosen_cases(analysis, min_score)]


def add_cases(run: Run, keys: Iterable[int], analysis: Analysis | None = None) -> int:
    """Cases that the run holds stay as they are. Gives the number added."""
    wanted = list(dict.fromkeys(keys))
    reasons = _reasons(analysis, set(wanted)) if analysis else {}
    with changing(run):
        if analysis:
            run.analyses.add(analysis)
        own: set[int] = set()
        for batch in catalog.batches(wanted):
            cases = run.project.cases.filter(pk__in=batch, archived=False)
            own.update(cases.values_list("pk", flat=True))
        own.difference_update(run.entries.values_list("case", flat=True))
        entries = [
            Entry(
                run_id=run.pk,
                case_id=pk,
                source=Entry.Source.ANALYSIS if pk in reasons else Entry.Source.HAND,
                reasons=reasons.get(pk, []),
            )
            for pk in wanted
            if pk in own
        ]
        Entry.objects.bulk_create(entries, batch_size=2000)
    return len(entries)


def remove_entry(entry: Entry) -> None:
    with changing(entry.run):
        _forget(entry.run.project, entry.results.all())
        entry.delete()


def delete_run(run: Run) -> None:
    with run.project.locked():
        _forget(run.project, Result.objects.filter(entry__run=run))
        run.delete()


def record(entry: Entry, outcome: Outcome, user: User) -> Result:
    project, steps = entry.run.project, entry.case.step_records
    for step in outcome.steps:
        if not 1 <= step.number <= len(steps):
            raise UserError(f"{entry.case} has {counted(len(steps), 'step')}, not {step.number}")
    with changing(entry.run):
        result = entry.results.create(
            status=outcome.status,
            comment=outcome.comment,
            seconds=outcome.seconds,
            recorded_by=user,
            steps=[
                step._replace(tickets=[key.upper() for key in step.tickets])._asdict()
                | {"action": steps[step.number - 1].action}
                for step in outcome.steps
            ],
        )
        keys = [*outcome.tickets, *(key for step in outcome.steps for key in step.tickets)]
        result.tickets.add(*editing.tickets_for(project, keys).values())
        entry.status = outcome.status
        entry.save(update_fields=["status"])
        if outcome.seconds:
            editing.note_durations({entry.case_id: outcome.seconds})
        project.touch(cases=bool(keys))
    return result


def delete_result(result: Result) -> None:
    entry = result.entry
    with changing(entry.run):
        _forget(entry.run.project, entry.results.filter(pk=result.pk))
        result.delete()
        latest = entry.results.order_by("pk").last()
        entry.status = latest.status if latest else Status.UNTESTED
        entry.save(update_fields=["status"])


def take_report(run: Run, content: bytes, user: User) -> Run:
    """Record a JUnit file. The run need not be saved yet, and is not if the file is known."""
    project, digest = run.project, sha256(content).hexdigest()
    known = list(project.cases.values_list("code", flat=True))
    found = confined("the report", read_results, "the report", content, known)
    with project.locked():
        reports = Report.objects.filter(digest=digest, run__project=project)
        if earlier := reports.filter(**{"run": run} if run.pk else {"run__name": run.name}).first():
            return earlier.run
        if not run.pk:
            run.save()
        with changing(run):
            keys = editing.ensure_tests(project, [each.case_id for each in found])
            outcomes = {
                keys[case_id]: Outcome(status, storable(message[:MAX_MESSAGE]), seconds)
                for case_id, status, seconds, message in found
            }
            _record_many(run, outcomes, user)
            run.reports.create(digest=digest)
            project.touch()
    return run


def _reasons(analysis: Analysis, keys: set[int]) -> dict[int, list[tuple[str, str]]]:
    ranking = ranking_of(analysis)
    cases = {case["pk"]: case for case in ranking.document["cases"]}
    if not keys <= cases.keys():
        cases |= {case["pk"]: case for case in ranking.weakest}
    reasons = {
        key: [(reason["kind"], reason["detail"]) for reason in cases[key]["reasons"]]
        for key in keys & cases.keys()
    }
    for pin, _ in pinning.closing_gaps(analysis):
        reasons.setdefault(pin.case_id, []).insert(0, pinning.late_reason(pin))
    return reasons


def _record_many(run: Run, outcomes: Mapping[int, Outcome], user: User) -> None:
    entries = Entry.objects.bulk_create(
        [
            Entry(run_id=run.pk, case_id=pk, source=Entry.Source.REPORT, status=each.status)
            for pk, each in outcomes.items()
        ],
        batch_size=2000,
        update_conflicts=True,
        update_fields=["status"],
        unique_fields=["run", "case"],
    )
    results = [
        Result(
            entry_id=entry.pk,
            status=each.status,
            comment=each.comment,
            seconds=each.seconds,
            recorded_by_id=user.pk,
        )
        for entry, each in zip(entries, outcomes.values(), strict=True)
    ]
    Result.objects.bulk_create(results, batch_size=2000)
    editing.note_durations(
        {
            pk: min(each.seconds, MAX_SECONDS)
            for pk, each in outcomes.items()
            if each.seconds is not None and each.status != Status.SKIPPED
        }
    )


def _forget(project: Project, results: QuerySet[Result]) -> None:
    """Results feed the history signal, and their tickets may count as links."""
    if results.exists():
        project.touch(cases=results.filter(tickets__isnull=False).exists())
