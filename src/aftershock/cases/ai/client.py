"""The chat completions call of an OpenAI-compatible endpoint."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from aftershock.cases.ai.settings import AiSettings
from aftershock.wording import printable

MAX_REPLY_BYTES = 1_000_000
MAX_PAUSE_SECONDS = 30
PATH = "/chat/completions"
BAD_REQUEST = (400, 422)
TRANSIENT = (408, 409, 429)

T = TypeVar("T")


class Failure(Exception):
    def __init__(self, cause: str, status: int = 0, pause: float = 0) -> None:
        super().__init__(cause)
        self.status = status
        self.pause = pause

    @property
    def may_pass(self) -> bool:
        return not self.status or self.status in TRANSIENT or self.status >= 500


class Chat:
    def __init__(self, settings: AiSettings, http: httpx.Client) -> None:
        self._settings = settings
        self._http = http
        self._takes_options = True

    def ask(
        self,
        messages: Sequence[Mapping[str, str]],
        options: Mapping[str, object],
        read: Callable[[str, bool], T | None],
        before_attempt: Callable[[], None],
    ) -> T:
        """`read` gets the text and whether it was cut off, and gives None to have another try."""

        def attempt() -> T:
            before_attempt()
            reply = read(*self._complete(messages, options))
            if reply is None:
                raise Failure("the reply is not the JSON that was asked for")
            return reply

        return Retrying(
            stop=stop_after_attempt(self._settings.attempts),
            wait=self._pause,
            retry=retry_if_exception(lambda error: isinstance(error, Failure) and error.may_pass),
            reraise=True,
        )(attempt)

    def _pause(self, state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        asked = error.pause if isinstance(error, Failure) else 0
        doubling = self._settings.pause_seconds * 2.0 ** (state.attempt_number - 1)
        return min(MAX_PAUSE_SECONDS, max(asked, doubling))

    def _complete(
        self, messages: Sequence[Mapping[str, str]], options: Mapping[str, object]
    ) -> tuple[str, bool]:
        plain = {"model": self._settings.model, "messages": messages}
        if self._takes_options:
            try:
                return _choice(self._post({**plain, **options}))
            except Failure as failure:
                if failure.status not in BAD_REQUEST:
                    raise
        # Servers differ in the options that they know, and all do without.
        body = self._post(plain)
        self._takes_options = False
        return _choice(body)

    def _post(self, request: Mapping[str, object]) -> bytes:
        settings = self._settings
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        headers |= {"Authorization": f"Bearer {settings.key}"} if settings.key else {}
        deadline = time.monotonic() + settings.timeout_seconds
        body = bytearray()
        try:
            url = httpx.URL(settings.url)
            url = url.copy_with(path=url.path.rstrip("/").removesuffix(PATH) + PATH)
            # A redirect is not followed, since it would take the diff elsewhere.
            with self._http.stream(
                "POST",
                url,
                content=json.dumps(request),
                headers=headers,
                timeout=settings.timeout_seconds,
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise Failure(f"the reply is over {MAX_REPLY_BYTES // 10**6} MB")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise Failure(f"no answer came within {settings.timeout_seconds:g} seconds") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Failure(f"the server cannot be reached: {self._shown(str(error))}") from None
        if not response.is_success:
            pause = response.headers.get("Retry-After", "")
            cause = f"the server answered {response.status_code} {self._shown(_complaint(body))}"
            raise Failure(
                cause.strip(), response.status_code, float(pause) if pause.isdecimal() else 0
            )
        return bytes(body)

    def _shown(self, text: str) -> str:
        key = self._settings.key
        return printable((text.replace(key, "[key]") if key else text)[:200].rstrip("."))


def _complaint(body: bytearray) -> str:
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _choice(body: bytes) -> tuple[str, bool]:
    try:
        choice = json.loads(body)["choices"][0]
        content = choice["message"].get("content")
        return content if isinstance(content, str) else "", choice.get("finish_reason") == "length"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure("the reply is no chat completion") from None
