"""Labels that wait with their predictions, on both stores."""

from contextlib import aclosing

import pytest

from app.errors import StoreFull
from app.store import open_store
from app.store.protocol import (
    EXPIRED,
    HELD,
    HELD_AMENDED,
    MATURED,
    PRUNE_AT_ONCE,
    Counts,
    Footprint,
    HeldLabel,
    Label,
    Remember,
    Waiting,
)
from benchmarks.topologies import ask
from tests.app.store.test_ids import as_used, draft_with, send
from tests.app.store.test_protocol import ROOMY, START, commit, counts, end, label, statuses
from tests.support import tampering

pytestmark = pytest.mark.anyio

HOLDING = ROOMY._replace(logs_expiry=True, holds_labels=True)


@pytest.fixture
async def store(store):
    await store.create("m", "first", b"origin", b"spec", HOLDING)
    await commit(store, *(Remember(id, id.upper().encode()) for id in "abcd"))
    return store


def by_id(id, value=1):
    return Label(id, value, f"{id}={value}".encode(), needs_prediction=True)


def amendment(id, value):
    return Label(id, value, f"{id}={value}".encode(), needs_prediction=False, may_amend=True)


async def limit(store, **limits):
    assert await store.configure("m", await end(store), b"new", HOLDING._replace(**limits))


async def tidied(store, **options):
    """What tidying appends, as pairs of an event and a prediction."""
    cursor = await end(store)
    while await store.tidy("m", cursor, **options):
        pass
    return pairs(await store.read("m", cursor, 10**9))


async def after_expiry(store):
    await limit(store, label_ttl_microseconds=1)
    return await tidied(store)


def pairs(entries):
    return [(entry.event, entry.prediction) for entry in entries]


async def test_labels_mature_once_and_in_the_order_of_their_predictions(store):
    entries, _, _ = await commit(store, by_id("d"), by_id("b"))
    assert pairs(entries) == [(b"d=1", HELD + b"D"), (b"b=1", HELD + b"B")]
    assert await tidied(store) == []
    assert await counts(store) == Counts(4, pending=2, expired=0, evicted=0, held=2)

    await limit(store, label_ttl_microseconds=1)
    assert await counts(store) == Counts(4, pending=0, expired=2, evicted=0, held=2)
    assert await tidied(store) == [
        (EXPIRED, b"A"),
        (b"b=1", MATURED + b"B"),
        (EXPIRED, b"C"),
        (b"d=1", MATURED + b"D"),
    ]
    head = await store.head("m")
    assert (head.counts, head.footprint.waiting) == (Counts(4, 0, 2, 0, 0), 0)
    assert await statuses(store, by_id("b"), cursor=head.cursor) == ["duplicate"]


async def test_a_held_label_keeps_its_place_and_is_not_counted_as_evicted(store):
    await limit(store, max_pending=4)
    await commit(store, by_id("a"), cursor=await end(store))
    entries, _, _ = await commit(store, Remember("e", b"E"), cursor=await end(store))
    assert pairs(entries) == [(b"a=1", MATURED + b"A")]
    assert await counts(store) == Counts(5, pending=4, expired=0, evicted=0, held=0)


async def test_a_held_label_takes_room_and_matures_when_that_is_short(store):
    before = (await store.head("m")).footprint
    await commit(store, by_id("a"))
    grown = (await store.head("m")).footprint.waiting - before.waiting
    assert grown == HeldLabel(1, b"a=1").nbytes("a")
    assert await tidied(store, within=Footprint(before.waiting)) == [(b"a=1", MATURED + b"A")]


@pytest.mark.parametrize("is_forgotten", [False, True])
async def test_the_id_is_used_while_its_label_is_held(store, is_forgotten):
    await commit(store, by_id("a"))
    if is_forgotten:
        await tidied(store, within=Footprint(used=0))
        assert (await store.head("m")).footprint.used == 0
    writes = by_id("a"), label("a"), by_id("a", 0), Remember("a", b"A")
    assert await statuses(store, *writes) == ["duplicate", "duplicate", "conflict", "labelled"]

    entries, _, _ = await commit(store, amendment("a", 2), amendment("a", 3), by_id("a", 3))
    assert pairs(entries)[1:] == [(b"a=2", HELD_AMENDED + b"A"), (b"a=3", HELD_AMENDED + b"A")]
    assert (await after_expiry(store))[:2] == [(b"a=3", MATURED + b"A"), (EXPIRED, b"B")]
    assert (await store.head("m")).footprint.waiting == 0


