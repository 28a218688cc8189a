"""The protocol of a git host. An adapter only translates; the logic is in the modules on top."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self

from aftershock.errors import UserError
from aftershock.hosts.api import Api, Params
from aftershock.hosts.connection import Connection, basic, segment
from aftershock.hosts.errors import NotFound
from aftershock.hosts.events import Event
from aftershock.hosts.model import Comment, PullRequest, State
from aftershock.hosts.remote import Remote
from aftershock.hosts.signatures import Scheme


class Service(ABC):
    """A host or a tracker. Making one sends nothing; close it, or use it in a `with` block."""

    name: ClassVar[str]
    # Whether it has tokens that go with `Connection.user`.
    takes_user: ClassVar[bool] = False
    headers: ClassVar[Mapping[str, str]] = MappingProxyType({})

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.url = connection.url
        self.api = Api(self.api_address(), connection, self.authorization(), self.headers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.api.close()

    @abstractmethod
    def api_address(self) -> str:
        """What the paths of requests start from. Raises UserError if `url` has the wrong form."""

    def authorization(self) -> str:
        user, token = self.connection.user, self.connection.token
        return basic(user, token) if user and self.takes_user else f"Bearer {token}"

    def wrong_address(self, example: str) -> UserError:
        cause = f"{self.url} is not in the form that {self.name} uses"
        return UserError(cause, f"Give an address such as {example}")


class Host(Service):
    """One repository on a git host."""

    # In bytes of UTF-8, which are never fewer than the characters that a host counts.
    comment_limit: ClassVar[int]
    # The ways in which its webhooks can prove themselves. The first is the usual one.
    schemes: ClassVar[tuple[Scheme, ...]]
    # How many of the latest pull requests a search reads before it turns to `look_up`.
    scanned: ClassVar[int] = 300
    # The API's path to pull requests, and the parameters that each request needs.
    pulls: ClassVar[str]
    params: ClassVar[Params] = MappingProxyType({})
    # What follows the repository's address in a link.
    pull_page: ClassVar[str]
    commit_page: ClassVar[str]
    compare_page: ClassVar[str]
    # The user name that goes with a token in git's requests.
    git_user: ClassVar[str]

    def pull_request_url(self, number: int) -> str:
        return f"{self.url}/{self.pull_page.format(number=number)}"

    def commit_url(self, commit: str) -> str:
        return f"{self.url}/{self.commit_page.format(commit=segment(commit))}"

    def compare_url(self, base: str, head: str) -> str:
        return f"{self.url}/{self.compare_page.format(base=segment(base), head=segment(head))}"

    def pull_request(self, number: int) -> PullRequest:
        try:
            return self.api.get(f"{self.pulls}/{number:d}", self.read_pull, self.params)
        except NotFound:
            remedy = "Check the number, the address and the kind of host, and the token's access."
            raise NotFound(f"{self.url} has no pull request {number}", remedy) from None

    def remote(self, fork: str = "") -> Remote:
        """The repository for git, or a fork of it on the same host."""
        connection = self.connection
        return Remote(self.clone_url(fork), connection.token, self.git_user, connection.patience)

    def clone_url(self, fork: str) -> str:
        return f"{self.url}.git"

    def delete_comment(self, comment: Comment) -> None:
        self.api.send("DELETE", comment.path, None, bool, self.params)

    def as_text(self, markdown: str) -> str:
        """The Markdown without anything that the host would take for a command."""
        return markdown

    @abstractmethod
    def read_pull(self, data: Any) -> PullRequest: ...

    @abstractmethod
    def latest(self, state: State | None) -> Iterator[PullRequest]:
        """Those of this state, and maybe others, with the last opened first.

        In the order of updates, one that is updated between two pages would be on neither.
        """

    @abstractmethod
    def look_up(self, text: str, state: State | None) -> Iterable[PullRequest | int]:
        """What the host's own search finds, however old: pull requests, or only their numbers."""

    @abstractmethod
    def near_commit(self, commit: str) -> Iterable[PullRequest]:
        """Pull requests that may have been merged as this commit."""

    @abstractmethod
    def head_refs(self, pull: PullRequest) -> list[tuple[Remote, str]]:
        """The refs that can lead to the head, the likeliest first."""

    @abstractmethod
    def own_account(self) -> str:
        """Who the token's comments are from."""

    @abstractmethod
    def comments(self, number: int) -> Iterable[Comment]:
        """Oldest first."""

    @abstractmethod
    def add_comment(self, number: int, text: str) -> None: ...

    @abstractmethod
    def edit_comment(self, comment: Comment, text: str) -> None: ...

    @abstractmethod
    def read_events(self, headers: Mapping[str, str], payload: Any) -> list[Event]:
        """The names of the headers are in lower case."""
