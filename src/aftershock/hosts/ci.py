"""What each host's CI says of the job that is running."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aftershock.hosts.connection import web_address
from aftershock.hosts.errors import MISSHAPEN

Variables = Mapping[str, str]
# Where each kind of workflow event has its pull request.
EVENT_PLACES: tuple[tuple[str | int, ...], ...] = (
    ("pull_request",),
    ("workflow_run", "pull_requests", 0),
    ("issue",),
)


class Job(NamedTuple):
    kind: str
    url: str
    # Of its pull request, or 0.
    number: int
    branch: str
    # The variables that can hold a token for this server.
    tokens: tuple[str, ...]
    api_url: str = ""


def current_job(variables: Variables) -> Job | None:
    for read in (_actions, _gitlab, _bitbucket, _azure):
        with suppress(KeyError):
            job = read(variables)
            if job:
                return job._replace(url=web_address(job.url))
    return None


def _actions(variables: Variables) -> Job:
    """Gitea and Forgejo set GitHub's variables too."""
    url = f"{variables['GITHUB_SERVER_URL']}/{variables['GITHUB_REPOSITORY']}"
    api_url, ref = variables.get("GITHUB_API_URL", ""), variables.get("GITHUB_REF", "")
    merging = re.fullmatch(r"refs/pull/([0-9]+)/\w+", ref)
    number = int(merging[1]) if merging else _number_in_event(variables)
    if {"GITEA_ACTIONS", "FORGEJO_ACTIONS"} & {*variables} or api_url.endswith("/api/v1"):
        tokens = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN")
        return Job("gitea", url, number, _branch(ref), tokens, api_url)
    return Job("github", url, number, _branch(ref), ("GH_TOKEN", "GITHUB_TOKEN"), api_url)


def _number_in_event(variables: Variables) -> int:
    with suppress(OSError, *MISSHAPEN):
        event = json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_bytes())
        for place in EVENT_PLACES:
            with suppress(*MISSHAPEN):
                found = event
                for step in place:
                    found = found[step]
                return int(found["number"])
    return 0


def _gitlab(variables: Variables) -> Job:
    # The pipeline of a fork's request runs in the fork. CI_JOB_TOKEN may not write comments.
    url = variables.get("CI_MERGE_REQUEST_PROJECT_URL") or variables["CI_PROJECT_URL"]
    number = _number(variables, "CI_MERGE_REQUEST_IID")
    branch = variables.get("CI_COMMIT_BRANCH", "")
    return Job("gitlab", url, number, branch, ("GITLAB_TOKEN",), variables["CI_API_V4_URL"])


def _bitbucket(variables: Variables) -> Job:
    url = f"https://bitbucket.org/{variables['BITBUCKET_REPO_FULL_NAME']}"
    number = _number(variables, "BITBUCKET_PR_ID")
    return Job("bitbucket", url, number, variables.get("BITBUCKET_BRANCH", ""), ())


def _azure(variables: Variables) -> Job | None:
    url, branch = variables["BUILD_REPOSITORY_URI"], _branch(variables["BUILD_SOURCEBRANCH"])
    provider = variables["BUILD_REPOSITORY_PROVIDER"]
    if provider == "TfsGit":
        number = _number(variables, "SYSTEM_PULLREQUEST_PULLREQUESTID")
        return Job("azure", url, number, branch, ("SYSTEM_ACCESSTOKEN",))
    if provider.startswith("GitHub"):
        number = _number(variables, "SYSTEM_PULLREQUEST_PULLREQUESTNUMBER")
        return Job("github", url, number, branch, ())
    return None


def _number(variables: Variables, name: str) -> int:
    text = variables.get(name, "")
    return int(text) if text.isdecimal() else 0


def _branch(ref: str) -> str:
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
