import pytest
from shop.prices import with_tax


@pytest.fixture(scope="session")
def receipt():
    return {"total": with_tax(50)}
