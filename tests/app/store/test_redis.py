from contextlib import aclosing

import pytest
from redis.crc import key_slot

from app.errors import DamagedData, InvalidInput, StoreFull, StoreUnavailable
from app.store import open_store
from app.store.protocol import Remember
from benchmarks.processes import DriftlineServer
from tests.app.store.test_protocol import ROOMY, commit, end, label, statuses
from tests.support.proxy import Proxy

pytestmark = pytest.mark.anyio


async def test_a_label_whose_reply_is_lost_is_appended_once(redis):
    proxy = Proxy(redis.port)
    async with proxy.listening() as url, aclosing(open_store(url)) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        await commit(store, label())  # loads the script
        proxy.replies_to_lose = 1
        assert await statuses(store, label(), label("a"), max_lag=1) == ["appended"] * 2
        assert (proxy.replies_to_lose, (await end(store)).position) == (0, 3)


async def test_a_resend_that_finds_redis_full_does_not_deny_the_first_write(redis):
    proxy = Proxy(redis.port)
    async with proxy.listening() as url, aclosing(open_store(url)) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        await commit(store, label())
        with redis.client() as client:
            proxy.replies_to_lose = 1
            proxy.on_loss = lambda: client.config_set("maxmemory", 1)
            with pytest.raises(StoreUnavailable, match="in the middle of a write"):
                await commit(store, label())
        assert (await end(store)).position == 2


async def test_a_full_redis_takes_labels_by_id_and_the_rest_of_a_large_call(redis):
    async with aclosing(open_store(redis.url)) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        await commit(store, Remember("a", b"p"))
        with redis.client() as client:
            client.config_set("maxmemory", 1)
        with pytest.raises(StoreFull):
            await commit(store, label())
        assert await statuses(store, label("a", needs_prediction=True)) == ["appended"]
        assert await statuses(store, label(), even_if_full=True) == ["appended"]


async def test_an_overwritten_key_is_damage_to_its_model_and_no_outage(redis):
    async with aclosing(open_store(redis.url)) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        with redis.client() as client:
            client.set("driftline:{m}:pending-since", "text")
        with pytest.raises(DamagedData, match="'m'"):
            await store.head("m")


async def test_used_ids_take_under_32_bytes_each(redis):
    async with aclosing(open_store(redis.url)) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        await commit(store, *(label(f"<{n}@mail.example.org>") for n in range(5000)))
    with redis.client() as client:
        assert client.memory_usage("driftline:{m}:used", samples=0) < 32 * 5000


async def test_flushed_scripts_are_loaded_again_and_keys_share_a_slot(redis):
    async with aclosing(open_store(redis.url)) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        await commit(store, label("a"))
        with redis.client() as client:
            client.script_flush()
            assert await statuses(store, Remember("b", b"p")) == ["remembered"]
            keys = set(client.keys()) - {b"driftline:models"}
    assert len(keys) == 13
    assert {key_slot(key) for key in keys} == {key_slot(b"m")}


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:secret@localhost",
        "redis://:secret/x@localhost",
        "redis://:secret@localhost/db3",
        "redis://:secret@localhost?unknown=1",
        "redis://:secret@localhost:1,localhost:2",
        "redis://:secret@localhost:port",
        "redis+cluster://:secret@localhost/3",
        "redis+cluster://:secret@localhost?sentinel_password=secret",
        "redis+sentinel://:secret@localhost",
        "redis+other://:secret@localhost",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InvalidInput) as refusal:
        open_store(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "phrases"),
    [
        ({"maxmemory-policy": "volatile-lru"}, []),
        ({"appendfsync": "everysec"}, ["appendfsync everysec"]),
        ({"no-appendfsync-on-rewrite": "yes"}, ["during a rewrite"]),
        ({"appendonly": "no", "maxmemory-policy": "allkeys-lru"}, ["last dump", "allkeys-lru"]),
    ],
)
async def test_unsafe_settings_are_named(redis, changes, phrases):
    with redis.client() as client:
        for setting, value in changes.items():
            client.config_set(setting, value)
    async with aclosing(open_store(redis.url)) as store:
        risks = await store.risks()
    assert [phrase in risk for phrase, risk in zip(phrases, risks, strict=True)] == [True] * len(
        phrases
    )


def test_serve_warns_and_starts_when_it_may_not_read_the_settings(redis, tmp_path):
    with redis.client() as client:
        client.execute_command("ACL", "SETUSER", "default", "-config")
    with DriftlineServer(tmp_path, store=redis.url) as server:
        assert "does not show its settings" in server.log.read_text()
