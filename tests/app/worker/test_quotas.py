"""Sharing the store's room."""

import asyncio
import shutil
from contextlib import aclosing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import StoreFull
from app.features.flattening import featurize
from app.model.records import Served, encode_record
from app.schemas.items import FeedbackItem, PredictItem
from app.service import exports, learning, maintenance, monitoring
from app.store import open_store
from app.store.protocol import Remember
from app.worker.quotas import Quotas, fair_level
from app.worker.worker import Worker
from tests.app.service.test_replacing import LEDGER
from tests.app.worker.test_workers import STREAM, A, create, learn

pytestmark = pytest.mark.anyio

MAIL = featurize({f"{n:0100}": 0.001 for n in range(100)}, None)  # of 11 KB
ROOM = 20_000_000


@pytest.fixture
async def worker(redis):
    limit(redis, ROOM)
    async with aclosing(open_store(redis.url)) as store:
        worker = Worker(store)
        for name in ("busy", "quiet"):
            await create(worker, name, **LEDGER)
        yield worker
        await worker.quotas.aclose()


def limit(redis, nbytes):
    with redis.client() as client:
        client.config_set("maxmemory", nbytes)


async def predict(worker, name, ids):
    for start in range(0, len(ids), 20):
        await learning.predict(
            worker, name, [PredictItem(id, MAIL) for id in ids[start : start + 20]]
        )
    await worker.quotas.make(name)  # which waits for a cut that is under way


async def label(worker, name, id):
    return (await learning.feedback(worker, name, [FeedbackItem(id, None, 1)], is_batch=False))[0]


