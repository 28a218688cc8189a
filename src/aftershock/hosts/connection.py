"""Where a host or tracker is, and how to sign in there."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit

from aftershock.errors import UserError

# Git's short form for SSH. Without a user, a port or a slash shows a mistyped URL.
SCP_ADDRESS = re.compile(r"(?:\w[\w.-]*@|(?![^:]*:\d*/))(\w[\w.-]+):([^\s:@]+)")
# Hosts that take SSH under another name than their pages have.
SSH_NAMES = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}


class Patience(NamedTuple):
    """In seconds. A page that someone is waiting for wants less than a background job."""

    # For one answer of an API.
    timeout: float = 30
    attempts: int = 4
    # Before the second attempt. It doubles each time.
    pause: float = 0.5
    # A rate limit that lasts longer is not waited out.
    longest_pause: float = 65
    # For one git command.
    git_timeout: float = 1800


@dataclass(frozen=True)
class Connection:
    # A key of `kinds.HOSTS` or `kinds.TRACKERS`.
    kind: str
    # The repository's page or clone address; for Jira, the site. Kept as `web_address` gives it.
    url: str
    token: str = field(default="", repr=False)
    # For a token that goes with a name, as Atlassian's API tokens go with an email address.
    user: str = ""
    # Where the API is, if not in the usual place.
    api_url: str = ""
    patience: Patience = field(default=Patience())

    def __post_init__(self) -> None:
        for address in (self.url, self.api_url):
            refuse_password(address)
        object.__setattr__(self, "url", web_address(self.url))
        object.__setattr__(self, "api_url", self.api_url and web_address(self.api_url))
        object.__setattr__(self, "token", clean_token(self.token))


def clean_token(token: str) -> str:
    """A pasted token often ends in a line break. One inside it would start another header."""
    if not re.fullmatch(r"[!-~]*", token.strip()):
        raise UserError("the token has a space or a character that no token has", "Copy it again.")
    return token.strip()


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def redact(text: str, token: str, authorization: str) -> str:
    """A server's complaint can repeat what it was sent."""
    for secret in filter(None, (authorization.partition(" ")[2], token)):
        text = text.replace(secret, "[token]")
    return text


def refuse_password(address: str) -> None:
    if split_address(address).password:
        raise UserError("the address holds a password", "Take it out, and give it as the token.")


def split_address(address: str) -> SplitResult:
    try:
        parts = urlsplit(address.strip())
        parts.port  # noqa: B018 - reading it checks it
    except ValueError:
        raise _bad_address() from None
    return parts


def web_address(address: str) -> str:
    """The page that an HTTP or SSH address leads to, with no user, query, `.git` or last slash."""
    if scp := SCP_ADDRESS.fullmatch(address.strip()):
        address = f"ssh://{scp[1]}/{scp[2]}"
    parts = split_address(address)
    name, scheme = parts.hostname or "", parts.scheme
    names = [unquote(piece) for piece in parts.path.split("/") if piece]
    if (
        scheme not in ("http", "https", "ssh")
        or not re.fullmatch(r"[\w:][\w.:-]*", name)
        or {".", ".."} & {*names}
    ):
        raise _bad_address()
    port = parts.port
    if scheme == "ssh":
        scheme, port, name = "https", None, SSH_NAMES.get(name, name)
        if len(names) == 4 and name == "dev.azure.com":
            names = [names[1], names[2], "_git", names[3]]
        elif len(names) == 4 and name == "vs-ssh.visualstudio.com":
            name, names = f"{names[1].lower()}.visualstudio.com", [names[2], "_git", names[3]]
    if name in SSH_NAMES.values():
        # These answer plain HTTP only with a redirect, by when the token has been sent.
        scheme = "https"
    server = f"[{name}]" if ":" in name else name
    if port and port != {"http": 80, "https": 443}[scheme]:
        server += f":{port}"
    return "/".join([f"{scheme}://{server}", *map(segment, names)]).removesuffix(".git")


def origin(url: str) -> str:
    return "/".join(url.split("/")[:3])


def segment(text: str) -> str:
    """Text as one step of a URL's path."""
    return quote(text, safe="", errors="replace")


def _bad_address() -> UserError:
    # The address is not repeated, because it may hold a credential.
    return UserError(
        "the address is not an HTTP or SSH address",
        "Give one such as https://git.example.com/team/shop",
    )
