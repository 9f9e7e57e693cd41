"""Worked examples, and the invariants and bounds of the sparse learners."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners import FOBOS, FTRL, GDLC, OFS, SALC, SPA, ProjL1, TrunGrad
from learners.sparse.rows import Rows
from tests import reference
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
        (SPA(lambda_=1), [(1, 0.5, 0), (0.5, -0.75, -0.2), (0.5, -0.75, -0.2)]),
        (TrunGrad(eta=0.5, K=2, g=0.15), [(0.5, 0.25, 0), (0.35, -0.1, 0), (0.85, -0.1, -0.5)]),
        (
            FOBOS(eta=0.5, gamma=0.15),
            [(0.425, 0.175, 0), (0.35, -0.25, -0.025), (0.775, -0.175, -0.45)],
        ),
        (
            ProjL1(eta=0.5, r=0.6),
            [(0.425, 0.175, 0), (0.341667, -0.241667, -0.016667), (0.4625, 0, -0.1375)],
        ),
        (
            OFS(lambda_=1, eta=0.9, B=2),
            [(0.894427, 0.447214, 0), (0, -0.855279, -0.18), (0.698527, 0, -0.712498)],
        ),
        (FTRL(alpha=0.5, lambda1=0.3), [(0.05, 0, 0), (0.05, 0, 0), (0.160880, 0, -0.071960)]),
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
        length = norm(learner, 2)
        assert length <= radius / lambda_
        # Against the comparator u = 0, whose loss is 1 on every round.
        regret += lambda_ / 2 * length**2 + max(0, 1 - y * learner.learn_one(x, y)) - 1
    assert regret <= (2 * radius**2 + rho * radius / lambda_ + rho**2 * eta**2 / 2) * eta * len(xs)


@given(seed=st.integers(0, 1000), period=st.sampled_from([1, 10]), g=st.floats(0, 0.3))
def test_trungrad_keeps_its_regret_bound(seed, period, g):
    xs, ys = drifting_stream(100, seed=seed, vocabulary=10)
    learner, u, regret = TrunGrad(eta=0.05, K=period, g=g), fitted(xs, ys, radius=3), 0
    for t, (x, y) in enumerate(zip(xs, ys, strict=True), start=1):
        regret += max(0, 1 - y * learner.learn_one(x, y)) - max(0, 1 - y * u.score_one(x))
        regret += 0 if t % period else period * g * (norm(learner, 1) - norm(u, 1))
    assert regret <= descent_bound(xs, u, eta=0.05)


@given(seed=st.integers(0, 1000), r=st.floats(0.001, 5))
def test_proj_l1_stays_in_its_ball_and_keeps_its_regret_bound(seed, r):
    xs, ys = drifting_stream(100, seed=seed, vocabulary=10)
    learner, u, regret = ProjL1(eta=0.05, r=r), fitted(xs, ys, radius=r), 0
    for x, y in zip(xs, ys, strict=True):
        regret += max(0, 1 - y * learner.learn_one(x, y)) - max(0, 1 - y * u.score_one(x))
        assert norm(learner, 1) <= r * (1 + 1e-12)
    assert regret <= descent_bound(xs, u, eta=0.05)


def norm(learner, order):
    return np.linalg.norm([0, *learner.weights().values()], order)


def fitted(xs, ys, radius):
    comparator = ProjL1(r=radius)
    comparator.learn_many(xs * 20, ys * 20)
    return comparator


def descent_bound(xs, u, eta):
    longest = max(math.hypot(*x.values()) for x in xs)
    return norm(u, 2) ** 2 / (2 * eta) + eta * longest**2 * len(xs) / 2


@pytest.mark.parametrize(
    ("learner", "order", "radius"), [(ProjL1(r=1), 1, 1), (OFS(eta=0.5, lambda_=0.25), 2, 2)]
)
def test_a_running_norm_survives_wild_values_and_a_long_stream(learner, order, radius):
    xs, ys = drifting_stream(5000, flip_every=100)
    for wild in (1e30, 1e17, 1e12):
        learner.learn_one({f"wild {wild}": wild}, 1)
        assert norm(learner, order) == pytest.approx(radius)
        learner.learn_many(xs * 10, ys * 10)
        learner.learn_one({"far": 300, "further": 301}, 1)
        assert norm(learner, order) == pytest.approx(radius, rel=1e-11)


@pytest.mark.parametrize("wild", [1e3, 1e18, 6.7e29])
@pytest.mark.parametrize("count", [1, 2, 6, 7])
def test_equal_wild_values_share_the_radius(wild, count):
    learner = ProjL1(eta=1)
    learner.learn_many([{"tame": 1}, {str(j): wild for j in range(count)}], [1, 1])
    assert learner.weights() == pytest.approx({str(j): 10 / count for j in range(count)})


def test_shrinkage_leaves_no_residue_that_exact_arithmetic_would_not():
    learner = FOBOS(gamma=0.1)
    exact = reference.TWINS["fobos"](eta=Fraction(1, 100), gamma=Fraction(1, 10))
    for x, y in zip(*drifting_stream(600, vocabulary=40, width=3), strict=True):
        learner.learn_one(dict.fromkeys(x, 1), y)
        exact.learn(dict.fromkeys(x, 1), y)
        assert learner.weights().keys() == exact.w.keys()


def test_a_weight_that_fades_to_zero_is_not_counted():
    learner = SPA(lambda_=100)
    learner.learn_many([{f"w{i}": 1} for i in range(120_000)], [1] * 120_000)
    assert learner.nonzero_weights == np.count_nonzero([*learner.weights().values()]) < 120_000


def test_fobos_is_trungrad_with_a_pull_on_every_round():
    fobos, trungrad = FOBOS(gamma=0.05), TrunGrad(K=1, g=0.05)
    for learner in (fobos, trungrad):
        learner.learn_many(*drifting_stream(300))
    assert fobos.weights() == trungrad.weights()
    assert 0 < fobos.nonzero_weights < 60


def test_a_weight_that_no_row_touches_leaves_on_time():
    learner = FOBOS(eta=1, gamma=0.25)
    learner.learn_one({"a": 1}, 1)
    trace = learner.learn_rows(Rows.from_dicts([{}] * 4), np.ones(4))
    assert trace.nonzeros.tolist() == [1, 1, 0, 0]
    assert learner.footprint().stored_features == 0


def test_ftrl_remembers_a_feature_whose_gradients_cancel():
    learner, twin = FTRL(lambda1=0.6), reference.TWINS["ftrl"](lambda1=0.6)
    for y in (1, -1, 1, 1, 1):
        learner.learn_one({"a": 1}, y)
        twin.learn({"a": 1}, y)
    assert learner.weights() == pytest.approx({"a": twin.w["a"]})
