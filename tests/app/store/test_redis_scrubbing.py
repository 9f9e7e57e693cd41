import asyncio
from contextlib import aclosing, suppress

import pytest

from app.store import open_store
from app.store.protocol import Remember
from app.store.redis import scrubbing
from benchmarks.processes import RedisServer
from benchmarks.topologies import Cluster, Replicated, ask
from tests.app.store.test_protocol import ROOMY, commit
from tests.app.store.test_redis_replicas import insist
from tests.support.programs import require
from tests.support.waiting import wait_until

pytestmark = pytest.mark.anyio

STATE = "driftline:scrub"


@pytest.fixture(autouse=True)
def _at_once(monkeypatch):
    require("redis-server")
    monkeypatch.setattr(scrubbing, "DELAY_SECONDS", 0)
    monkeypatch.setattr(scrubbing, "REST_SECONDS", 0)


def files_with(word, *servers):
    found = []
    for path in (path for server in servers for path in server.folder.rglob("*.*")):
        with suppress(FileNotFoundError):  # Redis removes its old files in the background
            found += [path] * (word in path.read_bytes())
    return found


def assert_gone(word, *servers):
    wait_until(lambda: not files_with(word, *servers))


async def fill(store):
    await insist(store.create, "m", "first", b"", b"", ROOMY)
    await insist(commit, store, Remember("a", b"aubergine"), Remember("b", b"beetroot"))


async def scrub_until(condition, *stores):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.gather(*(store.scrub() for store in stores))
            await asyncio.sleep(0.02)


async def scrub_fully(server, *stores):
    await scrub_until(lambda: not ask(server, "HEXISTS", STATE, "due"), *stores)


def rewrites(server):
    return ask(server, "INFO")["aof_rewrites"]


@pytest.mark.parametrize("kind", [Replicated, Cluster])
async def test_deleted_words_leave_every_file_of_every_server(kind, tmp_path):
    with kind(tmp_path) as redis:
        redis.start()
        async with aclosing(open_store(redis.url)) as store:
            await fill(store)
            wait_until(redis.is_settled)
            for server in redis.servers:
                ask(server, "CONFIG SET", "rdbcompression", "no")
                ask(server, "SAVE")
            assert len(files_with(b"aubergine", *redis.servers)) >= 4  # two files on two servers

            await store.erase("m", "a")
            await scrub_fully(redis.primary_of(STATE), store)
            assert_gone(b"aubergine", *redis.servers)
            assert files_with(b"beetroot", *redis.servers)

            await store.delete("m", "first")
            await scrub_fully(redis.primary_of(STATE), store)
            assert_gone(b"beetroot", *redis.servers)


async def test_a_deletion_is_scrubbed_though_its_worker_and_redis_then_died(redis, monkeypatch):
    async def erase_and_die(*arguments):
        await erase(*arguments)
        raise SystemError

    async with aclosing(open_store(redis.url)) as store:
        await fill(store)
        erase = store._erase.run
        monkeypatch.setattr(store._erase, "run", erase_and_die)
        with pytest.raises(SystemError):
            await store.erase("m", "a")
    redis.kill()
    redis.start()
    assert all(value.isdigit() for value in ask(redis, "HVALS", STATE))  # and names nothing
    async with aclosing(open_store(redis.url)) as other:
        await scrub_fully(redis, other)
    assert_gone(b"aubergine", redis)


async def test_workers_share_one_round_and_then_rest(redis, monkeypatch):
    monkeypatch.setattr(scrubbing, "REST_SECONDS", 3600)
    async with aclosing(open_store(redis.url)) as one, aclosing(open_store(redis.url)) as other:
        await one.scrub()
        assert ask(redis, "DBSIZE") == 0
        await fill(one)
        await one.erase("m", "a")
        await asyncio.sleep(0.002)  # the notes are in milliseconds
        await scrub_fully(redis, one, other)
        await one.erase("m", "b")
        await asyncio.gather(one.scrub(), other.scrub())
        assert (rewrites(redis), ask(redis, "HGET", STATE, "holder")) == (1, b"")
    assert not (redis.folder / "dump.rdb").exists()


async def test_a_rewrite_that_began_before_the_deletion_does_not_count(redis):
    async with aclosing(open_store(redis.url)) as store:
        await fill(store)
        ask(redis, "CONFIG SET", "rdb-key-save-delay", 100_000, "rdbcompression", "no")
        ask(redis, "BGREWRITEAOF")
        ask(redis, "CONFIG SET", "rdb-key-save-delay", 0)
        await store.erase("m", "a")
        await scrub_fully(redis, store)
    assert_gone(b"aubergine", redis)


async def test_a_rewrite_that_fails_stays_due(tmp_path, caplog):
    with RedisServer(
        tmp_path, ("--save", "3600 1", "--stop-writes-on-bgsave-error", "no")
    ) as redis:
        (tmp_path / "dump.rdb").mkdir()
        async with aclosing(open_store(redis.url)) as store:
            await fill(store)
            await store.erase("m", "a")
            await scrub_until(lambda: "did not complete BGSAVE" in caplog.text, store)
            (tmp_path / "dump.rdb").rmdir()
            await scrub_fully(redis, store)
        assert (tmp_path / "dump.rdb").is_file()


async def test_forbidden_rewrites_are_told_at_the_start_and_not_again(redis, caplog):
    ask(redis, "ACL", "SETUSER", "default", "-bgrewriteaof", "-bgsave")
    async with aclosing(open_store(redis.url)) as store:
        await store.check_permissions()
        assert ["forbids BGREWRITEAOF and BGSAVE" in risk for risk in await store.risks()] == [True]
        await fill(store)
        await store.erase("m", "a")
        await scrub_fully(redis, store)
    assert (caplog.text, rewrites(redis)) == ("", 0)
