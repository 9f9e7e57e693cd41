from contextlib import ExitStack, closing
from itertools import count

import pytest

from benchmarks.processes import DRIFTLINE, Process
from tests.app.cli.consume.brokers import Streams, Topics
from tests.app.cli.consume.gate import Gate


class Consumer(Process):
    def is_ready(self):
        return True

    def has_said(self, phrase):
        return phrase in self.log.read_text()


@pytest.fixture
def streams(redis):
    with closing(Streams(redis)) as streams:
        yield streams


@pytest.fixture
def topics():
    with closing(Topics()) as topics:
        yield topics


# The mock takes seconds to let a member in.
@pytest.fixture(params=["streams", pytest.param("topics", marks=pytest.mark.slow)])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def model(client, name):
    client.create_model(name, {"classes": ["ham", "spam"]})
    return name


@pytest.fixture
def gate(sqlite_server):
    with closing(Gate(sqlite_server.url)) as gate:
        yield gate


@pytest.fixture
def arguments(model, sqlite_server):
    """Of a command that reads `in`. A flag that is given overrides these."""

    def arguments(broker, kind, *flags):
        where = "--url", sqlite_server.url, "--model", model, "--from", "in", *broker.flags
        output = ["--to", "out"] if kind == "instances" else []
        return ["consume", kind, *where, *output, *flags]

    return arguments


@pytest.fixture
def drain(invoke, arguments):
    """Consume all that there is in this process, and return what was printed."""
    return lambda *given: invoke(*arguments(*given), "--until-empty").stderr


@pytest.fixture
def start(arguments, tmp_path):
    """Start a consumer in a process of its own."""
    numbers = count()

    def start(*given):
        command = [DRIFTLINE, *map(str, arguments(*given))]
        return running.enter_context(Consumer(tmp_path / str(next(numbers)), command, {}))

    with ExitStack() as running:
        yield start
