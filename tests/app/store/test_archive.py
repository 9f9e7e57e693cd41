"""The archive, and what a rebuild asks of a store, on both stores."""

import asyncio
import uuid
from collections import Counter
from contextlib import aclosing

import pytest

from app.errors import StoreFull, UnknownModel
from app.store import open_store, protocol
from app.store.archive import (
    EXAMPLE_BYTES,
    IS_AMENDMENT,
    IS_ASSUMED,
    IS_HELD,
    IS_MATURED,
    WAS_FROZEN,
)
from app.store.protocol import (
    AMENDED,
    ERASING,
    REBUILT,
    RELABELLED,
    Cursor,
    Footprint,
    Label,
    Remember,
    Replacement,
    Snapshot,
    StaleCursor,
)
from benchmarks.topologies import ask
from tests.app.store.test_protocol import ROOMY, START, commit, end, write
from tests.support import tampering

pytestmark = pytest.mark.anyio

KEEPING = ROOMY._replace(max_examples=10**6)
NOTE = b"note"
ONE = EXAMPLE_BYTES + len(NOTE)


@pytest.fixture
async def store(store):
    await store.create("m", "first", b"origin", b"spec", KEEPING)
    return store


def noted(id=None, value=1, note=NOTE, *, by_id=False, **more):
    return Label(id, value, f"event {id}".encode(), by_id, note=note, **more)


def amendment(id, value, note=b"amended", **more):
    return noted(id, value, note, may_amend=True, **more)


async def send(store, *writes):
    sent = await commit(store, *writes, cursor=await end(store))
    return [outcome.status for outcome in sent.outcomes]


async def limit(store, **limits):
    assert await store.configure("m", await end(store), b"new", KEEPING._replace(**limits))


async def tidy(store, **options):
    while await store.tidy("m", START, **options):
        pass


async def kept(store, *, withdrawn=False):
    return (await store.archive.page("m", 0, 10**5, 10**9, withdrawn=withdrawn)).examples


async def positions(store, **options):
    return [example.position for example in await kept(store, **options)]


async def totals(store):
    """Examples, their bytes, withdrawn ones, and the latest label that has none."""
    head = await store.head("m")
    examples, withdrawn, _, missing_until, _ = head.archive
    return examples, head.footprint.examples, withdrawn, missing_until


async def find(store, id):
    return (await store.archive.find("m", [id]))[0]


async def withdraw(store, *ids):
    return await store.archive.withdraw("m", "first", await store.archive.find("m", ids))


async def purge(store, cursor=None):
    withdrawn = await kept(store, withdrawn=True)
    return await store.archive.purge("m", cursor or await end(store), withdrawn)


async def draft(store, *, replaces=True):
    """Of the state at the log's end, and the head that goes with it."""
    head = await store.head("m")
    snapshot = Snapshot(uuid.uuid4().hex, *head.cursor[1:], 1, 0, head.log_bytes, replaces)
    assert await write(store, snapshot)
    return head, snapshot


async def install(store, head, snapshot, undo=""):
    new = Replacement(snapshot, b"rebuilt spec", KEEPING, undo, is_rebuilt=True)
    return await store.replace("m", head, new)


async def rebuild(store):
    assert await install(store, *await draft(store))


async def events_after(store, cursor):
    return [entry.event for entry in await store.read("m", cursor, 10**6)]


