"""Watching through the store, with each flush under the test's control."""

import asyncio

import pytest

from app.features.flattening import featurize
from app.model.watching import sampler
from app.model.watching.watch import Watch
from app.schemas.items import PredictItem
from app.service import learning, maintenance, models, monitoring
from app.store.protocol import Shared
from app.worker.worker import Worker
from tests.app.worker.test_workers import create
from tests.support.payments import in_cents, payments

pytestmark = pytest.mark.anyio


async def predict(worker, instances, name="m"):
    items = [PredictItem(None, featurize(x["features"], None), False) for x in instances]
    return await learning.predict(worker, name, items)


async def reported(store):
    """The fields in the stats and the number of events, for a worker that has just started."""
    stats = await monitoring.stats(fresh := Worker(store), "m")
    page = await monitoring.events(fresh, "m", 0)
    return [shift.field for shift in stats.shifts], len(page.events)


@pytest.fixture
async def worker(store):
    await create(worker := Worker(store))
    await predict(worker, payments(800))
    await maintenance.flush_all(worker)
    return worker


async def test_new_workers_share_500_predictions_and_one_event(worker, store):
    workers = [Worker(store) for _ in range(4)]
    for seed in (1, 2):
        await asyncio.gather(*(predict(own, in_cents(125, seed)) for own in workers))
        await asyncio.gather(*map(maintenance.flush_all, workers))
        assert await reported(store) == (["amount"], 1)


async def test_a_few_samples_are_handed_over_before_the_model_is_dropped(worker, store):
    await create(worker, "other")
    for seed in range(12):
        await predict(worker, in_cents(40, seed))
        await worker.read("other", lambda _: None)
        await maintenance.flush_all(worker)
        maintenance.keep_within(worker, 0)
        await maintenance.flush_all(worker)
        maintenance.keep_within(worker, 0)
        assert "m" not in worker.cache
    assert await reported(store) == (["amount"], 1)


async def test_samples_that_are_not_flushed_keep_no_model_for_long(worker):
    await create(worker, "other")
    await learning.predict(worker, "m", [PredictItem(None, featurize({}, None))] * 9)
    await worker.read("other", lambda _: None)
    for is_kept in (True, False):
        maintenance.keep_within(worker, 0)
        assert ("m" in worker.cache) == is_kept


async def test_a_model_that_is_made_anew_gets_nothing_of_the_old(worker, store):
    await predict(worker, payments(800, 1))
    await models.delete(other := Worker(store), "m")
    await create(other)
    await maintenance.flush_all(worker)
    assert await store.read_shared("m", "watch") == Shared()
    await predict(worker, in_cents(1000))
    await maintenance.flush_all(worker)
    assert await reported(store) == ([], 0)


@pytest.mark.parametrize("broken", [(Watch, "fold"), (sampler.Sampler, "note")])
async def test_a_failure_of_watching_fails_nothing_else(worker, monkeypatch, caplog, broken):
    monkeypatch.setattr(*broken, lambda *_: 1 / 0)
    assert len(await predict(worker, in_cents(500))) == 500
    await maintenance.flush_all(worker)
    assert (await monitoring.stats(Worker(worker.store), "m")).predictions == 1300
    assert caplog.messages == ["Watching 'm' failed: division by zero"]


async def test_a_damaged_watch_starts_anew(worker, store):
    head, old = await store.head("m"), await store.read_shared("m", "watch")
    damaged = Shared("damaged", old.value[:-1])
    assert await store.write_shared("m", head.cursor.incarnation, "watch", old.version, damaged)
    assert await reported(store) == ([], 0)
    await predict(worker, payments(800) + in_cents(500))
    await maintenance.flush_all(worker)
    assert await reported(store) == (["amount"], 1)
