"""Replacing a model's state, with other workers about and with faults."""

import asyncio
import itertools
from collections import Counter
from functools import partial

import pytest

from app.errors import DamagedData, StoreFull, StoreUnavailable, Unavailable
from app.features.flattening import featurize
from app.model.model import Model
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.requests import ModelChanges
from app.schemas.spec import Spec
from app.service import (
    checkpoints,
    configuring,
    copying,
    exports,
    learning,
    maintenance,
    models,
    monitoring,
    replacing,
)
from app.store.protocol import Snapshot
from app.worker import retries
from app.worker.worker import Worker
from tests.app.worker.test_workers import STREAM, A, create, everything, learn, snapshot
from tests.support import tampering

pytestmark = pytest.mark.anyio

LEDGER, STEP = {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}}, 0.25


@pytest.fixture
async def worker(store):
    worker = Worker(store)
    await create(worker)
    await learn(worker, STREAM[:50])
    return worker


class Interleaved:
    """A store on which something else happens before each call."""

    def __init__(self, store, meanwhile):
        self.place_of, self._store, self._meanwhile = store.place_of, store, meanwhile

    def __getattr__(self, method):
        async def call(*arguments, **options):
            await self._meanwhile()
            return await getattr(self._store, method)(*arguments, **options)

        return call


async def label(worker, name, id):
    item = FeedbackItem(id, featurize({id: STEP}, None), 1)
    return (await learning.feedback(worker, name, [item], is_batch=False))[0].status


async def ledger(worker, name):
    """How often each id's feature was learned."""
    return {
        item.feature: item.weight / STEP
        for item in (await monitoring.weights(worker, name, 9999)).weights
    }


async def copy(worker):
    return await copying.copy(worker, "copy", "m", Spec(), {"copy_from": "m"})


async def test_every_worker_follows_a_rollback_and_a_promotion(worker, store):
    await configuring.configure(
        worker, "m", ModelChanges(challenger={"preprocess": "none", "max_weights": 9})
    )
    await learn(worker, STREAM[50:99])
    await checkpoints.keep(worker, "m", "c")
    await learn(worker, STREAM[99:200])
    await replacing.roll_back(Worker(store), "m", "c")
    assert (await learn(worker, STREAM[:1]))[0].revision == 204
    assert (await monitoring.stats(worker, "m")).contest.labels == 50
    await replacing.promote(Worker(store), "m")
    assert (await learn(worker, STREAM[:1]))[0].nonzero_weights == 9
    assert await everything(worker) == await everything(Worker(store))


async def test_a_promotion_whose_reply_is_lost_succeeds(worker, store, monkeypatch):
    await configuring.configure(worker, "m", ModelChanges(challenger={"learner": {"kind": "salc"}}))
    await learn(worker, STREAM[50:51])
    configure = store.configure

    async def resent(*arguments):
        await configure(*arguments)
        return await configure(*arguments)

    monkeypatch.setattr(store, "configure", resent)
    assert (await replacing.promote(worker, "m")).revision == 54
    assert (await models.spec_of(worker, "m")).learner.kind == "salc"


async def test_a_rollback_mends_a_model_whose_snapshots_are_both_damaged(worker, store, store_url):
    await checkpoints.keep(worker, "m", "c")
    for _ in range(2):
        await learn(worker, STREAM[:9])
        tampering.damage_snapshot(store_url, "m", await snapshot(worker))
    await learn(worker, STREAM[:1])
    fresh = Worker(store)
    with pytest.raises(DamagedData, match="checkpoint"):
        await learn(fresh, STREAM[:1])
    await replacing.roll_back(fresh, "m", "c")
    assert (await monitoring.stats(fresh, "m")).labels == 50


async def test_a_damaged_checkpoint_is_refused(worker, store, store_url):
    await checkpoints.keep(worker, "m", "c")
    tampering.damage_snapshot(store_url, "m", (await store.head("m")).checkpoints[0].snapshot)
    with pytest.raises(DamagedData, match="The checkpoint 'c'"):
        await replacing.roll_back(worker, "m", "c")
    assert (await monitoring.stats(worker, "m")).revision == 50


