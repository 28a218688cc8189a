"""Find the host, repository, pull request and token from flags, CI variables or the git remote."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aftershock.cli.console import positive_integer
from aftershock.errors import UserError
from aftershock.hosts.changes import Changes, fetch_pull_request
from aftershock.hosts.ci import Job, current_job
from aftershock.hosts.connection import Connection, origin, refuse_password, web_address
from aftershock.hosts.host import Host
from aftershock.hosts.kinds import HOSTS, connect, kind_of
from aftershock.hosts.model import PullRequest, State, same_commit
from aftershock.hosts.search import matching
from aftershock.repo import git

TOKEN = "AFTERSHOCK_HOST_TOKEN"
# Tokens that other tools keep. Each is sent to its own site only.
SITE_TOKENS = {
    "https://github.com": ("GH_TOKEN", "GITHUB_TOKEN"),
    "https://gitlab.com": ("GITLAB_TOKEN",),
    "https://bitbucket.org": ("BITBUCKET_TOKEN",),
    "https://dev.azure.com": ("AZURE_DEVOPS_EXT_PAT",),
}


def add_host_arguments(parser: ArgumentParser, pull_request_help: str) -> None:
    group = parser.add_argument_group(
        "git host", "In CI, or in a clone from a public site, these are found for you."
    )
    add = group.add_argument
    add("--pull-request", type=positive_integer, metavar="N", help=pull_request_help)
    add("--host", choices=HOSTS, help="the kind of host; gitea is for Forgejo too")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--repository-url", metavar="URL", help="the repository's address")
    where.add_argument(
        "--remote", metavar="NAME", help="or the git remote that has it (default: origin)"
    )
    add("--api-url", metavar="URL", help="the API's address, if it is not in the usual place")
    add("--token-env", metavar="NAME", help=f"the variable with the token (default: {TOKEN})")
    add("--host-user", metavar="EMAIL", help="the account of a Bitbucket API token")


def pull_request_changes(options: Namespace, root: Path) -> tuple[PullRequest, Changes]:
    """Fetch the pull request that the flags name into the clone, and give what to compare."""
    with find_host(options, root) as host:
        pull = host.pull_request(find_number(options, host, root))
        return pull, fetch_pull_request(host, pull, root)


def find_host(options: Namespace, folder: Path, *, needs_token: bool = False) -> Host:
    job = current_job(os.environ)
    if options.repository_url:
        refuse_password(options.repository_url)
        url = web_address(options.repository_url)
    else:
        url = job.url if job and not options.remote else _remote_address(folder, options.remote)
    # What a job knows is true only of its own server.
    local = job if job and origin(job.url) == origin(url) else None
    if not (kind := options.host or (local.kind if local else kind_of(url))):
        remedy = f"Name it with --host: {', '.join(HOSTS)}"
        raise UserError(f"it is not known what kind of host {origin(url)} is", remedy)
    names = [options.token_env] if options.token_env else _token_names(url, job)
    token = next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
    if not token and (needs_token or options.token_env):
        # A token given in place of its variable's name must not be printed.
        remedy = "The variable that --token-env names is empty."
        remedy = remedy if options.token_env else f"Set {' or '.join(names)}."
        raise UserError(f"there is no token for {origin(url)}", remedy)
    api_url = options.api_url or (local.api_url if local and local.kind == kind else "")
    return connect(Connection(kind, url, token, options.host_user or "", api_url))


def find_number(options: Namespace, host: Host, folder: Path) -> int:
    """From the flag, the CI job, or the open pull request of the current branch."""
    if options.pull_request:
        return int(options.pull_request)
    job = current_job(os.environ)
    job = job if job and job.url.casefold() == host.url.casefold() else None
    if job and job.number:
        return job.number
    remedy = "Name it with --pull-request N."
    if not (branch := (job and job.branch) or _ask_git(folder, "branch", "--show-current")):
        raise UserError("neither a CI job nor a branch says which pull request is meant", remedy)
    head = git.find_commit(folder, "HEAD") or ""
    numbers = sorted(
        pull.number
        for pull in matching(host, branch, State.OPEN)
        # A stranger's fork can have a branch of the same name, above all main.
        if pull.source_branch == branch and (not pull.from_fork or same_commit(pull.head, head))
    )
    if len(numbers) != 1:
        some = f"the open pull requests {', '.join(map(str, numbers))}"
        raise UserError(f"'{branch}' has {some if numbers else 'no open pull request'}", remedy)
    return numbers[0]


def _token_names(url: str, job: Job | None) -> list[str]:
    names = SITE_TOKENS.get(origin(url), ())
    if job and origin(job.url) == origin(url):
        return list(dict.fromkeys((TOKEN, *job.tokens, *names)))
    # In a job of Gitea or of an Enterprise server, GITHUB_TOKEN is not for github.com.
    return [TOKEN, *(name for name in names if not job or name not in job.tokens)]


def _remote_address(folder: Path, name: str | None) -> str:
    remedy = "Give the repository's address with --repository-url."
    remotes = _ask_git(folder, "remote").split()
    if not name and not remotes:
        raise UserError("no git remote here says where the repository is", remedy)
    if (name := name or (remotes[0] if len(remotes) == 1 else "origin")) not in remotes:
        raise UserError(f"there is no git remote '{name}'", remedy)
    try:
        return web_address(_ask_git(folder, "remote", "get-url", "--", name))
    except UserError:
        raise UserError(f"the git remote '{name}' is not on a host", remedy) from None


def _ask_git(folder: Path, *words: str) -> str:
    return os.fsdecode(git.run(folder, *words).stdout).strip()
