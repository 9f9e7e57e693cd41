"""The Store protocol, on both stores."""

import asyncio
import uuid
from contextlib import aclosing
from itertools import pairwise

import msgspec
import pytest

from app.errors import NewerFormat, UnknownModel
from app.store import open_store, protocol
from app.store.protocol import (
    Checkpoint,
    Counts,
    Cursor,
    Footprint,
    Label,
    Limits,
    Remember,
    Replacement,
    Shared,
    Snapshot,
    StaleCursor,
)
from tests.support import tampering

pytestmark = pytest.mark.anyio

ROOMY = Limits(10**12, 10**6, 10**9, 10**6)
START = Cursor("first")


@pytest.fixture(autouse=True)
async def _model(store):
    await store.create("m", "first", b"origin", b"spec", ROOMY)


def label(id=None, value=1, *, needs_prediction=False):
    return Label(id, value, f"event {id}".encode(), needs_prediction)


async def commit(
    store, *writes, cursor=START, token=None, max_lag=10**6, if_current=False, **options
):
    token = token or uuid.uuid4().hex
    return await store.commit(
        "m", cursor, writes, token=token, max_lag=max_lag, if_current=if_current, **options
    )


async def statuses(store, *writes, **options):
    return [outcome.status for outcome in (await commit(store, *writes, **options)).outcomes]


async def end(store):
    return (await store.head("m")).cursor


async def timeless_head(store):
    return (await store.head("m"))._replace(time=0)


async def counts(store):
    return (await store.head("m")).counts


async def limit(store, **limits):
    assert await store.configure("m", await end(store), b"new", ROOMY._replace(**limits))


async def snapshot_here(store, chunks=1):
    await commit(store, label(), cursor=await end(store))
    _, position, chain = await end(store)
    return Snapshot(uuid.uuid4().hex, position, chain, chunks, size=0, log_bytes=0)


async def write(store, snapshot, index=0):
    return await store.write_chunk("m", "first", snapshot, index, b"\xff\x00%d" % index)


async def test_creating_again_changes_nothing(store):
    head = await store.create("m", "second", b"other", b"other", ROOMY)
    assert head[:9] == (START, b"origin", b"spec", (0, 0, 0, 0, 0), False, (), False, None, ())
    assert await store.names("", 10) == ["m"]


async def test_names_come_in_order_and_in_pages(store):
    for name in ("m+", "M", "m.a", "a@b", "mm"):
        await store.create(name, "first", b"", b"", ROOMY)
    assert await store.names("", 3) == ["M", "a@b", "m"]
    assert await store.names("m", 9) == ["m+", "m.a", "mm"]


async def test_a_missing_model_is_unknown(store):
    with pytest.raises(UnknownModel):
        await store.head("other")
    with pytest.raises(UnknownModel):
        await store.read("other", START, 1)


async def test_deleting_leaves_nothing(store, store_url):
    await commit(store, Remember("a", b"p"), label("b"))
    await write(store, await snapshot_here(store))
    await store.delete("m", "another incarnation")
    assert await store.names("", 9) == ["m"]
    await store.delete("m", "first")
    await store.delete("m", "first")
    assert tampering.leftovers(store_url) == []


async def test_a_commit_returns_what_the_caller_lacks_and_its_own_entries(store):
    first = await commit(store, label("a"))
    second = await commit(store, label("b"))
    assert [entry.event for entry in second.entries] == [b"event a", b"event b"]
    assert second.entries[:1] == first.entries == await store.read("m", START, 1)
    assert second.outcomes[0].position == 2
    assert second.entries[0].time < second.entries[1].time
    assert await end(store) == ("first", 2, second.entries[1].chain)
    assert await store.read("m", await end(store), 9) == []
    assert (await store.head("m")).log_bytes == sum(entry.nbytes for entry in second.entries)


async def test_a_label_consumes_its_prediction_once(store):
    id = "\x00é {x}"
    by_id = label(id, needs_prediction=True)
    writes = by_id, Remember(id, b"\xff1"), Remember(id, b"2"), by_id, by_id, label(id, 0)
    entries, outcomes, _ = await commit(store, *writes, Remember(id, b"3"))
    assert [outcome.status for outcome in outcomes] == [
        *("unknown", "remembered", "pending", "appended", "duplicate", "conflict", "labelled")
    ]
    assert [entry.prediction for entry in entries] == [outcomes[2].prediction] == [b"\xff1"]
    assert await counts(store) == Counts(predictions=1, pending=0, expired=0, evicted=0)


