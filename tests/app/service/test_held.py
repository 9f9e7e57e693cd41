"""Held labels through replay, rollbacks, exports and imports."""

import itertools
from collections import Counter

import msgspec
import pytest

from app.errors import DamagedData, InvalidInput
from app.features.flattening import featurize
from app.model import events
from app.model.records import Labelled, decode_record, encode_record
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.requests import ModelChanges
from app.service import (
    checkpoints,
    configuring,
    exports,
    learning,
    maintenance,
    monitoring,
    replacing,
)
from app.store.protocol import HELD, MATURED, Entry
from app.worker.worker import Worker
from learners.sparse.rows import PackedRow
from tests.app.service.test_replacing import LEDGER, STEP, Interleaved, ledger
from tests.app.worker.test_workers import STREAM, create

pytestmark = pytest.mark.anyio


@pytest.fixture
async def worker(store):
    worker = Worker(store)
    await create(worker, **LEDGER, on_expiry={"label": -1})
    return worker


def row(id):
    return featurize({id: STEP}, None)


async def predict(worker, ids):
    await learning.predict(worker, "m", [PredictItem(id, row(id)) for id in ids])


async def report(worker, ids, name="m"):
    answers = await learning.feedback(
        worker, name, [FeedbackItem(id, None, 1) for id in ids], is_batch=True
    )
    return [answer.status for answer in answers]


async def expire_all(worker, name="m"):
    await configuring.configure(worker, name, ModelChanges(label_ttl_seconds=0.001))
    while (counts := (await worker.store.head(name)).counts).pending or counts.held:
        await maintenance.sweep(worker)
    await maintenance.sweep(worker)
    return await ledger(worker, name)


async def export(worker, name="m"):
    return await exports.write(worker, name, None, with_ids=True)


async def test_both_entries_have_the_label_its_instance_and_its_prediction(worker, store):
    await predict(worker, "ab")
    start = (await store.head("m")).cursor
    first = FeedbackItem("b", None, 1, weight=3)
    await learning.feedback(
        worker, "m", [first, FeedbackItem("b", row("c"), -1, 2, True)], is_batch=True
    )
    await learning.erase(worker, "m", "b")
    examples = list(map(events.decode, await store.read("m", start, 10**6)))
    assert [(e.row, e.label, e.weight, e.amends, e.is_held, e.is_matured) for e in examples] == [
        (row("b"), 1, 3, False, True, False),
        (row("c"), 0, 2, True, True, False),
        (row("c"), 0, 2, False, False, True),
    ]
    assert [(e.served.row, e.served.serial, e.is_assumed) for e in examples] == [
        (row("b"), 2, False)
    ] * 3


@pytest.mark.parametrize("mark", [HELD, MATURED])
async def test_a_label_whose_prediction_is_damaged_is_skipped(mark):
    with pytest.raises(DamagedData):
        events.decode(Entry(1, "", 0, encode_record(Labelled(1, row("a"))), mark + b"damaged"))


async def test_the_time_of_a_report_does_not_change_what_is_learned(store):
    worker, salc = Worker(store), {"learner": {"kind": "salc"}}
    await create(worker, **salc, on_expiry={"label": -1})
    await create(worker, "in-order", **salc)
    rows = [(featurize(x, None), y) for x, y in STREAM[:200]]
    await learning.predict(worker, "m", [PredictItem(n, x) for n, (x, _) in enumerate(rows)])
    await report(worker, [n for n, (_, y) in enumerate(rows) if y == 1][::-1])
    await learning.feedback(
        worker, "in-order", [FeedbackItem(None, x, y) for x, y in rows], is_batch=True
    )
    assert await ledger(worker, "m") == {}
    assert await expire_all(worker) == await ledger(worker, "in-order") != {}
    assert await ledger(Worker(store), "m") == await ledger(worker, "m")


async def test_a_rollback_leaves_held_labels_for_the_new_state(worker):
    await predict(worker, "abc")
    await report(worker, "ab")
    await checkpoints.keep(worker, "m", "c")
    await report(worker, "c")
    await learning.erase(worker, "m", "a")
    await replacing.roll_back(worker, "m", "c")
    assert await expire_all(worker) == {"b": 1, "c": 1}
    await replacing.roll_back(worker, "m", "undo")
    assert await ledger(worker, "m") == {"a": 1}


async def test_an_export_carries_held_labels_even_if_their_ids_are_forgotten(worker):
    await configuring.configure(worker, "m", ModelChanges(max_labelled_ids=1))
    await predict(worker, "abcdef")
    await report(worker, "bcde")
    await learning.feedback(worker, "m", [FeedbackItem("f", row("g"), 1, weight=2)], is_batch=False)
    await exports.read(worker, "new", await export(worker))
    stats = await monitoring.stats(worker, "new")
    assert (stats.pending, stats.held) == (1, 5)
    assert await report(worker, "bcdef", "new") == ["duplicate"] * 5
    assert await expire_all(worker, "new") == {"a": -1, "g": 2} | dict.fromkeys("bcde", 1)


async def test_importing_an_earlier_export_loses_and_doubles_none(worker):
    await predict(worker, "abc")
    await report(worker, "ab")
    earlier = await export(worker)
    await learning.erase(worker, "m", "a")
    await report(worker, "c")
    await exports.read(worker, "m", earlier)
    assert await expire_all(worker) == dict.fromkeys("abc", 1)


async def test_importing_a_later_export_loses_and_doubles_none(worker):
    await predict(worker, "abc")
    await report(worker, "ab")
    await exports.read(worker, "new", await export(worker))
    await learning.erase(worker, "m", "a")
    await report(worker, "c")
    await exports.read(worker, "new", await export(worker))
    assert await expire_all(worker, "new") == dict.fromkeys("abc", 1)


@pytest.mark.parametrize("max_pending", [4, None])
async def test_an_export_has_each_label_of_its_moment_once(worker, store, max_pending):
    await configuring.configure(worker, "m", ModelChanges(max_pending=max_pending))
    await predict(worker, ["0", "1"])
    numbers = itertools.count(2)

    async def one_more():
        await predict(worker, [str(number := next(numbers))])
        assert await report(worker, [str(number - 2)]) == ["held"]

    await exports.read(worker, "new", await export(Worker(Interleaved(store, one_more))))
    count = (await monitoring.stats(worker, "new")).predictions
    assert count > 5
    assert await expire_all(worker, "new") == {
        str(n): 1 if n < count - 2 else -1 for n in range(count)
    }


async def test_a_label_that_is_erased_during_an_export_is_not_doubled(worker, store):
    await predict(worker, ids := [f"n{n}" for n in range(20)])
    await report(worker, ids)
    to_erase = ids[10:]

    async def erase_one():
        if to_erase:
            await learning.erase(worker, "m", to_erase.pop())

    await exports.read(worker, "new", await export(Worker(Interleaved(store, erase_one))))
    assert Counter(await expire_all(worker, "new")) == Counter(ids)


@pytest.mark.parametrize(
    "held",
    [
        {"unknown": Labelled(1, None)},
        {"a": Labelled(2, None)},
        {"a": Labelled(1, None, float("nan"))},
        {"a": Labelled(1, PackedRow(b"x", b""))},
    ],
)
async def test_an_export_with_a_malformed_held_label_is_refused(worker, held):
    await predict(worker, "a")
    file = decode_record((await export(worker)).removeprefix(exports.MAGIC), exports.Export)
    file.ids = msgspec.structs.replace(file.ids, held=held)
    with pytest.raises(InvalidInput, match="a held label"):
        await exports.read(worker, "new", exports.MAGIC + encode_record(file))
