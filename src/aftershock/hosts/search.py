"""Find pull requests, in the same way on every host."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from aftershock.errors import UserError
from aftershock.hosts.errors import NotFound
from aftershock.hosts.host import Host
from aftershock.hosts.model import PullRequest, State, is_hash, same_commit

# GitHub refuses a longer query.
LONGEST_TEXT = 200
# Each result that is only a number costs a request, and not every one will match.
MOST_LOOKED_UP = 100


def search(
    host: Host, text: str = "", state: State | None = None, limit: int = 30
) -> list[PullRequest]:
    """The one with this number, then those with the text in their title, author or branches."""
    return list(islice(matching(host, text, state), limit))


def matching(host: Host, text: str = "", state: State | None = None) -> Iterator[PullRequest]:
    """Like `search`, but asks the host only as far as the caller reads."""
    text = text.strip()
    numbered = re.fullmatch(r"[#!]?([0-9]{1,9})", text)
    number = int(numbered[1]) if numbered else None
    folded = text.casefold()
    for pull in _candidates(host, text, number, state):
        fields = (pull.title, pull.author, pull.source_branch, pull.target_branch)
        found = pull.number == number or any(folded in field.casefold() for field in fields)
        if found and state in (None, pull.state):
            yield pull


def merged_as(host: Host, commit: str) -> PullRequest | None:
    """The pull request whose merge, squash or rebase put this commit at its target's tip."""
    if not is_hash(commit):
        raise UserError(f"{commit!r} is not a commit's hash")
    with suppress(NotFound):
        return next((pull for pull in host.near_commit(commit) if is_merged_as(pull, commit)), None)
    return None


def is_merged_as(pull: PullRequest, commit: str) -> bool:
    # A fast-forward makes no commit of its own.
    made = (pull.merge_commit or pull.head, pull.squash_commit)
    return pull.state is State.MERGED and any(same_commit(commit, one) for one in made)


def _candidates(
    host: Host, text: str, number: int | None, state: State | None
) -> Iterator[PullRequest]:
    """Each once. Hosts' own searches match only whole words or some fields, so they come last."""
    seen: set[int] = set()

    def unseen(found: PullRequest | int) -> Iterator[PullRequest]:
        number = found if isinstance(found, int) else found.number
        if number not in seen:
            seen.add(number)
            with suppress(NotFound):
                yield host.pull_request(found) if isinstance(found, int) else found

    if number:
        yield from unseen(number)
    count = 0
    for pull in islice(host.latest(state), host.scanned if text else None):
        count += 1
        yield from unseen(pull)
    if count == host.scanned and 0 < len(text) <= LONGEST_TEXT:
        most = len(seen) + MOST_LOOKED_UP
        for found in host.look_up(text, state):
            yield from unseen(found)
            if len(seen) >= most:
                return