async def test_a_conditional_prediction_waits_for_a_current_cursor(store):
    writes = label(), Remember("a", b"p")
    assert await statuses(store, *writes, if_current=True) == ["appended", "remembered"]
    writes = label(), Remember("b", b"p")
    assert await statuses(store, *writes, if_current=True) == ["appended", "outdated"]
    assert (await counts(store)).pending == 1


async def test_a_resent_commit_appends_nothing_twice(store):
    first = await commit(store, label(), label("a"), token="t")
    await commit(store, label())
    again = await commit(store, label(), label("a"), token="t")
    assert again.outcomes == first.outcomes
    assert (await end(store)).position == 3


async def test_the_labels_of_a_large_commit_are_read_from_any_cursor(store):
    await limit(store, label_ttl_microseconds=1, logs_expiry=True)
    await commit(store, *(Remember(str(n), b"waited") for n in range(2)), cursor=await end(store))
    start, sizes = await end(store), [0, 5, 70_000, 70_000, 1, 300_000, 2, 3] * 2
    writes = [Label(str(n % 13), 1, bytes([n]) * size, False) for n, size in enumerate(sizes)]
    writes[9:9] = Remember("late", b"p"), label("late"), label()
    first = await commit(store, *writes, cursor=start, token="t", max_lag=10**7)
    assert first.entries == await store.read("m", start, 10**7)
    assert first.entries[-1].chain == (await end(store)).chain
    for before, entry in pairwise(first.entries):
        cursor = Cursor("first", before.position, before.chain)
        assert (await store.read("m", cursor, 1))[0] == entry
        with pytest.raises(StaleCursor):
            await store.read("m", cursor._replace(position=before.position - 1), 1)
    again = await commit(store, *writes, cursor=start, token="t", max_lag=10**7)
    assert [o.position for o in again.outcomes] == [o.position for o in first.outcomes]


async def test_a_snapshot_amid_the_labels_of_one_commit_keeps_those_after_it(store):
    entries, *_ = await commit(store, *[label()] * 6)
    for at in entries[2:4]:
        assert await write(store, Snapshot(f"at {at.position}", at.position, at.chain, 1, 0, 0))
    assert await store.read("m", Cursor("first", 3, entries[2].chain), 999) == entries[3:]


async def test_a_lagging_cursor_gets_a_page_and_writes_nothing(store):
    await commit(store, *[label()] * 5)
    entries, outcomes, _ = await commit(store, label(), max_lag=4 * len(label().event))
    assert (len(entries), outcomes, (await end(store)).position) == (4, None, 5)


@pytest.mark.parametrize(
    "change",
    [
        {"incarnation": "other"},
        {"chain": "fork"},
        {"position": 9},
        {"position": 1, "chain": "fork"},
    ],
)
async def test_a_cursor_off_the_log_is_stale(store, change):
    await commit(store, label(), label())
    before = await timeless_head(store)
    cursor = before.cursor._replace(**change)
    with pytest.raises(StaleCursor):
        await store.read("m", cursor, 1)
    with pytest.raises(StaleCursor):
        await commit(store, label(), Remember("a", b"p"), cursor=cursor)
    with pytest.raises(StaleCursor):
        await store.configure("m", cursor, b"", ROOMY)
    assert await timeless_head(store) == before


async def test_concurrent_labels_for_one_id_append_once(store_url, store):
    async with aclosing(open_store(store_url)) as other:
        results = await asyncio.gather(*(statuses(s, label("a")) for s in [store, other] * 10))
    assert sorted(results) == [["appended"]] + [["duplicate"]] * 19


async def test_a_change_of_spec_must_have_seen_the_last_one(store):
    await commit(store, label())
    assert await store.configure("m", START, b"one", ROOMY)
    assert not await store.configure("m", START, b"two", ROOMY)
    assert (await store.head("m")).spec == b"one"


