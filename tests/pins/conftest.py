import pytest
from histories import History


@pytest.fixture
def shop(tmp_path):
    return History.begin(tmp_path)
