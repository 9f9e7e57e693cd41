"""Several hosts on one store, as workers are, with each step under the test's control."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from app.errors import DamagedData, InvalidInput, NewerFormat, Overloaded, UnknownId, UnknownModel
from app.models import commit_queue, offload, records, replica, upkeep, warm_up
from app.models.calls import FeedbackItem, OtherStyle, PredictItem
from app.models.features import featurize
from app.models.host import Host
from app.models.model import Model
from app.models.spec import LiveSettings, Spec
from app.store.protocol import FORMAT, Cursor, Label, StaleCursor
from learners import BOAGrid
from tests.support import tampering
from tests.support.streams import drifting_stream

pytestmark = pytest.mark.anyio

A = featurize({"a": 1}, None)
STREAM = list(zip(*drifting_stream(3000, flip_every=700), strict=True))


async def create(host, name="m", **body):
    body = {"preprocess": "none"} | body  # which takes the plain style
    await host.create(name, Spec.model_validate(body), body)


async def learn(host, stream, name="m"):
    items = [FeedbackItem(None, featurize(x, None), y) for x, y in stream]
    return await host.feedback(name, items, is_batch=True)


async def everything(host, name="m"):
    (prediction,) = await host.predict(name, [PredictItem("probe", featurize(STREAM[0][0], None))])
    stats, weights = await host.stats(name), await host.weights(name, 10**6)
    return prediction, stats, weights


async def snapshot(host):
    await upkeep.do_chores(host, closing=True)
    return (await host.store.head("m")).snapshots[0]


@pytest.fixture
async def host(store):
    host = Host(store)
    await create(host)
    return host


@pytest.mark.parametrize("lag", [1, 100])
@pytest.mark.parametrize("remember", [True, False])
async def test_a_prediction_sees_what_another_worker_learned(
    host, store, lag, remember, monkeypatch
):
    monkeypatch.setattr(replica, "PAGE_BYTES", 500)
    await host.predict("m", [PredictItem(None, A)])
    await learn(Host(store), [({"a": 1}, 1)] * lag)
    (prediction,) = await host.predict("m", [PredictItem("x", A, remember)])
    assert (prediction.revision, prediction.prediction) == (lag, 1)
    (feedback,) = await Host(store).feedback("m", [FeedbackItem("x", A, 1)], is_batch=False)
    assert feedback.was_correct


async def test_predictions_that_are_scored_together_each_get_their_own_answer(host):
    await learn(host, STREAM[:100])
    calls = [
        [PredictItem(None, featurize(x, None), (n + k) % 3 > 0) for k, (x, _) in enumerate(rows)]
        for n in range(9)
        for rows in [STREAM[5 * n : 5 * n + n % 4]]
    ]
    together = await asyncio.gather(*(host.predict("m", items) for items in calls))
    alone = [[(await host.predict("m", [item]))[0].score for item in items] for items in calls]
    assert [[answer.score for answer in answers] for answers in together] == alone
    assert len({score for scores in alone for score in scores}) > 9


async def test_calls_that_wait_share_a_commit_and_a_bad_one_fails_alone(host, store, monkeypatch):
    commits, commit = [], store.commit

    async def counted(name, cursor, writes, **options):
        commits.append(len(writes))
        return await commit(name, cursor, writes, **options)

    monkeypatch.setattr(store, "commit", counted)
    calls = [learn(host, [({"a": 1}, label)]) for label in (1, 1, "neither", 1)]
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
    monkeypatch.setattr(offload, "_INLINE_BYTES", 0)
    monkeypatch.setattr(commit_queue, "_GROUP_BYTES", 0)
    yield held
    held.resume.set()


async def until_stored(store, position):
    async with asyncio.timeout(20):
        while (await store.head("m")).cursor.position < position:
            pass


def in_batches(host, count):
    batches = (learn(host, STREAM[100 * n : 100 * n + 100]) for n in range(count))
    return asyncio.gather(*batches, return_exceptions=True)


async def test_a_batch_is_stored_while_the_one_before_is_learned(host, store, held_learning):
    batches = in_batches(host, 3)
    await until_stored(store, 200)
    weights = asyncio.create_task(host.weights("m", 1))
    held_learning.resume.set()
    assert [f.revision for batch in await batches for f in batch] == [*range(1, 301)]
    assert (await weights).revision in (200, 300)
    assert await everything(host) == await everything(Host(store))


async def test_a_prediction_waits_for_the_batch_that_is_being_learned(host, store, held_learning):
    batches = in_batches(host, 1)
    await until_stored(store, 100)
    predicting = asyncio.create_task(host.predict("m", [PredictItem("x", A)]))
    assert not (await asyncio.wait([predicting], timeout=0.05))[0]
    held_learning.resume.set()
    assert (await predicting)[0].revision == (await batches)[0][-1].revision == 100
    assert await everything(host) == await everything(Host(store))


async def test_a_batch_behind_one_that_cannot_be_learned_is_stored_once(host, store, held_learning):
    held_learning.error = MemoryError()
    batches = in_batches(host, 3)
    await until_stored(store, 200)
    held_learning.resume.set()
    first, second, third = await batches
    assert (type(first), type(second), third[-1].revision) == (MemoryError, RuntimeError, 300)
    assert await everything(host) == await everything(Host(store))


async def test_a_batch_behind_another_is_not_lost_to_a_model_made_anew(host, store, held_learning):
    first = in_batches(host, 1)
    await until_stored(store, 100)
    await Host(store).delete("m")
    await create(Host(store))
    second = in_batches(host, 1)
    await asyncio.wait([second], timeout=0.05)
    held_learning.resume.set()
    assert (await first)[0][-1].revision == (await second)[0][-1].revision == 100
    assert await everything(host) == await everything(Host(store))


async def test_a_label_after_a_batch_that_could_not_be_learned_is_learned(host, held_learning):
    held_learning.error = MemoryError()
    held_learning.resume.set()
    with host.using("m"):  # or the host would let go of all that it has of the model
        assert isinstance((await in_batches(host, 1))[0], MemoryError)
        await learn(Host(host.store), STREAM[:1])
        await learn(host, STREAM[:1])
    assert (await host.stats("m")).labels == 102


async def test_a_forced_quit_in_the_middle_of_learning_leaves_the_copy_alone(host, held_learning):
    before = asyncio.all_tasks()
    in_batches(host, 1)
    while not held_learning.has_begun:
        await host.store.ping()
    hosted = host.hosted["m"]
    in_hand = hosted.replica.model
    for task in asyncio.all_tasks() - before:
        task.cancel()
    assert await hosted.replica.read(lambda model: model.cursor.position) == 100
    assert hosted.replica.model is not in_hand


async def test_a_batch_behind_a_change_of_classes_is_judged_by_them(host, store, monkeypatch):
    await learn(host, STREAM[:1])
    await Host(store).configure("m", LiveSettings(classes=[-1, 1, 2]))
    monkeypatch.setattr(offload, "_INLINE_BYTES", 0)
    first, second = await asyncio.gather(learn(host, STREAM[:1]), learn(host, [({"a": 1}, 2)]))
    assert (first[0].revision, second[0].revision) == (3, 4)


async def test_a_caller_that_gives_up_disturbs_no_other(host):
    leaver = asyncio.create_task(learn(host, STREAM[:1]))
    await asyncio.sleep(0)
    leaver.cancel()
    (feedback,) = await learn(host, STREAM[1:2])
    assert feedback.revision == (await host.stats("m")).labels


async def test_a_full_queue_refuses(host, monkeypatch):
    monkeypatch.setattr(commit_queue, "_QUEUE_BYTES", 300)
    calls = [learn(host, [({"a": 1}, 1)]) for _ in range(2)]
    assert isinstance((await asyncio.gather(*calls, return_exceptions=True))[1], Overloaded)
    assert (await host.stats("m")).labels == 1


async def test_resuming_from_snapshots_equals_an_unbroken_run(host, store):
    await create(host, "straight")
    await learn(host, STREAM[:1500], "straight")
    await host.configure("straight", LiveSettings(window=50, max_weights=30))
    await learn(host, STREAM[1500:], "straight")
    for start in range(0, 3000, 30):
        worker = Host(store)
        if start == 1500:
            await worker.configure("m", LiveSettings(window=50, max_weights=30))
        await learn(worker, STREAM[start : start + 30])
        await snapshot(worker)

    resumed, straight = await everything(Host(store)), await everything(host, "straight")
    for answer in straight:
        answer.model = "m"
    assert resumed == straight
    assert resumed[1].drift.count >= 3
    assert resumed[1].capped_weights > 0


async def test_a_snapshot_is_due_once_the_log_is_long_and_spans_chunks(host, store):
    await learn(host, STREAM[:10])
    await upkeep.do_chores(host)
    assert (await store.head("m")).snapshots == ()
    await learn(host, [({f"feature {n}": n + 1 for n in range(60_000)}, 1)])
    await upkeep.do_chores(host)
    assert (await store.head("m")).snapshots[0].chunks > 1
    assert await Host(store).weights("m", 10**6) == await host.weights("m", 10**6)


async def test_the_log_of_a_burst_is_trimmed_once_the_model_is_quiet(host, store):
    await learn(host, STREAM)
    start = Cursor((await store.head("m")).cursor.incarnation)
    await upkeep.do_chores(host)
    assert await store.read("m", start, 1)
    await upkeep.do_chores(host)
    assert [kept.position for kept in (await store.head("m")).snapshots] == [3000, 3000]
    with pytest.raises(StaleCursor):
        await store.read("m", start, 1)
    assert not host.hosted["m"].has_chores
    assert (await learn(Host(store), STREAM[:1]))[0].revision == 3001


async def test_a_worker_behind_the_trim_loads_afresh(host, store):
    await learn(host, STREAM[:1])
    busy = Host(store)
    for start in (1, 100):
        await learn(busy, STREAM[start : start + 99])
        await snapshot(busy)
    assert (await learn(host, STREAM[:1]))[0].revision == 200
    assert await everything(host) == await everything(busy)


@pytest.mark.parametrize("snapshots", [1, 3])
async def test_a_damaged_snapshot_is_passed_over(host, store, store_url, snapshots):
    for start in range(snapshots):
        await learn(host, STREAM[start * 100 : start * 100 + 100])
        latest = await snapshot(host)
    tampering.damage_snapshot(store_url, "m", latest)
    worker = Host(store)
    assert await worker.weights("m", 999) == await host.weights("m", 999)
    await upkeep.do_chores(worker, closing=True)
    assert latest not in (await store.head("m")).snapshots


async def test_a_model_damaged_beyond_repair_affects_no_other(host, store, store_url):
    await create(host, "other")
    for _ in range(2):
        await learn(host, STREAM[:9])
        tampering.damage_snapshot(store_url, "m", await snapshot(host))
    worker = Host(store)
    with pytest.raises(DamagedData):
        await learn(worker, STREAM[:1])
    assert len(await learn(worker, STREAM[:1], "other")) == 1
    await worker.delete("m")


async def append_raw(store, event):
    cursor, writes = (await store.head("m")).cursor, [Label(None, 1, event, False)]
    await store.commit("m", cursor, writes, token="raw", max_lag=9999, if_current=False)


@pytest.mark.parametrize(
    "event", [b"noise", records.seal(records.Labelled(7, A))], ids=["checksum", "class"]
)
async def test_a_damaged_event_is_skipped_and_counted_by_every_worker(host, store, event):
    await learn(host, STREAM[:5])
    await append_raw(store, event)
    await learn(host, STREAM[5:9])
    _, stats, _ = mine = await everything(host)
    assert (stats.revision, stats.labels, stats.skipped_events) == (10, 9, 1)
    assert await everything(Host(store)) == mine


async def test_an_event_from_a_later_release_is_refused_and_not_skipped(host, store, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(records, "VERSION", 9)
        await append_raw(store, records.seal("something new"))
    with pytest.raises(NewerFormat, match="has format 9"):
        await host.stats("m")


@pytest.mark.parametrize(
    "record",
    [
        records.StoredSpec('{"learner": {"kind": "trees"}}'),
        records.Labelled(1, A._replace(names=b"")),
        {"type": "relabel"},
    ],
    ids=["learner", "row", "event"],
)
async def test_a_whole_event_that_cannot_be_read_stops_its_model_alone(host, store, record):
    await create(host, "other")
    await learn(host, STREAM[:5])
    await append_raw(store, records.seal(record))
    for worker in (host, Host(store)):
        with pytest.raises(NewerFormat, match="a later release wrote it"):
            await worker.weights("m", 1)
        await upkeep.do_chores(worker, closing=True)
        assert [stats.model for stats in (await worker.page(worker.stats, "", 9))[0]] == ["other"]
    assert (await store.head("m")).snapshots == ()


async def test_a_loaded_model_is_not_written_once_its_format_is_newer(host, store, store_url):
    await learn(host, STREAM[:1])
    tampering.set_format(store_url, "m", 9)
    with pytest.raises(NewerFormat):
        await learn(host, STREAM[:1])
    tampering.set_format(store_url, "m", FORMAT)
    assert (await store.head("m")).cursor.position == 1


async def test_changes_from_two_workers_both_hold(host, store):
    await asyncio.gather(
        host.configure("m", LiveSettings(window=5)),
        Host(store).configure("m", LiveSettings(max_pending=6)),
    )
    spec = await host.spec("m")
    assert (spec.window, spec.max_pending) == (5, 6)


async def test_a_model_made_anew_knows_nothing_of_the_old(host, store):
    await learn(host, STREAM[:9])
    await host.predict("m", [PredictItem("old", A), PredictItem(None, A, remember=False)])
    await Host(store).delete("m")
    await create(Host(store), classes=["no", "yes"])
    (refusal,) = await host.feedback("m", [FeedbackItem("old", None, "yes")], is_batch=False)
    assert isinstance(refusal, UnknownId)
    stats = await host.stats("m")
    assert (stats.revision, stats.nonzero_weights, stats.predictions) == (0, 0, 0)


async def test_a_worker_takes_a_class_that_another_has_just_added(host, store):
    await learn(host, STREAM[:9])
    await Host(store).configure("m", LiveSettings(classes=[-1, 1, 2]))
    (feedback,) = await learn(host, [({"a": 1}, 2)])
    assert feedback.revision == 11
    assert await host.weights("m", 99, "2") == await Host(store).weights("m", 99, "2")


async def test_an_instance_flattened_for_the_old_model_is_not_stored_in_the_new(host, store):
    await learn(host, STREAM[:1])
    await Host(store).delete("m")
    await create(Host(store), word_pairs=True)
    assert not host.likely_style("m").word_pairs
    with pytest.raises(OtherStyle) as correction:
        await learn(host, STREAM[:1])
    assert correction.value.style == host.likely_style("m") != host.likely_style("unloaded")
    assert (await host.stats("m")).labels == 0


async def test_unknown_names_take_no_memory(host):
    with pytest.raises(UnknownModel):
        await learn(host, STREAM[:1], "missing")
    assert host.hosted == {}


async def test_stats_of_a_quiet_model_load_nothing(host, store):
    await learn(host, STREAM[:50])
    await host.predict("m", [PredictItem(None, A, remember=False)])
    before = await host.stats("m")
    await upkeep.do_chores(host)
    other = Host(store)
    assert await other.page(other.stats, "", 9) == ([before], None)
    assert (before.predictions, other.hosted) == (1, {})


async def test_two_thousand_models_stay_within_the_memory_budget(host):
    names, budget = [f"user{n}@example.org" for n in range(2000)], 2_000_000
    for start in range(0, 2000, 100):
        await asyncio.gather(*(create(host, name) for name in names[start : start + 100]))
        await asyncio.gather(
            *(learn(host, STREAM[:2], name) for name in names[start : start + 100])
        )
        upkeep.keep_within(host, budget)
        assert budget / 2 < sum(hosted.nbytes for hosted in host.hosted.values()) <= budget
    assert names[0] not in host.hosted
    assert (await learn(host, STREAM[:1], names[0]))[0].revision == 3


async def test_the_budget_is_kept_while_chores_are_stuck(host, store, monkeypatch):
    async def stuck(*arguments, **options):
        await resume.wait()

    resume = asyncio.Event()
    monkeypatch.setattr(store, "tidy", stuck)
    monkeypatch.setattr(upkeep, "_SHORTEST_PAUSE_SECONDS", 0.01)
    async with upkeep.upkeep(host, memory_bytes=1):
        for name in "abc":
            await create(host, name)
            await learn(host, STREAM[:1], name)
            await asyncio.sleep(0.02)
        for _ in range(1000):
            await asyncio.sleep(0.01 * (len(host.hosted) > 1))
        loaded = list(host.hosted)
        resume.set()
    assert loaded == ["c"]


async def test_the_sweep_clears_a_model_that_nobody_asks_for(host, store):
    await create(host, "idle", label_ttl_seconds=0.001)
    await host.predict("idle", [PredictItem("x", A)])
    await asyncio.sleep(0.01)
    await upkeep.sweep(Host(store))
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
    monkeypatch.setattr(warm_up, "_warm_kinds", set())
    host = Host(store)
    await create(host, learner={"kind": "boa_grid"})
    await host.predict("m", [PredictItem("id", A)])
    await learn(host, STREAM[:1])
    assert seen == {(name, False) for name in names}
