"""The review queue, and taking a label back, on both stores."""

import pytest

from app.store.protocol import (
    ERASING,
    NO_LIMIT,
    QUEUED_BYTES,
    Footprint,
    HeldLabel,
    Label,
    Remember,
    StaleCursor,
    Waiting,
)
from tests.app.store.test_ids import as_used, draft_with
from tests.app.store.test_protocol import ROOMY, commit, counts, end, statuses

pytestmark = pytest.mark.anyio

KEEPING = ROOMY._replace(max_examples=100)


def marked(id):
    return Remember(id, id.upper().encode(), b"note of " + id.encode(), for_review=True)


def by_id(id, value=1):
    return Label(id, value, b"event", needs_prediction=True, note=b"label")


@pytest.fixture
async def store(store):
    await store.create("m", "first", b"origin", b"spec", KEEPING)
    await commit(store, marked("a"), Remember("plain", b"P"), *map(marked, "bcd"))
    return store


async def limit(store, **limits):
    assert await store.configure("m", await end(store), b"new", KEEPING._replace(**limits))


async def send(store, *writes):
    return await statuses(store, *writes, cursor=await end(store))


async def queue(store):
    page = await store.review_queue("m", None, 100, 10**6)
    assert page.total == len(page.queued)
    return "".join(own.id for own in page.queued)


@pytest.mark.parametrize(("backwards", "expected"), [(False, "abc d"), (True, "dcb a")])
async def test_it_is_paged_in_both_directions(store, backwards, expected):
    first = await store.review_queue("m", None, 3, 10**6, backwards=backwards)
    second = await store.review_queue("m", first.queued[-1].since, 3, 10**6, backwards=backwards)
    assert ["".join(own.id for own in page.queued) for page in (first, second)] == expected.split()
    assert (first[1:], second[1:]) == ((False, 4, "first"), (True, 4, "first"))
    id, _, prediction, note = second.queued[0]
    assert Remember(id, prediction, note, for_review=True) == marked(id)


async def test_a_page_is_bounded_by_its_bytes_and_may_only_count(store):
    assert len((await store.review_queue("m", None, 100, 11)).queued) == 2
    assert await store.review_queue("m", None, 0, 10**6) == ([], False, 4, "first")


async def test_a_prediction_leaves_by_its_label_its_erasure_or_its_eviction(store):
    await send(store, by_id("c"), by_id("plain"))
    assert await queue(store) == "abd"
    await store.erase("m", "b")
    assert await queue(store) == "ad"
    await limit(store, max_pending=1)
    await store.tidy("m", await end(store))
    assert await queue(store) == "d"
    await store.tidy("m", await end(store), within=Footprint(waiting=0))
    assert await queue(store) == ""
    assert (await store.head("m")).footprint.waiting == 0


async def test_a_place_in_it_counts_towards_the_footprint(store):
    sizes = [(await store.head("m")).footprint.waiting]
    for write in (Remember("x", b"X"), marked("y")):
        await send(store, write)
        sizes.append((await store.head("m")).footprint.waiting)
    assert (sizes[2] - sizes[1]) - (sizes[1] - sizes[0]) == QUEUED_BYTES + 1


async def test_an_overdue_one_is_gone_before_it_is_removed(store):
    await limit(store, label_ttl_microseconds=1)
    assert await queue(store) == ""
    assert (await store.review_queue("m", None, 9, 10**6, backwards=True)).queued == []
    await store.tidy("m", await end(store))
    await limit(store)
    await send(store, Remember("a", b"unmarked now"))
    assert await queue(store) == ""


async def test_it_leaves_when_its_label_is_held_and_only_once(store):
    await limit(store, logs_expiry=True, holds_labels=True)
    await send(store, by_id("b"))
    assert await queue(store) == "acd"
    await store.erase("m", "b")
    assert await queue(store) == "acd"


async def test_a_model_that_is_made_anew_has_none(store):
    await store.delete("m", "first")
    await store.create("m", "second", b"origin", b"spec", KEEPING)
    assert await store.review_queue("m", None, 9, 10**6) == ([], True, 0, "second")


async def test_imported_predictions_join_it_unless_they_have_a_label(store):
    since = (await store.review_queue("m", None, 1, 10**6)).queued[0].since
    arriving = [
        Waiting("x", since - 3, b"X", for_review=True),
        Waiting("y", since - 2, b"Y"),
        Waiting("z", since - 1, b"Z", HeldLabel(1, b"event"), for_review=True),
        Waiting("a", since - 4, b"A", for_review=True),
    ]
    new = await draft_with(store, as_used(), arriving)
    assert await store.replace("m", await store.head("m"), new)
    assert await queue(store) == "xabcd"


@pytest.mark.parametrize("holds", [False, True])
async def test_a_label_that_is_taken_back_leaves_its_id_free_and_waiting(store, holds):
    await limit(store, logs_expiry=holds, holds_labels=holds)
    before = await store.head("m")
    await send(store, by_id("b"))
    cursor, (example,) = await end(store), await store.archive.find("m", ["b"])
    with pytest.raises(StaleCursor):
        await store.take_back("m", "other", example, marked("b"))
    assert await store.take_back("m", "first", example, marked("b"))

    after = await store.head("m")
    assert (after.counts, after.footprint) == (before.counts, before.footprint)
    assert (after.archive.examples, after.archive.withdrawn) == (0, 1)
    assert [entry.event for entry in await store.read("m", cursor, 10**6)] == [ERASING]
    assert await queue(store) == "acdb"

    assert await send(store, by_id("b", 2)) == ["appended"]
    assert not await store.take_back("m", "first", example, marked("b"))  # a late resend
    assert await send(store, by_id("b", 2)) == ["duplicate"]


async def test_a_label_without_a_prediction_is_taken_back_too(store):
    own = Label("x", 1, b"event", needs_prediction=False, note=b"label")
    await send(store, own)
    (example,) = await store.archive.find("m", ["x"])
    assert await store.take_back("m", "first", example, None)
    assert (await counts(store)).pending == 5
    assert await send(store, own) == ["appended"]


async def test_the_latest_examples_come_newest_first(store):
    await send(store, *map(by_id, "abcd"))
    first = await store.archive.latest("m", NO_LIMIT, 3, 10**6)
    second = await store.archive.latest("m", first.examples[-1].position, 3, 10**6)
    pages = [([own.position for own in page.examples], page.is_last) for page in (first, second)]
    assert pages == [([4, 3, 2], False), ([1], True)]
