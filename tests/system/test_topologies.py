"""A server whose store migrates, hangs or refuses writes. The failovers are in `test_chaos.py`."""

import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import apsw
import httpx
import pytest

from benchmarks.processes import DriftlineServer, free_port
from benchmarks.topologies import Cluster, Migration, Topology, ask
from driftline import Client, DriftlineError
from tests.support.command import assert_fails, driftline
from tests.support.programs import require
from tests.support.replies import assert_error, assert_raises
from tests.support.topologies import certificates_in
from tests.support.waiting import wait_until
from tests.system.test_durability import COUNTING, own_feature

MODELS = ("a", "b", "c")  # one on each shard of the cluster


@pytest.fixture(autouse=True)
def _redis_server():
    require("redis-server")


def insist(call, *arguments, **keywords):
    def attempt():
        try:
            return call(*arguments, **keywords)
        except DriftlineError as error:
            if error.status != 503:
                raise

    return wait_until(attempt, 120)


@pytest.mark.slow
def test_service_resumes_after_a_shard_has_hung(tmp_path):
    def send(n):
        insist(client.feedback, MODELS[n % 3], id=n, **own_feature(n))

    with Cluster(tmp_path) as redis, ThreadPoolExecutor(4) as senders:
        redis.start()
        server = redis.enter_context(DriftlineServer(tmp_path, store=redis.url))
        client = redis.enter_context(Client(server.url))
        for model in MODELS:
            insist(client.create_model, model, COUNTING)
        list(senders.map(send, range(200)))
        os.kill(redis.primary_of("a").process.pid, signal.SIGSTOP)
        list(senders.map(send, range(200, 600)))

        for index, model in enumerate(MODELS):
            once_each = {f"own{n}": 0.25 for n in range(index, 600, 3)}
            assert insist(client.weights, model, limit=999) == once_each


def test_models_are_served_and_listed_while_a_slot_migrates(tmp_path):
    def assert_served(n):
        client.predict("a", id=n, features=own_feature(n)["features"])
        assert client.feedback("a", id=n, label=1)["status"] == "learned"
        client.create_checkpoint("a", f"at-{n}")
        client.roll_back("a", f"at-{n}")
        assert client.weights("a") == {f"own{m}": 0.25 for m in range(n + 1)}
        assert [spec["name"] for spec in client.list_models()] == list(MODELS)

    with Cluster(tmp_path) as redis:
        redis.start()
        server = redis.enter_context(DriftlineServer(tmp_path, store=redis.url))
        client = redis.enter_context(Client(server.url, retries=0))
        for model in MODELS:
            client.create_model(model, COUNTING)
        migration = Migration(redis, "a")
        migration.begin()
        assert_served(0)

        migration.move_a_key()  # Redis runs no script on keys that are on two shards
        assert [spec["name"] for spec in client.list_models()] == ["b", "c"]
        assert_raises("store_unavailable", "moving 'a'", client.feedback, "a", **own_feature(1))

        while migration.move_a_key():
            pass
        assert_served(1)
        migration.finish()
        assert_served(2)


def test_a_server_is_ready_only_while_a_label_could_be_stored(redis, tmp_path):
    with DriftlineServer(tmp_path, store=redis.url) as server:
        for breaking, mending, phrase in (
            (f"REPLICAOF 127.0.0.1 {free_port()}", "REPLICAOF NO ONE", "is a replica"),
            ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "maxmemory"),
            ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "good"),
        ):
            ask(redis, *breaking.split())
            reply = httpx.get(f"{server.url}/health/ready")
            assert (reply.status_code, phrase in reply.text) == (503, True)
            ask(redis, *mending.split())
            wait_until(server.is_ready)


def test_a_server_with_listed_models_outwaits_a_pause_in_writes(redis, tmp_path):
    def end_the_pause():
        wait_until(lambda: server.log.exists() and "Waiting for" in server.log.read_text())
        ask(redis, "CONFIG SET", "min-replicas-to-write", 0)

    ask(redis, "CONFIG SET", "min-replicas-to-write", 1)
    models = Path(__file__).parents[2] / "deploy" / "models.json"
    server = DriftlineServer(tmp_path, store=redis.url, models=models)
    with ThreadPoolExecutor() as pool:
        ending = pool.submit(end_the_pause)
        with server, Client(server.url) as client:
            assert [model["name"] for model in client.list_models()] == ["spam"]
        ending.result()


@pytest.mark.skipif(sys.platform != "linux", reason="it uses prlimit")
def test_a_server_is_not_ready_while_sqlite_cannot_be_written(tmp_path):
    with DriftlineServer(tmp_path) as server:
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, usual[1]))
        assert_error(httpx.get(f"{server.url}/health/ready"), 503, "store_unavailable")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        assert server.is_ready()


@pytest.mark.slow
def test_a_wrong_password_or_certificate_is_told_at_start_without_the_password(tmp_path):
    with Topology(tmp_path, certificates_in(tmp_path)) as topology:
        url = topology.url_of("", [topology.add()])
        with DriftlineServer(tmp_path, store=url) as server, Client(server.url) as client:
            assert client.list_models() == []
        for wrong, phrase in (
            (url.replace("hush", "hushed"), "invalid username-password"),
            (url.partition("?")[0], "certificate verify failed"),
            (url.replace("rediss", "rediss+cluster"), "cluster support disabled"),
            (url.replace("rediss", "rediss+sentinel").replace("?", "/main?"), "no Sentinel names"),
        ):
            result = driftline("serve", "--port", free_port(), "--store", wrong, cwd=tmp_path)
            assert_fails(result, phrase)
            assert "hush" not in result.stderr


def test_requests_to_a_hung_store_share_one_timeout(store_url, tmp_path, request):
    """One after the other, their timeouts would outlast the client's."""
    with (
        DriftlineServer(tmp_path, store=store_url) as server,
        httpx.Client(base_url=server.url, timeout=60) as http,
        ThreadPoolExecutor(40) as clients,
        closing(apsw.Connection(str(tmp_path / "store.db"))) as db,
    ):
        http.put("/models/m")
        if is_redis := store_url.startswith("redis"):
            os.kill(pid := request.getfixturevalue("redis").process.pid, signal.SIGSTOP)
        else:
            db.set_busy_timeout(10_000)
            db.execute("BEGIN IMMEDIATE")
        calls = [("POST", "/predict", {"model": "m", "text": "x"}), ("PUT", "/models/new", {})]
        calls.append(("GET", "/stats/m", None) if is_redis else ("DELETE", "/models/m", None))
        for reply in clients.map(lambda c: http.request(*c[:2], json=c[2]), calls * 40):
            assert_error(reply, 503, "store_unavailable")
        assert http.get("/health/ready").status_code == 503
        os.kill(pid, signal.SIGCONT) if is_redis else db.execute("ROLLBACK")
        assert wait_until(lambda: http.post("/predict", json=calls[0][2]).is_success)
