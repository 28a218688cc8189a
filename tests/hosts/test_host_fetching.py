import os
import shutil
from dataclasses import replace

import pytest
from host_server import Reply
from projects import Project, posix_only
from standin import basic

from aftershock.errors import UserError
from aftershock.hosts.changes import fetch_pull_request, fetch_push
from aftershock.hosts.errors import HostDown, HostError, NotFound
from aftershock.hosts.events import Push
from aftershock.hosts.remote import Remote


@pytest.fixture
def root(stand_in):
    return stand_in.push("main", {"README": "shop"})


def fetch_main(remote, clone):
    return remote.fetch(clone.root, "refs/heads/main", "refs/aftershock/main")


def test_a_mirror_follows_branches_tags_and_the_default_branch(stand_in, host, root, tmp_path):
    stand_in.publish({"old": root})
    folder = tmp_path / "mirrors" / "shop.git"
    host.remote().refresh_mirror(folder)
    mirror = Project(folder)
    fetch_main(host.remote(), mirror)
    stand_in.publish({"old": "", "trunk": root})
    stand_in.bare.git("tag", "v1", root)
    stand_in.bare.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    host.remote().refresh_mirror(folder)
    refs = mirror.git("for-each-ref", "--format=%(refname:short)").split()
    assert refs == ["aftershock/main", "main", "trunk", "v1"]
    assert mirror.git("symbolic-ref", "HEAD") == "refs/heads/trunk"


def test_a_working_clone_is_not_made_a_mirror(stand_in, host, root):
    with pytest.raises(UserError, match="neither empty nor a mirror"):
        host.remote().refresh_mirror(stand_in.work.root)


