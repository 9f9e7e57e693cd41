"""Opening an older format with several workers. `tests/system/test_stored.py` checks the result."""

import asyncio
import gzip
import json
from contextlib import ExitStack, aclosing

import pytest

from app.model import migrations
from app.schemas.items import FeedbackItem
from app.service import learning, models, monitoring
from app.store import open_store
from app.worker import heads
from app.worker.worker import Worker
from benchmarks.processes import RedisServer
from tests.support import tampering
from tests.support.programs import require
from tests.system.test_stored import STORED

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request, tmp_path):
    for file in (STORED / "format-2").glob("d*.gz"):
        (tmp_path / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    with ExitStack() as stack:
        if request.param == "sqlite":
            yield f"sqlite:///{tmp_path}/driftline.db"
        else:
            require("redis-server")
            yield stack.enter_context(RedisServer(tmp_path, ())).url


async def test_workers_that_open_a_model_at_once_migrate_it_once(store, store_url):
    async def label(id):
        async with aclosing(open_store(store_url)) as own:
            items = [FeedbackItem(id, None, "spam")]
            return (await learning.feedback(Worker(own), "auto", items, is_batch=False))[0].status

    before = await store.head("auto")
    assert heads.spec_in(before).max_pending is None
    statuses = await asyncio.gather(*map(label, ["labelled", "waiting"] * 3))
    assert sorted(statuses) == ["duplicate"] * 5 + ["learned"]

    after = await store.head("auto")
    assert (heads.is_of_older_format(before), heads.is_of_older_format(after)) == (True, False)
    assert after.cursor.position == before.cursor.position + 1
    assert after.checkpoints == before.checkpoints


async def test_a_migrated_model_keeps_its_revision_and_a_fallback(store):
    revision = (await store.head("auto")).cursor.position
    assert (await monitoring.weights(Worker(store), "auto", 1)).revision == revision
    assert [kept.position for kept in (await store.head("auto")).snapshots] == [revision] * 2


async def test_the_ids_of_a_migrated_model_are_counted_exactly(store):
    await learning.erase(Worker(store), "auto", "waiting")
    assert (await store.head("auto")).footprint.waiting == 0


async def test_a_model_that_was_never_opened_is_deleted_whole(store, store_url):
    for name in await store.names("", 9):
        await models.delete(Worker(store), name)
    assert tampering.leftovers(store_url) == []


async def test_a_limit_that_its_owner_chose_stays():
    old = {"max_pending": 100_000, "max_pending_bytes": 256 << 20, "max_labelled_ids": 7}
    spec = migrations.live_spec(json.dumps(old), 2, '{"max_pending": 100000}')
    assert json.loads(spec) == old | {"max_pending_bytes": None, "max_examples": 0}
    assert json.loads(migrations.live_spec(json.dumps(old), 3, "{}")) == old


async def test_a_migrated_model_with_a_fixed_label_on_expiry_holds_labels(store):
    worker = Worker(store)
    (feedback,) = await learning.feedback(
        worker, "expiring", [FeedbackItem("waiting", None, "spam")], is_batch=False
    )
    assert (feedback.status, (await monitoring.stats(worker, "expiring")).held) == ("held", 1)
    await learning.erase(worker, "expiring", "waiting")
    head = await store.head("expiring")
    assert (head.cursor.position, head.counts.held) == (feedback.revision + 1, 0)
