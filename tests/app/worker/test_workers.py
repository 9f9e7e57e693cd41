"""Several workers on one store, with each step under the test's control."""

import asyncio
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from app.errors import DamagedData, InvalidInput, NewerFormat, Overloaded, UnknownId, UnknownModel
from app.features.flattening import featurize
from app.model import records
from app.model.model import Model
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.requests import ModelChanges
from app.schemas.spec import Spec
from app.service import configuring, learning, maintenance, models, monitoring
from app.store.protocol import FORMAT, Cursor, Label, StaleCursor
from app.worker import commit_queue, precompiling, replica, threads
from app.worker.calls import OtherStyle
from app.worker.worker import Worker
from learners import BOAGrid
from tests.support import tampering
from tests.support.streams import drifting_stream

pytestmark = pytest.mark.anyio

A = featurize({"a": 1}, None)
STREAM = list(zip(*drifting_stream(3000, flip_every=700), strict=True))


async def create(worker, name="m", **body):
    body = {"preprocess": "none"} | body  # which takes the plain style
    await models.create(worker, name, Spec.model_validate(body), body)


async def learn(worker, stream, name="m"):
    items = [FeedbackItem(None, featurize(x, None), y) for x, y in stream]
    return await learning.feedback(worker, name, items, is_batch=True)


async def everything(worker, name="m"):
    (prediction,) = await learning.predict(
        worker, name, [PredictItem("probe", featurize(STREAM[0][0], None))]
    )
    stats, weights = (
        await monitoring.stats(worker, name),
        await monitoring.weights(worker, name, 10**6),
    )
    stats.incarnation = ""  # so that two models can be compared
    return prediction, stats, weights


async def snapshot(worker):
    await maintenance.flush_all(worker, closing=True)
    return (await worker.store.head("m")).snapshots[0]


@pytest.fixture
async def worker(store):
    worker = Worker(store)
    await create(worker)
    return worker


@pytest.mark.parametrize("lag", [1, 100])
@pytest.mark.parametrize("remember", [True, False])
async def test_a_prediction_sees_what_another_worker_learned(
    worker, store, lag, remember, monkeypatch
):
    monkeypatch.setattr(replica, "PAGE_BYTES", 500)
    await learning.predict(worker, "m", [PredictItem(None, A)])
    await learn(Worker(store), [({"a": 1}, 1)] * lag)
    (prediction,) = await learning.predict(worker, "m", [PredictItem("x", A, remember)])
    assert (prediction.revision, prediction.prediction) == (lag, 1)
    (feedback,) = await learning.feedback(
        Worker(store), "m", [FeedbackItem("x", A, 1)], is_batch=False
    )
    assert feedback.was_correct


async def test_predictions_that_are_scored_together_each_get_their_own_answer(worker):
    await learn(worker, STREAM[:100])
    calls = [
        [PredictItem(None, featurize(x, None), (n + k) % 3 > 0) for k, (x, _) in enumerate(rows)]
        for n in range(9)
        for rows in [STREAM[5 * n : 5 * n + n % 4]]
    ]
    together = await asyncio.gather(*(learning.predict(worker, "m", items) for items in calls))
    alone = [
        [(await learning.predict(worker, "m", [item]))[0].score for item in items]
        for items in calls
    ]
    assert [[answer.score for answer in answers] for answers in together] == alone
    assert len({score for scores in alone for score in scores}) > 9


async def test_calls_that_wait_share_a_commit_and_a_bad_one_fails_alone(worker, store, monkeypatch):
    commits, commit = [], store.commit

    async def counted(name, cursor, writes, **options):
        commits.append(len(writes))
        return await commit(name, cursor, writes, **options)

    monkeypatch.setattr(store, "commit", counted)
    calls = [learn(worker, [({"a": 1}, label)]) for label in (1, 1, "neither", 1)]
    replies = await asyncio.gather(*calls, return_exceptions=True)
    assert commits == [3]
    assert isinstance(replies.pop(2), InvalidInput)
    assert [feedback.revision for (feedback,) in replies] == [1, 2, 3]


