"""Replacing a model's state, with other workers about and with faults."""

import asyncio

import pytest

from app.errors import DamagedData, StoreFull, StoreUnavailable, Unavailable
from app.models import checkpoints, exports, patience, replacing, upkeep
from app.models.calls import PredictItem
from app.models.features import featurize
from app.models.host import Host
from app.models.spec import LiveSettings, Spec
from app.store.protocol import Snapshot
from tests.app.models.test_workers import STREAM, create, everything, learn, snapshot
from tests.support import tampering

pytestmark = pytest.mark.anyio


@pytest.fixture
async def host(store):
    host = Host(store)
    await create(host)
    await learn(host, STREAM[:50])
    return host


async def copy(host):
    return await replacing.copy(host, "copy", "m", Spec(), {"copy_from": "m"})


async def test_every_worker_follows_a_rollback_and_a_promotion(host, store):
    await host.configure("m", LiveSettings(challenger={"preprocess": "none", "max_weights": 9}))
    await learn(host, STREAM[50:99])
    await checkpoints.keep(host, "m", "c")
    await learn(host, STREAM[99:200])
    await replacing.roll_back(Host(store), "m", "c")
    assert (await learn(host, STREAM[:1]))[0].revision == 203
    assert (await host.stats("m")).contest.labels == 50
    await replacing.promote(Host(store), "m")
    assert (await learn(host, STREAM[:1]))[0].nonzero_weights == 9
    assert await everything(host) == await everything(Host(store))


async def test_a_promotion_whose_reply_is_lost_succeeds(host, store, monkeypatch):
    await host.configure("m", LiveSettings(challenger={"learner": {"kind": "salc"}}))
    configure = store.configure

    async def resent(*arguments):
        await configure(*arguments)
        return await configure(*arguments)

    monkeypatch.setattr(store, "configure", resent)
    assert (await replacing.promote(host, "m")).revision == 52
    assert (await host.spec("m")).learner.kind == "salc"


async def test_a_rollback_mends_a_model_whose_snapshots_are_both_damaged(host, store, store_url):
    await checkpoints.keep(host, "m", "c")
    for _ in range(2):
        await learn(host, STREAM[:9])
        tampering.damage_snapshot(store_url, "m", await snapshot(host))
    await learn(host, STREAM[:1])
    worker = Host(store)
    with pytest.raises(DamagedData, match="checkpoint"):
        await learn(worker, STREAM[:1])
    await replacing.roll_back(worker, "m", "c")
    assert (await worker.stats("m")).labels == 50


async def test_a_damaged_checkpoint_is_refused(host, store, store_url):
    await checkpoints.keep(host, "m", "c")
    tampering.damage_snapshot(store_url, "m", (await store.head("m")).checkpoints[0].snapshot)
    with pytest.raises(DamagedData, match="The checkpoint 'c'"):
        await replacing.roll_back(host, "m", "c")
    assert (await host.stats("m")).revision == 50


async def test_a_replaced_model_gets_a_fallback_with_its_next_label(host, store):
    await copy(host)
    await learn(host, STREAM[:1], "copy")
    await upkeep.do_chores(host)
    assert [kept.position for kept in (await store.head("copy")).snapshots] == [2, 1]


async def test_an_interrupted_copy_takes_no_label_until_it_is_repeated(host, store, monkeypatch):
    async def away(*arguments):
        raise StoreUnavailable

    with monkeypatch.context() as fault:
        fault.setattr(store, "write_chunk", away)
        with pytest.raises(StoreUnavailable):
            await copy(host)
    with pytest.raises(Unavailable, match="still being copied"):
        await learn(host, STREAM[:1], "copy")
    assert [stats.model for stats in (await host.page(host.stats, "", 9))[0]] == ["m"]
    await copy(host)
    assert (await host.weights("copy", 99)).weights == (await host.weights("m", 99)).weights


@pytest.mark.parametrize("target", ["m", "new"])
async def test_an_import_whose_ids_find_no_room_brings_no_state(host, store, monkeypatch, target):
    async def full(*arguments):
        raise StoreFull

    export = await exports.write(host, "m", None, with_ids=True)
    await learn(host, STREAM[:1])
    monkeypatch.setattr(store, "adopt", full)
    with pytest.raises(StoreFull):
        await exports.read(host, target, export)
    assert [stats.labels for stats in (await host.page(host.stats, "", 9))[0]] == [51]


async def test_a_shard_that_is_away_does_not_end_the_sweep(host, store, monkeypatch):
    async def head(name):
        if name == "m":
            raise StoreUnavailable
        return await whole(name)

    await create(host, "z", label_ttl_seconds=0.001)
    await host.predict("z", [PredictItem("x", featurize({}, None))])
    await asyncio.sleep(0.01)
    whole = store.head
    monkeypatch.setattr(store, "head", head)
    with pytest.raises(StoreUnavailable):
        await upkeep.sweep(host)
    assert not (await store.head("z")).has_overdue


async def test_of_simultaneous_copies_none_wipes_a_label(host, store):
    async def copy_and_learn():
        _, is_new = await copy(worker := Host(store))
        await learn(worker, STREAM[:1], "copy")
        return is_new

    assert sum(await asyncio.gather(*(copy_and_learn() for _ in range(6)))) == 1
    assert (await host.stats("copy")).labels == 6


async def test_a_dead_writers_lease_is_named(host, store, monkeypatch):
    monkeypatch.setattr(patience, "_ATTEMPTS", 2)
    incarnation, position, chain = (await store.head("m")).cursor
    await store.write_chunk("m", incarnation, Snapshot("x", position, chain, 2, 0, 0), 0, b"")
    with pytest.raises(Unavailable, match="30 seconds"):
        await checkpoints.keep(host, "m", "c")


async def test_sweeping_workers_learn_each_expiry_once(store):
    host, counting = Host(store), {"kind": "gd_lc", "eta": 1, "lambda": 0}
    await create(host, learner=counting, on_expiry={"label": 1}, label_ttl_seconds=0.5)
    await host.predict("m", [PredictItem(n, featurize({str(n): 0.25}, None)) for n in range(2500)])
    await asyncio.sleep(0.5)
    await asyncio.gather(*(upkeep.sweep(Host(store)) for _ in range(3)))
    assert [item.weight for item in (await host.weights("m", 9999)).weights] == [0.25] * 2500
