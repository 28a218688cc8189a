"""Keep one comment on a pull request up to date."""

import re
import time
from contextlib import suppress
from enum import StrEnum

from aftershock.errors import UserError
from aftershock.hosts.errors import HostDown, NotFound, Refused
from aftershock.hosts.host import Host
from aftershock.hosts.model import SOME_APP, Comment

DEFAULT_KEY = "report"
CUT = "*The rest is left out, because the host limits the size of a comment.*"
FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


def keep_comment(host: Host, number: int, markdown: str, key: str = DEFAULT_KEY) -> Outcome:
    """Afterwards the token's account has one comment with this key, and it holds the Markdown."""
    mark = marker(key)
    text = fit(f"{mark}\n\n{host.as_text(_plain_lines(markdown))}", host.comment_limit)
    # On some hosts an issue's number would do as well, and the issue would get the comment.
    host.pull_request(number)
    account = host.own_account()

    def own() -> list[Comment]:
        return [
            comment
            for comment in host.comments(number)
            if comment.account == account and comment.text.startswith(mark)
        ]

    found = own()
    if outcome := _settle(host, found, text):
        return outcome
    patience = host.connection.patience
    for attempt in range(1, patience.attempts + 1):
        try:
            host.add_comment(number, text)
            break
        except HostDown as error:
            if error.retry_after:
                raise
            # The comment may have arrived although the answer did not.
            time.sleep(patience.pause * attempt)
            if {*own()} - {*found}:
                break
            if error.timed_out or attempt == patience.attempts:
                raise
    # Two jobs can both have found none. Both then keep the oldest.
    with suppress(HostDown):
        if len(added := [comment for comment in own() if comment not in found]) > 1:
            _settle(host, added, text)
    return Outcome.CREATED


def marker(key: str) -> str:
    """An unused link definition shows on no host. Bitbucket would print an HTML comment."""
    if not re.fullmatch(r"[\w.:/+-]{1,100}", key):
        raise UserError(
            f"{key!r} cannot be a comment's key",
            "Use up to 100 letters, digits and characters from: _ . : / + -",
        )
    return f"[//]: # (aftershock {key})"


def fit(markdown: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8. A cut closes the code block and details that it falls in."""
    if len(markdown.encode()) <= limit:
        return markdown
    kept: list[str] = []
    room = limit - len(f"\n\n{CUT}")
    fence, depth, ending = "", 0, ""
    for line in markdown.split("\n"):
        found = FENCE.match(line)
        if not fence:
            fence = found[1] if found else ""
            tags = re.sub(r"`[^`]*`", "", line)
            depth = max(0, depth + tags.count("<details") - tags.count("</details>"))
        elif found and found[1].startswith(fence) and line.strip() == found[1]:
            fence = ""
        closing = (fence and f"\n{fence}") + "\n\n</details>" * depth
        size = len(line.encode()) + 1
        if size + len(closing) > room:
            if size > limit // 2:
                # Leaving out a line this long could leave nothing.
                kept.append(line.encode()[: max(0, room - len(ending) - 1)].decode(errors="ignore"))
            break
        kept.append(line)
        room -= size
        ending = closing
    return "\n".join(kept) + f"{ending}\n\n{CUT}"


def _settle(host: Host, comments: list[Comment], text: str) -> Outcome | None:
    """Put the text in the oldest one that is ours, and delete ours after it."""
    outcome = None
    for comment in comments:
        same = _plain_lines(comment.text) == text
        uncertain = comment.account == SOME_APP
        with suppress(NotFound, *([Refused] if uncertain else [])):
            if uncertain or not (same or outcome):
                host.edit_comment(comment, text)
            if outcome:
                host.delete_comment(comment)
            outcome = outcome or (Outcome.UNCHANGED if same else Outcome.UPDATED)
    return outcome


def _plain_lines(text: str) -> str:
    """Text as hosts store it. A file name that is not UTF-8 leaves what cannot be sent."""
    return re.sub(r"\r\n?", "\n", text).replace("\0", "").encode(errors="replace").decode().rstrip()
