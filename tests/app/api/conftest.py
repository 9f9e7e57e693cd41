import httpx
import pytest

from driftline import Client


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client
