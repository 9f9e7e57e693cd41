"""The recipes of docs/backups.md, run as they are written while clients send labels."""

import itertools
import os
import re
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.processes import DriftlineServer, free_port
from benchmarks.topologies import PASSWORD, Cluster, ask, wait_for_link
from driftline import Client
from tests.support.programs import require
from tests.support.topologies import certificates_in
from tests.support.waiting import wait_until
from tests.system.test_durability import COUNTING, own_feature
from tests.system.test_topologies import MODELS, insist

PAGE = Path(__file__).parents[2] / "docs" / "backups.md"


def follow(heading, folder, redis_options=""):
    recipe = re.search(rf"### {heading}\n.*?```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    script = recipe.replace("redis-cli", f"redis-cli {redis_options}")
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if "--tls" in redis_options:
        environment["REDISCLI_AUTH"] = PASSWORD
    subprocess.run(script, shell=True, check=True, cwd=folder, env=environment, umask=0o022)


def assert_private(path):
    assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


class Labels:
    """Numbered labels, of which a model's weights tell how often each was learned."""

    def __init__(self, client):
        self._client, self._numbers, self._acknowledged = client, itertools.count(), []
        for model in MODELS:
            insist(client.create_model, model, COUNTING)

    @contextmanager
    def flowing(self):
        """Before, during and after a backup, and none may be refused."""

        def send():
            while not ended.is_set():
                n = next(self._numbers)
                self._client.feedback(MODELS[n % 3], id=n, **own_feature(n))
                self._acknowledged.append(n)

        def wait_for_more():
            goal = len(self._acknowledged) + 60
            wait_until(lambda: len(self._acknowledged) >= goal or any(s.done() for s in senders))

        ended = threading.Event()
        with ThreadPoolExecutor(3) as pool:
            senders = [pool.submit(send) for _ in range(3)]
            try:
                wait_for_more()
                self._before = set(self._acknowledged)
                yield
                sent_by_the_end = next(self._numbers)
                wait_for_more()
            finally:
                ended.set()
        for sender in senders:
            sender.result()
        self._after = {n for n in self._acknowledged if n > sent_by_the_end}

    def assert_restored(self):
        restored = self._learned().keys()
        assert self._before <= restored
        assert self._after
        assert not self._after & restored
        for index, model in enumerate(MODELS):
            again = [{"id": n, **own_feature(n)} for n in self._acknowledged if n % 3 == index]
            insist(self._client.feedback_batch, model, again)
        assert self._learned() == dict.fromkeys(self._acknowledged, 0.25)
        assert [spec["name"] for spec in self._client.list_models()] == list(MODELS)

    def _learned(self):
        weights = [insist(self._client.weights, model, limit=10**9) for model in MODELS]
        return {int(name.removeprefix("own")): w for own in weights for name, w in own.items()}


def test_sqlite(tmp_path):
    with DriftlineServer(tmp_path) as server, Client(server.url, retries=0) as client:
        labels = Labels(client)
        with labels.flowing():
            follow("Back up SQLite", tmp_path)
        assert_private(tmp_path / "backup.db")

        server.kill()  # which leaves a WAL that does not belong to the backup
        follow("Restore SQLite", tmp_path)
        assert_private(tmp_path / "driftline.db")
        server.start()
        labels.assert_restored()


def test_redis(redis, tmp_path):
    ask(redis, "CONFIG SET", "repl-diskless-sync-delay", 1)
    with (
        DriftlineServer(tmp_path, store=redis.url) as server,
        Client(server.url, retries=0) as client,
    ):
        labels = Labels(client)
        with labels.flowing():
            follow("Back up Redis", tmp_path, f"-p {redis.port}")
        assert_private(tmp_path / "backup.rdb")

        redis.stop()
        shutil.copy(tmp_path / "backup.rdb", redis.folder)
        follow("Restore Redis", redis.folder)
        redis.start()
        labels.assert_restored()

        before_a_crash = client.weights("a", limit=10**9)
        redis.kill()
        redis.start()
        assert insist(client.weights, "a", limit=10**9) == before_a_crash


def test_a_cluster(tmp_path):
    require("redis-server")
    certificates = certificates_in(tmp_path)
    with Cluster(tmp_path, certificates) as cluster:
        cluster.start()
        server = cluster.enter_context(DriftlineServer(tmp_path, store=cluster.url))
        labels = Labels(cluster.enter_context(Client(server.url, retries=0)))
        primaries, replicas = cluster.servers[:3], cluster.servers[3:]
        with labels.flowing():
            for node in primaries:
                options = f"-p {node.port} --tls --cacert {certificates.authority}"
                follow("Back up Redis", node.folder, options)

        for node in replicas + primaries:
            node.stop()
        for replica, primary in zip(replicas, itertools.cycle(primaries)):
            shutil.copy(primary.folder / "backup.rdb", replica.folder)
        for node in cluster.servers:
            follow("Restore Redis", node.folder)
            node.start()
        for replica in replicas:
            wait_for_link(replica)
        labels.assert_restored()


@pytest.mark.parametrize(
    ("heading", "files"),
    [
        ("Back up SQLite", ["backup.db"]),
        ("Restore SQLite", ["driftline.db", "driftline.db-wal"]),
        ("Back up Redis", ["backup.rdb"]),
        ("Restore Redis", ["backup.rdb", "appendonlydir/appendonly.aof.manifest"]),
    ],
)
def test_a_recipe_without_a_sound_source_fails_and_changes_nothing(tmp_path, heading, files):
    require("redis-server")
    (tmp_path / "appendonlydir").mkdir()
    before = {tmp_path / file: "precious" for file in files}
    for path, content in before.items():
        path.write_text(content)
    with pytest.raises(subprocess.CalledProcessError):
        follow(heading, tmp_path, f"-p {free_port()}")
    assert {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == before
