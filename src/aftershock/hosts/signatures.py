"""The ways in which a webhook delivery proves where it is from."""

import hmac
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from enum import StrEnum

# How far, in seconds, a signed time may be from ours.
TOLERANCE = 300


class Scheme(StrEnum):
    GITHUB = "github"
    GITLAB_TOKEN = "gitlab-token"
    GITLAB_SIGNATURE = "gitlab-signature"
    BITBUCKET = "bitbucket"
    BASIC = "basic"
    GITEA = "gitea"


def is_genuine(scheme: Scheme, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """The names of the headers are in lower case. Nothing passes with an empty secret."""
    if not secret:
        return False
    try:
        expected, given = _proofs(scheme, secret, headers, body)
        return any(hmac.compare_digest(expected.encode(), proof.encode()) for proof in given)
    except (KeyError, ValueError):
        return False


def _proofs(
    scheme: Scheme, secret: str, headers: Mapping[str, str], body: bytes
) -> tuple[str, list[str]]:
    """The right proof, and those that were sent."""
    match scheme:
        case Scheme.GITHUB:
            return f"sha256={_digest(secret, body)}", [headers["x-hub-signature-256"]]
        case Scheme.BITBUCKET:
            return f"sha256={_digest(secret, body)}", [headers["x-hub-signature"]]
        case Scheme.GITEA:
            names = ("x-gitea-signature", "x-forgejo-signature")
            return _digest(secret, body), [headers.get(name, "") for name in names]
        case Scheme.GITLAB_TOKEN:
            return secret, [headers["x-gitlab-token"]]
        case Scheme.BASIC:
            pair = b64decode(headers["authorization"].removeprefix("Basic "), validate=True)
            return secret, [pair.decode().partition(":")[2]]
        case Scheme.GITLAB_SIGNATURE:
            moment = headers["webhook-timestamp"]
            key = b64decode(secret.removeprefix("whsec_"), validate=True)
            if not key or abs(int(moment) - int(time.time())) > TOLERANCE:
                raise ValueError("no key, or an old signature")
            signed = f"{headers['webhook-id']}.{moment}.".encode() + body
            proof = b64encode(hmac.digest(key, signed, "sha256")).decode()
            return f"v1,{proof}", headers["webhook-signature"].split()


def _digest(secret: str, body: bytes) -> str:
    return hmac.digest(secret.encode(), body, "sha256").hex()
