"""Redis Cluster and Sentinel, with TLS, passwords and a failover; and a store that hangs."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import apsw
import httpx
import pytest

from benchmarks.processes import DriftlineServer, RedisServer, free_port
from driftline import Client, DriftlineError
from tests.support.command import assert_fails, driftline
from tests.support.programs import require
from tests.support.replies import assert_error, assert_raises
from tests.support.topologies import Cluster, Topology, Watched, ask, wait_for_link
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


@pytest.mark.parametrize(
    ("kind", "replicas", "blow"),
    [
        (Watched, 1, signal.SIGKILL),
        (Cluster, 1, signal.SIGKILL),
        pytest.param(Cluster, 0, signal.SIGSTOP, marks=pytest.mark.slow),
    ],
)
def test_service_resumes_after_a_failover_with_each_label_once(kind, replicas, blow, tmp_path):
    def send(n):
        insist(client.feedback, MODELS[n % 3], id=n, **own_feature(n))
        if n == 200:
            cue.set()

    cue = threading.Event()
    with kind(tmp_path) as redis, ThreadPoolExecutor(4) as senders:
        redis.start()
        server = DriftlineServer(tmp_path, store=redis.url, wait_replicas=replicas)
        client = redis.enter_context(Client(redis.enter_context(server).url))
        for model in MODELS:
            insist(client.create_model, model, COUNTING)
        sending = senders.map(send, range(600))
        assert cue.wait(60)
        os.kill(redis.primary_of("a").process.pid, blow)
        list(sending)
        if not replicas:  # the last ones may be lost, and their ids make it safe to repeat them
            list(senders.map(send, range(600)))

        for index, model in enumerate(MODELS):
            once_each = {f"own{n}": 0.25 for n in range(index, 600, 3)}
            assert insist(client.weights, model, limit=999) == once_each
        insist(client.import_model, "d", insist(client.export_model, "a"))
        assert [spec["name"] for spec in insist(client.list_models)] == [*MODELS, "d"]
        log = server.log.read_text()
    assert ("--wait-replicas" in log, "hush" in log, "ERROR" in log) == (not replicas, False, False)


def test_a_write_that_too_few_replicas_have_is_not_acknowledged(redis, tmp_path):
    options = ("--replicaof", "127.0.0.1", str(redis.port))
    ask(redis, "CONFIG SET", "repl-diskless-sync-delay", 0)
    with (
        RedisServer(tmp_path / "replica", options) as replica,
        DriftlineServer(tmp_path, store=redis.url, wait_replicas=1) as server,
        Client(server.url, retries=0) as client,
    ):
        wait_for_link(replica)
        insist(client.create_model, "m", COUNTING)
        os.kill(replica.process.pid, signal.SIGSTOP)
        for _ in range(2):  # nor as a duplicate
            assert_raises(
                "store_unavailable", "0 of the 1", client.feedback, "m", id=1, **own_feature(1)
            )
        assert_raises("store_unavailable", "0 of the 1", client.update_model, "m", {})
        assert_raises("store_unavailable", "0 of the 1", client.create_model, "m", COUNTING)
        assert client.predict("m", text="x", remember=False)["revision"] == 1
        os.kill(replica.process.pid, signal.SIGCONT)
        assert insist(client.feedback, "m", id=1, **own_feature(1))["status"] == "duplicate"


@pytest.mark.slow
def test_a_wrong_password_or_certificate_is_told_at_start_without_the_password(tmp_path):
    with Topology(tmp_path) as topology:
        url = topology.url_of("rediss", [topology.add()])
        with DriftlineServer(tmp_path, store=url) as server, Client(server.url) as client:
            assert client.list_models() == []
        for wrong, phrase in (
            (url.replace("hush", "hushed"), "invalid username-password"),
            (url.partition("?")[0], "certificate verify failed"),
            (url.replace("rediss", "rediss+cluster"), "Cluster mode is not enabled"),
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
