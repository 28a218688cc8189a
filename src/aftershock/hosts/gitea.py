"""Gitea and Forgejo."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from types import MappingProxyType

from aftershock.hosts.errors import NotFound
from aftershock.hosts.hub import STATES, Hub
from aftershock.hosts.model import PullRequest, State
from aftershock.hosts.signatures import Scheme


class Gitea(Hub):
    name = "Gitea or Forgejo"
    # It states none.
    comment_limit = 100_000
    schemes = (Scheme.GITEA,)
    pull_page = "pulls/{number}"
    full_page = MappingProxyType({"limit": 50})
    event_headers = ("x-gitea-event", "x-forgejo-event")
    # Unlike GitHub, it sends no push for a deleted branch.
    event_names = (*Hub.event_names, "delete")

    def usual_api_root(self) -> str:
        return f"{self.site}/api/v1"

    def look_up(self, text: str, state: State | None) -> Iterator[int]:
        for criterion in ("q", "created_by"):
            params = {"type": "pulls", "state": STATES[state], criterion: text, **self.full_page}
            # An author who does not exist is not found.
            with suppress(NotFound):
                yield from self.api.items("issues", itemgetter("number"), params)

    def near_commit(self, commit: str) -> Iterable[PullRequest]:
        return [self.api.get(f"commits/{commit}/pull", self.read_pull)]

    def own_account(self) -> str:
        return self.api.get(f"{self.api_root}/user", lambda user: str(user["login"]))
