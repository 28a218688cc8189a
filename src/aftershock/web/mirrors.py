"""This machine's bare copies of the repositories. Any of them may be deleted at any time."""

import os
import shutil
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from urllib.parse import unquote, urlsplit

from django.conf import settings
from filelock import FileLock, Timeout

from aftershock.errors import UserError
from aftershock.hosts.connection import Connection as HostConnection
from aftershock.hosts.connection import Patience, web_address
from aftershock.hosts.errors import HostError
from aftershock.hosts.kinds import connect
from aftershock.hosts.remote import NoSuchRef, Remote
from aftershock.repo.repository import Repository as Git
from aftershock.repo.snapshots import Snapshot
from aftershock.rules import Doubt
from aftershock.web.models import Connection, Repository
from aftershock.web.vault import unseal

# The time of this file in a mirror is when its last whole fetch began.
STAMP = "aftershock-fetched"
# How long a page waits for a fetch, which then goes on without it.
PATIENCE_SECONDS = 8
CHECK_SECONDS = 30
# How old a mirror may be for the pages that speak of the latest commit.
FRESH_SECONDS = 30

_fetching: dict[Path, tuple[float, Future[None]]] = {}
_fetching_lock = Lock()


def remote_of(repository: Repository) -> Remote:
    url, token = repository.url, unseal(repository.sealed_token)
    if repository.kind and url.startswith(("http://", "https://")):
        with connect(HostConnection(repository.kind, url, token, repository.user)) as host:
            return host.remote()
    return Remote(url, token, repository.user or "git", allow_local=True)


def check_access(repository: Repository) -> None:
    """Ask for a ref that no repository has. Only one that can be read says that it lacks it."""
    remote = replace(remote_of(repository), patience=Patience(git_timeout=CHECK_SECONDS))
    with TemporaryDirectory() as scratch, suppress(NoSuchRef):
        Git(Path(scratch)).git("init", "--quiet", "--bare")
        remote.fetch(Path(scratch), "refs/aftershock/probe", "refs/aftershock/probe")


def hosted_name(repository: Repository) -> str:
    """The `group/project` by which commits may name its tickets."""
    if Path(repository.url).is_absolute():
        return ""
    return unquote(urlsplit(web_address(repository.url)).path).strip("/")


def fetched_at(repository: Repository) -> float:
    return _stamp(_folder(repository))


def fetch(repository: Repository) -> Git:
    """For a job, which can wait."""
    _fetch(remote_of(repository), _folder(repository), time.time())
    return Git(_folder(repository))


def fetch_briefly(repository: Repository, *, unless_within: float = 0) -> None:
    """For a page. A fetch that began in the last so many seconds will do, even one that failed."""
    folder, now = _folder(repository), time.time()
    if _stamp(folder) >= (wanted := now - unless_within):
        return
    with _fetching_lock:
        began, future = _fetching.get(folder, (0, Future()))
        # Behind a fetch that hangs, no more are lined up.
        hangs = began and not future.done() and began < now - PATIENCE_SECONDS
        if began < wanted and not hangs:
            remote = remote_of(repository)
            began, future = _fetching[folder] = now, Future()
            arguments = [future, remote, folder, wanted]
            Thread(target=_fetch_for, args=arguments, daemon=True).start()
    try:
        future.result(max(0, began + PATIENCE_SECONDS - now))
    except TimeoutError:
        raise UserError(f"{repository} is still being fetched", "Try again shortly.") from None


def open_mirror(repository: Repository, *, fresh: bool = False) -> Git:
    """For a page. If the host is down, what was fetched before will do."""
    stamp = fetched_at(repository)
    refreshed = repository.refreshed.timestamp() if repository.refreshed else 0
    if not stamp:
        fetch_briefly(repository)
    elif fresh or stamp < refreshed:
        with suppress(UserError):
            fetch_briefly(repository, unless_within=min(FRESH_SECONDS, time.time() - refreshed))
    return Git(_folder(repository))


def open_with(repository: Repository, *refs: str) -> Git:
    """For a page that names refs, which may have been pushed a moment ago."""
    git = open_mirror(repository)
    if len(git.find_commits(refs)) < len(set(refs)):
        with suppress(UserError):
            fetch_briefly(repository)
    return git


def fetch_if_lacking(repository: Repository, *commits: str) -> Git:
    git = Git(_folder(repository))
    if fetched_at(repository) and len(git.find_commits(commits)) == len(set(commits)):
        return git
    return fetch(repository)


def tip_of(connection: Connection, git: Git | None = None) -> Snapshot:
    git = git or open_mirror(connection.repository)
    if not (commit := git.find_commits([connection.tip]).get(connection.tip)):
        branch = f"branch '{connection.branch}'" if connection.branch else "default branch"
        raise UserError(f"{connection} has no {branch}", "Choose a branch in the impact settings.")
    return Snapshot(git, commit)


def remove_unused() -> None:
    present = list((settings.DATA / "mirrors").glob("*.git"))
    for folder in set(present).difference(map(_folder, Repository.objects.all())):
        with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
            shutil.rmtree(folder, ignore_errors=True)


def _folder(repository: Repository) -> Path:
    address = sha256(repository.url.encode()).hexdigest()[:12]
    return Path(settings.DATA, "mirrors", f"{repository.pk}-{address}.git")


def _stamp(folder: Path) -> float:
    try:
        return (folder / STAMP).stat().st_mtime
    except FileNotFoundError:
        return 0


def _fetch_for(future: Future[None], remote: Remote, folder: Path, wanted: float) -> None:
    try:
        _fetch(remote, folder, wanted)
        future.set_result(None)
    except Exception as error:
        future.set_exception(error)


def _fetch(remote: Remote, folder: Path, wanted: float) -> None:
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if (stamp := _stamp(folder)) >= wanted:
            return
        began = time.time()
        if not (stamp and _update(remote, folder)):
            _copy_afresh(remote, folder)
        (folder / STAMP).touch()
        os.utime(folder / STAMP, (began, began))


def _update(remote: Remote, folder: Path) -> bool:
    """False if the fault may be the mirror's, such as a lock file that a killed git left."""
    try:
        remote.refresh_mirror(folder)
    except (UserError, Doubt) as error:
        if isinstance(error, HostError) and type(error) is not HostError:
            raise
        return False
    return True


def _copy_afresh(remote: Remote, folder: Path) -> None:
    for leftover in folder.parent.glob(f"{folder.stem}.*.new"):
        shutil.rmtree(leftover, ignore_errors=True)
    # The git of a killed worker may still be writing to its own draft.
    draft = folder.with_suffix(f".{time.time_ns()}.new")
    remote.refresh_mirror(draft)
    old = draft.with_suffix(".old.new")
    if folder.exists():
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
