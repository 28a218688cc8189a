"""Nothing here sends a request."""

import pytest

from aftershock.errors import UserError
from aftershock.hosts.connection import Connection
from aftershock.hosts.kinds import connect, kind_of

AZURE = "https://dev.azure.com/org/My%20Shop/_git/web"


@pytest.mark.parametrize(
    ("address", "kind", "page"),
    [
        (" https://GitHub.com:443/team/shop.git/ \n", "github", "https://github.com/team/shop"),
        ("https://github.com/team/shop?tab=readme#top", "github", "https://github.com/team/shop"),
        ("git@github.com:team/shop.git", "github", "https://github.com/team/shop"),
        ("ssh://git@ssh.github.com:443/team/shop", "github", "https://github.com/team/shop"),
        ("http://gitlab.com/a/b", "gitlab", "https://gitlab.com/a/b"),
        ("git@gitlab.com:a/b/c.git", "gitlab", "https://gitlab.com/a/b/c"),
        ("https://me@bitbucket.org/team/shop.git", "bitbucket", "https://bitbucket.org/team/shop"),
        ("https://org@dev.azure.com/org/My Shop/_git/web", "azure", AZURE),
        ("git@ssh.dev.azure.com:v3/org/My%20Shop/web", "azure", AZURE),
        (
            "org@vs-ssh.visualstudio.com:v3/org/p/web",
            "azure",
            "https://org.visualstudio.com/p/_git/web",
        ),
        ("https://codeberg.org/team/shop", "gitea", "https://codeberg.org/team/shop"),
        ("https://github.com.example.com/a/b", "", "https://github.com.example.com/a/b"),
        ("http://[::1]:3000/a/b", "", "http://[::1]:3000/a/b"),
    ],
)
def test_a_pasted_address_gives_the_page_and_the_kind(address, kind, page):
    assert (kind_of(address), Connection(kind, address).url) == (kind, page)


@pytest.mark.parametrize(
    ("kind", "url", "api_url", "expected"),
    [
        ("github", "https://github.com/a/b", "", "https://api.github.com/repos/a/b"),
        ("github", "https://x.ghe.com/a/b", "", "https://api.x.ghe.com/repos/a/b"),
        ("github", "https://example.com/a/b", "", "https://example.com/api/v3/repos/a/b"),
        ("gitea", "https://example.com/git/a/b", "", "https://example.com/git/api/v1/repos/a/b"),
        (
            "gitlab",
            "https://example.com/a/b/c",
            "",
            "https://example.com/api/v4/projects/a%2Fb%2Fc",
        ),
        (
            "gitlab",
            "https://example.com/a/b/c",
            "https://example.com/a/api/v4/",
            "https://example.com/a/api/v4/projects/b%2Fc",
        ),
        (
            "bitbucket",
            "https://bitbucket.org/a/b",
            "",
            "https://api.bitbucket.org/2.0/repositories/a/b",
        ),
        ("azure", AZURE, "", "https://dev.azure.com/org/My%20Shop/_apis/git/repositories/web"),
        (
            "azure",
            "https://dev.azure.com/org/_git/web",
            "",
            "https://dev.azure.com/org/web/_apis/git/repositories/web",
        ),
    ],
)
def test_the_api_is_found_from_the_page(kind, url, api_url, expected):
    assert connect(Connection(kind, url, api_url=api_url)).api.url == expected


@pytest.mark.parametrize(
    ("kind", "url", "pages"),
    [
        ("github", "https://github.com/a/b", "pull/7 commit/h compare/b...h"),
        ("gitlab", "https://gitlab.com/a/b", "-/merge_requests/7 -/commit/h -/compare/b...h"),
        (
            "bitbucket",
            "https://bitbucket.org/a/b",
            "pull-requests/7 commits/h branches/compare/h%0Db",
        ),
        (
            "azure",
            AZURE,
            "pullrequest/7 commit/h branchCompare?baseVersion=GCb&targetVersion=GCh&_a=files",
        ),
    ],
)
def test_links_follow_each_hosts_pattern(kind, url, pages):
    host = connect(Connection(kind, url))
    links = [host.pull_request_url(7), host.commit_url("h"), host.compare_url("b", "h")]
    assert links == [f"{url}/{page}" for page in pages.split()]
    assert host.commit_url('"><a') == links[1].removesuffix("h") + "%22%3E%3Ca"


@pytest.mark.parametrize(
    ("kind", "url", "cause"),
    [
        ("github", "https://github.com/team", "not in the form that GitHub uses"),
        ("github", "https://github.com/team/shop/pull/3", "not in the form that GitHub uses"),
        ("gitlab", "https://gitlab.com/a/b/-/issues", "not in the form that GitLab uses"),
        ("bitbucket", "https://bitbucket.example.com/a/b", "form that Bitbucket Cloud uses"),
        ("azure", "https://dev.azure.com/org/project", "not in the form that Azure DevOps uses"),
        ("gitea", "example.com:3000/a/b", "not an HTTP or SSH address"),
        ("gitea", "https://example.com/a/%2e%2e/b", "not an HTTP or SSH address"),
        ("gitea", "https://me:s3cret/x@example.com/a/b", "not an HTTP or SSH address"),
        ("gitea", "https://me:s3cret@example.com/a/b", "holds a password"),
        ("svn", "https://example.com/a/b", "no kind of host"),
    ],
)
def test_a_wrong_address_is_named_without_its_password(kind, url, cause):
    with pytest.raises(UserError, match=cause) as caught:
        connect(Connection(kind, url))
    assert "s3cret" not in caught.value.cause + caught.value.remedy


def test_a_token_is_trimmed_and_cannot_start_another_header():
    assert Connection("github", "https://example.com/a/b", " abc\r\n").token == "abc"
    with pytest.raises(UserError, match="the token has") as caught:
        Connection("github", "https://example.com/a/b", "s3cret\nX-Other: 1")
    assert "s3cret" not in caught.value.cause
