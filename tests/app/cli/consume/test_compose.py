"""The Compose profile `queues`, whose commands run here as local processes."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import yaml

from benchmarks.processes import DriftlineServer
from driftline import Client

PROJECT = Path(__file__).parents[4]
_WITH_DEFAULTS = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (PROJECT / "docker-compose.yml").read_text())
SERVICES = yaml.safe_load(_WITH_DEFAULTS)["services"]
CONSUMERS = SERVICES["instances"], SERVICES["labels"]


def test_the_consumers_name_the_services_that_they_wait_for():
    for consumer in CONSUMERS:
        server, queue = (
            urlsplit(consumer["environment"][f"DRIFTLINE_{n}"]) for n in ("URL", "QUEUE")
        )
        assert consumer["depends_on"] == [server.hostname, queue.hostname]
        for url in (server, queue):
            (published,) = SERVICES[url.hostname]["ports"]
            assert re.fullmatch(rf"127\.0\.0\.1:\d+:{url.port}", published)


def test_the_queue_shares_no_data_with_the_store():
    assert not set(SERVICES["queue"]["volumes"]) & set(SERVICES["redis"]["volumes"])


def test_an_instance_and_its_label_reach_the_model(streams, invoke, monkeypatch, tmp_path):
    streams.put("instances", {"id": "msg-17", "text": "Cheap pills"})
    streams.put("labels", {"id": "msg-17", "label": "spam"})
    with DriftlineServer(tmp_path, models=PROJECT / "deploy/models.json") as server:
        for consumer in CONSUMERS:
            # The proxy passes the name on, and a server without keys refuses some names.
            host = {"Host": urlsplit(consumer["environment"]["DRIFTLINE_URL"]).netloc}
            assert httpx.get(f"{server.url}/models", headers=host, trust_env=False).is_success
            here = {"DRIFTLINE_URL": server.url, "DRIFTLINE_QUEUE": streams.url}
            for name, value in consumer["environment"].items():
                monkeypatch.setenv(name, here.get(name, value or ""))
            invoke(*shlex.split(consumer["command"])[1:], "--until-empty")
        with Client(server.url) as client:
            assert client.stats("spam")["labels"] == 1

    assert [json.loads(own["data"])["id"] for own in streams.read("predictions")] == ["msg-17"]
