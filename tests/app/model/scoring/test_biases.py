"""Biases that a warm-up or an expiry would hide, and sound labels that resemble them."""

import random

import pytest

from app.model.model import Model
from app.model.stats import stats_of
from app.service import import_validation
from tests.app.model.scoring.service import Service, by_class, codes, figures, points
from tests.app.model.scoring.test_figures import (
    LEARNERS,
    assert_shown,
    assert_withheld,
    at_random,
    service_of,
    texts,
)


def answered(answer):
    return lambda served, _: served.answer == answer


@pytest.mark.parametrize("start", ["taught", "sampled"])
def test_only_frauds_are_noticed_while_the_window_holds_fair_labels(start):
    service = Service(probability_threshold=0.01)
    if start == "taught":
        service.teach(points(3000, rate=0.02))
    else:
        service.serve(points(6000, rate=0.02), at_random(0.3))
    service.serve(points(6000, rate=0.02, seed=1), lambda _, y: y == 1)
    assert_withheld(service, "one_class")
    assert "'1'" in service.stats().problems[0].message


@pytest.mark.parametrize("answer", [0, 1])
@pytest.mark.parametrize("count", [1500, 8000])
@pytest.mark.parametrize("share", [1, 0.5])
def test_reviews_of_one_answer_do_not_pass_for_the_traffic(answer, count, share):
    service, is_picked = Service(), at_random(share)
    service.teach(points(1000, rate=0.25))
    service.serve(
        points(count, rate=0.25, seed=1), lambda *own: answered(answer)(*own) and is_picked(*own)
    )
    assert_withheld(service, "only_one_answer")
    assert "no_recall" not in codes(service.stats())
    saved = service.model.save()
    assert stats_of(Model.restored(saved, service.model.cursor), "m") == stats_of(
        service.model, "m"
    )
    import_validation.model_of(saved)


def test_reviews_of_flagged_instances_are_noticed_without_earlier_labels():
    service = Service()
    service.teach(points(1000, rate=0.25))
    service.model.reset_stats()
    service.serve(points(1000, rate=0.25, seed=1), answered(1))
    assert_withheld(service, "only_one_answer")


@pytest.mark.parametrize(("share", "apart"), [(1, 2), (1, 0), (0.3, 0), (0.3, 3)])
def test_a_model_that_truly_flags_nothing_still_shows_it(share, apart):
    service = Service()
    service.teach(points(1000, rate=0.1, apart=apart))
    service.configure(probability_threshold=0.9999)
    service.serve(points(5000, rate=0.1, apart=apart, seed=1), at_random(share))
    assert service.stats().window.recall == 0
    assert "no_recall" in codes(service.stats())


@LEARNERS
@pytest.mark.parametrize("share", [0.1, 0.85, 1])
@pytest.mark.parametrize(("taught", "rate"), [(0.05, 0.05), (0.5, 0.05), (0.85, 0.85)])
def test_fair_labels_after_a_warm_up_raise_no_alarm(kind, share, taught, rate):
    service, is_picked = service_of(kind), at_random(share)
    service.teach(points(1000, rate=taught))
    for seed in range(1, 25):
        service.serve(points(150, rate=rate, seed=seed), is_picked)
        assert not {"one_class", "only_one_answer"} & set(codes(service.stats()))


def test_complete_batches_sorted_by_class_raise_no_alarm():
    service = Service()
    service.teach(points(1000, rate=0.25))
    for seed in range(1, 12):
        service.label(by_class(service.predict(points(450, rate=0.25, seed=seed))))
        assert not {"one_class", "only_one_answer"} & set(codes(service.stats()))


def with_chargebacks(service, late_share, batches):
    chance = random.Random("late")
    for seed in range(batches):
        pairs = points(100, rate=0.1, apart=6, seed=seed + 1)
        is_late = [y == 1 and chance.random() < late_share for _, y in pairs]
        answers = service.predict(pairs)
        in_time = [
            (served, 0 if late else y) for (served, y), late in zip(answers, is_late, strict=True)
        ]
        for served, y in in_time:
            service.expire([(served, y)], reported={1})
        service.teach([pair for pair, late in zip(pairs, is_late, strict=True) if late])


@pytest.mark.parametrize("frozen", [False, True])
def test_chargebacks_after_the_expiry_show_no_figure(frozen):
    service = Service(on_expiry={"label": 0})
    service.teach(points(500, rate=0.1, apart=6))
    service.configure(frozen=frozen)
    with_chargebacks(service, 0.3, batches=20)
    assert_withheld(service, "late_labels")
    assert "label_ttl_seconds" in service.stats().problems[0].message
    with_chargebacks(service, 0, batches=12)
    assert service.stats().window.precision > 0.95


@pytest.mark.parametrize("late_share", [0, 0.02])
def test_neither_teaching_nor_a_few_late_chargebacks_are_an_alarm(late_share):
    service = Service(on_expiry={"label": 0})
    service.teach(points(500, rate=0.1, apart=6))
    with_chargebacks(service, late_share, batches=3)
    assert_shown(service)
    with_chargebacks(service, late_share, batches=12)
    assert_shown(service)
    service.teach(points(300, apart=6))
    assert_shown(service)


def test_a_warm_up_does_not_hide_mistakes_sent_without_ids():
    service = Service(3)
    service.teach(texts(1500, 3))
    service.configure(frozen=True)
    service.teach([(x, (y + 1) % 3) for x, y in texts(1200, 3, seed=1)])
    for predictions in (1200, 2700):  # all have labels, with a warm-up or with none
        service.predictions = predictions
        assert codes(service.stats()) == ["no_better_than_baseline"]
    service.predictions = 3500
    assert (figures(service.stats().window), codes(service.stats())) == ([], ["only_mistakes"])
