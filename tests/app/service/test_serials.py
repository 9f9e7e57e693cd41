"""A remembered prediction knows its number among the model's predictions."""

import asyncio

import pytest

from app.model.records import Served, decode_record
from app.schemas.items import PredictItem
from app.service import learning, maintenance, models
from app.worker.worker import Worker
from tests.app.worker.test_workers import STREAM, A, create, learn

pytestmark = pytest.mark.anyio


@pytest.fixture
async def worker(store):
    worker = Worker(store)
    await create(worker)
    return worker


async def predict(worker, count=1, *, id=None, remember=True):
    await learning.predict(worker, "m", [PredictItem(id, A, remember)] * count)


async def serials(store):
    page = await store.waiting("m", 0, 10**6)
    return [decode_record(item.prediction, Served).serial for item in page.waiting]


async def test_one_worker_numbers_them_consecutively(worker, store):
    await predict(worker, id="resent")
    await predict(worker, id="resent")
    await predict(worker, 450)  # several slices on Redis
    await asyncio.gather(*(predict(worker, 2) for _ in range(3)))
    await learn(Worker(store), STREAM[:1])  # so that the next is scored twice
    await predict(worker)
    assert await serials(store) == list(range(1, 459))


async def test_unremembered_predictions_leave_their_gap_where_they_were_made(worker, store):
    await predict(worker)
    await predict(worker, 5, remember=False)
    await predict(worker)
    await maintenance.flush_all(worker)
    await predict(worker)
    await predict(worker)
    assert await serials(store) == [1, 7, 8, 9]


async def test_a_worker_goes_on_from_the_last_count_that_it_saw(worker, store):
    await predict(worker, 2)
    await predict(Worker(store), 2)
    await predict(worker)
    await predict(worker)
    assert await serials(store) == [1, 2, 3, 4, 3, 6]


async def test_a_model_that_is_made_anew_starts_at_one(worker, store):
    await predict(worker, 3)
    await models.delete(Worker(store), "m")
    await create(Worker(store))
    await predict(worker)
    assert await serials(store) == [1]
