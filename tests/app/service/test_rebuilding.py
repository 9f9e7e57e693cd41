"""Rebuilds and erasures that are stopped, or meet something else, at each call to the store."""

import asyncio
import itertools
import json
from contextlib import closing, suppress

import apsw
import pytest
from redis import Redis

from app.errors import NotKept
from app.features.flattening import featurize
from app.schemas.items import FeedbackItem, PredictItem, Sent
from app.schemas.requests import ModelChanges, RebuildRequest
from app.service import checkpoints, configuring, examples, exports, learning, monitoring, replacing
from app.service.examples import Selection
from app.service.rebuilding import scheduling, trail
from app.service.rebuilding.rebuild import Rebuild, Situation
from app.service.rebuilding.scheduling import start as start_job
from app.store import protocol
from app.store.protocol import StaleCursor
from app.worker.worker import Worker
from tests.app.service.test_replacing import LEDGER, STEP, Interleaved, ledger
from tests.app.worker.test_workers import create
from tests.support import tampering

pytestmark = pytest.mark.anyio

FIRST = [f"n{n}" for n in range(8)]
SMALL = 6  # examples, of which the first two are then missing


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.slow)])
def store_url(request, tmp_path):
    """`test_archive.py` shows that the stores are alike, so one is enough for most runs."""
    if request.param == "redis":
        return request.getfixturevalue("redis").url
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture(autouse=True)
def _only_on_demand(monkeypatch):
    """No rebuild starts by itself, and a dead worker's snapshot is in nobody's way."""
    monkeypatch.setattr(scheduling, "start", lambda *_: None)
    monkeypatch.setattr(scheduling, "_BRIEF_SECONDS", 0)
    monkeypatch.setattr(trail, "_FOLLOW_SECONDS", 3600)  # its calls would shift the steps
    monkeypatch.setattr(protocol, "SNAPSHOT_LEASE_SECONDS", 0)


class Killed(BaseException):
    """No handler of errors gets to tidy up."""


class Stepped(Interleaved):
    """A store on which something happens before one call, counted from 0."""

    def __init__(self, store, step, happen):
        super().__init__(store, self._count)
        self.archive = Interleaved(store, self._count)
        self.archive._store = store.archive
        self._left, self._happen = step, happen

    @property
    def has_happened(self):
        return self._left < 0

    async def _count(self):
        self._left -= 1
        if self._left == -1:
            await self._happen()


class Dying(Stepped):
    def __init__(self, store, step):
        super().__init__(store, step, None)

    async def _count(self):
        self._left -= 1
        if self.has_happened:
            raise Killed


class Case:
    """A ledger, with what it should have learned: each id once, with the sign of its label."""

    def __init__(self, store, name):
        self.store, self.name, self.worker, self.owed = store, name, Worker(store), {}

    @classmethod
    async def of(cls, store, name="m", *, checkpoint="", **spec):
        case = cls(store, name)
        await create(case.worker, name, **LEDGER, **spec)
        await case.label(*FIRST[:4])
        if checkpoint:
            await checkpoints.keep(case.worker, name, checkpoint)
        await case.label(*FIRST[4:])
        return case

    async def label(self, *ids, **shared):
        items = []
        for id in ids:
            features = {id: STEP} | shared
            sent = Sent(json.dumps(features).encode(), None)
            items.append(FeedbackItem(id, featurize(features, None), 1, sent=sent))
        replies = await learning.feedback(self.worker, self.name, items, is_batch=True)
        assert {reply.status for reply in replies} == {"learned"}
        self.owed |= dict.fromkeys(ids, 1)

    async def relabel(self, id):
        item = FeedbackItem(id, None, -1, amend=True)
        (reply,) = await learning.feedback(self.worker, self.name, [item], is_batch=False)
        assert reply.status == "learned"
        self.owed[id] = -1

    async def erase(self, id, worker=None):
        self.owed.pop(id, None)
        await examples.erase(worker or self.worker, self.name, Selection(id), 0)

    async def patch(self, **changes):
        await configuring.configure(self.worker, self.name, ModelChanges(**changes))

    async def request(self, **changes):
        await configuring.rebuild(self.worker, self.name, RebuildRequest(**changes), 0)

    async def rebuild(self, worker):
        """One attempt. Returns whether there was anything to do."""
        with worker.using(self.name) as cached, suppress(StaleCursor):
            now = await Situation.of(worker, self.name)
            if not (now.plan or now.withdrawn):
                return False
            await Rebuild(worker, cached, now, now.plan).run()
        return True

    async def finish(self):
        """On another worker. Returns the ledger, on which all workers agree."""
        for _ in range(3):
            if not await self.rebuild(Worker(self.store)):
                break
        status = await scheduling.status(self.worker, self.name)
        assert status.state in ("done", "none")
        learned = await ledger(self.worker, self.name)
        assert await ledger(Worker(self.store), self.name) == learned
        return learned

    async def method(self):
        return (await scheduling.status(self.worker, self.name)).method

    async def checkpoints_with(self, feature):
        found = []
        for checkpoint in (await self.store.head(self.name)).checkpoints:
            model = await checkpoints.load(self.worker, self.name, checkpoint.name)
            found += [checkpoint.name] * (feature in model.learner.weights())
        return found


