"""What a webhook delivery says. Repeats of one event have the same `key`."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from aftershock.hosts.model import SHORT_HASH, PullRequest, State, check_hashes


class Action(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    CLOSED = "closed"
    MERGED = "merged"


@dataclass(frozen=True)
class PullRequestEvent:
    action: Action
    pull: PullRequest

    @property
    def key(self) -> str:
        """Made of what there is to analyze.

        Some hosts give a repeat a new delivery id, and some report a vote or a new title as an
        update. Neither changes this key.
        """
        pull = self.pull
        return _key(
            "pull", str(pull.number), pull.state, pull.head[:SHORT_HASH], pull.target_branch
        )


@dataclass(frozen=True)
class Push:
    branch: str
    # Empty for a new branch, and on Gitea for a deleted one.
    before: str
    # Empty for a deleted branch.
    after: str
    # None where the host does not say. `changes.fetch_push` finds out from the commits.
    forced: bool | None = None

    def __post_init__(self) -> None:
        check_hashes(self.before, self.after)

    @property
    def created(self) -> bool:
        return not self.before and not self.deleted

    @property
    def deleted(self) -> bool:
        return not self.after

    @property
    def key(self) -> str:
        return _key("push", self.branch, self.before, self.after)


@dataclass(frozen=True)
class Ignored:
    reason: str


Event = PullRequestEvent | Push | Ignored


def pull_request_event(pull: PullRequest, *, opened: bool) -> PullRequestEvent:
    """The state decides, because hosts' names mislead: Azure's "merged" is only an attempt."""
    if pull.state is not State.OPEN:
        return PullRequestEvent(Action(pull.state), pull)
    return PullRequestEvent(Action.OPENED if opened else Action.UPDATED, pull)


def push_event(ref: str, before: str, after: str, forced: bool | None = None) -> Event:
    """A hash of zeros stands for none."""
    if not ref.startswith("refs/heads/"):
        return Ignored("a push of something other than a branch")
    before, after = (commit if commit.strip("0") else "" for commit in (before, after))
    if before == after:
        return Ignored("a push that moved nothing")
    return Push(ref.removeprefix("refs/heads/"), before, after, forced)


def unused(name: object) -> list[Event]:
    return [Ignored(f"the event {str(name)[:60]!r} is not used")]


def foreign() -> list[Event]:
    return [Ignored("an event of another repository")]


def _key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()
