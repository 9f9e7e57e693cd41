"""The figures that `evaluate` ranks by, and the noise between two specs, on made-up answers."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.metrics import average_precision_score, f1_score

from app.cli.evaluation import criteria, noise
from app.cli.evaluation.outcomes import Outcomes
from app.schemas.spec import Spec

TRIALS = 300


def criterion_of(*counts, **settings):
    """Of the default, and of a spec with these settings."""
    classes = {"classes": list(range(len(counts)))}
    specs = [Spec.model_validate(classes | own) for own in ({}, settings)]
    return criteria.choose(Counter(dict(enumerate(counts))), specs)


def answered(labels, is_right):
    answers = np.where(is_right, labels, 1 - labels)
    return Outcomes(labels, answers, answers.astype(float), 1)


def simulated(rng, labels, skills, spell):
    """Each model finds the same rows hard, and has good and bad spells of about so many rows."""
    rows, kept = len(labels), 1 - 1 / spell
    hardness = rng.normal(size=rows)
    for skill in skills:
        form = lfilter([math.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=2 * rows))[rows:]
        scores = (2 * labels - 1) * (skill + hardness + 0.4 * (form + rng.normal(size=rows)))
        yield Outcomes(labels, (scores > 0).astype(int), scores, 1)


def share_of_clear_leads(skills, spell, positives):
    """How often the winner is beyond noise of some other spec."""
    rng, clear = np.random.default_rng(0), 0
    criterion = criterion_of(2000 - positives, positives)._replace(specs=len(skills))
    for _ in range(TRIALS):
        labels = (rng.permutation(2000) < positives).astype(int)
        found = [noise.estimate(criterion, own) for own in simulated(rng, labels, skills, spell)]
        best, *others = sorted(found, key=lambda own: -own.value)
        clear += any(
            best.value - own.value > noise.margin(criterion, [best], [own]) for own in others
        )
    return clear / TRIALS


@pytest.mark.parametrize(
    ("specs", "spell", "positives"), [(2, 1, 1000), (8, 1, 1000), (4, 30, 1000), (3, 30, 60)]
)
def test_equal_specs_are_seldom_told_apart(specs, spell, positives):
    assert share_of_clear_leads([1] * specs, spell, positives) <= 0.06


def test_a_real_lead_is_found():
    assert share_of_clear_leads([1, 1, 1, 1.25], 1, 1000) > 0.9


def margin_of(first, second, runs=1, **how):
    criterion = criterion_of(*np.bincount(first.labels).tolist())
    one, other = ([noise.estimate(criterion, own, **how)] * runs for own in (first, second))
    return noise.margin(criterion, one, other)


@pytest.mark.parametrize(
    ("missed", "is_clear"),
    [(range(0, 1000, 20), True), (range(100, 150), False), (range(0, 1000, 200), False)],
    ids=["spread out", "in one burst", "a lucky five"],
)
def test_a_lead_must_be_steady_and_of_more_than_a_few_rows(missed, is_clear):
    labels = np.arange(1000) % 2
    worse = answered(labels, ~np.isin(np.arange(1000), missed))
    assert (len(missed) / 1000 > margin_of(answered(labels, True), worse)) == is_clear


def test_a_lead_that_shrinks_as_the_models_learn_is_no_noise():
    rows = np.arange(1000)
    missed = np.repeat([60, 20, 9, 6, 5, 4, 3, 3, 2, 2], 100) > rows % 100
    assert margin_of(answered(rows % 2, True), answered(rows % 2, ~missed)) < missed.mean()


def test_more_runs_on_the_same_rows_are_no_more_evidence():
    pair = [*simulated(np.random.default_rng(0), np.arange(500) % 2, [1, 1], 1)]
    assert margin_of(*pair, runs=10) == pytest.approx(margin_of(*pair))


def test_runs_that_disagree_are_noise():
    steady = np.zeros(10)
    first, second = ([noise.Estimate(v, steady) for v in own] for own in ([0.9, 0.7], [0.7, 0.8]))
    assert noise.margin(criterion_of(500, 500), first, second) > 0.25


def test_a_difference_between_the_classes_of_a_sorted_file_is_no_noise():
    rows = np.arange(1000)
    labels = rows // 500
    pair = answered(labels, True), answered(labels, (labels == 0) | (rows % 5 > 0))
    assert margin_of(*pair, is_sorted=True) < 0.01 < 0.1 < margin_of(*pair)


def test_a_rare_class_in_one_burst_has_no_margin():
    labels = (np.arange(1000) < 30).astype(int)
    assert margin_of(answered(labels, True), answered(labels, False)) is None


@pytest.mark.parametrize(
    ("counts", "settings", "key", "is_enough"),
    [
        ((800, 200), {}, "accuracy", True),
        ((50, 49), {}, "accuracy", False),
        ((10, 990), {}, "average_precision", True),
        ((991, 9), {}, "average_precision", False),
        ((900, 100), {"probability_threshold": 0.2}, "macro_f1", True),
        ((900, 100), {"class_weights": {"1": 5}}, "macro_f1", True),
        ((490, 490, 20), {}, "macro_f1", True),
        ((500, 499, 1), {}, "accuracy", True),
        ((3,) * 50, {}, "accuracy", True),
    ],
)
def test_the_labels_choose_the_figure(counts, settings, key, is_enough):
    criterion = criterion_of(*counts, **settings)
    assert (criterion.key, criterion.has_enough_rows) == (key, is_enough)


def test_the_figures_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels, answers = rng.choice([0, 1, 3], 300), rng.integers(5, size=300)
    outcomes = Outcomes(labels, answers, rng.random(300).round(1), 3)
    assert criteria.macro_f1(outcomes) == pytest.approx(
        f1_score(labels, answers, labels=[0, 1, 3], average="macro")
    )
    assert criteria.average_precision(outcomes) == pytest.approx(
        average_precision_score(labels == 3, outcomes.chances)
    )
