"""Worked examples, and the bounds that the paper proves."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners import DDM, GDLC, SALC, DriftState
from tests.support.streams import drifting_stream

STREAM = [({"1": 1, "2": 0.5}, 1), ({"2": 1, "3": 0.2}, -1), ({"1": 1, "3": -1}, 1)]


def dense(learner, size=3):
    return [learner.weights().get(str(index), 0) for index in range(1, size + 1)]


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        (
            GDLC(schedule="inverse", lambda_=0.1),
            [(10, 5, 0), (5, -2.5, -1), (3.333333, -1.666667, -0.666667)],
        ),
        (
            GDLC(schedule="inverse_sqrt", lambda_=0.1, eta=0.5),
            [(0.5, 0.25, 0), (0.482322, -0.112392, -0.070711), (0.757074, -0.109148, -0.357345)],
        ),
        (
            GDLC(lambda_=0.1, eta=0.5),
            [(0.5, 0.25, 0), (0.475, -0.2625, -0.1), (0.95125, -0.249375, -0.595)],
        ),
        (
            SALC(lambda_=0.1, eta=0.5, rho=0.8),
            [(0.5, 0.25, 0), (0.475, -0.2625, 0), (0.95125, -0.249375, -0.5)],
        ),
    ],
)
def test_three_rounds(learner, expected):
    for (x, y), weights in zip(STREAM, expected, strict=True):
        learner.learn_one(x, y)
        assert dense(learner) == pytest.approx(weights, abs=1e-6)


@pytest.mark.parametrize(
    ("epsilon", "kappa", "expected"),
    [(0.25, 1, [0.5, 0, 0, 0]), (0.25, 2, [0.5, 0, 0.2, 0]), (0.2, 1, [0.5, 0, 0.2, 0])],
)
def test_truncation_alone(epsilon, kappa, expected):
    learner = SALC(eta=1, lambda_=0, epsilon=epsilon, kappa=kappa)
    learner.learn_one({"1": 0.5, "2": -0.1, "3": 0.2, "4": 0.05}, 1)
    assert dense(learner, 4) == expected


def test_an_empty_row_still_decays_and_truncates():
    learner = SALC(eta=0.5, lambda_=1, epsilon=0.2)
    learner.learn_one({"a": 2, "b": 0.5}, 1)
    learner.learn_one({}, 1)
    assert learner.weights() == {"a": 0.5}


def test_a_margin_of_exactly_one_gives_no_step():
    learner = GDLC(eta=1, lambda_=0)
    learner.learn_many([{"a": 1}] * 2, [1, 1])
    assert learner.weights() == {"a": 1}


def test_salc_without_tolerance_is_gd_lc():
    salc, gd_lc = SALC(rho=0), GDLC()
    for learner in (salc, gd_lc):
        learner.learn_many(*drifting_stream(300))
    assert salc.weights() == gd_lc.weights()


@given(seed=st.integers(0, 1000), rho=st.floats(0, 5))
def test_salc_keeps_its_norm_and_regret_bounds(seed, rho):
    eta, lambda_ = 0.05, 0.5
    xs, ys = drifting_stream(150, seed=seed, flip_every=50)
    radius = max(math.hypot(*x.values()) for x in xs)
    learner, regret = SALC(eta=eta, lambda_=lambda_, rho=rho), 0
    for x, y in zip(xs, ys, strict=True):
        norm = math.hypot(*learner.weights().values())
        assert norm <= radius / lambda_
        # Against the comparator u = 0, whose loss is 1 on every round.
        regret += lambda_ / 2 * norm**2 + max(0, 1 - y * learner.learn_one(x, y)) - 1
    assert regret <= (2 * radius**2 + rho * radius / lambda_ + rho**2 * eta**2 / 2) * eta * len(xs)


def alarms(detector, errors):
    states = np.array([detector.update(error) for error in errors])
    return [(np.flatnonzero(states == state) + 1).tolist() for state in list(DriftState)[1:]]


def test_ddm_on_a_rising_error():
    errors = [t % 5 == 0 for t in range(1, 101)] + [True] * 10
    assert alarms(DDM(min_errors=0), errors) == [list(range(104, 110)), [110]]


def test_ddm_after_a_flawless_start():
    errors = [False] * 40 + [True] * 10
    assert alarms(DDM(min_errors=0), errors) == [[], [41]]
    assert alarms(DDM(), errors) == [[48, 49], [50]]
