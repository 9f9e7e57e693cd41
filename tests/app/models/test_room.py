"""Sharing the store's room."""

import asyncio
import shutil
from contextlib import aclosing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import StoreFull
from app.models import exports, past, upkeep
from app.models.calls import FeedbackItem, PredictItem
from app.models.features import featurize
from app.models.host import Host
from app.models.records import Served, seal
from app.models.room import Room, fair_level
from app.store import open_store
from app.store.protocol import Remember
from tests.app.models.test_replacing import LEDGER
from tests.app.models.test_workers import STREAM, A, create, learn

pytestmark = pytest.mark.anyio

MAIL = featurize({f"{n:0100}": 0.001 for n in range(100)}, None)  # of 11 KB
ROOM = 20_000_000


@pytest.fixture
async def host(redis):
    limit(redis, ROOM)
    async with aclosing(open_store(redis.url)) as store:
        host = Host(store)
        for name in ("busy", "quiet"):
            await create(host, name, **LEDGER)
        yield host
        await host.room.aclose()


def limit(redis, nbytes):
    with redis.client() as client:
        client.config_set("maxmemory", nbytes)


async def predict(host, name, ids):
    for start in range(0, len(ids), 20):
        await host.predict(name, [PredictItem(id, MAIL) for id in ids[start : start + 20]])
    await host.room.make(name)  # which waits for a cut that is under way


async def label(host, name, id):
    return (await host.feedback(name, [FeedbackItem(id, None, 1)], is_batch=False))[0]


