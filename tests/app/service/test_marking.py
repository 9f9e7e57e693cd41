"""A review budget and a target precision, on workers that share a store."""

import random
from itertools import cycle

import numpy as np
import pytest
from scipy.special import expit

from app.errors import StoreUnavailable
from app.schemas.base import validate
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.requests import ModelChanges
from app.service import configuring, exports, learning, maintenance, models, monitoring
from app.worker import shared_marker
from app.worker.worker import Worker
from learners.sparse.rows import PackedRow
from tests.app.worker.test_workers import create

pytestmark = pytest.mark.anyio


class Traffic:
    """The log-odds of the positive class are 3x."""

    def __init__(self):
        self._chance = np.random.default_rng(0)

    def draw(self, count, mean=0.0):
        xs = self._chance.normal(mean, size=count)
        labels = np.where(self._chance.random(count) < expit(3 * xs), 1, -1)
        return [PackedRow.from_dict({"x": x}) for x in xs], labels.tolist()

    async def teach(self, worker, count):
        items = [FeedbackItem(None, *own) for own in zip(*self.draw(count), strict=True)]
        await learning.feedback(worker, "m", items, is_batch=True)

    async def predict(self, worker, count, mean=0.0, *, remember=True):
        rows, labels = self.draw(count, mean)
        answers = await learning.predict(
            worker, "m", [PredictItem(None, r, remember) for r in rows]
        )
        return list(zip(answers, labels, strict=True))


@pytest.fixture
def traffic():
    random.seed(0)
    return Traffic()


async def taught(store, traffic, **settings):
    await create(worker := Worker(store), **settings)
    await traffic.teach(worker, 1000)
    return worker


async def send_labels(worker, answered):
    items = [FeedbackItem(answer.id, None, label) for answer, label in answered]
    await learning.feedback(worker, "m", items, is_batch=True)


@pytest.mark.parametrize("remember", [True, False])
async def test_workers_keep_a_budget_though_the_scores_move(store, traffic, remember):
    await taught(store, traffic, review_budget=0.05)
    workers = cycle([Worker(store) for _ in range(3)])
    for mean in (0, -1, -0.5):
        answers = []
        for _ in range(15):
            answers += await traffic.predict(worker := next(workers), 400, mean, remember=remember)
            await maintenance.flush_all(worker)
        flagged = [own.score for own, _ in answers if own.flagged]
        assert 0.04 < len(flagged) / len(answers) < 0.06
        assert np.median(flagged) > np.quantile([own.score for own, _ in answers], 0.95)
        assert all(own.review is own.flagged for own, _ in answers)
    decisions = (await monitoring.stats(Worker(store), "m")).decisions
    assert decisions.flagged_share == pytest.approx(0.05, abs=0.01)


async def test_a_new_worker_flags_its_first_instance_by_the_others_traffic(store, traffic):
    worker = await taught(store, traffic, review_budget=0.05)
    await traffic.predict(worker, 1000)
    await maintenance.flush_all(worker)
    for x, is_flagged in ((2.2, True), (1.2, False)):
        item = PredictItem(None, PackedRow.from_dict({"x": x}))
        (answer,) = await learning.predict(Worker(store), "m", [item])
        assert answer.flagged is is_flagged


async def test_scores_that_all_tie_keep_the_budget(store, traffic):
    await create(worker := Worker(store), review_budget=0.125)
    assert sum(own.flagged for own, _ in await traffic.predict(worker, 401)) == 50


async def test_a_resent_prediction_keeps_its_marks_and_counts_once(store, traffic):
    worker = await taught(
        store, traffic, review_budget=0.2, target_precision=0.9, review_sample=0.5
    )
    items = [PredictItem(id, row) for id, row in enumerate(traffic.draw(200)[0])]
    first = await learning.predict(worker, "m", items)
    before = (await monitoring.stats(worker, "m")).decisions
    assert before.flagged_share == sum(own.flagged for own in first) / 200
    assert await learning.predict(worker, "m", items[:50]) == first[:50]
    assert (await monitoring.stats(worker, "m")).decisions == before


async def test_a_model_that_is_made_anew_has_none_of_the_old_traffic(store, traffic):
    worker = await taught(store, traffic, review_budget=0.05)
    await traffic.predict(worker, 100)
    await models.delete(Worker(store), "m")
    await create(Worker(store), review_budget=0.05)
    await maintenance.flush_all(worker)
    assert (await monitoring.stats(worker, "m")).decisions.flagged_share is None


async def test_a_new_target_holds_at_once_and_alike_on_every_worker(store, traffic):
    worker, other = await taught(store, traffic), Worker(store)
    await traffic.predict(other, 1)
    await configuring.configure(worker, "m", validate(ModelChanges, {"target_precision": 0.95}))
    rows, labels = traffic.draw(3000)
    items = [PredictItem(None, row, remember=False) for row in rows]
    answers = await learning.predict(worker, "m", items)
    assert await learning.predict(other, "m", items) == answers
    right = [own.prediction == y for own, y in zip(answers, labels, strict=True) if not own.unsure]
    assert np.mean(right) == pytest.approx(0.95, abs=0.02)


