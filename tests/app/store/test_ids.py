"""Used ids, and ids that come from another model, on both stores."""

import msgspec
import numpy as np
import pytest

from app.store import id_pages, used_ids
from app.store.protocol import (
    Counts,
    Footprint,
    Remember,
    Replacement,
    Snapshot,
    StaleCursor,
    Waiting,
)
from tests.app.store.test_protocol import ROOMY, START, commit, counts, end, label, limit, statuses
from tests.support import tampering

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
async def _model(store):
    await store.create("m", "first", b"origin", b"spec", ROOMY)


async def send(store, ids, value=1):
    """How many were new."""
    ids, new = list(map(str, ids)), 0
    for start in range(0, len(ids), 100):
        writes = (label(id, value) for id in ids[start : start + 100])
        new += (await statuses(store, *writes, cursor=await end(store))).count("appended")
    return new


async def amend(store, id, value):
    write = msgspec.structs.replace(label(id, value), may_amend=True)
    assert await statuses(store, write, cursor=await end(store)) == ["appended"]


async def moment(store):
    return (await store.waiting("m", 0, 1)).moment


async def records(store, between_pages=None):
    pages = [await store.used_ids("m", "first", b"")]
    while pages[-1].next:
        if between_pages:
            await between_pages()
        pages.append(await store.used_ids("m", "first", pages[-1].next))
    return b"".join(page.records for page in pages)


def listed(found):
    return found[["digest", "label"]].tolist()


def as_used(*pairs):
    return np.array([(used_ids.digest(id), 0, value) for id, value in pairs], used_ids.RECORD)


async def stored_ids(store):
    return (await store.head("m")).footprint.used // Footprint.of(0, 0, 0, 1).used


async def draft_with(store, used, waiting=()):
    pages = [*id_pages.of_used(used), *id_pages.of_waiting(waiting)]
    snapshot = Snapshot("new", 0, "new", 1, 0, 0, replaces=True, id_pages=len(pages))
    for index, chunk in enumerate([b"state", *pages]):
        assert await store.write_chunk("m", "first", snapshot, index, chunk)
    return Replacement(snapshot, b"spec", ROOMY, counts=Counts(9, 0, 2, 1), used_ids=len(used))


async def test_the_latest_ids_are_always_known_and_no_more_than_twice_as_many_kept(store):
    await limit(store, max_labelled_ids=300)
    for stop in range(300, 3001, 300):
        assert await send(store, range(stop - 300, stop)) == 300
        assert await send(store, range(stop - 300, stop)) == 0
        assert await stored_ids(store) <= 600


@pytest.mark.parametrize(("sent", "most_doubled"), [(1050, 0), (2000, 0), (2100, 300)])
async def test_a_resend_past_the_limit_does_not_cascade(store, sent, most_doubled):
    await limit(store, max_labelled_ids=1000)
    await send(store, range(sent))
    assert await send(store, range(sent)) <= most_doubled


async def test_room_cuts_used_ids_and_leaves_the_latest(store):
    await send(store, range(3000))
    while await store.tidy("m", START, within=Footprint.of(0, 0, 0, 100)):
        pass
    assert 80 <= await stored_ids(store) <= 100
    assert await send(store, range(2920, 3000)) == 0


async def test_the_ids_of_a_moment_are_found_while_labels_and_amendments_come(store):
    await send(store, range(17_000))
    await amend(store, "5", 2)
    then, later = await moment(store), iter(range(17_000, 10**6, 2000))

    async def more():
        await send(store, range(start := next(later), start + 2000))

    await amend(store, "5", 3)
    await amend(store, "6", 3)
    found = used_ids.as_of(await records(store, more), then.last_serial)
    others = [(str(id), 1) for id in reversed(range(17_000)) if id != 5]
    assert listed(found) == listed(as_used(("5", 2), *others))
    assert next(later) > 17_000
    with pytest.raises(StaleCursor):
        await store.used_ids("m", "other", b"")


