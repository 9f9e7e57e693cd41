"""What a write answers while a replica is hung, down, syncing or promoted."""

import asyncio
import os
import signal
from contextlib import aclosing

import pytest

from app.errors import StoreUnavailable
from app.store import open_store
from app.store.redis import address, holding, replicas
from app.store.redis.primaries import Primaries
from app.store.redis.topologies import topology_at
from benchmarks.processes import free_port
from benchmarks.topologies import Replicated, Watched, ask
from tests.app.store.test_protocol import ROOMY, commit, end, label, statuses
from tests.support.programs import require
from tests.support.waiting import wait_until

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _short_holds_and_long_absences(monkeypatch):
    require("redis-server")
    monkeypatch.setattr(holding, "HOLD_SECONDS", 0.2)
    monkeypatch.setattr(replicas, "ABSENCE_SECONDS", 3600)


@pytest.fixture
def pair(tmp_path):
    with Replicated(tmp_path) as pair:
        pair.start()
        yield pair


async def insist(call, *arguments):
    async with asyncio.timeout(60):
        while True:
            try:
                return await call(*arguments)
            except StoreUnavailable:
                await asyncio.sleep(0.02)


@pytest.fixture
async def store(pair):
    async with aclosing(open_store(pair.url)) as store:
        await insist(store.create, "m", "first", b"", b"", ROOMY)
        wait_until(pair.is_settled)
        await insist(store.check_writable)
        yield store


async def test_a_hung_replica_stops_writes_but_not_for_good(pair, store, monkeypatch):
    os.kill(pair.servers[1].process.pid, signal.SIGSTOP)
    for _ in range(2):  # nor is it acknowledged as a duplicate
        with pytest.raises(StoreUnavailable, match="failover could"):
            await commit(store, label("a"))
    with pytest.raises(StoreUnavailable, match="failover could"):
        await store.confirm("m")

    monkeypatch.setattr(replicas, "ABSENCE_SECONDS", 0)
    await insist(commit, store, label("a"))
    assert (await end(store)).position == 1


async def test_a_replica_that_reports_but_is_slow_stops_writes_but_not_for_good(
    pair, store, monkeypatch
):
    monkeypatch.setattr(replicas, "_MOST_LAG_SECONDS", 3600)  # as if it went on reporting
    monkeypatch.setattr(replicas, "_WAIT_MILLISECONDS", 50)
    os.kill(pair.servers[1].process.pid, signal.SIGSTOP)
    with pytest.raises(StoreUnavailable, match="0 of the 1 replicas have confirmed"):
        await commit(store, label("a"))
    monkeypatch.setattr(replicas, "ABSENCE_SECONDS", 0)
    assert await statuses(store, label("b")) == ["appended"]
    assert (await end(store)).position == 2


async def test_neither_a_dead_replica_nor_a_syncing_one_is_waited_for(pair, store):
    primary, replica = pair.servers
    replica.kill()
    wait_until(lambda: not ask(primary, "INFO")["connected_slaves"])
    await insist(commit, store, label("a"))

    ask(primary, "CONFIG SET", "repl-diskless-sync-delay", 3600)
    replica.start()
    pair.follow(replica, primary)
    wait_until(lambda: ask(primary, "INFO")["connected_slaves"])
    assert await statuses(store, label("b")) == ["appended"]
    await store.check_writable()


async def test_after_a_promotion_the_old_primary_is_sent_nothing(pair, store):
    ask(pair.servers[1], "REPLICAOF", "NO", "ONE")
    wait_until(lambda: not ask(pair.servers[0], "INFO")["connected_slaves"])
    with pytest.raises(StoreUnavailable, match="failover could"):
        await store.check_writable()
    with pytest.raises(StoreUnavailable, match="failover could"):
        await commit(store, label())
    assert (await end(store)).position == 0


async def test_a_replica_that_we_never_reached_is_not_taken_for_dead(pair):
    primary, replica = pair.servers
    ask(replica, "CONFIG SET", "replica-announce-port", port := free_port())
    ask(primary, "CLIENT", "KILL", "TYPE", "replica")
    wait_until(lambda: ask(primary, "INFO").get("slave0", {}).get("port") == port)
    async with aclosing(open_store(pair.url)) as store:
        await insist(store.create, "m", "first", b"", b"", ROOMY)
        wait_until(pair.is_settled)
        await insist(store.check_writable)
        ask(replica, "REPLICAOF", "NO", "ONE")
        with pytest.raises(StoreUnavailable, match="failover could"):
            await commit(store, label("a"))


async def test_the_minimum_counts_a_dead_replica_as_missing(pair):
    async with aclosing(open_store(pair.url, wait_replicas=1)) as store:
        await insist(store.create, "m", "first", b"", b"", ROOMY)
        pair.servers[1].kill()
        wait_until(lambda: not ask(pair.servers[0], "INFO")["connected_slaves"])
        with pytest.raises(StoreUnavailable, match="0 of the 1 replicas that --wait-replicas"):
            await commit(store, label("a"))


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_worker_that_first_meets_a_deposed_primary_does_not_trust_it(tmp_path, restarts):
    with Watched(tmp_path) as redis:
        redis.start()
        for sentinel in redis.sentinels:  # or they would soon undo the promotion
            ask(sentinel, "SENTINEL", "SET", "main", "down-after-milliseconds", 3_600_000)
            ask(sentinel, "SENTINEL", "DEBUG", "publish-period", 3_600_000)
        ask(redis.servers[1], "REPLICAOF", "NO", "ONE")
        if restarts:
            redis.servers[0].kill()
            redis.servers[0].start()
            wait_until(lambda: ask(redis.servers[0], "INFO")["connected_slaves"])
        async with aclosing(open_store(redis.url)) as store:
            with pytest.raises(StoreUnavailable, match="failover could"):
                await store.create("m", "first", b"", b"", ROOMY)


async def test_a_write_in_flight_at_the_switch_is_not_confirmed_by_the_old_primary(tmp_path):
    with Watched(tmp_path) as redis:
        redis.start()
        restarted = redis.add()  # with a new history, and no replica
        async with aclosing(topology_at(address.parse(redis.url))) as topology:
            await topology.refresh()
            old = topology.server_at(("127.0.0.1", restarted.port))
            with pytest.raises(replicas.Unconfirmed, match="no longer the primary"):
                await Primaries(topology, 0).send(old, [("SET", "key", 1)], is_promise=True)
