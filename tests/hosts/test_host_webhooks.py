import hmac
import time
from base64 import b64encode
from http import HTTPStatus
from urllib.parse import urlencode

import pytest
from standin import ZEROS, hub_signature
from standins import STAND_INS

from aftershock.hosts.errors import BadDelivery
from aftershock.hosts.events import Action, Ignored, Push
from aftershock.hosts.signatures import Scheme, is_genuine
from aftershock.hosts.webhooks import MOST_BYTES, read_delivery

A, B, C = "a" * 40, "b" * 40, "c" * 40


@pytest.fixture
def read(stand_in, host):
    def read(name, payload):
        return read_delivery(host, "secret", *stand_in.delivery(name, payload, "secret"))

    return read


def status_of(*arguments):
    with pytest.raises(BadDelivery) as caught:
        read_delivery(*arguments)
    return caught.value.status


def test_githubs_published_example_verifies():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"x-hub-signature-256": f"sha256={digest}"}
    assert is_genuine(Scheme.GITHUB, "It's a Secret to Everybody", headers, b"Hello, World!")
    assert not is_genuine(Scheme.GITHUB, "It's a Secret to Everybody", headers, b"Hello, World?")


def test_the_published_example_of_gitlabs_signing_scheme_verifies_only_in_its_time(monkeypatch):
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    assert not is_genuine(Scheme.GITLAB_SIGNATURE, secret, headers, body)
    monkeypatch.setattr(time, "time", lambda: 1614265400)
    assert is_genuine(Scheme.GITLAB_SIGNATURE, secret, headers, body)
    assert not is_genuine(Scheme.GITLAB_SIGNATURE, secret, headers, body + b" ")


@pytest.mark.parametrize("scheme", Scheme)
def test_a_proof_by_another_scheme_or_a_garbled_one_does_not_count(scheme):
    secret, body = "c2VjcmV0", b"{}"
    proofs = {
        Scheme.GITHUB: {"x-hub-signature-256": hub_signature(secret, body)},
        Scheme.BITBUCKET: {"x-hub-signature": hub_signature(secret, body)},
        Scheme.GITEA: {"x-forgejo-signature": hub_signature(secret, body).removeprefix("sha256=")},
        Scheme.GITLAB_TOKEN: {"x-gitlab-token": secret},
        Scheme.BASIC: {"authorization": "Basic " + b64encode(f":{secret}".encode()).decode()},
    }
    now = str(int(time.time()))
    signature = b64encode(hmac.digest(b"secret", f"1.{now}.{{}}".encode(), "sha256")).decode()
    proofs[Scheme.GITLAB_SIGNATURE] = {
        "webhook-id": "1",
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature}",
    }
    passing = [name for name, proof in proofs.items() if is_genuine(scheme, secret, proof, body)]
    assert passing == [scheme]
    for junk in ("", "é\udce9", "9" * 5000):
        assert not is_genuine(scheme, secret, dict.fromkeys(proofs[scheme], junk), body)


@pytest.mark.parametrize("kind", ["gitlab"])
def test_the_connection_chooses_the_scheme(stand_in, host):
    headers, body = stand_in.delivery(*stand_in.push_event("main", A, B, False), "c2VjcmV0")
    assert read_delivery(host, "c2VjcmV0", headers, body) == [Push("main", A, B)]
    status = status_of(host, "c2VjcmV0", headers, body, Scheme.GITLAB_SIGNATURE)
    assert status == HTTPStatus.UNAUTHORIZED


def test_an_oversized_body_is_refused_however_it_is_signed(stand_in, host):
    body = b" " * MOST_BYTES + b"{}"
    headers = stand_in.event_headers("push", "secret", body)
    assert status_of(host, "secret", headers, body) == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


def test_a_form_is_read_as_json_is(stand_in, host):
    _, text = stand_in.delivery(*stand_in.push_event("a+b/é", A, B, False), "secret")
    body = urlencode({"payload": text}).encode()
    headers = stand_in.event_headers("push", "secret", body)
    assert read_delivery(host, "secret", headers, body) == [Push("a+b/é", A, B, False)]


@pytest.mark.parametrize("kind", STAND_INS)
def test_a_genuine_delivery_of_another_shape_is_a_bad_request(stand_in, host):
    name, payload = stand_in.push_event("main", A, "--output=x", False)
    bodies = [b"", b"[]", b"\xff", b"[" * 100_000, stand_in.delivery(name, payload, "secret")[1]]
    for body in bodies:
        headers = stand_in.event_headers(name, "secret", body)
        assert status_of(host, "secret", headers, body) == HTTPStatus.BAD_REQUEST


@pytest.mark.parametrize("kind", STAND_INS)
def test_repeats_share_a_key_and_distinct_events_do_not(stand_in, read):
    pull = stand_in.note_pull("topic", "A title")
    other = stand_in.note_pull("topic", "A title")
    events = [
        lambda: stand_in.pull_event(pull, "opened"),
        lambda: stand_in.pull_event(other, "opened"),
        lambda: stand_in.push_event("main", A, B, False),
        lambda: stand_in.push_event("main", B, A, True),
        lambda: stand_in.push_event("main", A, C, False),
        lambda: stand_in.push_event("next", A, B, False),
    ]
    keys = [[read(*make())[0].key for make in events] for _ in range(2)]
    assert keys[0] == keys[1] and len({*keys[0]}) == len(events)


@pytest.mark.parametrize("kind", ["bitbucket", "azure"])
def test_an_update_that_brings_no_commit_repeats_the_opening(stand_in, read):
    pull = stand_in.note_pull("topic", "A title")
    [opened] = read(*stand_in.pull_event(pull, "opened"))
    pull.title, pull.base = "A new title", B
    [updated] = read(*stand_in.pull_event(pull, "pushed"))
    assert (updated.action, updated.key) == (Action.UPDATED, opened.key)


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_a_new_title_is_ignored_where_the_host_tells_it_apart(stand_in, read):
    [event] = read(*stand_in.pull_event(stand_in.note_pull("topic", "A title"), "edited"))
    assert isinstance(event, Ignored)


@pytest.mark.parametrize("kind", ["azure"])
def test_an_attempt_to_merge_is_no_merge(stand_in, read):
    name, payload = stand_in.pull_event(stand_in.note_pull("topic", "A title"), "pushed")
    [event] = read(name, payload | {"eventType": "git.pullrequest.merged"})
    assert (event.action, event.pull.merge_commit) == (Action.UPDATED, "")


@pytest.mark.parametrize("kind", ["bitbucket"])
def test_one_push_can_move_several_branches_and_tags(stand_in, read):
    name, payload = stand_in.push_event("main", A, B, False)
    for branch in ("next", "v1"):
        payload["push"]["changes"] += stand_in.push_event(branch, ZEROS, C, False)[1]["push"][
            "changes"
        ]
    payload["push"]["changes"][2]["new"]["type"] = "tag"
    assert read(name, payload) == [
        Push("main", A, B, False),
        Push("next", "", C, False),
        Ignored("a push of something other than a branch"),
    ]
