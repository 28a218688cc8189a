"""Retries, rate limits, paging and the safety of the token, which all adapters share."""

import logging
import socket
import threading
import time
import traceback
from dataclasses import replace
from email.utils import formatdate

import pytest
from forge import QUICK
from host_server import HANG_UP, Reply

from aftershock.hosts import api
from aftershock.hosts.comments import keep_comment
from aftershock.hosts.errors import HostDown, HostError, Invalid, NotFound, Refused
from aftershock.hosts.kinds import connect
from aftershock.hosts.search import search


@pytest.fixture(autouse=True)
def one_pull(stand_in):
    stand_in.note_pull("topic", "A title")


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


@pytest.mark.parametrize("fault", [Reply(500), Reply(502), Reply(503), HANG_UP])
def test_a_passing_fault_is_outlasted_with_growing_pauses(stand_in, host, fault, pauses):
    stand_in.fail(fault, times=2)
    assert host.pull_request(1).title == "A title"
    assert pauses == [QUICK.pause, 2 * QUICK.pause]


def test_a_lasting_fault_is_a_host_that_is_down(stand_in, host):
    stand_in.fail(Reply(500, {"message": "Out of order"}), times=9)
    with pytest.raises(HostDown, match=r"answered 500 to GET .*pulls/1 \(Out of order\)"):
        host.pull_request(1)
    assert len(stand_in.requests) == QUICK.attempts


def test_a_closed_port_is_a_host_that_is_down_for_the_api_and_for_git(stand_in, bare):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unserved.getsockname()[1]}/team/shop"
        with connect(replace(stand_in.connection, url=url)) as host:
            with pytest.raises(HostDown, match="cannot be reached"):
                search(host)
            with pytest.raises(HostDown, match="cannot be fetched from"):
                host.remote().refresh_mirror(bare.root)


@pytest.mark.parametrize("drip", [b"", b" "], ids=["silent", "trickling"])
def test_a_slow_answer_times_out(stand_in, drip):
    over = threading.Event()

    def slowly():
        while not over.wait(0.02):
            yield drip

    stand_in.fail(Reply(200, slowly()))
    patience = QUICK._replace(timeout=0.1, attempts=1)
    with connect(replace(stand_in.connection, patience=patience)) as host:
        with pytest.raises(HostDown, match="did not answer within"):
            host.pull_request(1)
        over.set()


@pytest.mark.parametrize(
    "limit",
    [
        lambda at: Reply(429, headers={"Retry-After": "100"}),
        lambda at: Reply(429, headers={"Retry-After": formatdate(at, usegmt=True)}),
        lambda at: Reply(403, headers={"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": at}),
        lambda at: Reply(429, headers={"RateLimit-Remaining": "0", "RateLimit-Reset": at}),
        lambda at: Reply(403, {"message": "You have exceeded a secondary rate limit"}),
    ],
)
def test_a_rate_limit_is_waited_out_only_if_it_is_short(stand_in, host, limit, pauses):
    stand_in.fail(limit(int(time.time()) + 100), times=2)
    with pytest.raises(HostDown, match="rate limit") as caught:
        host.pull_request(1)
    assert 50 < caught.value.retry_after <= 100 and not pauses
    patient = replace(stand_in.connection, patience=QUICK._replace(longest_pause=100))
    with connect(patient) as host:
        assert host.pull_request(1).number == 1
    assert len(pauses) == 1 and 50 < pauses[0] <= 100


def test_a_warning_on_a_good_answer_delays_the_next_request(stand_in, pauses):
    stand_in.fail(Reply(200, [], {"Retry-After": "60"}))
    with connect(replace(stand_in.connection, patience=QUICK._replace(longest_pause=60))) as host:
        assert search(host) == [] and not pauses
        host.pull_request(1)
    assert len(pauses) == 1 and 0 < pauses[0] <= 60


@pytest.mark.parametrize(
    ("status", "error"), [(401, Refused), (403, Refused), (404, NotFound), (422, Invalid)]
)
def test_a_refusal_is_not_repeated(stand_in, host, status, error):
    stand_in.fail(Reply(status), times=2)
    with pytest.raises(HostError) as caught:
        host.pull_request(1)
    assert (type(caught.value), len(stand_in.requests)) == (error, 1)