@pytest.fixture
def held_learning(monkeypatch):
    """Each call is a group. The first to be learned waits for `resume`, and may raise `error`."""
    held, apply = (
        SimpleNamespace(has_begun=False, resume=threading.Event(), error=None),
        Model.apply,
    )

    def held_once(*arguments):
        if not held.has_begun:
            held.has_begun = True
            held.resume.wait(30)
            if held.error:
                raise held.error
        return apply(*arguments)

    monkeypatch.setattr(Model, "apply", held_once)
    monkeypatch.setattr(threads, "LONG_BYTES", 0)
    monkeypatch.setattr(commit_queue, "_GROUP_BYTES", 0)
    yield held
    held.resume.set()


async def until_stored(store, position):
    async with asyncio.timeout(20):
        while (await store.head("m")).cursor.position < position:
            pass


def in_batches(worker, count):
    batches = (learn(worker, STREAM[100 * n : 100 * n + 100]) for n in range(count))
    return asyncio.gather(*batches, return_exceptions=True)


async def test_a_batch_is_stored_while_the_one_before_is_learned(worker, store, held_learning):
    batches = in_batches(worker, 3)
    await until_stored(store, 200)
    weights = asyncio.create_task(monitoring.weights(worker, "m", 1))
    held_learning.resume.set()
    assert [f.revision for batch in await batches for f in batch] == [*range(1, 301)]
    assert (await weights).revision in (200, 300)
    assert await everything(worker) == await everything(Worker(store))


async def test_a_prediction_waits_for_the_batch_that_is_being_learned(worker, store, held_learning):
    batches = in_batches(worker, 1)
    await until_stored(store, 100)
    predicting = asyncio.create_task(learning.predict(worker, "m", [PredictItem("x", A)]))
    assert not (await asyncio.wait([predicting], timeout=0.05))[0]
    held_learning.resume.set()
    assert (await predicting)[0].revision == (await batches)[0][-1].revision == 100
    assert await everything(worker) == await everything(Worker(store))


async def test_a_batch_behind_one_that_cannot_be_learned_is_stored_once(
    worker, store, held_learning
):
    held_learning.error = MemoryError()
    batches = in_batches(worker, 3)
    await until_stored(store, 200)
    held_learning.resume.set()
    first, second, third = await batches
    assert (type(first), type(second), third[-1].revision) == (MemoryError, RuntimeError, 300)
    assert await everything(worker) == await everything(Worker(store))


async def test_a_batch_behind_another_is_not_lost_to_a_model_made_anew(
    worker, store, held_learning
):
    first = in_batches(worker, 1)
    await until_stored(store, 100)
    await models.delete(Worker(store), "m")
    await create(Worker(store))
    second = in_batches(worker, 1)
    await asyncio.wait([second], timeout=0.05)
    held_learning.resume.set()
    assert (await first)[0][-1].revision == (await second)[0][-1].revision == 100
    assert await everything(worker) == await everything(Worker(store))


async def test_a_label_after_a_batch_that_could_not_be_learned_is_learned(worker, held_learning):
    held_learning.error = MemoryError()
    held_learning.resume.set()
    with worker.using("m"):  # or it would let go of all that it has of the model
        assert isinstance((await in_batches(worker, 1))[0], MemoryError)
        await learn(Worker(worker.store), STREAM[:1])
        await learn(worker, STREAM[:1])
    assert (await monitoring.stats(worker, "m")).labels == 102


async def test_a_forced_quit_in_the_middle_of_learning_leaves_the_copy_alone(worker, held_learning):
    before = asyncio.all_tasks()
    in_batches(worker, 1)
    while not held_learning.has_begun:
        await worker.store.ping()
    cached = worker.cache["m"]
    in_hand = cached.replica.model
    for task in asyncio.all_tasks() - before:
        task.cancel()
    assert await cached.replica.read(lambda model: model.cursor.position) == 100
    assert cached.replica.model is not in_hand


