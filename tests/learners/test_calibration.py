import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners import arithmetic
from learners.calibration import Calibrator


def online_probabilities(scores, labels):
    calibrator, probabilities = Calibrator(), []
    for i in range(len(scores)):
        probabilities += calibrator.probabilities(scores[i : i + 1]).tolist()
        calibrator.learn(scores[i : i + 1], labels[i : i + 1])
    return np.array(probabilities)


def logistic_stream(sharpness):
    generator = np.random.default_rng(0)
    scores = generator.normal(size=6000)
    truth = 1 / (1 + np.exp(-sharpness * scores))
    return scores, np.where(generator.random(6000) < truth, 1, -1).astype(np.int8), truth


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
    probabilities = online_probabilities(scores, labels.astype(np.int8))
    assert (np.sign(probabilities - 0.5) == np.sign(scores)).all()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()


@given(st.floats(-700, 700))
def test_exp(x):
    assert arithmetic.exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)


@given(st.floats(5e-324, 1e308))
def test_log(x):
    assert arithmetic.log(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)