@pytest.mark.parametrize("content", [b"<html>", b"", [], {"number": 1}, b"[" * 100_000])
def test_an_answer_of_another_shape_is_named(stand_in, host, content):
    stand_in.fail(Reply(200, content))
    with pytest.raises(HostError, match="did not answer as a github API does"):
        host.pull_request(1)


def test_a_hash_that_is_an_option_is_not_accepted(stand_in, host):
    stand_in.pulls[1].head = "--upload-pack=touch x"
    with pytest.raises(HostError, match="did not answer as"):
        host.pull_request(1)


def test_endless_answers_and_lists_are_refused(stand_in, host, monkeypatch):
    monkeypatch.setattr(api, "MOST_BYTES", 1 << 20)
    monkeypatch.setattr(api, "MOST_PAGES", 3)
    stand_in.fail(Reply(200, b" " * (2 << 20)))
    with pytest.raises(HostError, match="over 1 MiB"):
        host.pull_request(1)
    page = [stand_in.describe(stand_in.pulls[1])]
    stand_in.fail(Reply(200, page, {"Link": '<?page=1>; rel="next"'}), times=3)
    with pytest.raises(HostError, match="more than 3 pages"):
        search(host)


def test_a_redirect_to_another_host_is_not_followed(stand_in, host, elsewhere):
    stand_in.fail(Reply(302, headers={"Location": f"{elsewhere.origin}/pulls/1"}))
    with pytest.raises(HostError, match=f"redirects to {elsewhere.origin}"):
        host.pull_request(1)
    assert elsewhere.requests == []


def test_a_renamed_repository_is_followed_and_a_post_stays_one(stand_in):
    def moved(request):
        return Reply(301, headers={"Location": request.path.replace("/old", "/shop")})

    stand_in.fail(moved, path="/team/old/", times=9)
    with connect(replace(stand_in.connection, url=f"{stand_in.origin}/team/old")) as host:
        keep_comment(host, 1, "Hello")
    assert len(stand_in.comments(1)) == 1


def test_a_circle_of_redirects_ends(stand_in, host):
    stand_in.fail(lambda request: Reply(307, headers={"Location": request.path}), times=99)
    with pytest.raises(HostError, match="keeps redirecting"):
        host.pull_request(1)


@pytest.mark.parametrize("kind", ["github", "gitlab", "bitbucket"])
def test_a_paging_link_to_another_host_is_read_at_our_own(stand_in, host, elsewhere):
    for index in range(6):
        stand_in.note_pull(f"topic-{index}", "More")
    stand_in.origin = elsewhere.origin
    assert len(search(host)) == 7
    assert elsewhere.requests == []


@pytest.mark.parametrize("kind", ["azure"])
def test_pages_are_counted_off_where_there_are_no_links(stand_in, host):
    for index in range(229):
        stand_in.note_pull(f"topic-{index}", "More")
    assert [pull.number for pull in search(host, "a title")] == [1]
    assert [request.value("$skip") for request in stand_in.requests] == [None, "100", "200"]


def test_a_full_page_of_results_costs_one_request(stand_in, host):
    for index in range(20):
        stand_in.note_pull(f"topic-{index}", "More")
    assert len(search(host, "more", limit=stand_in.page_size)) == stand_in.page_size
    assert len(stand_in.requests) == 1


@pytest.mark.parametrize("kind", ["github", "azure"])
def test_the_token_shows_in_no_url_log_repr_or_error(stand_in, host, caplog):
    caplog.set_level(logging.DEBUG)
    stand_in.fail(
        lambda request: Reply(400, {"message": f"Bad: {request.headers['Authorization']}"})
    )
    with pytest.raises(HostError, match=r"Bad: \w+ \[token\]") as caught:
        host.pull_request(1)
    [request] = stand_in.requests
    objects = (host, host.connection, host.remote(), host.api, caught.value)
    shown = [*traceback.format_exception(caught.value), caplog.text, *map(repr, objects)]
    for secret in (stand_in.token, request.headers["Authorization"].split()[1]):
        assert secret not in " ".join([*shown, request.path, request.query_string])
