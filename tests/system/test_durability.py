"""Real processes, killed and restarted."""

import json
import os
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from app.store.redis.scripts import key
from benchmarks.processes import DriftlineServer
from driftline import Client, DriftlineError
from tests.support.replies import assert_error, assert_raises, learned
from tests.support.stores import slow_on_sqlite
from tests.support.streams import labelled_items
from tests.support.waiting import wait_until

# Without decay or truncation, each time that a feature is learned adds its value to its weight.
COUNTING = {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}}
ONCE_EACH = {f"own{n}": 0.25 for n in range(1000)}


def own_feature(n):
    return {"features": {f"own{n}": 0.25}, "label": 1}


def test_two_workers_and_eight_clients_lose_no_label(store_url, tmp_path):
    with DriftlineServer(tmp_path, store=store_url, workers=2) as server:

        def send(n):
            with Client(server.url) as client:  # a new connection, to either worker
                for m in range(n, n + 5):
                    client.feedback("m", **own_feature(m))

        with Client(server.url) as client, ThreadPoolExecutor(8) as clients:
            client.create_model("m", COUNTING)
            list(clients.map(send, range(0, 1000, 5)))
            assert client.weights("m", limit=2000) == ONCE_EACH
            assert client.stats("m")["labels"] == 1000


@slow_on_sqlite
def test_a_prediction_sees_a_label_that_another_server_acknowledged(store_url, tmp_path):
    with (
        DriftlineServer(tmp_path / "a", store=store_url) as a,
        DriftlineServer(tmp_path / "b", store=store_url) as b,
        Client(a.url) as first,
        Client(b.url) as second,
        ThreadPoolExecutor(8) as clients,
    ):

        def teach_one_and_ask_the_other(n):
            teacher, asker = (first, second) if n % 2 else (second, first)
            revision = teacher.feedback("m", **own_feature(n))["revision"]
            answer = asker.predict("m", features={f"own{n}": 4}, remember=n % 3 > 0)
            return answer["revision"] >= revision, answer["score"]

        first.create_model("m", COUNTING)
        assert set(clients.map(teach_one_and_ask_the_other, range(600))) == {(True, 1)}
        assert learned(first, "m")[1] == learned(second, "m")[1]


@pytest.mark.parametrize("ending", ["kill", pytest.param("stop", marks=pytest.mark.slow)])
@slow_on_sqlite
def test_a_restart_gives_the_same_model_as_an_unbroken_run(store_url, tmp_path, request, ending):
    items = list(enumerate(labelled_items(1000, flip_every=330)))

    def predict(model, part):
        client.predict_batch(model, [{"id": n, "features": i["features"]} for n, i in part])

    def run(model, interruption):
        client.create_model(model)
        for start in range(0, 1000, 20):
            part = items[start : start + 20]
            predict(model, part)
            if start == 500:
                interruption()
            client.feedback_batch(model, [{"id": n, "label": i["label"]} for n, i in part])
        probe = client.predict(model, features={"f1": 1, "f2": 1})
        return learned(client, model), probe["probabilities"]

    def restart():
        getattr(server, ending)()
        if store_url.startswith("redis"):
            request.getfixturevalue("redis").kill()
            request.getfixturevalue("redis").start()
        server.start()

    with (
        DriftlineServer(tmp_path, store=store_url, workers=2) as server,
        Client(server.url) as client,
    ):
        assert run("broken", restart) == run("unbroken", lambda: None)
        assert client.stats("broken")["drift"]["count"] > 0
        assert "exception" not in server.log.read_text()