async def test_overdue_predictions_count_as_expired_before_and_after_removal(store):
    await commit(store, *(Remember(id, b"p") for id in "abc"))
    await limit(store, label_ttl_microseconds=1)
    head = await store.head("m")
    assert (head.counts, head.has_overdue) == (Counts(3, 0, 3, 0), True)
    late = label("b", needs_prediction=True)
    assert await statuses(store, late, cursor=head.cursor) == ["unknown"]
    head = await store.head("m")
    assert (head.counts, head.has_overdue) == (Counts(3, 0, 3, 0), False)


@pytest.mark.parametrize("cap", [{"max_pending": 2}, {"max_pending_bytes": 25}])
async def test_the_oldest_predictions_are_evicted(store, cap):
    await limit(store, **cap)
    cursor = await end(store)
    await commit(store, *(Remember(id, b"ten bytes.") for id in "dcba"), cursor=cursor)
    assert await counts(store) == Counts(predictions=4, pending=2, expired=0, evicted=2)
    labels = (label(id, needs_prediction=True) for id in "dcba")
    assert await statuses(store, *labels, cursor=cursor) == ["unknown"] * 2 + ["appended"] * 2


async def test_tidying_goes_in_slices(store):
    await commit(store, *(Remember(str(id), b"p") for id in range(9000)))
    await limit(store, max_pending=7500)
    assert [await store.tidy("m", START, predictions=5) for _ in range(2)] == [True, False]
    assert await counts(store) == Counts(9010, 7500, 0, 1500)


async def test_a_summary_holds_only_at_its_cursor(store):
    await store.tidy("m", START, summary=b"empty")
    assert (await store.head("m")).summary == b"empty"
    await commit(store, label())
    await store.tidy("m", START, summary=b"late")
    await store.tidy("m", (await end(store))._replace(incarnation="other"), summary=b"foreign")
    assert (await store.head("m")).summary is None


async def test_a_snapshot_appears_whole_and_keeps_others_out_meanwhile(store):
    snapshot, rival = await snapshot_here(store, chunks=2), await snapshot_here(store)
    assert await write(store, snapshot, 0)
    head = await store.head("m")
    assert (head.snapshots, head.saving, await write(store, rival)) == ((), True, False)
    assert await write(store, snapshot, 1)
    head = await store.head("m")
    assert (head.snapshots, head.saving) == ((snapshot,), False)
    assert await store.read_chunk("m", snapshot, 1) == b"\xff\x001"


async def test_two_snapshots_are_kept_with_the_log_since_the_older(store):
    first, second, third = [await snapshot_here(store) for _ in range(3)]
    await write(store, first)
    assert len(await store.read("m", START, 999)) == 3
    await write(store, second)
    await write(store, third)
    assert not await write(store, Snapshot("late", second.position, second.chain, 1, 0, 0))
    assert (await store.head("m")).snapshots == (third, second)
    assert await store.read_chunk("m", first, 0) is None
    assert len(await store.read("m", Cursor("first", second.position, second.chain), 999)) == 1
    with pytest.raises(StaleCursor):
        await store.read("m", Cursor("first", first.position, first.chain), 9)


async def test_an_abandoned_snapshot_is_cleared_by_the_next(store, store_url, monkeypatch):
    abandoned, later = await snapshot_here(store, chunks=2), await snapshot_here(store)
    monkeypatch.setattr(protocol, "SNAPSHOT_LEASE_SECONDS", 0)
    async with aclosing(open_store(store_url)) as hasty:
        assert await write(hasty, abandoned, 0)
    assert await write(store, later)
    assert not await write(store, abandoned, 1)
    assert await store.read_chunk("m", abandoned, 0) is None


async def test_tidying_clears_the_snapshot_of_a_writer_that_died(store, store_url, monkeypatch):
    abandoned = await snapshot_here(store, chunks=2)
    monkeypatch.setattr(protocol, "SNAPSHOT_LEASE_SECONDS", 0)
    async with aclosing(open_store(store_url)) as hasty:
        assert await write(hasty, abandoned, 0)
    assert (await store.head("m")).has_overdue
    await store.tidy("m", START)
    assert not (await store.head("m")).has_overdue
    assert await store.read_chunk("m", abandoned, 0) is None


