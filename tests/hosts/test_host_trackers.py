from dataclasses import replace

import pytest
from host_server import Reply
from standin_jira import JiraStandIn

from aftershock.hosts.errors import HostDown, NotFound, Refused
from aftershock.hosts.kinds import connect_tracker
from aftershock.hosts.model import Ticket


@pytest.fixture(params=["jira-cloud", "jira-data-center"])
def jira(request):
    with JiraStandIn(request.param) as server:
        server.issues = {f"SHOP-{n}": (f"Ticket {n}", "In Review") for n in range(1, 151)}
        yield server


def tickets(server, keys, **changes):
    with connect_tracker(replace(server.connection, **changes)) as tracker:
        return tracker.tickets(keys)


def test_jira_gives_a_hundred_tickets_a_request(jira):
    found = tickets(jira, [*jira.issues, "shop-7", "UTF-8", "#3", 'A-1") OR ("'])
    assert found.keys() == {*jira.issues, "shop-7"}
    assert found["shop-7"] == Ticket("SHOP-7", "Ticket 7", "In Review", f"{jira.url}/browse/SHOP-7")
    assert [request.method for request in jira.requests] == ["POST", "POST", "GET"]


def test_a_moved_jira_ticket_is_found_by_its_old_key(jira):
    jira.moved = {"OLD-1": "SHOP-1"}
    found = tickets(jira, ["OLD-1", "SHOP-1", "GONE-1"])
    assert {key: ticket.key for key, ticket in found.items()} == {
        "OLD-1": "SHOP-1",
        "SHOP-1": "SHOP-1",
    }


def test_tickets_that_a_bulk_request_could_not_give_are_asked_for_singly(jira):
    jira.fail(Reply(200, {"issues": [], "issueErrors": [{"id": "1"}]}))
    assert tickets(jira, ["SHOP-1"])["SHOP-1"].title == "Ticket 1"


def test_a_wrong_jira_token_does_not_pass_for_no_tickets(jira):
    with pytest.raises(Refused):
        tickets(jira, ["SHOP-1"], token="wrong")


def test_a_jira_behind_a_gateway_links_to_its_site(jira):
    found = tickets(jira, ["SHOP-1"], url="https://shop.example.com", api_url=jira.url)
    assert found["SHOP-1"].url == "https://shop.example.com/browse/SHOP-1"


@pytest.mark.parametrize(("kind", "requests"), [("github", 3), ("gitlab", 3), ("azure", 2)])
def test_hosts_trackers_are_asked_in_bulk(stand_in, requests):
    stand_in.page_size = 100
    keys = [f"#{stand_in.add_ticket('A ticket')}" for _ in range(250)]
    assert [*tickets(stand_in, keys)] == keys
    assert len(stand_in.requests) == requests


@pytest.mark.parametrize("kind", ["azure"])
def test_azure_boards_takes_its_own_keys_and_a_projects_address(stand_in):
    stand_in.add_ticket("A ticket")
    project = stand_in.url.partition("/_git")[0]
    assert tickets(stand_in, ["AB#1", "team/shop#1"], url=project) == {
        "AB#1": Ticket("AB#1", "A ticket", "Open", f"{project}/_workitems/edit/1")
    }


@pytest.mark.parametrize(
    ("kind", "path"), [("github", "team/shop"), ("gitlab", "team/retail/shop")]
)
def test_a_key_can_name_another_repository_of_the_same_owner_only(stand_in, path):
    stand_in.add_ticket("A ticket")
    keys = [f"{path}#1", "team/none#1"]
    found = tickets(stand_in, keys, url=f"{stand_in.origin}/team/other")
    assert [(key, ticket.key) for key, ticket in found.items()] == [(keys[0], keys[0])]
    assert found[keys[0]].url.startswith(f"{stand_in.url}/")
    stand_in.requests.clear()
    assert tickets(stand_in, keys, url=f"{stand_in.origin}/stranger/other") == {}
    assert stand_in.requests == []


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_a_hidden_repository_does_not_pass_for_no_tickets(stand_in):
    assert tickets(stand_in, ["#1"]) == {}
    with pytest.raises(NotFound):
        tickets(stand_in, ["#1"], url=f"{stand_in.origin}/team/hidden")


def test_public_github_issues_need_no_token(stand_in):
    stand_in.refusal = lambda request: None
    stand_in.add_ticket("A ticket")
    stand_in.note_pull("topic", "No ticket")
    assert [*tickets(stand_in, ["#1", "#2", "#3"], token="")] == ["#1"]
    assert not any("Authorization" in request.headers for request in stand_in.requests)


def test_a_rate_limit_inside_a_good_answer_is_a_host_that_is_down(stand_in):
    stand_in.fail(Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": "Used up"}]}))
    with pytest.raises(HostDown, match="Used up"):
        tickets(stand_in, ["#1"])