async def test_a_resent_commit_holds_nothing_twice(store):
    writes = by_id("a"), amendment("a", 2), by_id("b")
    first = await commit(store, *writes, token="once")
    assert await commit(store, *writes, token="once") == first
    assert (await counts(store)).held == 2


async def test_a_label_without_a_waiting_prediction_is_not_held(store):
    await limit(store, label_ttl_microseconds=1)
    entries, _, _ = await commit(store, label(), label("new"), label("a"), cursor=await end(store))
    assert [entry.prediction for entry in entries if entry.event != EXPIRED] == [b""] * 3
    assert (await counts(store)).held == 0


async def test_erasing_a_prediction_lets_its_label_mature(store):
    await commit(store, by_id("c"))
    cursor = await end(store)
    assert [await store.erase("m", "c") for _ in range(2)] == [True, False]
    assert pairs(await store.read("m", cursor, 999)) == [(b"c=1", MATURED + b"C")]
    assert await after_expiry(store) == [(EXPIRED, own) for own in (b"A", b"B", b"D")]


async def test_when_labels_are_no_longer_held_they_all_mature_and_the_others_wait_on(store):
    ids = [f"n{n}" for n in range(PRUNE_AT_ONCE + 5)]
    await commit(store, *(Remember(id, b"") for id in ids), *map(by_id, reversed(ids)))
    await limit(store, logs_expiry=False, holds_labels=False)
    assert (await store.head("m")).has_overdue
    assert await tidied(store) == [(by_id(id).event, MATURED) for id in ids]
    head = await store.head("m")
    assert (head.counts, head.has_overdue) == (Counts(4 + len(ids), 4, 0, 0, 0), False)


async def test_a_reader_of_pages_gets_the_labels_of_predictions_that_it_has_passed(store):
    await commit(store, by_id("a"))
    first = await store.waiting("m", 0, 999)
    await commit(store, by_id("c"), Remember("e", b"E"), amendment("a", 2))
    pages = [await store.waiting("m", first.reached, 1)]
    while not pages[-1].is_last:
        pages.append(await store.waiting("m", pages[-1].reached, 1))
    found = [item for page in pages for item in page.waiting]
    assert [(item.id, item.held) for item in found] == [
        ("c", (1, b"c=1")),
        ("e", None),
        ("a", (2, b"a=2")),
    ]
    assert found[-1][:3] == first.waiting[0][:3]
    assert pages[-1].moment.counts == Counts(5, 3, 0, 0, held=2)


async def test_imported_labels_join_the_models_own(store):
    await send(store, ["used"])
    await commit(store, by_id("a"), by_id("b"), by_id("d", 0))
    head = await store.head("m")
    waiting = [
        Waiting(id, head.time - 10**10 + n, b"theirs", HeldLabel(2, f"{id}=2".encode()))
        for n, id in enumerate(["é", "used", "a", "c"], 1)
    ]
    new = await draft_with(store, as_used(("b", 1), ("d", 1)), waiting)
    assert await store.replace("m", head, new._replace(limits=HOLDING))
    await tidied(store)
    assert await after_expiry(store) == [
        ("é=2".encode(), MATURED + b"theirs"),
        (b"used=2", MATURED + b"theirs"),  # the new state has not learned it
        (b"a=1", MATURED + b"A"),
        # The new state has learned the label of "b", and another than that of "d".
        (b"c=2", MATURED + b"C"),
        (b"d=0", MATURED + b"D"),
    ]
    head = await store.head("m")
    assert await statuses(store, by_id("é", 2), cursor=head.cursor) == ["duplicate"]
    assert head.footprint.waiting == 0


async def test_held_labels_go_with_their_model(store, store_url):
    await commit(store, by_id("a"))
    await store.delete("m", "first")
    assert tampering.leftovers(store_url) == []


async def test_a_full_redis_holds_labels_and_lets_them_mature(redis):
    async with aclosing(open_store(redis.url)) as store:
        await store.create("m", "first", b"", b"", HOLDING)
        await commit(store, Remember("a", b"A"), Remember("b", b"B"))
        ask(redis, "CONFIG SET", "maxmemory", 1)
        assert await statuses(store, by_id("a"), by_id("b")) == ["appended"] * 2
        with pytest.raises(StoreFull):
            await commit(store, amendment("a", 2), cursor=START)
        assert await store.erase("m", "b")
        assert await after_expiry(store) == [(b"a=1", MATURED + b"A")]