async def test_all_is_unsure_until_labels_can_vouch_for_the_target(store, traffic):
    await create(worker := Worker(store), target_precision=0.99)
    await traffic.teach(worker, 80)
    assert all(own.unsure and own.review for own, _ in await traffic.predict(worker, 50))
    decisions = (await monitoring.stats(worker, "m")).decisions
    assert (decisions.confidence_threshold, decisions.sure_share) == (None, 0)


LABELLED = {
    "all": lambda answer, label: True,
    "a random third": lambda answer, label: random.random() < 1 / 3,
    "the reviewed": lambda answer, label: answer.review,
    "those and complaints": lambda answer, label: answer.review or answer.prediction != label,
}


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("which", LABELLED)
async def test_the_figures_are_true_whichever_answers_get_labels(store, traffic, which):
    worker, sure = await taught(store, traffic, target_precision=0.95, review_sample=0.1), []
    for _ in range(40):
        answered = await traffic.predict(worker, 250)
        sure += [own.prediction == label for own, label in answered if not own.unsure]
        await send_labels(worker, [own for own in answered if LABELLED[which](*own)])

    stats = await monitoring.stats(worker, "m")
    assert np.mean(sure) == pytest.approx(0.95, abs=0.015)
    assert stats.decisions.sure_accuracy == pytest.approx(np.mean(sure), abs=0.02)
    assert stats.decisions.sure_share == pytest.approx(len(sure) / 10_000, abs=0.06)
    is_fair = which in ("all", "a random third")
    assert [own.code for own in stats.problems] == ([] if is_fair else ["only_reviewed"])
    assert (stats.window.accuracy is not None) == (stats.accuracy is not None) == is_fair


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_a_desk_that_labels_only_the_flagged(store, traffic):
    worker, flagged = await taught(store, traffic, review_budget=0.05), []
    for _ in range(20):
        flagged += (
            new := [own for own in await traffic.predict(worker, 500, -1) if own[0].flagged]
        )
        await send_labels(worker, new)
    stats = await monitoring.stats(worker, "m")
    assert stats.decisions.flagged_precision == np.mean([label == 1 for _, label in flagged])
    assert (stats.window.accuracy, stats.problems[0].code) == (None, "only_reviewed")


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_labels_of_the_flagged_alone_say_nothing_of_the_sure_answers(store, traffic):
    worker = await taught(store, traffic, review_budget=0.05, target_precision=0.9)
    answered = await traffic.predict(worker, 2000)
    await send_labels(worker, [own for own in answered if own[0].flagged])
    decisions = (await monitoring.stats(worker, "m")).decisions
    assert decisions.flagged_precision > 0.95
    assert decisions.sure_accuracy is None


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_unremembered_traffic_does_not_make_complete_labels_look_picked(store, traffic):
    worker, right = await taught(store, traffic, target_precision=0.5, review_sample=0.2), []
    for _ in range(25):
        await traffic.predict(worker, 180, remember=False)
        await send_labels(worker, answered := await traffic.predict(worker, 20))
        right += [own.prediction == label for own, label in answered]
    stats = await monitoring.stats(worker, "m")
    assert stats.problems == []
    assert stats.decisions.sure_accuracy == pytest.approx(np.mean(right), abs=0.01)


async def test_the_budget_follows_the_positive_class_of_an_import(store, traffic):
    worker = await taught(store, traffic, review_budget=0.05)
    await traffic.predict(worker, 1000, mean=-1)
    await maintenance.flush_all(worker)
    await create(worker, "other", review_budget=0.05, positive_class=-1)
    items = [FeedbackItem(None, *own) for own in zip(*traffic.draw(500), strict=True)]
    await learning.feedback(worker, "other", items, is_batch=True)
    await exports.read(worker, "m", await exports.write(worker, "other", None, with_ids=False))

    flagged = [own for own, _ in await traffic.predict(worker, 500, mean=1) if own.flagged]
    assert len(flagged) == pytest.approx(25, abs=5)
    assert {own.prediction for own in flagged} == {-1}


async def test_a_stored_prediction_is_answered_though_the_store_then_fails(
    store, traffic, monkeypatch
):
    worker, commit = await taught(store, traffic, review_budget=0.05), store.commit

    async def fail(*_):
        raise StoreUnavailable("It is gone.")

    async def commit_and_fail(*args, **options):
        monkeypatch.setattr(store, "read_shared", fail)
        return await commit(*args, **options)

    monkeypatch.setattr(shared_marker, "_FRESH_SECONDS", -1)  # as after a slow commit
    monkeypatch.setattr(store, "commit", commit_and_fail)
    ((answer, _),) = await traffic.predict(worker, 1)
    assert (answer.revision, answer.flagged) == (1000, False)