async def fill_past_the_limit(host, name):
    """As an earlier release could."""
    cursor = (await host.store.head(name)).cursor
    prediction = seal(Served(MAIL, 0, 0.0, [0.5, 0.5], 0))
    writes = [Remember(f"old{n}", prediction) for n in range(ROOM // 12_000)]
    await host.store.commit(name, cursor, writes, token="t", max_lag=1, if_current=False)


@given(st.lists(st.integers(0, 1000), min_size=1), st.integers(0, 5000))
def test_the_fair_level_is_the_highest_that_fits(claims, total):
    level = fair_level(claims, total)
    assert sum(min(claim, level) for claim in claims) <= total
    assert level == max(claims) or sum(min(claim, level + 1) for claim in claims) > total


async def test_a_flood_costs_only_its_own_oldest_and_says_so(host, caplog):
    await predict(host, "quiet", range(50))
    await predict(host, "busy", range(4000))

    quiet, busy = await host.stats("quiet"), await host.stats("busy")
    assert (quiet.pending, quiet.evicted, busy.pending + busy.evicted) == (50, 0, 4000)
    assert ROOM / 3 < busy.pending * 11_000 < 0.85 * ROOM
    assert len(await learn(host, STREAM[:500], "quiet")) == 500
    assert (await label(host, "busy", 3999)).status == "learned"
    assert "seconds, and not 30 days" in str(await label(host, "busy", 0))
    events = (await past.events(host, "busy", 0)).events
    assert [(event.kind, event.detail) for event in events] == [("eviction", "room")]
    assert "'busy' drops waiting predictions before their time" in caplog.text


async def test_a_second_flood_gets_its_half(host):
    await predict(host, "busy", range(2000))
    await predict(host, "quiet", range(2000))
    first, second = [(await host.stats(name)).pending for name in ("busy", "quiet")]
    assert second / 2 < first <= second


async def test_what_goes_early_is_learned_as_expired(host):
    await create(host, "assuming", **LEDGER, on_expiry={"label": 1})
    await predict(host, "assuming", range(3000))
    stats = await host.stats("assuming")
    assert stats.assumed_labels == stats.evicted == 3000 - stats.pending
    assert ROOM / 3 < stats.pending * 11_000 < 0.85 * ROOM


@pytest.mark.parametrize("by", ["label", "sweep"])
async def test_a_store_that_predictions_have_filled_is_freed(host, by):
    await fill_past_the_limit(host, "busy")
    if by == "sweep":
        await upkeep.sweep(host)
        async with asyncio.timeout(60):
            while (await host.store.space("quiet")).free < ROOM / 10:
                pass
    assert len(await learn(host, STREAM[:1], "quiet")) == 1


async def test_a_worker_does_not_cut_again_for_what_is_on_its_way_out(host):
    async def not_yet_learned(name, head):
        pass

    await create(host, "assuming", **LEDGER, on_expiry={"label": 1})
    await fill_past_the_limit(host, "assuming")
    pending = []
    for _ in range(3):
        await Room(host.store, not_yet_learned).make("assuming")
        pending.append((await host.store.head("assuming")).counts.pending)
    assert 0.9 * pending[0] < pending[2] <= pending[0] < ROOM // 12_000
    assert await host.room.make("assuming")


async def test_long_ids_count_against_their_own_model(host):
    await predict(host, "quiet", range(300))
    for start in range(0, 8000, 100):
        ids = (f"{n:語>500}" for n in range(start, start + 100))
        await host.predict("busy", [PredictItem(id, A) for id in ids])
    assert (await host.stats("busy")).evicted > (await host.stats("quiet")).evicted == 0


async def test_predictions_go_on_where_other_data_leaves_little(host, redis):
    limit(redis, 0)
    with redis.client() as client:
        client.setrange("another program's", 60_000_000, b"x")
        limit(redis, int(client.info()["used_memory"] / 0.94))
    await predict(host, "busy", range(1000))
    assert (await host.stats("busy")).evicted > 300


async def test_where_it_would_not_help_nothing_is_evicted_and_labels_by_id_pass(host, redis):
    await predict(host, "busy", range(9))
    limit(redis, 1)
    with pytest.raises(StoreFull):
        await predict(Host(host.store), "busy", [9])
    by_id, with_instance = await asyncio.gather(
        label(host, "busy", 0), learn(host, STREAM[:1], "busy"), return_exceptions=True
    )
    assert (by_id.status, type(with_instance)) == ("learned", StoreFull)
    assert (await host.stats("busy")).pending == 8


async def test_the_last_of_the_room_is_for_labels(host, redis):
    with redis.client() as client:
        limit(redis, 0)
        client.setrange("another program's", 50_000_000, b"x")
    await learn(host, STREAM[:1], "quiet")
    limit(redis, 10**9)
    limit(redis, int((10**9 - (await host.store.space("quiet")).free) * 1.015))
    with pytest.raises(StoreFull, match="keeps the rest for labels"):
        await host.predict("quiet", [PredictItem("a", A)])
    assert len(await learn(host, STREAM[:1], "quiet")) == 1


async def test_an_import_that_would_not_fit_is_refused_before_it_starts(host):
    await predict(host, "busy", range(1000))
    export = await exports.write(host, "busy", None, with_ids=True)
    with pytest.raises(StoreFull, match=r"needs 11\.\d MB, and the store has room for"):
        await exports.read(host, "new", export)
    assert await host.store.names("", 9) == ["busy", "quiet"]


async def test_sqlite_shares_its_disk_and_loses_nothing_to_two_backups(tmp_path, monkeypatch):
    def small_disk(path):
        return SimpleNamespace(total=ROOM, free=ROOM - path.stat().st_size - backups)

    backups = 0
    monkeypatch.setattr(shutil, "disk_usage", small_disk)
    async with aclosing(open_store(f"sqlite:///{tmp_path}/db")) as store:
        await create(host := Host(store), "busy", **LEDGER)
        for start in range(0, 2000, 20):
            await predict(host, "busy", range(start, start + 20))
            await store.scrub()
        pending = (await host.stats("busy")).pending
        assert ROOM / 5 < pending * 11_000 < ROOM / 3
        backups = 2 * ROOM // 4
        await host.room.make("busy")
        assert (await host.stats("busy")).pending > 0.9 * pending
