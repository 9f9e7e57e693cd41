"""Taking a label back while the model is being exported."""

import pytest

from app.features.flattening import featurize
from app.schemas.items import FeedbackItem, PredictItem, Sent
from app.service import exports, learning
from app.service.review.taking_back import take_back
from app.worker.worker import Worker
from tests.app.service.test_replacing import LEDGER, STEP, ledger
from tests.app.worker.test_workers import create

pytestmark = pytest.mark.anyio


async def test_an_export_never_has_a_label_together_with_its_prediction(store, monkeypatch):
    worker, used_ids = Worker(store), store.used_ids
    await create(worker, **LEDGER)
    item = PredictItem("a", featurize({"a": STEP}, None), sent=Sent(b'{"a": %r}' % STEP, None))
    await learning.predict(worker, "m", [item])
    await learning.feedback(worker, "m", [FeedbackItem("a", None, 1)], is_batch=False)

    async def after_the_moment(*arguments):
        monkeypatch.undo()
        await take_back(worker, "m", "a", wait_seconds=0)
        return await used_ids(*arguments)

    monkeypatch.setattr(store, "used_ids", after_the_moment)
    await exports.read(worker, "new", await exports.write(worker, "m", None, with_ids=True))
    assert (await store.head("new")).counts.pending == 1
    assert await ledger(worker, "new") == {}
    await worker.rebuilds.aclose()
