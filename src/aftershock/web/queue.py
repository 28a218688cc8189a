"""Hand out jobs under leases.

A worker that dies stops renewing its lease, and another takes the job over. A job writes what it
found in the same transaction that marks it done, and only while it holds the lease. So work may be
repeated, but it takes effect once.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from aftershock.web.models import Job, Project
from aftershock.web.models.texts import storable

MAX_ATTEMPTS = 3


class LeaseLost(Exception):
    """The job was cancelled, or has gone to another worker."""


class Lease:
    def __init__(self, job: Job) -> None:
        self.job = job

    def renew(self) -> None:
        self._held().update(leased_until=_expiry())

    def give_back(self) -> None:
        self._held().update(leased_until=Now())

    def report(self, **progress: object) -> None:
        if not self._held().update(progress=progress):
            raise LeaseLost

    @contextmanager
    def completing(self) -> Iterator[dict[str, Any]]:
        """The transaction for all of the job's writes. It yields the result, to be filled in."""
        with self.job.project.locked():
            if not self._held().update(state=Job.State.DONE, finished=Now()):
                raise LeaseLost
            result: dict[str, Any] = {}
            yield result
            Job.objects.filter(pk=self.job.pk).update(result=result)

    def fail(self, error: str) -> None:
        self._held().update(state=Job.State.FAILED, finished=Now(), error=storable(error))

    def _held(self) -> QuerySet[Job]:
        job = self.job
        return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, attempts=job.attempts)


def enqueue(project: Project, kind: Job.Kind, subject: str = "", **arguments: object) -> Job:
    """A job of the same kind that still waits for the same subject serves for both."""
    with project.locked():
        waiting = project.jobs.filter(kind=kind, subject=subject, state=Job.State.QUEUED)
        if subject and (job := waiting.first()):
            return job
        return project.jobs.create(kind=kind, subject=subject, arguments=arguments)


def cancel(job: Job) -> None:
    active = Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE)
    active.update(state=Job.State.CANCELLED, finished=Now())


def claim(own: Collection[int] = ()) -> Lease | None:
    """The oldest job that is free. Times are the database's, since machines' clocks differ."""
    running = Q(state=Job.State.RUNNING)
    busy = Job.objects.filter(running, leased_until__gt=Now()).exclude(subject="")
    free = (
        Job.objects.filter(Q(state=Job.State.QUEUED) | running & Q(leased_until__lte=Now()))
        .exclude(subject__in=busy.values("subject"))
        .exclude(pk__in=own)
    )
    for job in free.select_related("project").order_by("pk")[:10]:
        unclaimed = free.filter(pk=job.pk, attempts=job.attempts)
        job.attempts += 1
        if unclaimed.update(state=Job.State.RUNNING, attempts=job.attempts, leased_until=_expiry()):
            if job.attempts <= MAX_ATTEMPTS:
                return Lease(job)
            Lease(job).fail(f"It was interrupted {MAX_ATTEMPTS} times, so it was given up.")
    return None


def _expiry() -> Any:
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)
