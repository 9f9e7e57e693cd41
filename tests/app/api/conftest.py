import itertools

import httpx
import pytest

from driftline import Client
from tests.support.tickets import QUEUES, Desk


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def new(http, name):
    """Makes a ticket router with a name of its own, and teaches it."""
    numbers = itertools.count()

    def new(items=(), **spec):
        desk = Desk(http, f"{name}-{next(numbers)}", **{"classes": QUEUES, **spec})
        desk.teach(list(items))
        return desk

    return new