class TestKeeping:
    async def test_an_example_has_its_labels_position_and_both_notes(self, store):
        await send(store, Remember("a", b"A", b"\x00\xffserved"))
        await send(store, noted(None, 0), noted("a", 65_534, b"\x00own", by_id=True))

        first, second = await kept(store)
        assert (first.position, first.label, first.prediction_note) == (1, 0, b"")
        assert (second.position, second.label, second.changed_at, second.flags) == (2, 65_534, 0, 0)
        assert (second.label_note, second.prediction_note) == (b"\x00own", b"\x00\xffserved")
        assert await store.archive.find("m", ["b", "a"]) == [None, second]
        assert await totals(store) == (2, first.nbytes + second.nbytes, 0, 0)
        assert (await store.head("m")).footprint.waiting == 0
        assert (await store.read("m", START, 99))[1].prediction == b"A"

    async def test_what_is_not_appended_is_not_kept(self, store):
        for _ in range(2):
            await commit(store, noted("a"), noted(), token="same")
        refused = await send(store, noted("a"), noted("a", 0), noted("b", by_id=True))
        assert refused == ["duplicate", "conflict", "unknown"]
        assert await totals(store) == (2, 2 * ONE, 0, 0)

    async def test_a_label_without_a_note_of_its_instance_is_missed(self, store):
        await send(store, noted("a", note=b""), noted("b"))
        assert await totals(store) == (1, ONE, 0, 1)
        await send(store, Remember("c", b"C"), noted("c", by_id=True))
        assert await totals(store) == (1, ONE, 0, 3)

    async def test_pages_end_at_a_count_or_a_size_and_tell_how_the_model_stood(self, store):
        await limit(store)
        await send(store, *[noted(value=n % 3) for n in range(300)])

        async def page(*bounds):
            found = await store.archive.page("m", *bounds)
            assert found[2:] == (await end(store), 1, 0)
            return [example.position for example in found.examples], found.is_last

        assert await page(254, 3, 10**6) == ([255, 256, 257], False)
        assert await page(0, 9, 1) == ([2], False)
        assert await page(299, 2, 10**6) == ([300, 301], True)
        assert await page(301, 2, 10**6) == ([], True)

    async def test_the_archive_goes_with_its_model(self, store, store_url):
        await send(store, noted("a"), noted("b"))
        await withdraw(store, "a")
        await store.delete("m", "first")
        assert tampering.leftovers(store_url) == []
        with pytest.raises(UnknownModel):
            await kept(store)


class TestOneExampleForAnId:
    @pytest.mark.parametrize("is_one_commit", [True, False])
    async def test_an_amendment_changes_it_in_its_place(self, store, is_one_commit):
        writes = noted("a"), noted("b"), amendment("a", 0, needs_example=True)
        for some in [writes] if is_one_commit else zip(writes):
            await send(store, *some)

        own = await find(store, "a")
        assert (own.position, own.label, own.changed_at, own.label_note) == (1, 0, 3, b"amended")
        assert (await store.read("m", START, 999))[2].prediction == RELABELLED + b"1"
        assert await totals(store) == (2, ONE + own.nbytes, 0, 0)

    async def test_an_amendment_of_one_that_is_gone_needs_its_own_instance(self, store):
        await send(store, noted("a", note=b""))
        refused = amendment("a", 0, needs_example=True), amendment("a", 0, by_id=True)
        assert await send(store, *refused, amendment("a", 0)) == [*["not_kept"] * 2, "appended"]
        assert (await store.read("m", START, 999))[1].prediction == AMENDED
        assert [(own.position, own.flags) for own in await kept(store)] == [(2, IS_AMENDMENT)]

    async def test_a_label_that_matures_moves_it(self, store):
        await limit(store, logs_expiry=True, holds_labels=True)
        await send(store, Remember("a", b"A", b"served"), noted("a", by_id=True))
        assert [(own.position, own.flags) for own in await kept(store)] == [(2, IS_HELD)]
        await store.erase("m", "a")
        (own,) = await kept(store)
        assert (own.position, own.flags, own.prediction_note) == (3, IS_MATURED, b"served")
        assert await totals(store) == (1, own.nbytes, 0, 0)

    async def test_a_sent_label_replaces_an_assumed_one(self, store):
        await limit(store, logs_expiry=True, max_pending=1, assumed_label=7, assumed_note=b"rule")
        await send(store, *[Remember(id, b"P", b"served") for id in "abc"])
        assumed = [(own.label, own.flags, own.label_note) for own in await kept(store)]
        assert assumed == [(7, IS_ASSUMED, b"rule")] * 2

        await send(store, noted("a", 0), amendment("b", 1, needs_example=True))
        examples = await kept(store)
        assert [(own.position, own.label, own.flags) for own in examples] == [(4, 1, 0), (5, 0, 0)]
        with_waiting = sum(own.nbytes for own in examples) + len(b"served")
        assert (await totals(store))[:2] == (2, with_waiting)

    async def test_a_frozen_label_is_marked_until_it_is_amended_after_the_thaw(self, store):
        await limit(store, is_frozen=True)
        await send(store, noted("a"), amendment("a", 0))
        assert (await find(store, "a")).flags == WAS_FROZEN
        await limit(store)
        await send(store, amendment("a", 1))
        assert (await find(store, "a")).flags == 0


