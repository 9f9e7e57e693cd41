import bz2
import gzip
import io
import json
import lzma
import zipfile

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.cli.readers import Options, open_file
from driftline import Client, DriftlineError

# Its batches have ten rows, and no rebuild moves its revision between two replays.
FORGETFUL = {"max_labelled_ids": 11, "max_examples": 0}


def zipped(content, **others):
    """As macOS does it."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, own in ({"a/data": content, "__MACOSX/a/._data": "x"} | others).items():
            archive.writestr(name, own)
    return file.getvalue()


PACKINGS = gzip.compress, bz2.compress, lzma.compress, zipped


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Where replays keep their bookmarks."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setattr("app.cli.replay.bookmarks.user_state_path", lambda _: folder)
    return folder


@pytest.fixture(autouse=True)
def no_encoder_at_hand(monkeypatch):
    """Or what `evaluate` tries would depend on whether another test had downloaded one."""
    monkeypatch.delenv("DRIFTLINE_ENCODERS", raising=False)
    monkeypatch.setattr("app.encoders.sources.is_downloaded", lambda _: False)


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


@pytest.fixture
def read(write):
    """The items of a file with this content."""

    def read(content, **options):
        with open_file(write(content), Options(**options)) as file:
            return [record.item for record in file.records()]

    return read


@pytest.fixture
def interrupt(on_model, client, name, monkeypatch):
    """Replay a file into a forgetful model, and lose one batch or its reply."""
    client.create_model(name, FORGETFUL)
    send = Client.feedback_batch

    def interrupt(file, at_batch=4, *flags, arrives=True):
        calls = []

        def failing(self, model, items):
            if items[0].keys() == {"id", "label"}:  # a resumed replay asks about an id
                return send(self, model, items)
            calls.append(items)
            reply = send(self, model, items) if arrives or len(calls) < at_batch else None
            if len(calls) == at_batch:
                raise DriftlineError("unreachable", "No reply")
            return reply

        with monkeypatch.context() as patch:
            patch.setattr(Client, "feedback_batch", failing)
            with pytest.raises(DriftlineError, match="No reply"):
                on_model("replay", file, *flags)
        return file

    return interrupt