async def at_each_step(store, prepare, happen, **options):
    """Yield a case for each call of its rebuild, before which something has happened."""
    for step in itertools.count():
        case = await Case.of(store, f"m{step}", **options)
        await prepare(case)
        stepped = Stepped(store, step, lambda case=case: happen(case))
        await case.rebuild(Worker(stepped))
        if not stepped.has_happened:
            assert step > 8
            return
        yield case


async def erase_one(case):
    await case.erase("n6")


async def relabel_one(case):
    await case.relabel("n6")


WAYS = {
    "from_start": {},
    "from_checkpoint": {"max_examples": SMALL, "checkpoint": "base"},
    "in_place": {"max_examples": SMALL},
}


def first_and_slow(first, *others):
    return [first, *(pytest.param(other, marks=pytest.mark.slow) for other in others)]


@pytest.mark.parametrize("method", first_and_slow(*WAYS))
async def test_an_erasure_that_is_killed_at_any_step_is_finished_by_another_worker(store, method):
    for step in itertools.count():
        case = await Case.of(store, f"m{step}", **WAYS[method])
        await checkpoints.keep(case.worker, case.name, "late")
        dying = Worker(Dying(store, step))
        with suppress(Killed):
            await case.erase("n6", dying)
            await case.rebuild(dying)
        with suppress(NotKept):  # the client got no answer, and asks again
            await case.erase("n6")
        await case.label("later")

        assert await case.finish() == case.owed
        assert await case.method() == method
        assert await case.checkpoints_with("n6") == []
        assert {"late", "undo"} <= set(await case.checkpoints_with("n7"))
        if not dying.store.has_happened:
            break
    assert step > 20


@pytest.mark.parametrize("change", first_and_slow("relabel", "request", "challenger"))
async def test_a_rebuild_that_is_killed_at_any_step_is_made_once(store, change):
    for step in itertools.count():
        case = await Case.of(store, f"m{step}")
        if change == "relabel":
            await case.relabel("n6")
        elif change == "request":
            await case.request(learner=LEDGER["learner"] | {"eta": 2})
        else:
            await case.patch(challenger=LEDGER | {"max_weights": 99})
        with suppress(Killed):
            await case.rebuild(dying := Worker(Dying(store, step)))
        await case.label("later")

        learned = await case.finish()
        if change == "challenger":
            await replacing.promote(case.worker, case.name)
            learned = await ledger(case.worker, case.name)
        eta = 2 if change == "request" else 1
        assert learned == {id: eta * sign for id, sign in case.owed.items()}
        events = await case.worker.read(case.name, lambda model: model.history.events)
        assert [event.kind for event in events].count("rebuild") == 1
        if not dying.store.has_happened:
            break
    assert step > 8


