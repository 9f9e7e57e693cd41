import uuid
from contextlib import aclosing

import pytest
from hypothesis import settings

from app.encoders import sources
from app.store import open_store
from benchmarks import data
from benchmarks.processes import DriftlineServer, RedisServer
from tests.support.programs import require

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

STORES = ("sqlite", "redis")


def pytest_collection_modifyitems(config, items):
    if not data.FOLDER.is_dir():
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("data")])
        items[:] = [item for item in items if not item.get_closest_marker("data")]


def pytest_terminal_summary(terminalreporter):
    if not data.FOLDER.is_dir():
        terminalreporter.line("The tests on public data were left out. Set DATA to its folder.")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def redis(tmp_path):
    """A Redis of this test's own."""
    require("redis-server")
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture(params=STORES)
def store_url(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "redis":
        return request.getfixturevalue("redis").url
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture
async def store(store_url):
    async with aclosing(open_store(store_url)) as opened:
        yield opened


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    with DriftlineServer(tmp_path_factory.mktemp("sqlite")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    require("redis-server")
    folder = tmp_path_factory.mktemp("redis")
    with RedisServer(folder) as redis, DriftlineServer(folder, store=redis.url) as server:
        yield server


@pytest.fixture(scope="session", params=STORES)
def server(request):
    """A Driftline on each store, which tests share."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="session")
def encoder_folder():
    """The real `minilm`, as a folder that an operator might name. It is downloaded once."""
    return sources.files_of("minilm")[1].parent


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"m-{uuid.uuid4().hex}"
