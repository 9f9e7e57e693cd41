"""What a released format stored opens whole, and learns on as it would have."""

import gzip
import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from app.store.protocol import FORMAT
from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client
from tests.support.programs import require
from tests.system.stored import observe


def known_part(found, expected):
    """Without the fields that later releases have added."""
    if not isinstance(expected, dict):
        return found
    return {key: known_part(found[key], value) for key, value in expected.items()}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_a_sample_opens(tmp_path, kind, version):
    samples = Path(__file__).with_name("stored") / f"format-{version}"
    for file in samples.glob("*.gz"):
        (tmp_path / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    expected = json.loads((samples / "expected.json").read_text())

    with ExitStack() as stack:
        store = "sqlite:///driftline.db"
        if kind == "redis":
            require("redis-server")
            store = stack.enter_context(RedisServer(tmp_path, ())).url
        server = stack.enter_context(DriftlineServer(tmp_path, store=store))
        client = stack.enter_context(Client(server.url))
        assert (
            known_part({model: observe(client, model) for model in expected}, expected) == expected
        )
    assert "ERROR" not in server.log.read_text()  # as when a snapshot is passed over
