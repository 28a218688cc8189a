import pytest
from host_server import Inbox
from projects import PLAIN_GIT
from standins import STAND_INS

from aftershock.hosts.kinds import connect


@pytest.fixture(autouse=True)
def plain_git(monkeypatch):
    for name, value in PLAIN_GIT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def kind():
    """Tests that are about another host, or about several, parametrize this."""
    return "github"


@pytest.fixture
def stand_in(kind, tmp_path):
    with STAND_INS[kind](tmp_path / "host") as server:
        yield server


@pytest.fixture
def host(stand_in):
    with connect(stand_in.connection) as adapter:
        yield adapter


@pytest.fixture
def elsewhere():
    """Another origin."""
    with Inbox() as server:
        yield server


@pytest.fixture
def bare(empty):
    empty.git("init", "-q", "--bare", "--template=")
    return empty
