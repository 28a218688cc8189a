"""The adapter for each kind of connection."""

import re
from collections.abc import Mapping
from typing import TypeVar

from aftershock.errors import UserError
from aftershock.hosts.azure import Azure
from aftershock.hosts.bitbucket import Bitbucket
from aftershock.hosts.connection import Connection, origin, web_address
from aftershock.hosts.gitea import Gitea
from aftershock.hosts.github import GitHub
from aftershock.hosts.gitlab import GitLab
from aftershock.hosts.host import Host, Service
from aftershock.hosts.jira import JiraCloud, JiraDataCenter
from aftershock.hosts.trackers import AzureBoards, GiteaIssues, GitHubIssues, GitLabIssues, Tracker

S = TypeVar("S", bound=Service)

HOSTS: dict[str, type[Host]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "bitbucket": Bitbucket,
    "azure": Azure,
    "gitea": Gitea,
}
TRACKERS: dict[str, type[Tracker]] = {
    "jira-cloud": JiraCloud,
    "jira-data-center": JiraDataCenter,
    "github": GitHubIssues,
    "gitlab": GitLabIssues,
    "azure": AzureBoards,
    "gitea": GiteaIssues,
}
PUBLIC_SITES = {
    r"github\.com|[\w-]+\.ghe\.com": "github",
    r"gitlab\.com": "gitlab",
    r"bitbucket\.org": "bitbucket",
    r"dev\.azure\.com|[\w-]+\.visualstudio\.com": "azure",
    r"codeberg\.org|gitea\.com": "gitea",
}


def connect(connection: Connection) -> Host:
    return _adapter(HOSTS, "host", connection)


def connect_tracker(connection: Connection) -> Tracker:
    return _adapter(TRACKERS, "tracker", connection)


def kind_of(address: str) -> str:
    """The kind of a public site. A server's name proves nothing, so for others it is empty."""
    site = origin(web_address(address))
    known = (
        kind for names, kind in PUBLIC_SITES.items() if re.fullmatch(f"https://({names})", site)
    )
    return next(known, "")


def _adapter(kinds: Mapping[str, type[S]], noun: str, connection: Connection) -> S:
    if connection.kind not in kinds:
        raise UserError(f"{connection.kind!r} is no kind of {noun}", f"Use: {', '.join(kinds)}")
    return kinds[connection.kind](connection)
