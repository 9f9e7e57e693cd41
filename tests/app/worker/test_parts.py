"""A large call is committed in parts, and is answered as if it were whole."""

import asyncio
import math

import pytest

from app.errors import InvalidInput, StoreFull, StoreUnavailable, Unavailable
from app.features.flattening import PLAIN, featurize
from app.schemas.items import PredictItem
from app.service import learning, monitoring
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


async def test_large_calls_do_not_mingle(worker):
    batches = await asyncio.gather(*(learn(worker, STREAM[:700]) for _ in range(3)))
    assert [own.revision for batch in batches for own in batch] == [*range(1, 2101)]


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
    assert (await learn(worker, STREAM[:600]))[-1].revision == 1600


async def test_large_instances_make_short_parts(worker, commits):
    row = featurize({f"feature {n}": 1 for n in range(10_000)}, None)
    answers = await learning.predict(worker, "m", [PredictItem(n, row) for n in range(7)])
    assert [answer.id for answer in answers] == [*range(7)]
    assert max(commits) * row.nbytes <= parts.PART_BYTES < sum(commits) * row.nbytes


async def test_a_learner_with_long_rounds_gets_short_parts(worker, commits, monkeypatch):
    monkeypatch.setattr(parts, "_PART_SECONDS", 1e-9)
    await create(worker, "boa", learner={"kind": "boa"})
    await learn(worker, STREAM[:1], "boa")
    await learn(worker, STREAM[:5], "boa")
    assert commits == [1] * 6