async def test_a_replaced_model_gets_a_fallback_with_its_next_label(worker, store):
    await copy(worker)
    await learn(worker, STREAM[:1], "copy")
    await maintenance.flush_all(worker)
    assert [kept.position for kept in (await store.head("copy")).snapshots] == [2, 1]


async def test_an_interrupted_copy_takes_no_label_until_it_is_repeated(worker, store, monkeypatch):
    async def away(*arguments, **options):
        raise StoreUnavailable

    with monkeypatch.context() as fault:
        for method in ("write_chunk", "delete"):
            fault.setattr(store, method, away)
        with pytest.raises(StoreUnavailable):
            await copy(worker)
    with pytest.raises(Unavailable, match="still being copied"):
        await learn(worker, STREAM[:1], "copy")
    assert [
        stats.model
        for stats in (await models.page(worker, partial(monitoring.stats, worker), "", 9))[0]
    ] == ["m"]
    await copy(worker)
    assert (await monitoring.weights(worker, "copy", 99)).weights == (
        await monitoring.weights(worker, "m", 99)
    ).weights


@pytest.mark.parametrize("target", ["other", "new"])
async def test_an_import_that_runs_out_of_room_leaves_nothing(worker, store, monkeypatch, target):
    async def full_at_the_last(name, incarnation, snapshot, index, *rest, **options):
        if snapshot.id_pages and index == snapshot.chunks + snapshot.id_pages - 1:
            raise StoreFull
        return await write_chunk(name, incarnation, snapshot, index, *rest, **options)

    await create(worker, "other")
    await label(worker, "m", "used")
    await learning.predict(worker, "m", [PredictItem("waiting", A)])
    export, write_chunk = await exports.write(worker, "m", None, with_ids=True), store.write_chunk
    monkeypatch.setattr(store, "write_chunk", full_at_the_last)
    with pytest.raises(StoreFull):
        await exports.read(worker, target, export)

    assert await store.names("", 9) == ["m", "other"]
    head = await store.head("other")
    assert (head.cursor.position, head.footprint, head.saving) == (0, (0, 0, 0), False)
    assert await label(worker, "other", "used") == "learned"


@pytest.mark.parametrize("operation", ["rollback", "import"])
async def test_a_label_at_any_step_of_a_replacement_ends_in_undo_or_the_new_state(store, operation):
    worker = Worker(store)
    await create(worker, **LEDGER)
    await checkpoints.keep(worker, "m", "c")
    export = await exports.write(worker, "m", None, with_ids=True)
    await label(worker, "m", "first")
    ids = ["first"]

    async def one_more():
        ids.append(f"n{len(ids)}")
        assert await label(worker, "m", ids[-1]) == "learned"

    admin = Worker(Interleaved(store, one_more))
    if operation == "import":
        await exports.read(admin, "m", export)
    else:
        await replacing.roll_back(admin, "m", "c")
    new = await ledger(worker, "m")
    await replacing.roll_back(worker, "m", "undo")
    undone = await ledger(worker, "m")
    assert min(len(new), len(undone) - 1) > 0
    assert Counter(new) + Counter(undone) == dict.fromkeys(ids, 1)