async def test_a_newer_format_is_refused_by_name_and_left_alone(store, store_url):
    before = await timeless_head(store)
    tampering.set_format(store_url, "m", 7)
    for attempt in (store.head("m"), commit(store, label()), store.delete("m", "first")):
        with pytest.raises(NewerFormat, match="'m' has format 7"):
            await attempt
    tampering.set_format(store_url, "m", protocol.FORMAT)
    assert await timeless_head(store) == before


async def test_an_amendment_replaces_the_label_and_its_entry_says_so(store):
    amendment = msgspec.structs.replace(label("a", 0), may_amend=True)
    first = await commit(store, label("a"), amendment, amendment, label("a"), token="once")
    assert [o.status for o in first.outcomes] == ["appended", "appended", "duplicate", "conflict"]
    assert [entry.prediction for entry in first.entries] == [b"", protocol.AMENDED]
    assert await commit(store, label("a"), amendment, amendment, label("a"), token="once") == first


async def test_erasing_a_prediction_frees_its_bytes(store):
    await limit(store, max_pending_bytes=10)
    await commit(store, Remember("a", b"123456"), cursor=await end(store))
    assert [await store.erase("m", "a") for _ in range(2)] == [True, False]
    await commit(store, Remember("b", b"123456"), cursor=await end(store))
    assert await counts(store) == Counts(predictions=2, pending=1, expired=0, evicted=0)


async def test_expiry_is_logged_once_by_whoever_meets_it(store):
    await commit(store, *(Remember(id, id.encode()) for id in "bcd"))
    await limit(store, label_ttl_microseconds=1, logs_expiry=True)
    cursor = await end(store)
    entries, _, _ = await commit(store, label("c"), cursor=cursor)
    await store.tidy("m", cursor)
    expired = [(protocol.EXPIRED, id) for id in (b"c", b"b", b"d")]
    assert [(e.event, e.prediction) for e in entries] == [
        expired[0],
        (b"event c", b""),
        *expired[1:],
    ]
    assert await store.read("m", cursor, 999) == entries
    assert await counts(store) == Counts(predictions=3, pending=0, expired=3, evicted=0)


async def test_an_evicted_prediction_is_logged_as_expired_and_the_cause_once(store):
    await limit(store, logs_expiry=True)
    cursor = await end(store)
    await commit(store, *(Remember(id, id.encode()) for id in "abcd"), cursor=cursor)
    before = await commit(store, label("z", needs_prediction=True), cursor=cursor)
    assert (await store.head("m")).footprint == Footprint.of(4, 4, 4, 0)
    for count in (3, 2):
        assert not await store.tidy("m", cursor, within=Footprint.of(count, count, count, 99))

    logged = [(entry.event, entry.prediction) for entry in await store.read("m", cursor, 999)]
    assert logged == [
        (protocol.EVICTING, b"room"),
        *((protocol.EXPIRED, id) for id in (b"a", b"b")),
    ]
    assert await counts(store) == Counts(predictions=4, pending=2, expired=0, evicted=2)
    after = await commit(store, label("a", needs_prediction=True), cursor=cursor)
    assert 0 < after.outcomes[0].reach < before.outcomes[0].reach == ROOMY.label_ttl_microseconds


async def test_a_resent_last_chunk_changes_nothing(store):
    first, second, third = [await snapshot_here(store) for _ in range(3)]
    for snapshot in (first, second, second, third):
        assert await write(store, snapshot)
    assert await store.read_chunk("m", second, 0)


async def test_a_checkpoint_keeps_its_snapshot_and_no_longer(store):
    async def keep(*snapshots, head=None):
        new = [Checkpoint(snapshot.id, 0, snapshot) for snapshot in snapshots]
        return await store.set_checkpoints("m", head or await store.head("m"), new)

    first, *later = [await snapshot_here(store) for _ in range(3)]
    outdated = await store.head("m")
    assert not await keep(first)
    await write(store, first)
    assert await keep(first)
    for snapshot in later:
        await write(store, snapshot)
    assert not await keep(later[0], head=outdated)
    assert await store.read_chunk("m", first, 0)
    assert await keep(later[0])
    assert await keep()
    assert [bool(await store.read_chunk("m", s, 0)) for s in (first, *later)] == [False, True, True]


