"""GitHub, and GitHub Enterprise in the cloud or on a server."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from types import MappingProxyType
from typing import Any, TypeVar

from aftershock.hosts.connection import origin
from aftershock.hosts.errors import HostDown, Invalid, Refused
from aftershock.hosts.hub import Hub
from aftershock.hosts.model import PullRequest, State
from aftershock.hosts.signatures import Scheme

T = TypeVar("T")

QUALIFIERS = {
    None: "",
    State.OPEN: " is:open",
    State.MERGED: " is:merged",
    State.CLOSED: " is:closed is:unmerged",
}


class GitHub(Hub):
    name = "GitHub"
    headers = MappingProxyType(
        {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    )
    comment_limit = 65_536
    schemes = (Scheme.GITHUB,)
    pull_page = "pull/{number}"
    full_page = MappingProxyType({"per_page": 100})
    event_headers = ("x-github-event",)

    def usual_api_root(self) -> str:
        if cloud := re.fullmatch(r"https?://(github\.com|[\w-]+\.ghe\.com)", self.site):
            return f"https://api.{cloud[1]}"
        return f"{self.site}/api/v3"

    def api_address(self) -> str:
        # Unlike Gitea, it is never in a folder.
        if self.site != origin(self.url):
            raise self.wrong_address("https://github.com/team/shop")
        return super().api_address()

    def look_up(self, text: str, state: State | None) -> Iterator[int]:
        # The search language has no way to escape a quote.
        phrase = re.sub(r'["\\]', " ", text)
        yield from self._search(f'"{phrase}" in:title', state)
        if re.fullmatch(r"[\w./-]+", text):
            yield from self._search(f"head:{text}", state)
            # An author who does not exist makes the query invalid.
            with suppress(Invalid):
                yield from self._search(f"author:{text}", state)

    def near_commit(self, commit: str) -> Iterable[PullRequest]:
        return self.api.items(f"commits/{commit}/pulls", self.read_pull, self.full_page)

    def own_account(self) -> str:
        # The token of a workflow or an app may not ask for /user.
        return self.graphql("{viewer{login}}", {}, lambda data: str(data["viewer"]["login"]))

    def graphql(self, query: str, variables: dict[str, str], read: Callable[[Any], T]) -> T:
        def unwrap(answer: Any) -> T:
            for error in answer.get("errors", ()):
                cause = f"{self.api.server} answered: {self.api.quote(error['message'])}"
                if error.get("type", "").startswith("RATE_LIMIT"):
                    raise HostDown(cause)
                if error.get("type") != "NOT_FOUND":
                    raise Refused(cause, "Check the token and its permissions.")
            return read(answer["data"])

        url = f"{self.api_root.removesuffix('/v3')}/graphql"
        return self.api.send("POST", url, {"query": query, "variables": variables}, unwrap)

    def _search(self, term: str, state: State | None) -> Iterator[int]:
        params = {"q": f"repo:{self.path} is:pr{QUALIFIERS[state]} {term}", "sort": "created"}
        url = f"{self.api_root}/search/issues"
        return self.api.items(url, itemgetter("number"), {**params, **self.full_page}, "items")
