import pytest

from driftline import Client


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client
