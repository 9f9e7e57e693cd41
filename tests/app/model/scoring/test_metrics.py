import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from app.model.scoring.metrics import Metrics, log_odds_of

classes = st.integers(0, 1)


def record(metrics, label, answer, probabilities):
    metrics.record([label], [answer], [log_odds_of(label, probabilities)])


def matrix(metrics, classes):
    cells, counts = metrics.confusion(np.arange(classes)), np.zeros((classes, classes), int)
    counts[cells.labels, cells.answers] = cells.counts
    return counts.tolist()


def test_figures_without_data_are_none():
    metrics = Metrics(2, 10)
    assert metrics.accuracy is metrics.majority_accuracy is metrics.last_label_accuracy is None
    assert (metrics.log_loss, metrics.ranking(1)) == (None, (None, None))


@given(st.lists(st.tuples(classes, classes), min_size=2), st.integers(1, 8), st.integers(1, 8))
def test_counts_match_a_recount(pairs, window, later_window):
    metrics = Metrics(2, window)
    for label, answer in pairs:
        record(metrics, label, answer, [0.5, 0.5])
        state, metrics = metrics.state(), Metrics(2, 1)
        metrics.restore(state)
    metrics.resize(2, later_window)

    labels, recent = [label for label, _ in pairs], pairs[-min(window, later_window) :]
    assert metrics.accuracy == sum(label == answer for label, answer in pairs) / len(pairs)
    assert metrics.majority_accuracy == max(labels.count(0), labels.count(1)) / len(pairs)
    assert metrics.last_label_accuracy == sum(a == b for a, b in pairwise(labels)) / (
        len(pairs) - 1
    )
    assert matrix(metrics, 2) == [[recent.count((y, answer)) for answer in (0, 1)] for y in (0, 1)]


@given(st.lists(st.tuples(classes, st.sampled_from([1e-9, 0.1, 0.3, 0.5, 0.7, 0.999]))), classes)
def test_ranking_and_log_loss_match_scikit_learn_ties_included(rounds, positive):
    metrics, rounds = Metrics(2, 1000), [(0, 0.3), (1, 0.3), *rounds]
    for label, p in rounds:
        record(metrics, label, 0, [1 - p, p] if positive else [p, 1 - p])
    truth, chances = [label == positive for label, _ in rounds], [p for _, p in rounds]
    expected = roc_auc_score(truth, chances), average_precision_score(truth, chances)
    assert metrics.ranking(positive) == pytest.approx(expected)
    assert metrics.log_loss == pytest.approx(log_loss(truth, chances))


def test_a_class_can_be_added_and_one_not_on_offer_has_no_log_loss():
    metrics = Metrics(2, 10)
    record(metrics, 1, 0, [0.75, 0.25])
    metrics.resize(3, 10)
    record(metrics, 2, 1, [0.4, 0.6])
    record(metrics, 0, 2, [None, 0.4, 0.6])
    assert matrix(metrics, 3) == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    assert metrics.log_loss == pytest.approx(math.log(4))
