"""Take jobs from the queue and do them."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from threading import Event, Thread

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, connection
from django.utils import timezone

from aftershock.errors import UserError
from aftershock.web import analyses, importing, mirrors, scans
from aftershock.web.models import Job, SignInAttempt, Upload
from aftershock.web.queue import Lease, LeaseLost, claim
from aftershock.web.responses import explain

JOBS_AT_ONCE = 3
POLL_SECONDS = 0.25
TIDY_SECONDS = 3600
HANDLERS: dict[str, Callable[[Lease], None]] = {
    Job.Kind.ANALYZE: analyses.perform,
    Job.Kind.IMPORT: importing.perform,
    Job.Kind.REFRESH: scans.refresh,
    Job.Kind.SCAN_RECENT: scans.rescan_tickets,
    Job.Kind.SCAN_ALL: scans.rescan_tickets,
    Job.Kind.CHECK_PINS: scans.check_stale,
    Job.Kind.REMOVE_STALE: scans.check_stale,
}

log = logging.getLogger(__name__)


def perform(lease: Lease) -> None:
    try:
        HANDLERS[lease.job.kind](lease)
    except LeaseLost:
        pass
    except UserError as error:
        lease.fail(explain(error))
    except Exception:
        log.exception("job %s (%s) failed", lease.job.pk, lease.job.kind)
        lease.fail("An internal error stopped it. The server's log has the details.")


def drain() -> None:
    """Do the jobs that wait, in this thread."""
    while lease := claim():
        perform(lease)


def work(stop: Event) -> None:
    running: dict[Thread, Lease] = {}
    next_renewal = next_tidying = 0.0
    try:
        while not stop.wait(POLL_SECONDS):
            running = {thread: lease for thread, lease in running.items() if thread.is_alive()}
            now = time.monotonic()
            try:
                if now >= next_renewal:
                    next_renewal = now + settings.LEASE_SECONDS / 4
                    for lease in running.values():
                        lease.renew()
                if now >= next_tidying:
                    next_tidying = now + TIDY_SECONDS
                    tidy()
                _start_jobs(running)
            except Error as error:
                log.warning("the database is not answering: %s", error)
                connection.close()
                stop.wait(2)
    finally:
        for lease in running.values():
            lease.give_back()


def tidy() -> None:
    now = timezone.now()
    Session.objects.filter(expire_date__lt=now).delete()
    SignInAttempt.objects.filter(created__lt=now - timedelta(days=1)).delete()
    old_uploads = Upload.objects.filter(created__lt=now - timedelta(days=7))
    old_uploads.exclude(job__state__in=Job.ACTIVE).only("pk").delete()
    Job.objects.filter(finished__lt=now - timedelta(days=30), analysis=None).delete()
    mirrors.remove_unused()


def _start_jobs(running: dict[Thread, Lease]) -> None:
    while len(running) < JOBS_AT_ONCE:
        if not (lease := claim([each.job.pk for each in running.values()])):
            return
        thread = Thread(target=_perform_and_disconnect, args=[lease], daemon=True)
        running[thread] = lease
        thread.start()


def _perform_and_disconnect(lease: Lease) -> None:
    try:
        perform(lease)
    finally:
        connection.close()