@slow_on_sqlite
def test_resending_through_hang_ups_and_kills_learns_each_label_once(store_url, tmp_path):
    acknowledged, cue = [], threading.Semaphore(0)

    def hang_up(body):
        with closing(socket.socket()) as connection:
            if connection.connect_ex(("127.0.0.1", server.port)) == 0:
                headers = (
                    f"Host: x\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                )
                connection.send(f"POST /feedback HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())

    def send(n):
        def attempt():
            try:
                return client.feedback("m", id=n, **own_feature(n))
            except DriftlineError as error:
                if error.code != "unreachable":
                    raise

        if n % 10 == 0:
            hang_up(json.dumps({"model": "m", "id": n, **own_feature(n)}))
        acknowledged.append(wait_until(attempt)["status"])
        if n in (300, 600):
            cue.release()

    with (
        DriftlineServer(tmp_path, store=store_url, workers=2) as server,
        Client(server.url) as client,
        ThreadPoolExecutor(8) as clients,
    ):
        client.create_model("m", COUNTING)
        sending = clients.map(send, range(1000))
        for _ in range(2):
            assert cue.acquire(timeout=60)
            server.kill()
            server.start()
        list(sending)
        assert client.weights("m", limit=2000) == ONCE_EACH
        assert "duplicate" in acknowledged


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_server_that_is_told_to_stop_finishes_its_requests(tmp_path, workers):
    def slow_body():
        yield b'{"model": "m", '
        wait_until(lambda: httpx.get(f"{server.url}/health/live"))  # it has had time to be read
        server.process.terminate()
        wait_until(lambda: "Waiting for connections to close" in server.log.read_text())
        yield b'"text": "x", "label": 1}'

    with DriftlineServer(tmp_path, workers=workers) as server:
        httpx.put(f"{server.url}/models/m")
        headers = {"Content-Type": "application/json"}
        reply = httpx.post(
            f"{server.url}/feedback", content=slow_body(), headers=headers, timeout=60
        )
        assert reply.json()["status"] == "learned"
        server.process.wait()
    assert "ERROR" not in server.log.read_text()


@pytest.mark.slow
def test_workers_leave_with_their_killed_supervisor(tmp_path):
    def port_is_free():
        with closing(socket.socket()) as connection:
            return connection.connect_ex(("127.0.0.1", server.port)) != 0

    with DriftlineServer(tmp_path, workers=2) as server:
        os.kill(server.process.pid, signal.SIGKILL)
        assert wait_until(port_is_free)


def test_an_idle_worker_notices_that_the_log_has_forked(redis, tmp_path):
    with (
        DriftlineServer(tmp_path / "a", store=redis.url) as a,
        DriftlineServer(tmp_path / "b", store=redis.url) as b,
        Client(a.url) as idle,
        Client(b.url) as busy,
        redis.client() as raw,
    ):
        idle.create_model("m", COUNTING)
        idle.feedback_batch("m", map(own_feature, range(10)))
        shutil.copytree(redis.folder, tmp_path / "older")
        idle.feedback_batch("m", map(own_feature, range(10, 20)))
        wait_until(lambda: len(set(raw.hmget(key("m", "head"), "chain", "summary_chain"))) == 1)

        redis.kill()
        shutil.rmtree(redis.folder)
        shutil.copytree(tmp_path / "older", redis.folder)
        redis.start()
        busy.feedback_batch("m", map(own_feature, range(20, 35)))

        assert idle.weights("m") == {f"own{n}": 0.25 for n in [*range(10), *range(20, 35)]}
        assert learned(idle, "m") == learned(busy, "m")


def test_service_resumes_by_itself_after_redis_was_away(redis, tmp_path):
    with (
        DriftlineServer(tmp_path, store=redis.url) as server,
        httpx.Client(base_url=server.url) as http,
    ):
        label = {"model": "m", "text": "x", "label": 1}
        http.put("/models/m")
        http.post("/feedback", json=label)
        redis.kill()
        for response in (http.post("/feedback", json=label), http.get("/health/ready")):
            assert_error(response, 503, "store_unavailable", "Redis")
            assert response.headers["Retry-After"] == "1"
        assert http.get("/health/live").status_code == 200
        redis.start()
        assert http.post("/feedback", json=label).json()["revision"] == 2


def test_a_full_redis_refuses_cleanly_and_has_ways_out(redis, tmp_path):
    with DriftlineServer(tmp_path, store=redis.url) as server, Client(server.url) as client:
        client.create_model("m")
        client.feedback_batch("m", labelled_items(100))
        client.predict("m", id="waiting", text="x")
        weights = client.weights("m")
        with redis.client() as raw:
            raw.config_set("maxmemory", "6mb")
            raw.setrange("another program's", 8_000_000, b"x")
        assert_raises("store_full", "stored", client.predict, "m", text="x")
        assert_raises("store_full", "maxmemory", client.feedback, "m", text="x", label=1)
        assert client.stats("m").items() >= {"pending": 1, "labels": 100}.items()
        assert client.predict("m", text="x", remember=False)["revision"] == 100
        assert client.weights("m") == weights
        assert client.feedback("m", id="waiting", label=1)["status"] == "learned"
        assert client.update_model("m", {"window": 10})["window"] == 10

        with redis.client() as raw:
            raw.delete("another program's")
        assert client.feedback("m", text="x", label=1)["status"] == "learned"
        with redis.client() as raw:
            raw.config_set("maxmemory", "1")
            client.delete_model("m")
            assert raw.keys() == [b"driftline:scrub"]
