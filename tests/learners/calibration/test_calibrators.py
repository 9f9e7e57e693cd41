import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.calibration.binary import Calibrator, LogOddsCalibrator
from learners.calibration.softmax import Softmax
from learners.kernels import arithmetic


def online_probabilities(scores, labels, kind=Calibrator):
    calibrator, probabilities = kind(), []
    for i in range(len(scores)):
        probabilities += calibrator.probabilities(scores[i : i + 1]).tolist()
        assert calibrator.learn(scores[i : i + 1], labels[i : i + 1]) == probabilities[-1]
    return np.array(probabilities)


def logistic_stream(sharpness):
    generator = np.random.default_rng(0)
    scores = generator.normal(size=6000)
    truth = 1 / (1 + np.exp(-sharpness * scores))
    return scores, np.where(generator.random(6000) < truth, 1.0, -1.0), truth


@pytest.mark.parametrize("sharpness", [0, 1, 6])
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_probabilities_come_near_the_truth_at_any_scale(sharpness, scale):
    scores, labels, truth = logistic_stream(sharpness)
    assert np.abs(online_probabilities(scale * scores, labels) - truth)[500:].mean() < 0.05


def test_one_wild_score_does_little_harm():
    scores, labels, _ = logistic_stream(3)
    calm = online_probabilities(scores, labels)
    scores[3000] = -1e60 * labels[3000]
    assert np.abs(online_probabilities(scores, labels) - calm)[3001:3200].mean() < 0.03


@given(st.lists(st.tuples(st.floats(-1e100, 1e100), st.sampled_from([-1, 1])), min_size=1))
def test_the_likelier_class_is_the_predicted_one(rounds):
    scores, labels = np.array(rounds).T.copy()
    probabilities = online_probabilities(scores, labels)
    assert (np.sign(probabilities - 0.5) == np.sign(scores)).all()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()


@pytest.mark.parametrize(("sharpness", "error"), [(1, 0.015), (0.2, 0.04)])
def test_log_odds_are_trusted_as_far_as_they_are_right(sharpness, error):
    scores, labels, truth = logistic_stream(sharpness)
    probabilities = online_probabilities(scores, labels, LogOddsCalibrator)
    assert np.abs(probabilities - truth)[500:].mean() < error


@given(st.lists(st.tuples(st.floats(-1e100, 1e100), st.sampled_from([-1, 1])), min_size=1))
def test_log_odds_agree_with_the_predicted_class(rounds):
    scores, labels = np.array(rounds).T.copy()
    probabilities = online_probabilities(scores, labels, LogOddsCalibrator)
    assert ((probabilities > 0.5) == (scores > 0)).all()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()


@pytest.mark.parametrize(
    ("of_log_odds", "scale"), [(True, 0.3), (True, 3), (False, 1e-8), (False, 1e8)]
)
def test_many_classes_come_near_the_truth(of_log_odds, scale):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (5000, 5))
    labels = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    answers, chances = Softmax([False] * 5, of_log_odds=of_log_odds).learn(
        scale * logits, labels, np.ones(5000)
    )
    truth = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    assert (answers == logits.argmax(axis=1))[100:].all()
    assert np.abs(chances - truth)[500:].mean() < (0.01 if of_log_odds else 0.05)


@given(st.floats(-700, 700))
def test_exp(x):
    assert arithmetic.exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)


@given(st.floats(1e-300, 1e300))
def test_rough_log(x):
    assert arithmetic.rough_log(x) == pytest.approx(math.log(x), abs=0.006)


@given(st.floats(5e-324, 1e308))
def test_log(x):
    assert arithmetic.log(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)