class TestEviction:
    @pytest.mark.parametrize("limits", [{"max_examples": 4}, {"max_example_bytes": 5 * ONE - 1}])
    async def test_the_oldest_of_the_commonest_class_go_first(self, store, limits):
        await limit(store, **limits)
        await send(store, noted(value=0), *[noted() for _ in range(5)])
        await send(store, noted())
        assert await positions(store) == [2, 6, 7, 8]
        assert await totals(store) == (4, 4 * ONE, 0, 5)

    async def test_classes_are_levelled_and_a_relabelled_example_counts_for_its_new_one(
        self, store
    ):
        await send(store, *[noted(str(n), n % 2) for n in range(200)])
        await send(store, *[amendment(str(n), 2) for n in range(5)])
        await limit(store, max_examples=25)
        await tidy(store)
        assert Counter(own.label for own in await kept(store)) == {0: 10, 1: 10, 2: 5}

    async def test_one_that_is_larger_than_the_limit_is_not_kept(self, store):
        await limit(store, max_example_bytes=ONE)
        await send(store, noted(note=NOTE + b"!"))
        assert await totals(store) == (0, 0, 0, 2)

    async def test_a_relabelled_example_is_missed_up_to_its_amendment(self, store):
        await send(store, noted("a", 0), noted("b"), noted("c"), amendment("a", 1), noted("d"))
        await limit(store, max_examples=2)
        await tidy(store)
        assert (await positions(store), await totals(store)) == ([3, 5], (2, 2 * ONE, 0, 4))

    async def test_for_room(self, store):
        await send(store, *[noted() for _ in range(5)])
        await tidy(store, within=Footprint(examples=2 * ONE))
        assert (await positions(store), await totals(store)) == ([4, 5], (2, 2 * ONE, 0, 3))

    @pytest.mark.parametrize(
        "limits", [{"max_examples": 0}, {"max_example_bytes": 1}, {"example_ttl_microseconds": 1}]
    )
    async def test_a_lower_limit_is_met_in_steps_and_the_totals_return_to_zero(self, store, limits):
        count = protocol.PRUNE_AT_ONCE + 5
        await send(store, *[noted(str(n), n % 3, b"x" * (1 + n % 7)) for n in range(count)])
        assert not (await store.head("m")).has_overdue
        await limit(store, **limits)
        assert (await store.head("m")).has_overdue

        assert await store.tidy("m", START)
        await tidy(store)
        assert (await kept(store), await find(store, "0")) == ([], None)
        assert await totals(store) == (0, 0, 0, count)
        assert not (await store.head("m")).has_overdue

    async def test_by_age_only_the_old_go_whatever_their_class(self, store):
        await send(store, noted(value=0), noted())
        await limit(store, example_ttl_microseconds=1)
        await tidy(store)
        await limit(store, example_ttl_microseconds=10**10)
        await send(store, noted())
        await tidy(store)
        assert (await positions(store), await totals(store)) == ([5], (1, ONE, 0, 2))