async def test_a_batch_behind_a_change_of_classes_is_judged_by_them(worker, store, monkeypatch):
    await learn(worker, STREAM[:1])
    await configuring.configure(Worker(store), "m", ModelChanges(classes=[-1, 1, 2]))
    monkeypatch.setattr(threads, "LONG_BYTES", 0)
    first, second = await asyncio.gather(learn(worker, STREAM[:1]), learn(worker, [({"a": 1}, 2)]))
    assert (first[0].revision, second[0].revision) == (4, 5)  # after a rebuild too


async def test_a_caller_that_gives_up_disturbs_no_other(worker):
    leaver = asyncio.create_task(learn(worker, STREAM[:1]))
    await asyncio.sleep(0)
    leaver.cancel()
    (feedback,) = await learn(worker, STREAM[1:2])
    assert feedback.revision == (await monitoring.stats(worker, "m")).labels


async def test_a_full_queue_refuses(worker, monkeypatch):
    monkeypatch.setattr(commit_queue, "_QUEUE_BYTES", 300)
    calls = [learn(worker, [({"a": 1}, 1)]) for _ in range(2)]
    assert isinstance((await asyncio.gather(*calls, return_exceptions=True))[1], Overloaded)
    assert (await monitoring.stats(worker, "m")).labels == 1


async def test_resuming_from_snapshots_equals_an_unbroken_run(worker, store):
    await create(worker, "straight")
    await learn(worker, STREAM[:1500], "straight")
    await configuring.configure(worker, "straight", ModelChanges(window=50, max_weights=30))
    await learn(worker, STREAM[1500:], "straight")
    for start in range(0, 3000, 30):
        fresh = Worker(store)
        if start == 1500:
            await configuring.configure(fresh, "m", ModelChanges(window=50, max_weights=30))
        await learn(fresh, STREAM[start : start + 30])
        await snapshot(fresh)

    resumed, straight = await everything(Worker(store)), await everything(worker, "straight")
    for answer in straight:
        answer.model = "m"
    assert resumed == straight
    assert resumed[1].drift.count >= 3
    assert resumed[1].capped_weights > 0


async def test_a_snapshot_is_due_once_the_log_is_long_and_spans_chunks(worker, store):
    await learn(worker, STREAM[:10])
    await maintenance.flush_all(worker)
    assert (await store.head("m")).snapshots == ()
    await learn(worker, [({f"feature {n}": n + 1 for n in range(60_000)}, 1)])
    await maintenance.flush_all(worker)
    assert (await store.head("m")).snapshots[0].chunks > 1
    assert await monitoring.weights(Worker(store), "m", 10**6) == await monitoring.weights(
        worker, "m", 10**6
    )


async def test_the_log_of_a_burst_is_trimmed_once_the_model_is_quiet(worker, store):
    await learn(worker, STREAM)
    start = Cursor((await store.head("m")).cursor.incarnation)
    await maintenance.flush_all(worker)
    assert await store.read("m", start, 1)
    await maintenance.flush_all(worker)
    assert [kept.position for kept in (await store.head("m")).snapshots] == [3000, 3000]
    with pytest.raises(StaleCursor):
        await store.read("m", start, 1)
    assert not worker.cache["m"].needs_flush
    assert (await learn(Worker(store), STREAM[:1]))[0].revision == 3001


async def test_a_worker_behind_the_trim_loads_afresh(worker, store):
    await learn(worker, STREAM[:1])
    busy = Worker(store)
    for start in (1, 100):
        await learn(busy, STREAM[start : start + 99])
        await snapshot(busy)
    assert (await learn(worker, STREAM[:1]))[0].revision == 200
    assert await everything(worker) == await everything(busy)


@pytest.mark.parametrize("snapshots", [1, 3])
async def test_a_damaged_snapshot_is_passed_over(worker, store, store_url, snapshots):
    for start in range(snapshots):
        await learn(worker, STREAM[start * 100 : start * 100 + 100])
        latest = await snapshot(worker)
    tampering.damage_snapshot(store_url, "m", latest)
    fresh = Worker(store)
    assert await monitoring.weights(fresh, "m", 999) == await monitoring.weights(worker, "m", 999)
    await maintenance.flush_all(fresh, closing=True)
    assert latest not in (await store.head("m")).snapshots


