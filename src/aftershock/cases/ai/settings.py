"""Which model to ask, and how much."""

import re
from dataclasses import asdict, dataclass, field
from urllib.parse import urlsplit

from aftershock.errors import UserError

MIN_CONTEXT_TOKENS = 2048


@dataclass(frozen=True)
class AiSettings:
    # What comes before /chat/completions.
    url: str
    model: str
    key: str = field(default="", repr=False)
    # What one request and its reply may take up.
    context_tokens: int = 16_000
    max_candidates: int = 150
    # A project with no more cases than this has all of its undecided ones sent.
    small_project: int = 250
    batch_size: int = 30
    timeout_seconds: float = 120
    attempts: int = 3
    # Before the second attempt. It doubles from there.
    pause_seconds: float = 1

    def __post_init__(self) -> None:
        # The messages leave the values out, which may hold a secret.
        try:
            parts = urlsplit(self.url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or re.search(r"[\0-\x20]", self.url):
            remedy = "Give one such as http://localhost:8080/v1"
            raise UserError("the model's address is no http or https URL", remedy)
        if "@" in parts.netloc:
            raise UserError("the model's address holds a password", "Give it as the key instead.")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise UserError("the model's key holds a space or another character that no key has")
        if not self.model.strip():
            raise UserError("the model has no name")
        if self.context_tokens < MIN_CONTEXT_TOKENS:
            raise UserError(f"the model needs a context of {MIN_CONTEXT_TOKENS:,} tokens or more")
        if min(self.max_candidates, self.batch_size, self.attempts, self.timeout_seconds) <= 0:
            raise UserError("the model's limits must be above 0")

    def public(self) -> dict[str, object]:
        return asdict(self) | {"key": ""}
