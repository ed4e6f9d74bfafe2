import pytest
from feeds import Feed


@pytest.fixture
def feed(lakefold):
    return Feed(lakefold)