async def test_an_export_is_of_one_moment_whatever_comes_at_each_step(store):
    worker, sent = Worker(store), []
    await create(worker, **LEDGER)

    async def more():
        """One label for an earlier prediction, and two predictions."""
        ids = [f"n{len(sent) + n}" for n in range(2)]
        await learning.predict(
            worker, "m", [PredictItem(id, featurize({id: STEP}, None)) for id in ids]
        )
        sent.extend(ids)
        await learning.feedback(
            worker, "m", [FeedbackItem(sent[len(sent) // 2 - 1], None, 1)], is_batch=False
        )

    for _ in range(3):
        await more()
    export = await exports.write(Worker(Interleaved(store, more)), "m", None, with_ids=True)
    await exports.read(worker, "new", export)
    stats = await monitoring.stats(worker, "new")
    assert 3 < stats.labels == stats.pending < len(sent) / 2
    assert stats.predictions == 2 * stats.labels

    await learning.feedback(
        worker, "new", [FeedbackItem(id, None, 1) for id in sent], is_batch=True
    )
    assert await ledger(worker, "new") == dict.fromkeys(sent[: stats.predictions], 1)


async def test_a_prediction_that_expires_during_an_export_is_learned_once(store):
    worker = Worker(store)
    await create(worker, **LEDGER, on_expiry={"label": 1}, max_pending=3)
    ids = (f"n{n}" for n in itertools.count())

    async def one_more():
        await learning.predict(
            worker, "m", [PredictItem(id := next(ids), featurize({id: STEP}, None))]
        )

    export = await exports.write(Worker(Interleaved(store, one_more)), "m", None, with_ids=True)
    await exports.read(worker, "new", export)
    await configuring.configure(worker, "new", ModelChanges(label_ttl_seconds=0.001))
    await asyncio.sleep(0.002)
    await maintenance.sweep(worker)
    predictions = (await monitoring.stats(worker, "new")).predictions
    assert predictions > 3
    assert await ledger(worker, "new") == {f"n{n}": 1 for n in range(predictions)}


async def test_a_model_that_cannot_be_loaded_fails_no_listing_and_can_be_rolled_back(
    worker, store, monkeypatch
):
    def too_large(model, entries, events):
        if entries[0].position <= 51 <= entries[-1].position:
            raise MemoryError
        return apply(model, entries, events)

    await create(worker, "other")
    await checkpoints.keep(worker, "m", "c")
    await learn(worker, STREAM[:1])
    apply, fresh = Model.apply, Worker(store)
    with monkeypatch.context() as fault:
        fault.setattr(Model, "apply", too_large)
        assert [
            stats.model
            for stats in (await models.page(fresh, partial(monitoring.stats, fresh), "", 9))[0]
        ] == ["other"]
        await replacing.roll_back(fresh, "m", "c")
        assert (await monitoring.stats(fresh, "m")).labels == 50
    await replacing.roll_back(fresh, "m", "undo")
    assert (await monitoring.stats(fresh, "m")).labels == 51


async def test_a_shard_that_is_away_does_not_end_the_sweep(worker, store, monkeypatch):
    async def head(name):
        if name == "m":
            raise StoreUnavailable
        return await whole(name)

    await create(worker, "z", label_ttl_seconds=0.001)
    await learning.predict(worker, "z", [PredictItem("x", featurize({}, None))])
    await asyncio.sleep(0.01)
    whole = store.head
    monkeypatch.setattr(store, "head", head)
    with pytest.raises(StoreUnavailable):
        await maintenance.sweep(worker)
    assert not (await store.head("z")).has_overdue


async def test_of_simultaneous_copies_none_wipes_a_label(worker, store):
    async def copy_and_learn():
        _, is_new = await copy(fresh := Worker(store))
        await learn(fresh, STREAM[:1], "copy")
        return is_new

    assert sum(await asyncio.gather(*(copy_and_learn() for _ in range(6)))) == 1
    assert (await monitoring.stats(worker, "copy")).labels == 6


async def test_a_dead_writers_lease_is_named(worker, store, monkeypatch):
    monkeypatch.setattr(retries, "_ATTEMPTS", 2)
    incarnation, position, chain = (await store.head("m")).cursor
    await store.write_chunk("m", incarnation, Snapshot("x", position, chain, 2, 0, 0), 0, b"")
    with pytest.raises(Unavailable, match="30 seconds"):
        await checkpoints.keep(worker, "m", "c")


async def test_sweeping_workers_learn_each_expiry_once(store):
    worker = Worker(store)
    await create(worker, **LEDGER, on_expiry={"label": 1}, label_ttl_seconds=0.5)
    await learning.predict(
        worker, "m", [PredictItem(n, featurize({str(n): 0.25}, None)) for n in range(2500)]
    )
    await asyncio.sleep(0.5)
    await asyncio.gather(*(maintenance.sweep(Worker(store)) for _ in range(3)))
    assert [item.weight for item in (await monitoring.weights(worker, "m", 9999)).weights] == [
        0.25
    ] * 2500
