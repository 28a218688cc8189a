"""The sample project in each state that tests start from. Each is built once, and then copied."""

import pytest
import sample
from projects import Project


@pytest.fixture(scope="session")
def committed_template(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("committed")).write(sample.FILES).commit()


@pytest.fixture(scope="session")
def recorded_template(committed_template, tmp_path_factory):
    project = committed_template.copy(tmp_path_factory.mktemp("recorded") / "repo")
    project.record()
    return project


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path / "repo")


@pytest.fixture
def cold(committed_template, tmp_path):
    """Committed, with no baseline."""
    return committed_template.copy(tmp_path / "repo")


@pytest.fixture
def recorded(recorded_template, tmp_path):
    """Committed, with a complete baseline."""
    return recorded_template.copy(tmp_path / "repo")


@pytest.fixture(params=["cold", "recorded"])
def mode(request):
    return request.param


@pytest.fixture
def either(mode, request):
    """The test runs twice: without a baseline, and with one."""
    return request.getfixturevalue(mode)


@pytest.fixture
def build(mode, empty):
    """Like `either`, with more files and with arguments for the run that records."""

    def build(files, *arguments):
        empty.write(sample.FILES | files).commit()
        if mode == "recorded":
            empty.record(*arguments)
        return empty

    return build
