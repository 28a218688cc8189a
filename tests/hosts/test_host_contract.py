"""What every host must do: a real Gitea, and stand-ins for the others."""

import json
from contextlib import ExitStack
from dataclasses import replace
from http import HTTPStatus
from types import SimpleNamespace

import pytest
from forge import BOT, CONTRIBUTOR, DEVELOPER
from gitea_server import running_gitea
from host_server import Inbox
from standins import STAND_INS

from aftershock.hosts.changes import fetch_pull_request
from aftershock.hosts.comments import CUT, Outcome, keep_comment, marker
from aftershock.hosts.errors import BadDelivery, NotFound, Refused
from aftershock.hosts.events import Action, Ignored, PullRequestEvent, Push
from aftershock.hosts.kinds import HOSTS, connect, connect_tracker
from aftershock.hosts.model import State
from aftershock.hosts.search import merged_as, search
from aftershock.hosts.webhooks import read_delivery

SECRET = "the secret"
# In the order in which they are merged. Those four are also the names of branches.
STYLES = ("fast-forward", "merge", "squash", "rebase")
TITLES = {style: f"Land by {style}" for style in STYLES} | {
    "dropped": "Never mind",
    "topic/größe": 'Fix "checkout" & \\ more',
    "forked": "From outside",
}


def files_of(branch):
    return [f"{branch.partition('/')[0]}-{part}.txt" for part in (1, 2)]


def tell_story(forge):
    """Seven branches of two commits leave main at its root, and each meets another end."""
    root = forge.push("main", {"README": "shop"})
    heads = {}
    for branch in TITLES:
        first, second = files_of(branch)
        heads[branch] = forge.commit(forge.commit(root, {first: "1"}), {second: "2"})
    replaced = forge.commit(root, {"regretted.txt": "0"})
    own = {branch: head for branch, head in heads.items() if branch != "forked"}
    forge.publish(own | {"topic/größe": replaced, "release": root})
    forge.publish({"forked": heads["forked"]}, fork=True)
    numbers = {
        branch: forge.open_pull(branch, title, fork=branch == "forked")
        for branch, title in TITLES.items()
    }
    merges = {style: forge.merge(numbers[style], style, delete_branch=True) for style in STYLES}
    forge.retarget(numbers["dropped"], "release")
    forge.close_pull(numbers["dropped"])
    forge.publish({"topic/größe": heads["topic/größe"]})
    return SimpleNamespace(
        forge=forge, root=root, heads=heads, replaced=replaced, numbers=numbers, merges=merges
    )


