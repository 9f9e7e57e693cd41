import json

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from driftline import Client


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Where replays keep their bookmarks."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setattr("app.cli.bookmarks.user_state_path", lambda _: folder)
    return folder


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client


@pytest.fixture
def invoke():
    """Run a command in this process, so that its failure is an exception."""

    def invoke(*arguments, input=None):
        result = CliRunner().invoke(cli, [*map(str, arguments)], input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


@pytest.fixture
def on_model(invoke, sqlite_server, name):
    """Run a command on this test's model."""
    where = "--model", name, "--url", sqlite_server.url
    return lambda *arguments, **more: invoke(*arguments, *where, **more)


@pytest.fixture
def write(tmp_path):
    """Save bytes, text, or rows as JSON Lines."""

    def write(content, name="file"):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(row)}\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
