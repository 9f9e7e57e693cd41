"""What is erased leaves the files of both stores."""

import asyncio
from contextlib import aclosing, suppress

import pytest

from app.features.flattening import featurize
from app.schemas.items import FeedbackItem, PredictItem, Sent
from app.schemas.requests import ModelChanges, RebuildRequest
from app.service import checkpoints, configuring, examples, learning, replacing
from app.service.examples import Selection
from app.store import open_store
from app.store.redis import scrubbing
from app.worker.worker import Worker
from benchmarks.topologies import ask
from tests.app.worker.test_workers import create

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["sqlite", "redis"])
async def worker(request, tmp_path, monkeypatch):
    monkeypatch.setattr(scrubbing, "DELAY_SECONDS", 0)
    monkeypatch.setattr(scrubbing, "REST_SECONDS", 0)
    url = f"sqlite:///{tmp_path}/store.db"
    if request.param == "redis":
        url = (redis := request.getfixturevalue("redis")).url
        ask(redis, "CONFIG SET", "rdbcompression", "no")  # it would hide a word from the search
    async with aclosing(open_store(url)) as store, aclosing((worker := Worker(store)).rebuilds):
        yield worker


def files_with(words, folder):
    found = []
    for path in folder.rglob("*.*"):
        with suppress(FileNotFoundError):  # Redis removes its old files in the background
            found += [path.name] * (words.encode() in path.read_bytes())
    return found


async def scrub_until_gone(words, worker, folder):
    async with asyncio.timeout(30):
        while files_with(words, folder):
            await worker.store.scrub()
            await asyncio.sleep(0.02)


async def label(worker, id, text):
    item = FeedbackItem(id, featurize(None, text), 1, sent=Sent(b"", text))
    await learning.feedback(worker, "m", [item], is_batch=False)


async def fill(worker, prefix):
    for n in range(4):
        await label(worker, f"{prefix}{n}", f"an order of {prefix}{n}")


async def erase(worker, id):
    assert (await examples.erase(worker, "m", Selection(id), 50)).rebuild.state == "done"


@pytest.mark.parametrize("max_examples", [1000, 7])
@pytest.mark.parametrize("is_predicted", [False, True])
async def test_an_erased_examples_own_word_leaves_the_disk(
    worker, tmp_path, max_examples, is_predicted
):
    await create(worker, max_examples=max_examples)
    await fill(worker, "before")
    text = "an order of aubergine"
    if is_predicted:
        item = PredictItem("secret", featurize(None, text), sent=Sent(b"", text))
        await learning.predict(worker, "m", [item])
        await learning.feedback(worker, "m", [FeedbackItem("secret", None, 1)], is_batch=False)
    else:
        await label(worker, "secret", text)
    await fill(worker, "after")
    assert files_with("aubergine", tmp_path)

    await erase(worker, "secret")

    await scrub_until_gone("aubergine", worker, tmp_path)
    assert files_with("an order of after3", tmp_path)


async def test_it_leaves_checkpoints_and_their_tails(worker, tmp_path):
    await create(worker)
    await fill(worker, "before")
    await checkpoints.keep(worker, "m", "early")
    await label(worker, "secret", "an order of aubergine")
    await configuring.rebuild(worker, "m", RebuildRequest(), 50)
    assert (await worker.store.head("m")).checkpoints[-1].tail
    await replacing.roll_back(worker, "m", "undo")  # `redo` has a tail too
    await fill(worker, "after")
    await checkpoints.keep(worker, "m", "late")
    await replacing.roll_back(worker, "m", "redo")

    await erase(worker, "secret")

    await scrub_until_gone("aubergine", worker, tmp_path)
    for title in ("undo", "redo", "late"):
        assert "before3" in str((await checkpoints.load(worker, "m", title)).learner.weights())


async def test_the_sentences_leave_the_disk_once_no_examples_are_to_be_kept(worker, tmp_path):
    await create(worker)
    await fill(worker, "beetroot")
    await checkpoints.keep(worker, "m", "c")
    assert files_with("an order of", tmp_path)

    await configuring.configure(worker, "m", ModelChanges(max_examples=0))
    await fill(worker, "later")

    await scrub_until_gone("an order of", worker, tmp_path)
    assert files_with("beetroot3", tmp_path)  # the model still knows the words


async def test_an_example_that_grows_too_old_leaves_the_disk(worker, tmp_path):
    await create(worker, example_ttl_seconds=0.001)
    await label(worker, "secret", "An Order, of Aubergine!")
    assert files_with("An Order, of", tmp_path)

    await asyncio.sleep(0.002)
    await worker.prune("m", (await worker.store.head("m")).cursor)

    await scrub_until_gone("An Order, of", worker, tmp_path)
    assert (await worker.store.head("m")).archive.examples == 0
