"""A figure is true, or it is null."""

import random
from statistics import fmean

import pytest

from tests.app.model.scoring.service import Service, by_class, codes, figures, points
from tests.support.streams import tickets

LEARNERS = pytest.mark.parametrize("kind", ["auto", "salc", "ftrl"])


def service_of(kind, classes=2, **fields):
    return Service(classes, learner={"kind": kind}, preprocess="auto", **fields)


def texts(count, classes, seed=0):
    items = tickets(count, [f"c{n}x" for n in range(classes)], seed=seed)
    return [({"text": " ".join(i["text"].split()[:3])}, int(i["label"][1:-1])) for i in items]


def assert_withheld(service, code):
    stats = service.stats()
    assert code in codes(stats)
    assert figures(stats.window) == []
    assert stats.accuracy is stats.baselines.majority is stats.baselines.last_label is None
    assert stats.window.size == sum(own.labels for own in stats.window.classes.values()) > 0
    assert service.model.history.points[-1].accuracy is None


def assert_shown(service):
    stats = service.stats()
    assert codes(stats) == []
    assert None not in (stats.accuracy, stats.window.accuracy, stats.window.f1)
    assert service.model.history.points[-1].accuracy is not None
    return stats


def at_random(share):
    chance = random.Random("sample")
    return lambda served, label: chance.random() < share


def is_mistake(served, label):
    return served.answer != label


@pytest.mark.parametrize(("count", "expected"), [(1, []), (2, []), (3, ["one_class"])])
def test_a_handful_of_one_class_has_an_accuracy_and_no_precision(count, expected):
    service = Service()
    service.teach(points(count, rate=1))
    stats = service.stats()
    assert None not in (stats.accuracy, stats.window.accuracy)
    window = stats.window
    assert window.precision is window.f1 is window.auc is window.average_precision is None
    assert codes(stats) == expected


@LEARNERS
@pytest.mark.parametrize(("classes", "only"), [(2, 1), (2, 0), (3, 2)])
@pytest.mark.parametrize("strays", [0, 4])
@pytest.mark.parametrize("by_id", [False, True])
def test_one_class_tells_nothing_even_with_strays(kind, classes, only, strays, by_id):
    service, traffic = service_of(kind, classes), texts(300 * classes, classes)
    answers = service.predict(traffic) if by_id else traffic
    chosen = [pair for pair in answers if pair[1] == only]
    for index, stray in enumerate([pair for pair in answers if pair[1] != only][:strays]):
        chosen.insert(50 * index + 20, stray)
    (service.label if by_id else service.teach)(chosen)
    assert_withheld(service, "one_class")
    assert f"'{only}'" in service.stats().problems[0].message


def test_one_class_after_a_fair_start_is_noticed():
    service = Service()
    service.teach(points(1000))
    chance = random.Random("strays")
    service.serve(points(2500, seed=1), lambda _, y: y == 0 or chance.random() < 0.01)
    assert_withheld(service, "one_class")


@pytest.mark.parametrize("way", ["instances", "ids", "sample"])
def test_a_rare_class_keeps_its_figures(way):
    service, traffic = Service(), points(6000, rate=0.009, apart=5)
    if way == "instances":
        service.teach(traffic)
    else:
        service.serve(traffic, at_random(1 if way == "ids" else 0.3))
    assert assert_shown(service).window.classes["1"].labels < 15


def test_traffic_that_is_all_one_class_has_its_accuracy():
    service = Service()
    right = service.serve(points(300, rate=1), at_random(1))
    stats = service.stats()
    assert (stats.accuracy, stats.window.precision) == (fmean(right), None)
    assert codes(stats) == ["one_class"]


@LEARNERS
@pytest.mark.parametrize(
    ("classes", "batch"), [(2, 1500), (2, 100), (2, 30), (20, 1500), (20, 200)]
)
def test_sorted_labels_show_no_figure(kind, classes, batch):
    service, traffic = service_of(kind, classes), texts(1500, classes)
    for start in range(0, len(traffic), batch):
        service.teach(by_class(traffic[start : start + batch]))
    assert_withheld(service, "sorted_labels")


