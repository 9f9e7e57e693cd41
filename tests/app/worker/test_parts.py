"""A large call is committed in parts, and is answered as if it were whole."""

import asyncio
import math
from contextlib import aclosing

import pytest

from app.errors import InvalidInput, StoreFull, StoreUnavailable, Unavailable
from app.features.flattening import PLAIN, featurize
from app.schemas.items import FeedbackItem, PredictItem
from app.service import learning, monitoring
from app.store import open_store
from app.worker import parts
from app.worker.calls import OtherStyle
from app.worker.worker import Worker
from tests.app.worker.test_workers import STREAM, A, create, everything, learn

pytestmark = pytest.mark.anyio


@pytest.fixture
async def worker(store):
    worker = Worker(store)
    await create(worker)
    return worker


@pytest.fixture
def commits(store, monkeypatch):
    """The size of each commit. One whose number is in `failures` raises that error."""

    class Commits(list):
        def __init__(self):
            self.failures, self.has_begun = {}, asyncio.Event()

    found, commit = Commits(), store.commit

    async def counted(name, cursor, writes, **options):
        found.append(len(writes))
        found.has_begun.set()
        if error := found.failures.get(len(found)):
            raise error
        return await commit(name, cursor, writes, **options)

    monkeypatch.setattr(store, "commit", counted)
    return found


async def test_parts_give_the_same_answers_and_model_as_single_labels(worker, store, commits):
    await create(worker, "singly")
    whole = await learn(worker, STREAM[:600])
    assert commits == [500, 100]
    singly = [(await learn(worker, [row], "singly"))[0] for row in STREAM[:600]]
    expected = await everything(worker, "singly")
    for answer in (*singly, *expected):
        answer.model = "m"
    assert (whole, await everything(Worker(store))) == (singly, expected)


async def test_a_prediction_passes_the_parts_that_are_not_yet_stored(worker, commits):
    batch = asyncio.create_task(learn(worker, STREAM))
    await commits.has_begun.wait()
    (prediction,) = await learning.predict(worker, "m", [PredictItem(None, A, remember=False)])
    assert (prediction.revision, (await batch)[-1].revision) == (500, 3000)


@pytest.mark.parametrize(("seconds", "sizes"), [(math.inf, [100, 100, 50]), (0, [250])])
async def test_parts_are_short_soon_after_a_small_call(
    worker, commits, monkeypatch, seconds, sizes
):
    monkeypatch.setattr(parts, "_RECENT_SECONDS", seconds)
    await create(worker, "other")
    await learning.predict(worker, "other", [PredictItem(None, A, remember=False)])
    await learn(worker, STREAM[:250])
    assert commits == sizes


async def test_large_calls_take_turns(worker, commits):
    await learn(worker, STREAM[:20])
    long, short = await asyncio.gather(learn(worker, STREAM), learn(worker, STREAM[:501]))
    assert commits[1:6] == [500, 500, 500, 1, 500]
    assert (short[-1].revision, long[-1].revision) == (1521, 3521)


async def test_no_part_goes_to_a_later_model_of_the_same_name(worker, store, monkeypatch):
    commit = store.commit

    async def after_creating_again(name, cursor, writes, **options):
        if cursor.position:
            await store.delete(name, cursor.incarnation)
            await create(Worker(store))
        return await commit(name, cursor, writes, **options)

    monkeypatch.setattr(store, "commit", after_creating_again)
    with pytest.raises(Unavailable, match=r"first 500 items .* changed"):
        await learn(worker, STREAM[:1200])
    assert (await monitoring.stats(worker, "m")).labels == 0


async def test_labels_by_id_do_not_lead_instances_into_a_full_redis(redis):
    async with aclosing(open_store(redis.url)) as store:
        await create(worker := Worker(store))
        items = [FeedbackItem(n, None, 1) for n in range(500)] + [FeedbackItem(None, A, 1)] * 600
        redis.client().config_set("maxmemory", 1)
        with pytest.raises(Unavailable, match=r"first 500 items .* full"):
            await learning.feedback(worker, "m", items, is_batch=True)
        assert (await store.head("m")).cursor.position == 0


async def test_a_bad_item_in_the_last_part_refuses_the_whole_call(worker, commits):
    with pytest.raises(InvalidInput, match=r"items\[900\]"):
        await learn(worker, [*STREAM[:900], ({"a": 1}, "neither")])
    assert commits == []


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (StoreUnavailable("Lost."), StoreUnavailable, "Lost"),
        (StoreFull("Nothing was stored."), Unavailable, "first 1,000 items .* full"),
        (OtherStyle(PLAIN), Unavailable, "first 1,000 items .* changed"),
    ],
)
async def test_no_part_follows_one_that_failed(worker, commits, error, raised, message):
    commits.failures[3] = error
    with pytest.raises(raised, match=message):
        await learn(worker, STREAM)
    assert (len(commits), (await monitoring.stats(worker, "m")).labels) == (3, 1000)
    assert (await learn(worker, STREAM[:300]))[-1].revision == 1300


async def test_a_caller_that_hangs_up_leaves_no_call_half_stored(worker, commits):
    batch = asyncio.create_task(learn(worker, STREAM[:1000]))
    await commits.has_begun.wait()
    batch.cancel()
    assert (await learn(worker, STREAM[:1500]))[-1].revision == 2500


async def test_large_instances_make_short_parts(worker, commits):
    row = featurize({f"feature {n}": 1 for n in range(10_000)}, None)
    answers = await learning.predict(worker, "m", [PredictItem(n, row) for n in range(7)])
    assert [answer.id for answer in answers] == [*range(7)]
    assert max(commits) * row.nbytes <= parts.PART_BYTES < sum(commits) * row.nbytes


async def test_a_learner_with_long_rounds_gets_short_parts(worker, commits, monkeypatch):
    monkeypatch.setattr(parts, "_PART_SECONDS", 1e-9)
    await create(worker, "boa", learner={"kind": "boa"})
    await learn(Worker(worker.store), STREAM[:7], "boa")  # which has yet to load the model
    assert commits == [4, 1, 1, 1]