@pytest.mark.parametrize("method", first_and_slow(*WAYS))
async def test_a_label_at_any_step_of_an_erasure_is_learned_once(store, method):
    async for case in at_each_step(store, erase_one, lambda c: c.label("new"), **WAYS[method]):
        assert await case.finish() == case.owed
        assert (await monitoring.stats(case.worker, case.name)).labels == 8 + (method == "in_place")


async def test_labels_at_every_step_do_not_keep_a_rebuild_from_ending(store):
    case, ids = await Case.of(store), (f"new{n}" for n in itertools.count())
    await case.erase("n6")
    busy = Stepped(store, 0, None)
    busy._meanwhile = busy.archive._meanwhile = lambda: case.label(next(ids))
    await case.rebuild(Worker(busy))
    assert (await scheduling.status(case.worker, "m")).state == "done"
    assert await case.finish() == case.owed


async def test_labels_that_overflow_the_archive_at_any_step_are_not_lost(store):
    async def flood(case):
        await case.label(*[f"new{n}" for n in range(20)])

    async for case in at_each_step(store, erase_one, flood, max_examples=10):
        assert await case.finish() == case.owed


@pytest.mark.parametrize("method", first_and_slow("from_checkpoint", "from_start"))
async def test_a_relabelling_at_any_step_holds_at_once_and_is_then_rebuilt_too(store, method):
    async for case in at_each_step(store, relabel_one, lambda c: c.relabel("n5"), **WAYS[method]):
        assert (await ledger(case.worker, case.name)).get("n5", 0) <= 0
        assert await case.finish() == case.owed


@pytest.mark.parametrize("method", first_and_slow("in_place", "from_start", "from_checkpoint"))
async def test_a_second_erasure_at_any_step_is_made_too(store, method):
    async for case in at_each_step(store, erase_one, lambda c: c.erase("n5"), **WAYS[method]):
        assert await case.finish() == case.owed
        assert await case.checkpoints_with("n5") + await case.checkpoints_with("n6") == []


async def test_a_rollback_at_any_step_holds_and_brings_no_erased_example_back(store):
    async def prepare(case):
        await checkpoints.keep(case.worker, case.name, "good")
        await case.label("bad")
        await case.erase("n6")

    async def roll_back(case):
        await replacing.roll_back(case.worker, case.name, "good")
        del case.owed["bad"]

    async for case in at_each_step(store, prepare, roll_back):
        assert await case.finish() == case.owed
        assert await case.checkpoints_with("n6") == []


async def test_a_patch_at_any_step_is_not_undone(store):
    async for case in at_each_step(store, erase_one, lambda case: case.patch(max_weights=99)):
        assert await case.finish() == case.owed
        assert await case.worker.read(case.name, lambda model: model.spec.max_weights) == 99


@pytest.mark.slow
async def test_a_checkpoint_that_is_taken_at_any_step_is_free_of_the_erased_example(store):
    async def keep(case):
        await case.label("new")
        await checkpoints.keep(case.worker, case.name, "meanwhile")

    async for case in at_each_step(store, erase_one, keep):
        assert await case.finish() == case.owed
        assert await case.checkpoints_with("n6") == []
        assert "meanwhile" in await case.checkpoints_with("new")


@pytest.mark.slow
async def test_a_rival_that_rebuilds_at_any_step_does_no_harm(store):
    async def rival(case):
        await case.rebuild(case.worker)
        await case.label("new")

    async for case in at_each_step(store, erase_one, rival):
        assert await case.finish() == case.owed
        assert await case.checkpoints_with("n6") == []


@pytest.mark.slow
async def test_a_model_that_is_made_anew_at_any_step_gets_nothing_of_the_old_one(store):
    async def make_anew(case):
        await store.delete(case.name, (await store.head(case.name)).cursor.incarnation)
        await create(case.worker, case.name, **LEDGER)
        case.owed.clear()
        await case.label("new")

    async for case in at_each_step(store, erase_one, make_anew):
        assert await case.finish() == {"new": 1}