@pytest.mark.parametrize(("least", "position"), [(0, 3), (10**12, 10**12)])
async def test_replacing_starts_the_log_anew_and_keeps_the_ids(store, least, position):
    await write(store, old := await snapshot_here(store))
    before, new = await store.head("m"), Snapshot("new", least, "chain", 1, 0, 0, replaces=True)
    assert not await store.replace("m", before, Replacement(new, b"other", ROOMY))
    assert await write(store, new)
    await commit(store, Remember("a", b"p"), label("b"))
    assert (await store.head("m")).snapshots == (old,)
    for _ in range(2):  # as when the reply is lost
        assert await store.replace("m", before, Replacement(new, b"other", ROOMY))

    head = await store.head("m")
    assert (head.cursor, head.spec, head.saving) == (("first", position, "chain"), b"other", False)
    assert [(kept.id, kept.position) for kept in head.snapshots] == [("new", position)]
    assert await store.read_chunk("m", old, 0) is None
    with pytest.raises(StaleCursor):
        await store.read("m", before.cursor, 1)
    writes = label("a", needs_prediction=True), label("b")
    assert await statuses(store, *writes, cursor=head.cursor) == ["appended", "duplicate"]


async def drafted(store, position=0, id="new"):
    new = Snapshot(id, position, id, 1, 0, 0, replaces=True)
    assert await write(store, new)
    return Replacement(new, b"other", ROOMY)


async def test_replacing_must_have_seen_the_last_spec(store):
    head, new = await store.head("m"), await drafted(store)
    await limit(store)
    assert not await store.replace("m", head, new)
    assert not (await store.head("m")).saving
    assert await store.read_chunk("m", new.snapshot, 0) is None


async def test_the_same_state_in_another_form_keeps_its_position_unless_the_log_moved(store):
    for position, is_overtaken in ((0, True), (1, False)):
        head, new = await store.head("m"), await drafted(store, position)
        if is_overtaken:
            await commit(store, label())
        assert await store.replace("m", head, new._replace(continues=True)) != is_overtaken
    assert await end(store) == ("first", 1, "new")


async def test_an_undo_has_the_log_up_to_the_replacement_and_frees_it_when_dropped(store):
    await write(store, old := await snapshot_here(store))
    head, new = await store.head("m"), await drafted(store)
    tail, _, _ = await commit(
        store, Remember("a", b"\xff"), label("a"), label(), cursor=head.cursor
    )
    assert await store.replace("m", head, new._replace(undo="undo"))

    after = await store.head("m")
    (undo,) = after.checkpoints
    assert (undo.name, undo.snapshot, undo.position) == ("undo", old, 3)
    assert await store.read_tail("m", undo) == tail
    assert await store.set_checkpoints("m", after, [Checkpoint("named", 0, old)])
    assert await store.read_tail("m", undo) == []
    assert await store.read_chunk("m", old, 0)


async def test_an_undo_overwrites_no_checkpoint_that_came_meanwhile(store):
    await write(store, old := await snapshot_here(store))
    head, new = await store.head("m"), await drafted(store)
    assert await store.set_checkpoints("m", head, [Checkpoint("named", 0, old)])
    assert not await store.replace("m", head, new._replace(undo="undo"))


async def test_a_model_that_is_being_filled_or_has_been_is_not_blank(store):
    head, new = await store.head("m"), await drafted(store)
    await store.delete("m", "first", if_blank=True)
    assert await store.replace("m", head, new)
    await store.delete("m", "first", if_blank=True)
    assert await store.names("", 9) == ["m"]


async def test_a_shared_value_is_set_once_from_each_version(store):
    assert await store.read_shared("m", "a") == Shared()
    for _ in range(2):  # as after a lost reply
        assert await store.write_shared("m", "first", "a", "", Shared("1", b"\xff"), ["é"])
    assert not await store.write_shared("m", "first", "a", "", Shared("2", b"late"), ["late"])
    with pytest.raises(StaleCursor):
        await store.write_shared("m", "other", "a", "1", Shared("2", b""))

    assert await store.read_shared("m", "a") == Shared("1", b"\xff")
    assert await store.read_shared("m", "b") == Shared()
    (entry,) = await store.read("m", START, 1000)
    assert (entry.event, entry.prediction) == (protocol.SHIFTED, "é".encode())

    await store.delete("m", "first")
    await store.create("m", "second", b"origin", b"spec", ROOMY)
    assert await store.read_shared("m", "a") == Shared()
