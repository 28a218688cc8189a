"""Turn a webhook request into events, if it is genuine. Nothing here asks the host."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import unquote_to_bytes

from aftershock.hosts.errors import MISSHAPEN, BadDelivery
from aftershock.hosts.events import Event, Ignored
from aftershock.hosts.host import Host
from aftershock.hosts.signatures import Scheme, is_genuine

# GitHub and GitLab send nothing larger.
MOST_BYTES = 25 << 20


def read_delivery(
    host: Host, secret: str, headers: Mapping[str, str], body: bytes, scheme: Scheme | None = None
) -> list[Event]:
    """At least one event, or BadDelivery.

    The scheme is the caller's or the host's usual one. Headers never choose it: a forger would
    name the weakest.
    """
    if len(body) > MOST_BYTES:
        cause = f"the delivery is larger than {MOST_BYTES >> 20} MiB"
        raise BadDelivery(cause, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    scheme = scheme or host.schemes[0]
    headers = {name.lower(): value for name, value in headers.items()}
    # Of a form, GitHub signs the whole and Gitea only the JSON.
    if not is_genuine(scheme, secret, headers, _json(body) if scheme == Scheme.GITEA else body):
        cause = f"the delivery does not prove the secret by the scheme '{scheme}'"
        raise BadDelivery(cause, HTTPStatus.UNAUTHORIZED)
    try:
        return host.read_events(headers, json.loads(_json(body))) or [Ignored("an empty push")]
    except MISSHAPEN:
        cause = f"the delivery is not in the form that {host.name} sends"
        raise BadDelivery(cause, HTTPStatus.BAD_REQUEST) from None


def _json(body: bytes) -> bytes:
    """GitHub sends a form unless it is told otherwise."""
    if body.startswith(b"payload="):
        return unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    return body