@posix_only
def test_the_token_reaches_no_argument_file_hook_or_trace(
    stand_in, host, root, tmp_path, monkeypatch
):
    clone = Project(tmp_path / "clone").commit()
    seen = clone.root / "seen.txt"
    spy = f'#!/bin/sh\necho "$@" >> {seen}\nexec {shutil.which("git")} "$@"\n'
    hook = ".git/hooks/reference-transaction"
    clone.write({"bin/git": spy, hook: f"#!/bin/sh\nenv >> {seen}\n"})
    for program in ("bin/git", hook):
        (clone.root / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{clone.root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_TRACE_CURL", str(seen))
    monkeypatch.setenv("GIT_TRACE_REDACT", "0")
    assert fetch_main(host.remote(), clone) == root
    assert "fetch" in seen.read_text()
    written = b"".join(file.read_bytes() for file in clone.root.rglob("*") if file.is_file())
    for secret in (stand_in.token, basic(stand_in.git_user, stand_in.token).split()[1]):
        assert secret.encode() not in written


def test_git_does_not_follow_a_redirect(stand_in, host, bare, elsewhere):
    bare.git("config", f"http.{stand_in.url}.git.followRedirects", "true")
    target = f"{elsewhere.origin}/shop.git/info/refs?service=git-upload-pack"
    stand_in.fail(Reply(302, headers={"Location": target}))
    with pytest.raises(HostError, match="redirects"):
        fetch_main(host.remote(), bare)
    assert elsewhere.requests == []


def test_an_address_that_git_rewrites_gets_no_token(stand_in, host, bare, elsewhere):
    bare.git("config", f"url.{elsewhere.origin}/.insteadOf", f"{stand_in.origin}/")
    with pytest.raises(HostError):
        fetch_main(host.remote(), bare)
    assert elsewhere.requests
    assert not any("Authorization" in request.headers for request in elsewhere.requests)


def test_the_header_that_a_ci_checkout_leaves_is_not_sent_too(stand_in, host, root, bare):
    bare.git("config", f"http.{stand_in.origin}/.extraheader", "AUTHORIZATION: basic b2xk")
    assert fetch_main(host.remote(), bare) == root


def test_git_failures_have_the_same_types_as_the_apis(stand_in, host, bare):
    stand_in.fail(Reply(503))
    with pytest.raises(HostDown):
        fetch_main(host.remote(), bare)
    stand_in.fail(Reply(404))
    with pytest.raises(NotFound, match="there is no repository"):
        fetch_main(host.remote(), bare)


@pytest.mark.parametrize(
    "ref", ["--upload-pack=x", "refs/heads/*", "refs/heads/a:refs/heads/main", "refs/a b", "main"]
)
def test_a_ref_is_never_an_option_or_a_refspec(stand_in, host, bare, ref):
    for source, destination in ((ref, "refs/a"), ("refs/heads/main", ref)):
        with pytest.raises(HostError, match="not a name that git allows"):
            host.remote().fetch(bare.root, source, destination)
    assert stand_in.requests == []


@pytest.mark.parametrize(
    "url",
    ["--upload-pack=x", "ext::sh -c x", "ssh://-oProxyCommand=x/a", "-u@h:a", "file:///a", "/a"],
)
def test_an_address_is_never_an_option_a_command_or_a_file(url):
    with pytest.raises(UserError, match="not an HTTP or SSH address"):
        Remote(url)


def test_a_local_repository_can_be_allowed(stand_in, root, bare):
    assert fetch_main(Remote(str(stand_in.bare.root), allow_local=True), bare) == root


def test_a_shallow_clone_gets_its_history_and_keeps_its_checkout(stand_in, host, root, tmp_path):
    head = stand_in.push("-topic;$(x)", {"topic": "1"})
    stand_in.push("main", {"later": "1"})
    clone = stand_in.bare.clone(tmp_path / "clone", "--depth=1")
    before = clone.git("branch", "--all", "--verbose")
    pull = host.pull_request(stand_in.open_pull("-topic;$(x)", "A title"))
    assert fetch_pull_request(host, pull, clone.root) == (root, head, "")
    assert clone.git("branch", "--all", "--verbose") == before


def test_what_a_branch_merged_in_from_its_target_is_not_its_change(stand_in, host, root, bare):
    own = stand_in.push("topic", {"topic": "1"})
    number = stand_in.open_pull("topic", "A title")
    later = stand_in.push("main", {"later": "1"})
    stand_in.work.git("merge", "-qm", "Catch up", own)
    head = stand_in.work.git("rev-parse", "HEAD")
    stand_in.publish({"topic": head})
    stand_in.merge(number, "squash")
    # The host's note of the base can be as old as the pull request.
    pull = replace(host.pull_request(number), base=root)
    assert fetch_pull_request(host, pull, bare.root) == (later, head, "")


def test_a_merged_pull_request_is_never_taken_for_an_empty_one(stand_in, host, root, bare):
    head = stand_in.push("topic", {"topic": "1"})
    stand_in.merge(stand_in.open_pull("topic", "A title"), "fast-forward")
    with pytest.raises(HostError, match="no commit shows where pull request 1 left 'main'"):
        fetch_pull_request(host, replace(host.pull_request(1), base=head), bare.root)


@pytest.mark.parametrize("kind", ["gitlab"])
def test_an_event_that_is_handled_after_the_merge_keeps_its_changes(stand_in, host, root, bare):
    head = stand_in.push("topic", {"topic": "1"})
    stand_in.open_pull("topic", "A title")
    [opened] = host.read_events({}, stand_in.pull_event(stand_in.pulls[1], "opened")[1])
    stand_in.merge(1)
    assert fetch_pull_request(host, opened.pull, bare.root) == (root, head, "")


def test_a_deleted_target_leaves_the_base_that_the_host_noted(stand_in, host, root, bare):
    base = stand_in.push("lower", {"lower": "1"})
    head = stand_in.push("upper", {"upper": "1"}, start=base)
    stand_in.close_pull(stand_in.open_pull("upper", "Stacked", target="lower"))
    stand_in.publish({"lower": ""})
    assert fetch_pull_request(host, host.pull_request(1), bare.root) == (base, head, "")


@pytest.mark.parametrize("kind", ["bitbucket"])
def test_a_head_that_is_gone_is_replaced_only_by_its_merged_form(stand_in, host, root, bare):
    for branch in ("squashed", "declined"):
        stand_in.push(branch, {branch: "1"})
        stand_in.open_pull(branch, "A title")
    squash = stand_in.merge(1, "squash", delete_branch=True)
    stand_in.close_pull(2)
    stand_in.publish({"declined": ""})
    changes = fetch_pull_request(host, host.pull_request(1), bare.root)
    assert changes == (root, squash, "The branch is gone, so its merged form is compared.")
    with pytest.raises(NotFound, match="head of pull request 2 cannot be fetched"):
        fetch_pull_request(host, host.pull_request(2), bare.root)


@pytest.mark.parametrize("kind", ["bitbucket"])
def test_a_branch_named_like_an_abbreviated_head_does_not_replace_it(stand_in, host, root, bare):
    head = stand_in.push("topic", {"topic": "1"})
    stand_in.publish({head[:12]: root})
    host.remote().refresh_mirror(bare.root)
    pull = host.pull_request(stand_in.open_pull("topic", "A title"))
    assert fetch_pull_request(host, pull, bare.root).head == head


@pytest.mark.parametrize("kind", ["bitbucket", "azure"])
def test_a_fork_is_fetched_from_the_configured_host_whatever_its_name(
    stand_in, host, root, bare, elsewhere
):
    head = stand_in.push("topic", {"topic": "1"}, fork=True)
    # With no trial merge, as after a conflict.
    pull = host.pull_request(stand_in.note_pull("topic", "A title", fork=True).number)
    with pytest.raises(HostError):
        fetch_pull_request(host, replace(pull, fork=f"{elsewhere.origin}/x"), bare.root)
    assert elsewhere.requests == []
    assert fetch_pull_request(host, pull, bare.root) == (root, head, "")


def test_a_push_is_measured_by_its_kind(stand_in, host, root, bare):
    def changes(*push):
        return fetch_push(host.remote(), Push(*push), "main", bare.root)

    first = stand_in.push("main", {"a": "1"})
    topic = stand_in.push("topic", {"b": "1"}, start=root)
    assert changes("main", root, first) == (root, first, "")
    assert changes("topic", "", topic) == (root, topic, "")
    assert changes("topic", topic, "") is changes("main", "", root) is None
    rewritten = stand_in.push("main", {"a": "2"}, start=root)
    base, head, notice = changes("main", first, rewritten)
    assert (base, head) == (first, rewritten) and "forced" in notice
    with pytest.raises(NotFound, match="that the push replaced"):
        changes("main", "f" * 40, rewritten)
