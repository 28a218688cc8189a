"""The protocol of a ticket tracker, and the trackers that git hosts have."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import unquote

from aftershock.hosts.azure import VERSION, AzureProject
from aftershock.hosts.connection import segment
from aftershock.hosts.errors import NotFound
from aftershock.hosts.gitea import Gitea
from aftershock.hosts.github import GitHub
from aftershock.hosts.gitlab import PAGE, GitLab
from aftershock.hosts.host import Service
from aftershock.hosts.hub import Hub
from aftershock.hosts.model import Ticket

T = TypeVar("T")

ISSUE_KEY = re.compile(r"((?:\w[\w.-]*/)+\w[\w.-]*)?#([0-9]{1,9})", re.ASCII)


class Tracker(Service):
    @abstractmethod
    def tickets(self, keys: Iterable[str]) -> dict[str, Ticket]:
        """By the key as given. Unknown tickets and other trackers' keys are left out."""


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class _Issues(Tracker):
    """Keys such as #42 and team/other#42."""

    path: str

    def tickets(self, keys: Iterable[str]) -> dict[str, Ticket]:
        home = unquote(self.path).lower()
        wanted: dict[str, dict[str, int]] = defaultdict(dict)
        for key in keys:
            if parts := ISSUE_KEY.fullmatch(key):
                path = (parts[1] or home).lower()
                # Anyone can write a commit message. It must not reveal all that the token can read.
                if path.split("/")[0] == home.split("/")[0]:
                    wanted[path][key] = int(parts[2])
        tickets: dict[str, Ticket] = {}
        for path, numbers in wanted.items():
            prefix = "" if path == home else path
            found = {
                number: Ticket(f"{prefix}#{number}", title, state, self.issue_url(path, number))
                for batch in batches(sorted({*numbers.values()}), PAGE)
                for number, title, state in self.issues(path, batch)
            }
            tickets |= {key: found[number] for key, number in numbers.items() if number in found}
        if not tickets and home in wanted:
            # A repository that the token may not see would pass for one without these issues.
            self.api.get(self.api.url, bool)
        return tickets

    @abstractmethod
    def issues(self, path: str, numbers: Sequence[int]) -> Iterable[tuple[int, str, str]]:
        """The number, title and state of those that exist."""

    @abstractmethod
    def issue_url(self, path: str, number: int) -> str: ...


class _HubIssues(_Issues, Hub):
    def issues(self, path: str, numbers: Sequence[int]) -> Iterable[tuple[int, str, str]]:
        def read(data: Any) -> list[tuple[str, str]]:
            # Pull requests share the numbers of issues, and are no tickets.
            return [] if data.get("pull_request") else [(str(data["title"]), str(data["state"]))]

        for number in numbers if path.count("/") == 1 else ():
            with suppress(NotFound):
                for title, state in self.api.get(
                    f"{self.api_root}/repos/{path}/issues/{number}", read
                ):
                    yield number, title, state

    def issue_url(self, path: str, number: int) -> str:
        return f"{self.site}/{path}/issues/{number}"


class GiteaIssues(_HubIssues, Gitea):
    """It has no request for several issues by number."""


class GitHubIssues(_HubIssues, GitHub):
    def issues(self, path: str, numbers: Sequence[int]) -> Iterable[tuple[int, str, str]]:
        if not self.connection.token:
            # Only GraphQL gives several at once, and it needs a token.
            return super().issues(path, numbers)

        def read(data: Any) -> list[tuple[int, str, str]]:
            found = filter(None, (data["repository"] or {}).values())
            return [(one["number"], str(one["title"]), one["state"].lower()) for one in found]

        owner, _, name = path.partition("/")
        fields = " ".join(f"i{n}:issue(number:{n}){{number title state}}" for n in numbers)
        query = "query($owner:String!,$name:String!){repository(owner:$owner,name:$name){FIELDS}}"
        return self.graphql(query.replace("FIELDS", fields), {"owner": owner, "name": name}, read)


class GitLabIssues(_Issues, GitLab):
    def issues(self, path: str, numbers: Sequence[int]) -> Iterator[tuple[int, str, str]]:
        def read(data: Any) -> tuple[int, str, str]:
            return data["iid"], str(data["title"]), data["state"].replace("opened", "open")

        url = f"{self.api_root}/projects/{segment(path)}/issues"
        with suppress(NotFound):
            yield from self.api.items(url, read, {"iids[]": [*map(str, numbers)], "per_page": PAGE})

    def issue_url(self, path: str, number: int) -> str:
        site = self.url.rsplit("/", self.path.count("/") + 1)[0]
        return f"{site}/{path}/-/issues/{number}"


class AzureBoards(AzureProject, Tracker):
    """Keys such as AB#42, and #42 as Azure Repos writes them."""

    name = "Azure Boards"

    def api_address(self) -> str:
        if self.collection.count("/") < 2 or self.collection == "https://dev.azure.com":
            raise self.wrong_address("https://dev.azure.com/organization/project")
        return f"{self.api_root}/{self.project}/_apis/wit"

    def tickets(self, keys: Iterable[str]) -> dict[str, Ticket]:
        def read(answer: Any) -> dict[int, Ticket]:
            return {item["id"]: self._ticket(item) for item in answer["value"] if item}

        named = {key: re.fullmatch(r"(?i:AB)?#0*([1-9][0-9]{0,8})", key) for key in keys}
        numbers = {key: int(parts[1]) for key, parts in named.items() if parts}
        found: dict[int, Ticket] = {}
        for batch in batches(sorted({*numbers.values()}), 200):
            query = {
                "ids": batch,
                "fields": ["System.Title", "System.State"],
                "errorPolicy": "omit",
            }
            found |= self.api.send("POST", "workitemsbatch", query, read, VERSION)
        return {key: found[number] for key, number in numbers.items() if number in found}

    def _ticket(self, item: Any) -> Ticket:
        number, fields = item["id"], item["fields"]
        url = f"{self.collection}/{self.project}/_workitems/edit/{number:d}"
        return Ticket(f"AB#{number}", str(fields["System.Title"]), str(fields["System.State"]), url)