async def fill_past_the_limit(worker, name):
    """As an earlier release could."""
    cursor = (await worker.store.head(name)).cursor
    prediction = encode_record(Served(MAIL, 0, 0.0, [0.5, 0.5], 0))
    writes = [Remember(f"old{n}", prediction) for n in range(ROOM // 12_000)]
    await worker.store.commit(
        name, cursor, writes, token="t", max_lag=1, if_current=False, even_if_full=True
    )


@given(st.lists(st.integers(0, 1000), min_size=1), st.integers(0, 5000))
def test_the_fair_level_is_the_highest_that_fits(claims, total):
    level = fair_level(claims, total)
    assert sum(min(claim, level) for claim in claims) <= total
    assert level == max(claims) or sum(min(claim, level + 1) for claim in claims) > total


async def test_a_flood_costs_only_its_own_oldest_and_says_so(worker, caplog):
    await predict(worker, "quiet", range(50))
    await predict(worker, "busy", range(4000))

    quiet, busy = await monitoring.stats(worker, "quiet"), await monitoring.stats(worker, "busy")
    assert (quiet.pending, quiet.evicted, busy.pending + busy.evicted) == (50, 0, 4000)
    assert ROOM / 3 < busy.pending * 11_000 < 0.85 * ROOM
    assert len(await learn(worker, STREAM[:500], "quiet")) == 500
    assert (await label(worker, "busy", 3999)).status == "learned"
    assert "seconds, and not 30 days" in str(await label(worker, "busy", 0))
    events = (await monitoring.events(worker, "busy", 0)).events
    assert [(event.kind, event.detail) for event in events] == [("eviction", "room")]
    assert "'busy' drops waiting predictions before their time" in caplog.text


async def test_a_second_flood_gets_its_half(worker):
    await predict(worker, "busy", range(2000))
    await predict(worker, "quiet", range(2000))
    first, second = [(await monitoring.stats(worker, name)).pending for name in ("busy", "quiet")]
    assert second / 2 < first <= second


async def test_what_goes_early_is_learned_as_expired(worker):
    await create(worker, "assuming", **LEDGER, on_expiry={"label": 1})
    await predict(worker, "assuming", range(3000))
    stats = await monitoring.stats(worker, "assuming")
    assert stats.assumed_labels == stats.evicted == 3000 - stats.pending
    assert ROOM / 3 < stats.pending * 11_000 < 0.85 * ROOM


@pytest.mark.parametrize("by", ["label", "sweep"])
async def test_a_store_that_predictions_have_filled_is_freed(worker, by):
    await fill_past_the_limit(worker, "busy")
    if by == "sweep":
        await maintenance.sweep(worker)
        async with asyncio.timeout(60):
            while (await worker.store.space("quiet")).free < ROOM / 10:
                pass
    assert len(await learn(worker, STREAM[:1], "quiet")) == 1


async def test_a_worker_does_not_cut_again_for_what_is_on_its_way_out(worker):
    async def not_yet_learned(name, head):
        pass

    await create(worker, "assuming", **LEDGER, on_expiry={"label": 1})
    await fill_past_the_limit(worker, "assuming")
    pending = []
    for _ in range(3):
        await Quotas(worker.store, not_yet_learned).make("assuming")
        pending.append((await worker.store.head("assuming")).counts.pending)
    assert 0.9 * pending[0] < pending[2] <= pending[0] < ROOM // 12_000
    assert await worker.quotas.make("assuming")


async def test_long_ids_count_against_their_own_model(worker):
    await predict(worker, "quiet", range(300))
    for start in range(0, 8000, 100):
        ids = (f"{n:語>500}" for n in range(start, start + 100))
        await learning.predict(worker, "busy", [PredictItem(id, A) for id in ids])
    assert (
        (await monitoring.stats(worker, "busy")).evicted
        > (await monitoring.stats(worker, "quiet")).evicted
        == 0
    )


async def test_predictions_go_on_where_other_data_leaves_little(worker, redis):
    limit(redis, 0)
    with redis.client() as client:
        client.setrange("another program's", 60_000_000, b"x")
        limit(redis, int(client.info()["used_memory"] / 0.94))
    await predict(worker, "busy", range(1000))
    assert (await monitoring.stats(worker, "busy")).evicted > 300


async def test_where_it_would_not_help_nothing_is_evicted_and_labels_by_id_pass(worker, redis):
    await predict(worker, "busy", range(9))
    limit(redis, 1)
    with pytest.raises(StoreFull):
        await predict(Worker(worker.store), "busy", [9])
    by_id, with_instance = await asyncio.gather(
        label(worker, "busy", 0), learn(worker, STREAM[:1], "busy"), return_exceptions=True
    )
    assert (by_id.status, type(with_instance)) == ("learned", StoreFull)
    assert (await monitoring.stats(worker, "busy")).pending == 8


async def test_the_last_of_the_room_is_for_labels(worker, redis):
    with redis.client() as client:
        limit(redis, 0)
        client.setrange("another program's", 50_000_000, b"x")
    await learn(worker, STREAM[:1], "quiet")
    limit(redis, 10**9)
    limit(redis, int((10**9 - (await worker.store.space("quiet")).free) * 1.015))
    with pytest.raises(StoreFull, match="keeps the rest for labels"):
        await learning.predict(worker, "quiet", [PredictItem("a", A)])
    assert len(await learn(worker, STREAM[:1], "quiet")) == 1


async def test_an_import_that_would_not_fit_is_refused_before_it_starts(worker):
    await predict(worker, "busy", range(1000))
    export = await exports.write(worker, "busy", None, with_ids=True)
    with pytest.raises(StoreFull, match=r"needs 11\.\d MB, and the store has room for"):
        await exports.read(worker, "new", export)
    assert await worker.store.names("", 9) == ["busy", "quiet"]


async def test_sqlite_shares_its_disk_and_loses_nothing_to_two_backups(tmp_path, monkeypatch):
    def small_disk(path):
        return SimpleNamespace(total=ROOM, free=ROOM - path.stat().st_size - backups)

    backups = 0
    monkeypatch.setattr(shutil, "disk_usage", small_disk)
    async with aclosing(open_store(f"sqlite:///{tmp_path}/db")) as store:
        await create(worker := Worker(store), "busy", **LEDGER)
        for start in range(0, 2000, 20):
            await predict(worker, "busy", range(start, start + 20))
            await store.scrub()
        pending = (await monitoring.stats(worker, "busy")).pending
        assert ROOM / 5 < pending * 11_000 < ROOM / 3
        backups = 2 * ROOM // 4
        await worker.quotas.make("busy")
        assert (await monitoring.stats(worker, "busy")).pending > 0.9 * pending