async def test_a_word_of_two_examples_leaves_every_checkpoint_with_the_second(store):
    case = await Case.of(store, checkpoint="before")
    await case.label("one", surname=STEP)
    await checkpoints.keep(case.worker, "m", "between")
    await case.label("two", surname=STEP)
    untouched = (await store.head("m")).checkpoints[0]

    for id in ("one", "two"):
        await case.erase(id)
        await case.finish()

    assert await case.checkpoints_with("surname") == []
    assert untouched in (await store.head("m")).checkpoints


async def test_a_matured_labels_word_leaves_a_checkpoint_from_when_it_was_held(store):
    case, sent = Case(store, "m"), Sent(b"", "aubergine")
    await create(case.worker, on_expiry={"label": -1})
    await learning.predict(
        case.worker, "m", [PredictItem("a", featurize(None, sent.text), sent=sent)]
    )
    await learning.feedback(case.worker, "m", [FeedbackItem("a", None, 1)], is_batch=False)
    await checkpoints.keep(case.worker, "m", "held")
    await case.patch(on_expiry=None)
    assert b"aubergine" in await exports.write(case.worker, "m", "held", with_ids=False)

    await case.erase("a")
    await case.finish()

    assert b"aubergine" not in await exports.write(case.worker, "m", "held", with_ids=False)


def copy_of_the_store(url):
    """Returns a function that puts the copy back, as a failover to a lagging replica would."""
    if url.startswith("sqlite"):
        return _copy_of_the_file(url.removeprefix("sqlite:///"))
    with Redis.from_url(url) as client:
        dumps = {key: client.dump(key) for key in client.scan_iter()}

    def put_back():
        with Redis.from_url(url) as client:
            for key, dump in dumps.items():
                client.restore(key, 0, dump, replace=True)

    return put_back


def _copy_of_the_file(path):
    def copy(source, target):
        with (
            closing(apsw.Connection(source)) as one,
            closing(apsw.Connection(target)) as other,
            other.backup("main", one, "main") as backup,
        ):
            backup.step()

    copy(path, f"{path}.older")
    return lambda: copy(f"{path}.older", path)


async def test_a_log_that_loses_its_end_at_any_step_loses_no_later_label(store, store_url):
    async def prepare(case):
        await case.erase("n6")
        case.put_back = copy_of_the_store(store_url)
        await case.label("lost", "resent")

    async def fail_over(case):
        case.put_back()
        del case.owed["lost"]
        await case.label("new", "newer", "resent")

    async for case in at_each_step(store, prepare, fail_over):
        assert await case.finish() == case.owed


async def test_a_log_that_is_only_trimmed_does_not_spoil_a_rebuild_that_follows_it(store):
    case = await Case.of(store)
    followed, left = trail.Trail(store, "m"), trail.Trail(store, "m")
    for own in (followed, left):
        own.add((await store.head("m")).cursor)
    for n in range(3):
        await case.label(f"new{n}")
        await checkpoints.keep(case.worker, "m", f"c{n}")
        await followed.check()
    for _ in range(2):
        with pytest.raises(StaleCursor):
            await left.check()


async def test_a_rebuild_in_place_repeats_the_kept_labels_and_none_that_comes_meanwhile(store):
    async def prepare(case):
        await case.patch(max_examples=99)  # the first two stay missing
        await case.request()

    async for case in at_each_step(store, prepare, lambda c: c.label("new"), max_examples=SMALL):
        learned = await case.finish()
        revision = (await store.archive.find(case.name, ["new"]))[0].position
        planned_at = await case.worker.read(case.name, lambda model: model.lineage.erased_until)
        repeated = [*FIRST[2:], *["new"] * (revision <= planned_at)]
        assert learned == case.owed | dict.fromkeys(repeated, 2)


