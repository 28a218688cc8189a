"""A repository's webhook, and what it has delivered."""

from dataclasses import asdict
from uuid import uuid4

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from aftershock.hosts.events import Action, PullRequestEvent, Push
from aftershock.hosts.model import PullRequest, State
from aftershock.hosts.signatures import Scheme
from aftershock.web.models.impact import Analysis
from aftershock.web.models.jobs import Job
from aftershock.web.models.projects import Connection
from aftershock.web.models.runs import Run
from aftershock.web.models.texts import StorableJson

SCHEMES = {
    Scheme.GITHUB.value: "Secret",
    Scheme.GITLAB_TOKEN.value: "Secret token",
    Scheme.GITLAB_SIGNATURE.value: "Signing token",
    Scheme.BITBUCKET.value: "Secret",
    Scheme.BASIC.value: "Basic authentication password",
    Scheme.GITEA.value: "Secret",
}


class Webhook(models.Model):
    connection = models.OneToOneField(Connection, models.CASCADE, related_name="webhook")
    # The end of its address.
    slug = models.UUIDField(default=uuid4, unique=True)
    scheme = models.CharField(max_length=20, choices=SCHEMES)
    sealed_secret = models.TextField(blank=True)
    base_branch = models.CharField(max_length=250, blank=True)
    on_pulls = models.BooleanField("a pull request is opened or gets new commits", default=True)
    on_base_pushes = models.BooleanField("the base branch is pushed to", default=True)
    on_other_pushes = models.BooleanField("any other branch is pushed to", default=False)
    min_score = models.PositiveSmallIntegerField(
        "minimum score",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
    )
    comments = models.BooleanField("comment the result on the pull request", default=False)


class Delivery(models.Model):
    """One event, however often it came. Those that were ignored or refused are kept by reason."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    key = models.CharField(max_length=64)
    summary = models.TextField()
    facts = models.JSONField(default=dict, encoder=StorableJson)
    pull_number = models.PositiveIntegerField(null=True)
    # This site's address, which a worker does not know.
    site = models.TextField(blank=True)
    # When it last came.
    received = models.DateTimeField()
    times = models.PositiveIntegerField(default=0)
    is_refused = models.BooleanField(default=False)
    # Why it starts no run.
    remark = models.TextField(blank=True)
    job = models.OneToOneField(Job, models.SET_NULL, null=True)
    analysis = models.ForeignKey(Analysis, models.SET_NULL, null=True, related_name="deliveries")
    # The branch whose own work is analyzed, unless that is the base branch or in a fork.
    topic = models.TextField(blank=True)
    run_name = models.CharField(max_length=300, blank=True)
    run_note = models.TextField(blank=True)
    # It stays so if the run is deleted.
    is_composed = models.BooleanField(default=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="deliveries")
    comment_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        unique_together = ("webhook", "key")
        indexes = (
            models.Index(fields=["webhook", "received"]),
            models.Index(fields=["webhook", "pull_number"]),
        )

    @property
    def event(self) -> PullRequestEvent | Push:
        if not (pull := self.facts.get("pull")):
            return Push(**self.facts)
        known = PullRequest(**pull | {"state": State(pull["state"])})
        return PullRequestEvent(Action(self.facts["action"]), known)

    @event.setter
    def event(self, event: PullRequestEvent | Push) -> None:
        self.facts = asdict(event)
        self.pull_number = None if isinstance(event, Push) else event.pull.number

    @property
    def latest_job(self) -> Job | None:
        return self.analysis.job if self.analysis else self.job

    @property
    def state(self) -> str:
        if self.is_composed:
            return "done"
        if not (job := self.latest_job):
            return "refused" if self.is_refused else "ignored"
        if job.state == Job.State.DONE:
            return "skipped"
        return "waiting" if job.is_postponed else job.state

    @property
    def is_under_way(self) -> bool:
        return any(job and job.is_active for job in (self.job, self.latest_job))

    def change(self, **values: object) -> None:
        """Write these alone, since a repeat may be arriving."""
        for name, value in values.items():
            setattr(self, name, value)
        Delivery.objects.filter(pk=self.pk).update(**values)