def test_a_sorted_file_spoils_the_overall_figure_after_it_has_left_the_window():
    service = Service()
    service.teach(points(500))
    service.teach(by_class(points(500, seed=1)))
    assert_withheld(service, "sorted_labels")
    service.teach(points(1200, seed=2))
    stats = service.stats()
    assert (stats.accuracy, codes(stats)) == (None, ["earlier_labels_unfair"])
    assert stats.window.accuracy == pytest.approx(0.84, abs=0.04)
    shown = [point.labels for point in service.model.history.points if point.accuracy is not None]
    assert {500, 2200} <= set(shown)
    assert not [labels for labels in shown if 600 < labels <= 1500]


@pytest.mark.parametrize("seed", range(3))
def test_labels_that_come_in_runs_by_nature_keep_their_figures(seed):
    chance, labels = random.Random(seed), []
    while len(labels) < 4000:
        for label in (0, 1):
            labels += [label] * chance.choice([1, 1, 2, 3, 5, 8, 20, 40])
    labels[3000:3000] = [1] * 400
    service = Service()
    results = service.teach([({"features": {"x": chance.gauss(y, 1)}}, y) for y in labels])
    assert assert_shown(service).accuracy == fmean(result.was_correct for result in results)


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize(("count", "batch"), [(900, 900), (3000, 200), (3000, 3000)])
def test_served_answers_are_true_in_any_order(classes, count, batch):
    service, right = Service(classes, challenger={}), []
    service.teach(texts(300, classes))
    service.model.reset_stats()
    for seed in range(count // batch):
        answers = service.predict(texts(batch, classes, seed + 1))
        right += [served.answer == y for served, y in answers]
        service.label(by_class(answers))
    stats = service.stats()
    assert stats.accuracy == fmean(right)
    # The window of the largest batch holds only its last classes.
    assert (stats.window.accuracy is None) == (codes(stats) != []) == (batch == 3000)
    # The contest scores each row afresh, just after its like.
    assert "sorted_labels" in codes(stats.contest)
    for own in (stats.contest.champion, stats.contest.challenger):
        assert (own.accuracy, figures(own.window)) == (None, [])


def test_a_frozen_model_is_scored_truly_on_a_sorted_file():
    service = Service()
    service.teach(points(300))
    service.configure(frozen=True)
    service.model.reset_stats()
    service.teach(by_class(points(900, seed=1)))
    assert assert_shown(service).accuracy == pytest.approx(0.84, abs=0.04)


@LEARNERS
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("start", ["blank", "taught", "served", "sampled"])
def test_reported_mistakes_do_not_pass_for_the_traffic(kind, classes, start):
    service = service_of(kind, classes, challenger={})
    if start == "taught":
        service.teach(texts(1000, classes))
    elif start != "blank":
        service.serve(texts(1000, classes), at_random(1 if start == "served" else 0.5))
    service.serve(texts(800, classes, seed=1), is_mistake, batch=10)
    assert_withheld(service, "only_mistakes")
    assert service.stats().contest.challenger.window.accuracy is None


def test_mistakes_with_a_few_confirmations_do_not_either():
    service, confirms = Service(), at_random(0.03)
    service.teach(points(1000))
    service.serve(points(2000, seed=1), lambda *answer: is_mistake(*answer) or confirms(*answer))
    assert_withheld(service, "only_mistakes")


def test_mistakes_sent_without_ids_are_told_from_a_model_gone_wrong_by_the_traffic():
    service = service_of("ftrl", window=200)
    service.teach(points(1000))
    service.configure(frozen=True)
    service.teach([(x, 1 - y) for x, y in points(200, seed=1)])
    assert service.stats().window.accuracy < 0.25
    assert codes(service.stats()) == ["no_better_than_baseline"]
    service.predictions = 10_000
    assert (figures(service.stats().window), codes(service.stats())) == ([], ["only_mistakes"])


def test_a_model_that_is_wrong_on_all_its_traffic_shows_it():
    service = Service()
    service.teach(points(300))
    service.configure(frozen=True)
    service.serve([(x, 1 - y) for x, y in points(1000, seed=1)], at_random(1))
    stats = service.stats()
    assert stats.window.accuracy < 0.25
    assert codes(stats) == ["no_better_than_baseline"]


@pytest.mark.parametrize(("classes", "taught"), [(2, 0), (2, 1000), (5, 1000)])
def test_reviews_of_unsure_answers_do_not_pass_for_the_traffic(classes, taught):
    service = Service(classes)
    traffic = points(5000) if classes == 2 else texts(5000, classes)
    service.teach(traffic[:taught])
    service.serve(traffic[taught:], lambda served, _: max(served.probabilities) < 0.7)
    assert_withheld(service, "only_unsure")


@LEARNERS
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("taught", [0, 500])
def test_a_random_sample_keeps_its_figures_throughout(kind, classes, taught):
    service, right, is_picked = service_of(kind, classes), [], at_random(0.2)
    traffic = points(7000) if classes == 2 else texts(7000, classes)
    service.teach(traffic[:taught])
    for start in range(taught, len(traffic), 250):
        right += service.serve(traffic[start : start + 250], is_picked)
        stats = assert_shown(service)
    assert stats.window.accuracy == pytest.approx(fmean(right[-5000:]), abs=0.04)
    assert stats.coverage == (stats.labels - taught) / len(right)
    assert stats.window.coverage == pytest.approx(0.2, abs=0.02)


def test_coverage_is_null_without_serials():
    service = Service()
    answers = service.predict(points(100))
    for served, _ in answers:
        served.serial = 0
    service.label(answers[::2])
    assert (service.stats().coverage, service.stats().window.coverage) == (0.5, None)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_held_label_counts_on_arrival_and_is_scored_among_the_assumed(frozen):
    service = Service(on_expiry={"label": 0}, challenger={})
    service.teach(points(200))
    service.configure(frozen=frozen)
    service.model.reset_stats()
    answers = service.predict(points(1000, rate=0.009, seed=1))
    frauds = [answer for answer in answers if answer[1] == 1]
    found = [served.answer == 1 for served, _ in frauds]
    results = service.label(frauds, is_held=True)
    assert [(own.status, own.was_correct) for own in results] == [("held", hit) for hit in found]
    counted = len(frauds), found.count(False)
    stats = service.stats()
    assert (stats.labels, stats.reported_mistakes) == counted
    assert (stats.accuracy, stats.window.size, stats.coverage, codes(stats)) == (None, 0, 0, [])

    service.expire(answers, reported={1})
    stats = service.stats()
    assert (stats.labels, stats.reported_mistakes) == counted
    assert stats.assumed_labels == (0 if frozen else 1000 - len(frauds))
    assert stats.accuracy == fmean(served.answer == y for served, y in answers)
    assert stats.window.precision == sum(found) / sum(served.answer for served, _ in answers) < 0.2
    assert (stats.coverage, stats.window.coverage, stats.contest.labels) == (1, 1, 1000)
    point = service.model.history.points[-1]
    assert (point.labels, point.accuracy) == (len(frauds), stats.accuracy)


def test_a_held_label_that_is_amended_is_scored_as_amended():
    service = Service(on_expiry={"label": 0})
    ((served, _),) = service.predict(points(1))
    service.label([(served, 0)], is_held=True)
    (result,) = service.label([(served, 1)], is_held=True, amends=True)
    service.expire([(served, 1)], reported={1})
    stats = service.stats()
    assert (result.was_correct, stats.labels, stats.amended_labels) == (None, 1, 1)
    assert (stats.window.size, stats.window.classes["1"].labels) == (1, 1)


def test_answers_assumed_as_served_are_not_scored():
    service = Service(on_expiry={"as_served": True}, challenger={})
    service.expire(service.predict(points(100)), reported=())
    stats = service.stats()
    assert (stats.assumed_labels, stats.window.size, stats.contest.labels) == (100, 0, 0)
    assert (stats.accuracy, stats.coverage) == (None, 0)
