"""Fetch a pull request or a push, and find the two commits to compare.

Only refs below refs/aftershock/ are written. Two calls must not work in one folder at once.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aftershock.hosts.errors import HostError, NotFound, Refused
from aftershock.hosts.events import Push
from aftershock.hosts.host import Host
from aftershock.hosts.model import PullRequest, State
from aftershock.hosts.remote import NoSuchRef, Remote
from aftershock.repo import git

REFS = "refs/aftershock"
FULL_HASH = 40


class Changes(NamedTuple):
    # Full hashes. They are equal if nothing changed.
    base: str
    head: str
    # Says so if these are not the commits that one would expect.
    notice: str = ""


def fetch_pull_request(host: Host, pull: PullRequest, folder: Path) -> Changes:
    """What a pull request does, from where it left its target. Its state does not matter."""
    if not (pull.head and pull.base):
        # Lists and webhooks leave some things out.
        whole = host.pull_request(pull.number)
        pull = replace(pull, head=pull.head or whole.head, base=whole.base)
    clone = _Clone(folder, host.remote())
    tip = clone.branch(pull.target_branch, f"pulls/{pull.number}/target")
    head = _fetch_head(host, pull, clone)
    merge = clone.commit(pull.merge_commit)
    if not head:
        return _as_merged(pull, merge, clone)
    # After a fast-forward, the parent of the merged commit is only the last but one of the branch.
    before_merge = clone.parents(merge)[:1] if merge and merge != head else []
    targets = [*before_merge, pull.base, tip] if pull.state is State.MERGED else [tip, pull.base]
    base = ""
    for target in targets:
        base = clone.merge_base(clone.commit(target), head) or base
        # A target that already has the head cannot show where the branch left it.
        if base not in ("", head):
            return Changes(base, head)
    if base and pull.state is not State.MERGED:
        return Changes(base, head)
    raise HostError(
        f"no commit shows where pull request {pull.number} left '{pull.target_branch}'",
        "Compare two commits instead.",
    )


def fetch_push(remote: Remote, push: Push, base_branch: str, folder: Path) -> Changes | None:
    """What a push to the base branch brought, or what another branch holds against that one.

    None if there is nothing to compare with: the branch was deleted, or the base branch is new.
    """
    if push.deleted or (push.created and push.branch == base_branch):
        return None
    clone = _Clone(folder, remote)
    if not (head := clone.present(push.after)):
        clone.branch(push.branch, "push/head")
    if not (head := head or clone.commit(push.after)):
        raise NotFound(f"the pushed commit {push.after[:7]} is no longer on {remote.url}")
    if push.branch != base_branch:
        # If it has been merged since, the base branch no longer shows where it left.
        base = clone.merge_base(clone.branch(base_branch, "push/base"), head)
        if base == head:
            base = clone.commit(push.before) or head
        if not base:
            raise HostError(f"'{push.branch}' shares no history with '{base_branch}'")
        return Changes(base, head)
    if not (base := clone.commit(push.before)):
        raise NotFound(f"the commit that the push replaced, {push.before[:7]}, is gone")
    if clone.merge_base(base, head) == base:
        return Changes(base, head)
    return Changes(base, head, "The push was forced, so the changes include what it took away.")


def _fetch_head(host: Host, pull: PullRequest, clone: "_Clone") -> str:
    for remote, ref in host.head_refs(pull):
        # A fork can be deleted or private. The repository itself has just been fetched from.
        with suppress(NotFound, Refused):
            remote.fetch(clone.folder, ref, f"{REFS}/pulls/{pull.number}/head")
        if head := clone.present(pull.head):
            return head
    return clone.commit(pull.head)


def _as_merged(pull: PullRequest, merge: str, clone: "_Clone") -> Changes:
    """The head is gone, as on Bitbucket once a squashed branch has been deleted."""
    if merge:
        parents = clone.parents(merge)
        # A commit with one parent may be the last of several that were rebased.
        base = parents[0] if len(parents) > 1 else clone.merge_base(clone.commit(pull.base), merge)
        if base not in ("", merge):
            return Changes(base, merge, "The branch is gone, so its merged form is compared.")
    raise NotFound(
        f"the head of pull request {pull.number} cannot be fetched",
        "Its branch was deleted or rewritten, or it is in a fork that the token may not read.",
    )


class _Clone(NamedTuple):
    """Each method gives full hashes, and an empty one for a commit that is not to be had."""

    folder: Path
    remote: Remote

    def branch(self, name: str, kept_as: str) -> str:
        return self._fetch(f"refs/heads/{name}", kept_as)

    def commit(self, known_as: str) -> str:
        if (found := self.present(known_as)) or len(known_as) < FULL_HASH:
            return found
        return self._fetch(known_as, f"commits/{known_as}")

    def present(self, known_as: str) -> str:
        # Plain rev-parse would prefer a branch that is named like the abbreviated hash.
        found = self._lines("rev-parse", f"--disambiguate={known_as}") if known_as else []
        return found[0] if len(found) == 1 else ""

    def parents(self, commit: str) -> list[str]:
        return self._lines("rev-parse", f"{commit}^@")

    def merge_base(self, one: str, other: str) -> str:
        return "".join(self._lines("merge-base", one, other)) if one else ""

    def _fetch(self, source: str, kept_as: str) -> str:
        with suppress(NoSuchRef):
            return self.remote.fetch(self.folder, source, f"{REFS}/{kept_as}")
        return ""

    def _lines(self, *words: str) -> list[str]:
        done = git.run(self.folder, *words)
        return [] if done.returncode else done.stdout.decode().split()