async def test_a_checkpoint_is_no_start_once_a_later_relabelling_has_left_the_archive(store):
    case = await Case.of(store, max_examples=SMALL)
    await checkpoints.keep(case.worker, "m", "base")
    await case.relabel("n2")
    await case.patch(max_examples=0)
    await case.patch(max_examples=SMALL)
    await case.label("y")
    before = await case.finish()

    await case.erase("y")

    del before["y"]
    assert await case.finish() == before


async def test_a_damaged_checkpoint_does_not_hold_up_an_erasure(store, store_url):
    case = await Case.of(store, **WAYS["from_checkpoint"])
    for title in ("later", "latest"):  # so that the model itself no longer needs that snapshot
        await case.label(f"for-{title}")
        await checkpoints.keep(case.worker, "m", title)
    tampering.damage_snapshot(store_url, "m", (await store.head("m")).checkpoints[0].snapshot)
    await case.erase("n6")

    assert await case.finish() == case.owed
    assert await case.method() == "in_place"


async def test_a_start_that_is_replaced_at_any_step_doubles_no_label(store):
    async def prepare(case):
        await checkpoints.keep_undo(case.worker, case.name)
        for id in ("one", "two"):  # after which only `undo` has that snapshot
            await case.label(id)
            await checkpoints.keep(case.worker, case.name, id)
        await case.erase("one")

    async def replace_undo(case):
        await checkpoints.keep_undo(case.worker, case.name)

    async for case in at_each_step(store, prepare, replace_undo, max_examples=SMALL):
        assert await case.finish() == case.owed


async def test_a_need_is_met_though_an_earlier_model_of_that_name_had_a_longer_log(
    store, monkeypatch
):
    monkeypatch.setattr(scheduling, "_QUIET_SECONDS", 0)
    case = await Case.of(store)
    await case.label("x", "y")
    await start_job(case.worker, "m").task
    await store.delete("m", (await store.head("m")).cursor.incarnation)
    await Case.of(store)
    await case.relabel("n6")

    started = []
    monkeypatch.setattr(scheduling, "start", lambda *own: started.append(start_job(*own).task))
    scheduling.start_due(case.worker)
    await asyncio.gather(*started)
    scheduling.start_due(case.worker)

    assert len(started) == 1
    assert (await ledger(case.worker, "m"))["n6"] == -1
    assert (await scheduling.status(case.worker, "m")).state == "done"


async def test_a_job_waits_for_the_holder_of_the_lease_and_gives_its_own_up(store, monkeypatch):
    async def dies_after_one_refusal(name, holder, progress, seconds):
        claims.append(await claim(name, holder, progress, seconds))
        await claim(name, "dead", b"", 0)
        return claims[-1]

    monkeypatch.setattr(scheduling, "_QUIET_SECONDS", 0)
    case, claim, claims = await Case.of(store), store.archive.claim_rebuild, []
    await case.erase("n6")
    await claim("m", "dead", b"0.5", 3600)
    assert (await scheduling.status(case.worker, "m")).progress == 0.5
    monkeypatch.setattr(store.archive, "claim_rebuild", dies_after_one_refusal)

    await start_job(case.worker, "m").task

    assert claims[:2] == [False, True]
    assert (await store.head("m")).archive[1:] == (0, 1, 0, b"")
    assert await ledger(case.worker, "m") == case.owed


async def test_a_held_label_that_matures_during_a_rebuild_is_counted_once(store):
    async def prepare(case):
        item = PredictItem("h", featurize({"h": STEP}, None), sent=Sent(b'{"h": 0.25}', None))
        await learning.predict(case.worker, case.name, [item])
        await learning.feedback(
            case.worker, case.name, [FeedbackItem("h", None, 1)], is_batch=False
        )
        await case.erase("n6")

    async def mature(case):
        await store.erase(case.name, "h")

    async for case in at_each_step(store, prepare, mature, on_expiry={"label": -1}):
        assert (await case.finish())["h"] == 1
        assert (await monitoring.stats(case.worker, case.name)).labels == len(FIRST)