class TestErasing:
    async def test_a_withdrawn_example_is_listed_apart_until_it_is_purged(self, store):
        await send(store, noted("a"), noted("b"), noted("c"))
        before, examples = await end(store), await store.archive.find("m", ["a", "c", "a"])

        counts = [await store.archive.withdraw("m", "first", examples) for _ in range(2)]
        assert (counts, await events_after(store, before)) == ([2, 0], [ERASING])
        assert (await positions(store), await find(store, "a")) == ([2], None)
        withdrawn = await kept(store, withdrawn=True)
        assert [(own.position, own.changed_at, own.label_note) for own in withdrawn] == [
            (1, 4, NOTE),
            (3, 4, NOTE),
        ]
        assert await totals(store) == (1, ONE, 2, 0)

        await rebuild(store)
        for _ in range(2):
            assert await store.archive.purge("m", await end(store), withdrawn)
            assert await kept(store, withdrawn=True) == []
            assert await totals(store) == (1, ONE, 0, 0)

    async def test_it_outlasts_every_limit(self, store):
        await send(store, noted("a"))
        await withdraw(store, "a")
        await limit(store, max_examples=0, example_ttl_microseconds=1)
        await tidy(store, within=Footprint(0, 0, 0))
        assert await positions(store, withdrawn=True) == [1]

    async def test_its_id_stays_used_and_may_get_another_example(self, store):
        await send(store, noted("a"))
        await withdraw(store, "a")
        writes = noted("a"), amendment("a", 0, needs_example=True), amendment("a", 0)
        assert await send(store, *writes) == ["duplicate", "not_kept", "appended"]
        await rebuild(store)
        assert await purge(store)
        assert (await find(store, "a")).position == 3

    async def test_a_held_label_goes_with_its_prediction(self, store):
        await limit(store, logs_expiry=True, holds_labels=True)
        await send(store, Remember("a", b"A", b"served"), noted("a", by_id=True))
        await withdraw(store, "a")
        head = await store.head("m")
        assert (head.counts.held, head.counts.pending, head.footprint.waiting) == (0, 0, 0)

    async def test_another_incarnation_can_neither_withdraw_nor_purge(self, store):
        await send(store, noted("a"), noted("b"))
        await withdraw(store, "a")
        await rebuild(store)
        with pytest.raises(StaleCursor):
            await store.archive.withdraw("m", "second", await kept(store))
        assert not await purge(store, (await end(store))._replace(incarnation="second"))
        assert await totals(store) == (1, ONE, 1, 0)

    async def test_a_purge_is_refused_until_a_rebuilt_state_follows_the_withdrawal(self, store):
        await send(store, noted("a"), noted("b"))
        await withdraw(store, "a")
        await rebuild(store)
        await withdraw(store, "b")
        assert not await purge(store)
        assert await positions(store, withdrawn=True) == [1, 2]

    async def test_a_purge_is_refused_after_a_new_spec_and_not_after_a_label(self, store):
        await send(store, noted("a"))
        await withdraw(store, "a")
        await rebuild(store)
        before = await end(store)
        await limit(store)
        after = await end(store)
        await send(store, noted())
        assert (await purge(store, before), await purge(store, after)) == (False, True)


class TestTheLease:
    async def test_one_holder_has_it_and_tells_its_progress_until_it_gives_it_up(self, store):
        async def claim(holder, progress, seconds=3600):
            has_it = await store.archive.claim_rebuild("m", holder, progress, seconds)
            return has_it, (await store.head("m")).archive.progress

        assert await claim("one", b"0") == (True, b"0")
        assert await claim("two", b"9") == (False, b"0")
        assert await claim("two", b"", 0) == (False, b"0")
        assert await claim("one", b"0.5") == (True, b"0.5")
        assert await claim("one", b"", 0) == (True, b"")
        assert await claim("two", b"0") == (True, b"0")
        assert await end(store) == START

    async def test_it_runs_out(self, store):
        await store.archive.claim_rebuild("m", "dead", b"0.5", 0.001)
        await asyncio.sleep(0.005)
        assert (await store.head("m")).archive.progress == b""
        assert await store.archive.claim_rebuild("m", "other", b"0", 3600)