async def test_an_id_that_is_amended_again_and_again_stays_small(store):
    for value in range(30):
        await amend(store, "a", value)
    assert await stored_ids(store) == used_ids.RECORDS_OF_AN_ID
    assert await statuses(store, label("a", 29), label("a", 28)) == ["duplicate", "conflict"]


async def test_serial_numbers_may_wrap_around():
    wrapped = as_used(("a", 1), ("b", 1), ("c", 1))
    wrapped["serial"] = [used_ids.SERIALS - 1, 0, 1]
    found = used_ids.as_of(wrapped.tobytes(), used_ids.SERIALS)
    assert listed(found) == listed(as_used(("b", 1), ("a", 1)))


async def test_waiting_predictions_come_in_pages_with_their_moment(store):
    await commit(store, *(Remember(id, b"12345") for id in "xyz"), label("a"))
    first = await store.waiting("m", 0, 10)
    last = await store.waiting("m", first.reached, 10)
    assert [[item.id for item in page.waiting] for page in (first, last)] == [["x", "y"], ["z"]]
    assert (first.is_last, last.is_last) == (False, True)
    assert last.moment == (await end(store), 0, (3, 3, 0, 0, 0), first.waiting[0].since, 1)


async def test_imported_ids_join_the_models_own_only_with_their_snapshot(store):
    await commit(store, label("own", 0), label("both", 0), Remember("mine", b"own"))
    head = await store.head("m")
    many = [(f"n{n}", 1) for n in range(4500)]
    waiting = [Waiting(id, head.time - 9, b"\xff" + id.encode()) for id in ("é", "own", "mine")]
    new = await draft_with(store, as_used(("both", 1), ("theirs", 1), *many), waiting)
    by_id = label("theirs", needs_prediction=True)
    assert await statuses(store, by_id, cursor=head.cursor) == ["unknown"]

    assert await store.replace("m", head, new)
    writes = by_id, label("own", 0), label("both", 0), label("n4499")
    assert await statuses(store, *writes, cursor=await end(store)) == ["duplicate"] * 4
    found = (await store.waiting("m", 0, 99)).waiting
    assert {item.id: item.prediction for item in found} == {"mine": b"own", "é": b"\xff\xc3\xa9"}
    assert await counts(store) == Counts(9, 2, 2, 1)
    found = used_ids.as_of(await records(store), (await moment(store)).last_serial)
    assert listed(found) == listed(as_used(("both", 0), ("own", 0), ("theirs", 1), *many))


async def test_importing_its_own_ids_costs_a_model_none_of_its_latest(store):
    await limit(store, max_labelled_ids=300)
    await send(store, range(600))
    head, own = await store.head("m"), used_ids.as_of(await records(store), 600)
    new = await draft_with(store, own)
    assert await store.replace("m", head, new._replace(limits=ROOMY._replace(max_labelled_ids=300)))
    await send(store, range(600, 750))
    assert await send(store, range(450, 750)) == 0


async def test_a_prediction_whose_label_came_with_an_import_is_not_learned_on_expiry(store):
    await commit(store, Remember("a", b"p"))
    head, new = await store.head("m"), await draft_with(store, as_used(("a", 1)))
    expiring = ROOMY._replace(label_ttl_microseconds=1, logs_expiry=True)
    assert await store.replace("m", head, new._replace(limits=expiring))
    cursor = await end(store)
    await store.tidy("m", cursor)
    assert (await end(store), (await store.head("m")).has_overdue) == (cursor, False)


async def test_an_abandoned_import_leaves_nothing(store, store_url):
    before = tampering.leftovers(store_url)
    new = await draft_with(store, as_used(("a", 1)), [Waiting("b", 1, b"p")])
    await store.abandon("m", new.snapshot)
    assert sorted(tampering.leftovers(store_url)) == sorted(before)
    await store.delete("m", "first", if_blank=True)
    assert tampering.leftovers(store_url) == []
