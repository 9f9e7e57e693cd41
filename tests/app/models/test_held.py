"""Held labels through replay, rollbacks, exports and imports."""

import itertools
from collections import Counter

import msgspec
import pytest

from app.errors import DamagedData, InvalidInput
from app.models import checkpoints, events, exports, replacing, upkeep
from app.models.calls import FeedbackItem, PredictItem
from app.models.features import featurize
from app.models.host import Host
from app.models.records import Labelled, seal, unseal
from app.models.spec import LiveSettings
from app.store.protocol import HELD, MATURED, Entry
from learners.rows import PackedRow
from tests.app.models.test_replacing import LEDGER, STEP, Interleaved, ledger
from tests.app.models.test_workers import STREAM, create

pytestmark = pytest.mark.anyio


@pytest.fixture
async def host(store):
    host = Host(store)
    await create(host, **LEDGER, on_expiry={"label": -1})
    return host


def row(id):
    return featurize({id: STEP}, None)


async def predict(host, ids):
    await host.predict("m", [PredictItem(id, row(id)) for id in ids])


async def report(host, ids, name="m"):
    answers = await host.feedback(name, [FeedbackItem(id, None, 1) for id in ids], is_batch=True)
    return [answer.status for answer in answers]


async def expire_all(host, name="m"):
    await host.configure(name, LiveSettings(label_ttl_seconds=0.001))
    while (counts := (await host.store.head(name)).counts).pending or counts.held:
        await upkeep.sweep(host)
    await upkeep.sweep(host)
    return await ledger(host, name)


async def export(host, name="m"):
    return await exports.write(host, name, None, with_ids=True)


async def test_both_entries_have_the_label_its_instance_and_its_prediction(host, store):
    await predict(host, "ab")
    start = (await store.head("m")).cursor
    first = FeedbackItem("b", None, 1, weight=3)
    await host.feedback("m", [first, FeedbackItem("b", row("c"), -1, 2, True)], is_batch=True)
    await host.erase("m", "b")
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
        events.decode(Entry(1, "", 0, seal(Labelled(1, row("a"))), mark + b"damaged"))


async def test_the_time_of_a_report_does_not_change_what_is_learned(store):
    host, salc = Host(store), {"learner": {"kind": "salc"}}
    await create(host, **salc, on_expiry={"label": -1})
    await create(host, "in-order", **salc)
    rows = [(featurize(x, None), y) for x, y in STREAM[:200]]
    await host.predict("m", [PredictItem(n, x) for n, (x, _) in enumerate(rows)])
    await report(host, [n for n, (_, y) in enumerate(rows) if y == 1][::-1])
    await host.feedback("in-order", [FeedbackItem(None, x, y) for x, y in rows], is_batch=True)
    assert await ledger(host, "m") == {}
    assert await expire_all(host) == await ledger(host, "in-order") != {}
    assert await ledger(Host(store), "m") == await ledger(host, "m")


async def test_a_rollback_leaves_held_labels_for_the_new_state(host):
    await predict(host, "abc")
    await report(host, "ab")
    await checkpoints.keep(host, "m", "c")
    await report(host, "c")
    await host.erase("m", "a")
    await replacing.roll_back(host, "m", "c")
    assert await expire_all(host) == {"b": 1, "c": 1}
    await replacing.roll_back(host, "m", "undo")
    assert await ledger(host, "m") == {"a": 1}


async def test_an_export_carries_held_labels_even_if_their_ids_are_forgotten(host):
    await host.configure("m", LiveSettings(max_labelled_ids=1))
    await predict(host, "abcdef")
    await report(host, "bcde")
    await host.feedback("m", [FeedbackItem("f", row("g"), 1, weight=2)], is_batch=False)
    await exports.read(host, "new", await export(host))
    stats = await host.stats("new")
    assert (stats.pending, stats.held) == (1, 5)
    assert await report(host, "bcdef", "new") == ["duplicate"] * 5
    assert await expire_all(host, "new") == {"a": -1, "g": 2} | dict.fromkeys("bcde", 1)


async def test_importing_an_earlier_export_loses_and_doubles_none(host):
    await predict(host, "abc")
    await report(host, "ab")
    earlier = await export(host)
    await host.erase("m", "a")
    await report(host, "c")
    await exports.read(host, "m", earlier)
    assert await expire_all(host) == dict.fromkeys("abc", 1)


async def test_importing_a_later_export_loses_and_doubles_none(host):
    await predict(host, "abc")
    await report(host, "ab")
    await exports.read(host, "new", await export(host))
    await host.erase("m", "a")
    await report(host, "c")
    await exports.read(host, "new", await export(host))
    assert await expire_all(host, "new") == dict.fromkeys("abc", 1)


@pytest.mark.parametrize("max_pending", [4, None])
async def test_an_export_has_each_label_of_its_moment_once(host, store, max_pending):
    await host.configure("m", LiveSettings(max_pending=max_pending))
    await predict(host, ["0", "1"])
    numbers = itertools.count(2)

    async def one_more():
        await predict(host, [str(number := next(numbers))])
        assert await report(host, [str(number - 2)]) == ["held"]

    await exports.read(host, "new", await export(Host(Interleaved(store, one_more))))
    count = (await host.stats("new")).predictions
    assert count > 5
    assert await expire_all(host, "new") == {
        str(n): 1 if n < count - 2 else -1 for n in range(count)
    }


async def test_a_label_that_is_erased_during_an_export_is_not_doubled(host, store):
    await predict(host, ids := [f"n{n}" for n in range(20)])
    await report(host, ids)
    to_erase = ids[10:]

    async def erase_one():
        if to_erase:
            await host.erase("m", to_erase.pop())

    await exports.read(host, "new", await export(Host(Interleaved(store, erase_one))))
    assert Counter(await expire_all(host, "new")) == Counter(ids)


@pytest.mark.parametrize(
    "held",
    [
        {"unknown": Labelled(1, None)},
        {"a": Labelled(2, None)},
        {"a": Labelled(1, None, float("nan"))},
        {"a": Labelled(1, PackedRow(b"x", b""))},
    ],
)
async def test_an_export_with_a_malformed_held_label_is_refused(host, held):
    await predict(host, "a")
    file = unseal((await export(host)).removeprefix(exports.MAGIC), exports.Export)
    file.ids = msgspec.structs.replace(file.ids, held=held)
    with pytest.raises(InvalidInput, match="a held label"):
        await exports.read(host, "new", exports.MAGIC + seal(file))