class TestARebuiltState:
    async def test_the_entries_after_it_stay_and_a_resend_changes_nothing(self, store):
        await send(store, noted("a"), Remember("waits", b"W"))
        _, older = await draft(store, replaces=False)
        head, snapshot = await draft(store)
        await send(store, noted("b"), noted("c"))

        for _ in range(2):
            assert await install(store, head, snapshot)
            assert await events_after(store, head.cursor) == [b"event b", b"event c", REBUILT]
        after = await store.head("m")
        assert (after.snapshots, after.spec, after.saving) == ((snapshot,), b"rebuilt spec", False)
        assert (after.counts.pending, await positions(store)) == (1, [1, 2, 3])
        assert await store.read_chunk("m", older, 0) is None
        assert await send(store, noted("a")) == ["duplicate"]
        with pytest.raises(StaleCursor):
            await events_after(store, START)

    async def test_it_may_stand_in_the_middle_of_one_commits_labels(self, store):
        sent = await commit(store, noted("a"), noted("b"), noted("c"))
        cursor = Cursor("first", 2, sent.entries[1].chain)
        snapshot = Snapshot("new", *cursor[1:], 1, 0, 0, replaces=True)
        await write(store, snapshot)
        assert await install(store, (await store.head("m"))._replace(cursor=cursor), snapshot)
        assert await events_after(store, cursor) == [b"event c", REBUILT]

    async def test_no_copy_from_before_it_can_write(self, store):
        await send(store, noted("a"))
        head, snapshot = await draft(store)
        await install(store, head, snapshot)
        after = await end(store)

        with pytest.raises(StaleCursor):
            await commit(store, noted("b"), cursor=head.cursor)
        with pytest.raises(StaleCursor):
            await write(store, Snapshot("old", *head.cursor[1:], 1, 0, 0))
        assert not await store.configure("m", head.cursor, b"old", KEEPING)
        rival = Snapshot("rival", *head.cursor[1:], 1, 0, 0, replaces=True)
        assert await write(store, rival)
        with pytest.raises(StaleCursor):
            await install(store, head, rival)
        assert (await end(store), (await store.head("m")).snapshots) == (after, (snapshot,))

    async def test_it_is_refused_after_a_new_spec(self, store):
        head, snapshot = await draft(store)
        await limit(store)
        assert not await install(store, head, snapshot)
        after = await store.head("m")
        assert (after.snapshots, after.spec, after.saving) == ((), b"new", False)

    async def test_it_must_be_of_a_cursor_on_the_log(self, store):
        await send(store, noted("a"))
        head, snapshot = await draft(store)
        with pytest.raises(StaleCursor):
            await install(store, head._replace(cursor=Cursor("first", 1, "lost")), snapshot)
        assert await end(store) == head.cursor

    async def test_its_undo_has_every_entry_up_to_then(self, store):
        await send(store, noted("a"))
        _, base = await draft(store, replaces=False)
        await send(store, noted("b"))
        head, snapshot = await draft(store)
        await send(store, noted("c"))

        assert await install(store, head, snapshot, "undo")
        (undo,) = (await store.head("m")).checkpoints
        assert (undo.snapshot, undo.position) == (base, 3)
        assert [own.event for own in await store.read_tail("m", undo)] == [b"event b", b"event c"]


async def test_a_commit_from_before_the_spec_writes_nothing_but_its_resend_is_answered(store):
    first = await commit(store, noted(), token="sent")
    await limit(store)

    late = await commit(store, noted("a"), Remember("b", b"B"))
    assert (late.outcomes, [entry.event for entry in late.entries][1:]) == (None, [b"new"])
    assert (await commit(store, noted(), token="sent")).outcomes == first.outcomes
    head = await store.head("m")
    assert (head.cursor.position, head.counts.pending, head.archive.examples) == (2, 0, 1)


async def test_a_full_redis_can_erase_rebuild_and_evict(redis):
    async with aclosing(open_store(redis.url)) as store:
        await store.create("m", "first", b"origin", b"spec", KEEPING)
        await send(store, noted("a"), noted("b"), Remember("c", b"C", b"served"))
        ask(redis, "CONFIG SET", "maxmemory", 1)

        with pytest.raises(StoreFull):
            await send(store, noted("d"))
        assert await send(store, noted("c", by_id=True)) == ["appended"]
        assert await withdraw(store, "a") == 1
        assert await store.archive.claim_rebuild("m", "one", b"0", 3600)
        await rebuild(store)
        assert await purge(store)
        assert await positions(store) == [2, 3]
        await limit(store, max_examples=0)
        await tidy(store, scrubs=True)
        assert await totals(store) == (0, 0, 0, 3)


async def test_the_notes_of_waiting_predictions_give_up_room_first_and_lose_no_label(store):
    await send(store, noted("kept"), *(Remember(id, b"prediction", NOTE) for id in "abc"))
    before = (await store.head("m")).footprint
    assert before.examples == ONE + 3 * len(NOTE)

    await tidy(store, within=Footprint(examples=ONE + len(NOTE)))

    assert (await store.head("m")).footprint == before._replace(examples=ONE + len(NOTE))
    assert set(await send(store, *(noted(id, by_id=True) for id in "abc"))) == {"appended"}
    assert await totals(store) == (2, 2 * ONE + len(NOTE), 0, 3)


async def test_without_an_archive_waiting_predictions_lose_their_notes(store):
    await send(store, Remember("a", b"prediction", NOTE))
    await limit(store, max_examples=0)
    assert (await store.head("m")).has_overdue

    await tidy(store)

    head = await store.head("m")
    assert (head.footprint.examples, head.counts.pending, head.has_overdue) == (0, 1, False)