async def test_a_model_damaged_beyond_repair_affects_no_other(worker, store, store_url):
    await create(worker, "other")
    for _ in range(2):
        await learn(worker, STREAM[:9])
        tampering.damage_snapshot(store_url, "m", await snapshot(worker))
    fresh = Worker(store)
    with pytest.raises(DamagedData):
        await learn(fresh, STREAM[:1])
    assert len(await learn(fresh, STREAM[:1], "other")) == 1
    await models.delete(fresh, "m")


async def append_raw(store, event):
    cursor, writes = (await store.head("m")).cursor, [Label(None, 1, event, False)]
    await store.commit("m", cursor, writes, token="raw", max_lag=9999, if_current=False)


@pytest.mark.parametrize(
    "event", [b"noise", records.encode_record(records.Labelled(7, A))], ids=["checksum", "class"]
)
async def test_a_damaged_event_is_skipped_and_counted_by_every_worker(worker, store, event):
    await learn(worker, STREAM[:5])
    await append_raw(store, event)
    await learn(worker, STREAM[5:9])
    _, stats, _ = mine = await everything(worker)
    assert (stats.revision, stats.labels, stats.skipped_events) == (10, 9, 1)
    assert await everything(Worker(store)) == mine


async def test_an_event_from_a_later_release_is_refused_and_not_skipped(worker, store, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(records, "VERSION", 9)
        await append_raw(store, records.encode_record("something new"))
    with pytest.raises(NewerFormat, match="has format 9"):
        await monitoring.stats(worker, "m")


@pytest.mark.parametrize(
    "record",
    [
        records.StoredSpec('{"learner": {"kind": "trees"}}'),
        records.Labelled(1, A._replace(names=b"")),
        {"type": "relabel"},
    ],
    ids=["learner", "row", "event"],
)
async def test_a_whole_event_that_cannot_be_read_stops_its_model_alone(worker, store, record):
    await create(worker, "other")
    await learn(worker, STREAM[:5])
    await append_raw(store, records.encode_record(record))
    for fresh in (worker, Worker(store)):
        with pytest.raises(NewerFormat, match="a later release wrote it"):
            await monitoring.weights(fresh, "m", 1)
        await maintenance.flush_all(fresh, closing=True)
        assert [
            stats.model
            for stats in (await models.page(fresh, partial(monitoring.stats, fresh), "", 9))[0]
        ] == ["other"]
    assert (await store.head("m")).snapshots == ()


async def test_a_loaded_model_is_not_written_once_its_format_is_newer(worker, store, store_url):
    await learn(worker, STREAM[:1])
    tampering.set_format(store_url, "m", 9)
    with pytest.raises(NewerFormat):
        await learn(worker, STREAM[:1])
    tampering.set_format(store_url, "m", FORMAT)
    assert (await store.head("m")).cursor.position == 1


async def test_changes_from_two_workers_both_hold(worker, store):
    await asyncio.gather(
        configuring.configure(worker, "m", ModelChanges(window=5)),
        configuring.configure(Worker(store), "m", ModelChanges(max_pending=6)),
    )
    spec = await models.spec_of(worker, "m")
    assert (spec.window, spec.max_pending) == (5, 6)


async def test_a_model_made_anew_knows_nothing_of_the_old(worker, store):
    await learn(worker, STREAM[:9])
    await learning.predict(
        worker, "m", [PredictItem("old", A), PredictItem(None, A, remember=False)]
    )
    await models.delete(Worker(store), "m")
    await create(Worker(store), classes=["no", "yes"])
    (refusal,) = await learning.feedback(
        worker, "m", [FeedbackItem("old", None, "yes")], is_batch=False
    )
    assert isinstance(refusal, UnknownId)
    stats = await monitoring.stats(worker, "m")
    assert (stats.revision, stats.nonzero_weights, stats.predictions) == (0, 0, 0)


async def test_a_worker_takes_a_class_that_another_has_just_added(worker, store):
    await learn(worker, STREAM[:9])
    await configuring.configure(Worker(store), "m", ModelChanges(classes=[-1, 1, 2]))
    (feedback,) = await learn(worker, [({"a": 1}, 2)])
    assert feedback.revision == 12
    assert await monitoring.weights(worker, "m", 99, "2") == await monitoring.weights(
        Worker(store), "m", 99, "2"
    )


async def test_an_instance_flattened_for_the_old_model_is_not_stored_in_the_new(worker, store):
    await learn(worker, STREAM[:1])
    await models.delete(Worker(store), "m")
    await create(Worker(store), word_pairs=True)
    assert not learning.likely_style(worker, "m").word_pairs
    with pytest.raises(OtherStyle) as correction:
        await learn(worker, STREAM[:1])
    assert (
        correction.value.style
        == learning.likely_style(worker, "m")
        != learning.likely_style(worker, "unloaded")
    )
    assert (await monitoring.stats(worker, "m")).labels == 0


async def test_unknown_names_take_no_memory(worker):
    with pytest.raises(UnknownModel):
        await learn(worker, STREAM[:1], "missing")
    assert worker.cache == {}


async def test_stats_of_a_quiet_model_load_nothing(worker, store):
    await learn(worker, STREAM[:50])
    await learning.predict(worker, "m", [PredictItem(None, A, remember=False)])
    before = await monitoring.stats(worker, "m")
    await maintenance.flush_all(worker)
    other = Worker(store)
    assert await models.page(other, partial(monitoring.stats, other), "", 9) == ([before], None)
    assert (before.predictions, other.cache) == (1, {})


async def test_two_thousand_models_stay_within_the_memory_budget(worker):
    names, budget = [f"user{n}@example.org" for n in range(2000)], 2_000_000
    for start in range(0, 2000, 100):
        await asyncio.gather(*(create(worker, name) for name in names[start : start + 100]))
        await asyncio.gather(
            *(learn(worker, STREAM[:2], name) for name in names[start : start + 100])
        )
        maintenance.keep_within(worker, budget)
        assert budget / 2 < sum(cached.nbytes for cached in worker.cache.values()) <= budget
    assert names[0] not in worker.cache
    assert (await learn(worker, STREAM[:1], names[0]))[0].revision == 3


async def test_the_budget_is_kept_while_flushes_are_stuck(worker, store, monkeypatch):
    async def stuck(*arguments, **options):
        await resume.wait()

    resume = asyncio.Event()
    monkeypatch.setattr(store, "tidy", stuck)
    monkeypatch.setattr(maintenance, "_SHORTEST_PAUSE_SECONDS", 0.01)
    async with maintenance.maintained(worker, memory_bytes=1):
        for name in "abc":
            await create(worker, name)
            await learn(worker, STREAM[:1], name)
            await asyncio.sleep(0.02)
        for _ in range(1000):
            await asyncio.sleep(0.01 * (len(worker.cache) > 1))
        loaded = list(worker.cache)
        resume.set()
    assert loaded == ["c"]


async def test_the_sweep_clears_a_model_that_nobody_asks_for(worker, store):
    await create(worker, "idle", label_ttl_seconds=0.001)
    await learning.predict(worker, "idle", [PredictItem("x", A)])
    await asyncio.sleep(0.01)
    await maintenance.sweep(Worker(store))
    head = await store.head("idle")
    assert (head.has_overdue, head.counts.expired) == (False, 1)


async def test_compiling_a_grid_and_long_rounds_stay_off_the_event_loop(store, monkeypatch):
    seen = set()

    def watch(name):
        method = getattr(BOAGrid, name)

        def watched(*arguments):
            seen.add((name, threading.current_thread() is threading.main_thread()))
            return method(*arguments)

        monkeypatch.setattr(BOAGrid, name, watched)

    names = ("_exercise", "_new_experts", "learn_rows")
    for name in names:
        watch(name)
    monkeypatch.setattr(precompiling, "_compiled_kinds", set())
    worker = Worker(store)
    await create(worker, learner={"kind": "boa_grid"})
    await learning.predict(worker, "m", [PredictItem("id", A)])
    await learn(worker, STREAM[:1])
    assert seen == {(name, False) for name in names}
