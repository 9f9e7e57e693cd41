"""A remembered prediction knows its number among the model's predictions."""

import asyncio

import pytest

from app.models import upkeep
from app.models.calls import PredictItem
from app.models.host import Host
from app.models.records import Served, unseal
from tests.app.models.test_workers import STREAM, A, create, learn

pytestmark = pytest.mark.anyio


@pytest.fixture
async def host(store):
    host = Host(store)
    await create(host)
    return host


async def predict(host, count=1, *, id=None, remember=True):
    await host.predict("m", [PredictItem(id, A, remember)] * count)


async def serials(store):
    page = await store.waiting("m", 0, 10**6)
    return [unseal(item.prediction, Served).serial for item in page.waiting]


async def test_one_worker_numbers_them_consecutively(host, store):
    await predict(host, id="resent")
    await predict(host, id="resent")
    await predict(host, 450)  # several slices on Redis
    await asyncio.gather(*(predict(host, 2) for _ in range(3)))
    await learn(Host(store), STREAM[:1])  # so that the next is scored twice
    await predict(host)
    assert await serials(store) == list(range(1, 459))


async def test_unremembered_predictions_leave_their_gap_where_they_were_made(host, store):
    await predict(host)
    await predict(host, 5, remember=False)
    await predict(host)
    await upkeep.do_chores(host)
    await predict(host)
    await predict(host)
    assert await serials(store) == [1, 7, 8, 9]


async def test_a_worker_goes_on_from_the_last_count_that_it_saw(host, store):
    await predict(host, 2)
    await predict(Host(store), 2)
    await predict(host)
    await predict(host)
    assert await serials(store) == [1, 2, 3, 4, 3, 6]


async def test_a_model_that_is_made_anew_starts_at_one(host, store):
    await predict(host, 3)
    await Host(store).delete("m")
    await create(Host(store))
    await predict(host)
    assert await serials(store) == [1]