@pytest.fixture(scope="module", params=HOSTS)
def story(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with ExitStack() as stack:
        if request.param == "gitea":
            forge = stack.enter_context(running_gitea()).new_repository(folder)
        else:
            forge = stack.enter_context(STAND_INS[request.param](folder))
        inbox = stack.enter_context(Inbox())
        forge.add_webhook(inbox.origin, SECRET)
        if request.param == "gitea":
            forge.add_webhook(f"{inbox.origin}/form", SECRET, content_type="form")
        story = tell_story(forge)
        story.inbox, story.host = inbox, stack.enter_context(connect(forge.connection))
        yield story


def branches(pulls):
    return sorted(pull.source_branch for pull in pulls)


def events_of(story, request):
    return read_delivery(story.host, SECRET, dict(request.headers), request.body)


def delivered(story, wanted):
    """The first request with an event of which `wanted` is true, and that event."""
    request = story.inbox.wait_for(lambda request: any(map(wanted, events_of(story, request))))
    return request, next(filter(wanted, events_of(story, request)))


def pull_event(story, branch, action, head=None):
    def wanted(event):
        return (
            isinstance(event, PullRequestEvent)
            and (event.pull.number, event.action) == (story.numbers[branch], action)
            and (head or story.heads[branch]).startswith(event.pull.head)
        )

    return delivered(story, wanted)[1]


def test_one_pull_request_is_read_whole(story):
    number = story.numbers["topic/größe"]
    pull = story.host.pull_request(number)
    assert (pull.number, pull.title, pull.author) == (number, TITLES["topic/größe"], DEVELOPER)
    assert (pull.source_branch, pull.target_branch) == ("topic/größe", "main")
    assert (pull.state, pull.from_fork, pull.merge_commit) == (State.OPEN, False, "")
    assert pull.url.startswith(story.forge.url) and pull.url.endswith(f"/{number}")
    assert story.host.pull_request(story.numbers["forked"]).from_fork
    with pytest.raises(NotFound, match="has no pull request 999"):
        story.host.pull_request(999)


def test_lists_cross_pages_and_keep_to_their_state(story):
    assert branches(search(story.host)) == sorted(TITLES)
    assert branches(search(story.host, state=State.OPEN)) == ["forked", "topic/größe"]
    assert branches(search(story.host, state=State.MERGED)) == sorted(STYLES)
    assert branches(search(story.host, state=State.CLOSED)) == ["dropped"]
    assert [pull.number for pull in search(story.host, limit=3)] == [7, 6, 5]


def test_search_takes_a_number_title_author_or_branch(story):
    expected = {
        f"#{story.numbers['squash']}": ["squash"],
        '"CHECKOUT" & \\': ["topic/größe"],
        "contrib": ["forked"],
        "topic/gr": ["topic/größe"],
        "release": ["dropped"],
        "#999": [],
    }
    assert {text: branches(search(story.host, text)) for text in expected} == expected
    assert search(story.host, "land by", State.OPEN) == []


def test_search_reaches_pull_requests_that_are_too_old_to_be_read(story, monkeypatch):
    monkeypatch.setattr(type(story.host), "scanned", 1)
    assert branches(search(story.host, "squash")) == ["squash"]
    assert search(story.host, 'x" OR title ~ "') == []
    if story.forge.kind != "azure":
        assert branches(search(story.host, "Never mind")) == ["dropped"]
        assert branches(search(story.host, DEVELOPER, State.MERGED)) == sorted(STYLES)


def test_a_merged_commit_leads_to_its_pull_request(story):
    found = {style: merged_as(story.host, story.merges[style]).number for style in STYLES}
    assert found == {style: story.numbers[style] for style in STYLES}
    for commit in (story.root, story.heads["topic/größe"], story.heads["merge"]):
        assert merged_as(story.host, commit) is None


def test_a_pull_request_is_measured_from_where_it_left_its_target(story, bare):
    for pull in search(story.host):
        changes = fetch_pull_request(story.host, pull, bare.root)
        changed = bare.git("diff", "--name-only", changes.base, changes.head).split()
        assert changed == files_of(pull.source_branch)
        if pull.state is not State.MERGED or pull.source_branch == "merge":
            assert changes == (story.root, story.heads[pull.source_branch], "")
    assert all(" refs/aftershock/" in line for line in bare.git("show-ref").splitlines())


def test_one_comment_is_kept_for_each_key_and_others_are_left_alone(story):
    forge, host, number = story.forge, story.host, story.numbers["topic/größe"]
    others = [(DEVELOPER, f"Remark {index}") for index in range(4)] + [
        (CONTRIBUTOR, f"{marker('report')}\n\nA copy"),
        (BOT, f"> {marker('report')}\n\nA reply from the token's own account"),
    ]
    for user, text in others:
        forge.add_comment(number, user, text)
    assert keep_comment(host, number, "First") is Outcome.CREATED
    assert keep_comment(host, number, "Other", "report/3.13") is Outcome.CREATED
    assert keep_comment(host, number, "Zweiter ✓\r\n") is Outcome.UPDATED
    assert keep_comment(host, number, "Zweiter ✓\n") is Outcome.UNCHANGED
    assert forge.comments(number) == [
        *others,
        (BOT, f"{marker('report')}\n\nZweiter ✓"),
        (BOT, f"{marker('report/3.13')}\n\nOther"),
    ]


def test_of_two_comments_with_one_key_the_older_stays(story):
    number, ours = story.numbers["merge"], f"{marker('report')}\n\n"
    for user, text in ((BOT, f"{ours}Older"), (DEVELOPER, "Between"), (BOT, f"{ours}Newer")):
        story.forge.add_comment(number, user, text)
    keep_comment(story.host, number, "Hello")
    assert story.forge.comments(number) == [(BOT, f"{ours}Hello"), (DEVELOPER, "Between")]


def test_a_long_comment_is_cut_to_what_the_host_takes(story):
    number = story.numbers["forked"]
    keep_comment(story.host, number, f"- {'🧪' * 50}\n" * 6000)
    [(_, text)] = story.forge.comments(number)
    assert text.endswith(CUT)
    assert story.host.comment_limit - 300 < len(text.encode()) <= story.host.comment_limit


def test_a_wrong_token_is_refused_by_the_api_and_by_git(story, bare):
    with connect(replace(story.forge.connection, token="wrong")) as host:
        with pytest.raises(Refused):
            host.pull_request(1)
        with pytest.raises(Refused):
            host.remote().fetch(bare.root, "refs/heads/main", "refs/main")


def test_deliveries_tell_the_life_of_pull_requests(story):
    opened = pull_event(story, "topic/größe", Action.OPENED, story.replaced)
    updated = pull_event(story, "topic/größe", Action.UPDATED)
    assert (opened.pull.title, opened.pull.author) == (TITLES["topic/größe"], DEVELOPER)
    assert opened.key != updated.key
    assert pull_event(story, "forked", Action.OPENED).pull.from_fork
    assert story.merges["merge"].startswith(
        pull_event(story, "merge", Action.MERGED).pull.merge_commit or "none"
    )
    retargeted = pull_event(story, "dropped", Action.UPDATED)
    assert retargeted.pull.target_branch == "release"
    keys = [pull_event(story, "dropped", action).key for action in (Action.OPENED, Action.CLOSED)]
    assert len({*keys, retargeted.key}) == 3


def test_deliveries_tell_new_moved_forced_and_deleted_branches(story):
    def push(branch, after):
        return delivered(
            story, lambda one: isinstance(one, Push) and (one.branch, one.after) == (branch, after)
        )[1]

    assert push("release", story.root).created
    moved = push("main", story.merges["squash"])
    assert moved.before == story.merges["merge"]
    assert not (moved.created or moved.deleted or moved.forced)
    forced = push("topic/größe", story.heads["topic/größe"])
    assert forced.before == story.replaced
    assert forced.forced is (True if story.forge.kind in ("github", "bitbucket") else None)
    deleted = push("squash", "")
    assert deleted.deleted and not deleted.created


def test_our_own_comment_comes_back_as_nothing_to_act_on(story):
    keep_comment(story.host, story.numbers["dropped"], "Ours")
    _, event = delivered(
        story,
        lambda one: isinstance(one, Ignored) and ("comment" in one.reason or "note" in one.reason),
    )
    assert event.reason.endswith("is not used")


def test_a_delivery_needs_the_secret(story):
    request, _ = delivered(story, lambda event: isinstance(event, Push))
    for secret, headers in (
        ("another", dict(request.headers)),
        ("", dict(request.headers)),
        (SECRET, {}),
    ):
        with pytest.raises(BadDelivery) as caught:
            read_delivery(story.host, secret, headers, request.body)
        assert caught.value.status == HTTPStatus.UNAUTHORIZED


def test_events_of_another_repository_are_ignored(story):
    request, _ = delivered(story, lambda event: isinstance(event, Push))
    other = connect(replace(story.forge.connection, url=f"{story.forge.url}-other"))
    [event] = read_delivery(other, SECRET, dict(request.headers), request.body)
    assert event == Ignored("an event of another repository")


def test_tickets_come_with_title_state_and_link(story):
    if story.forge.kind == "bitbucket":
        pytest.skip("Bitbucket's tickets are in Jira")
    one, two = story.forge.add_ticket("Cart is slow"), story.forge.add_ticket("Old", closed=True)
    keys = [f"#{one}", f"#{two}", f"#{story.numbers['merge']}", "#999", "SHOP-1", "#0", "../x#1"]
    with connect_tracker(story.forge.connection) as tracker:
        found = tracker.tickets(keys)
    assert {key: (ticket.title, ticket.state.lower()) for key, ticket in found.items()} == {
        f"#{one}": ("Cart is slow", "open"),
        f"#{two}": ("Old", "closed"),
    }
    assert found[f"#{one}"].url.startswith(story.forge.url.partition("/_git")[0])


@pytest.mark.parametrize("story", ["gitea"], indirect=True)
class TestOnlyARealServerCanShow:
    def test_links_open_pages(self, story):
        host, merge = story.host, story.merges["squash"]
        links = {
            host.pull_request_url(story.numbers["squash"]): TITLES["squash"],
            host.commit_url(merge): "squash-2.txt",
            host.compare_url(story.root, merge): "merge-1.txt",
        }
        with story.forge.server.browser() as browser:
            for link, shown in links.items():
                assert shown in browser.get(link).text

    def test_the_marker_is_not_shown(self, story):
        assert story.forge.server.render(
            f"{marker('report')}\n\nHello"
        ) == story.forge.server.render("Hello")

    def test_a_form_and_json_give_the_same_key(self, story):
        def is_first_push(path):
            return lambda request: request.path == path and events_of(story, request) == [first]

        first = Push("main", "", story.root)
        form, plain = (story.inbox.wait_for(is_first_push(path)) for path in ("/form", "/"))
        assert form.body.startswith(b"payload=") and json.loads(plain.body)
        assert form.headers["X-Gitea-Delivery"] != plain.headers["X-Gitea-Delivery"]
        assert events_of(story, form)[0].key == events_of(story, plain)[0].key

    def test_an_issue_gets_no_comment_meant_for_a_pull_request(self, story):
        number = story.forge.add_ticket("Not a pull request")
        with pytest.raises(NotFound):
            keep_comment(story.host, number, "Misplaced")
        assert story.forge.comments(number) == []
