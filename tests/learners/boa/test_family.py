"""The learners on the ℓ1 ball: worked examples, and what only they promise."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from learners import BOA, SABOA, BOAGrid, BOAPlus, Squint
from learners.boa import geometry
from tests.reference import aggregation
from tests.reference import boa as reference
from tests.support.streams import drifting_stream

KINDS = [BOA, Squint, BOAGrid, BOAPlus, SABOA]


def plays_on_a_quadratic(twin_class, rounds, **start):
    """The worked examples have the loss ½‖θ − target‖², so only a twin can play them."""
    target = np.array([0.6, -0.2])

    class OnAQuadratic(twin_class):
        split_prior = False

        def gradient(self, theta, x, y):
            return theta - target

        def exact_leader(self):
            return target

    twin = OnAQuadratic(1, 2, **start.pop("parameters", {}))
    twin.start(**start)
    plays = [None]
    for _ in range(rounds):
        plays.append(twin.mixture.theta())
        twin.learn({"1": 1, "2": 1}, 1)
    return plays


def test_the_boa_plus_twin_on_the_worked_example():
    parameters = {"leader": "exact", "rates": "grid"}
    plays = plays_on_a_quadratic(reference.BOAPlus, 3, reach=2, bound=10.4, parameters=parameters)
    expected = [(0, 0), (0.171429, -0.028571), (0.192476, -0.036696)]
    assert np.array(plays[1:]) == pytest.approx(np.array(expected), abs=1e-6)


def test_the_saboa_twin_on_the_worked_example():
    plays = plays_on_a_quadratic(reference.SABOA, 7, reach=1, bound=3.2)
    expected = {
        2: (0, 0),
        3: (0.031102, -0.010425),
        4: (0.004443, -0.000745),
        7: (0.067837, -0.022141),
    }
    for t, theta in expected.items():
        assert plays[t] == pytest.approx(theta, abs=1e-6)


def test_the_grid_twin_on_the_worked_example():
    twin = reference.BOAGrid(radius=1, dimension=2, m=2).mixture
    assert sorted(twin.prior) == [1 / 24] * 8 + [1 / 12] * 4 + [1 / 3]
    example = aggregation.BOA(twin.points, twin.prior, bound=1, horizon=4)
    example.update(np.array([-0.5, 0.25]))
    assert example.theta() == pytest.approx([0.038142, -0.019227], abs=1e-6)


@pytest.mark.parametrize(
    ("s", "expected"), [(1, (0.545455, -0.254545, 0)), (2, (0.681818, -0.318182, 0))]
)
def test_dilated_soft_thresholding(s, expected):
    result = geometry.dilated_soft(np.array([0.5, -0.3, 0.05]), 0.125, s, 1)
    assert result == pytest.approx(expected, abs=1e-6)


@given(seed=st.integers(0, 10**6), s=st.integers(1, 4), epsilon=st.floats(0.001, 0.2))
def test_a_dilation_is_a_short_average_away_from_a_sparse_neighbour(seed, s, epsilon):
    generator = np.random.default_rng(seed)
    theta = np.append(generator.uniform(-1, 1, s) / s, np.zeros(5))
    o = geometry.dilated_soft(theta + generator.uniform(-epsilon, epsilon, s + 5), epsilon, s, 1)
    assume(o.any())
    norm = np.abs(theta).sum()
    p = min(2 * s * epsilon / norm, 1)
    assert (np.sign(o[o != 0]) == np.sign(theta[o != 0])).all()
    assert np.abs(o).sum() >= norm - 1e-12
    assert np.abs(theta - (1 - p) * o).sum() <= p + 1e-12


@pytest.mark.parametrize("kind", KINDS)
def test_the_weights_are_dense_and_stay_in_the_ball(kind):
    learner, reach = kind(radius=0.5, dimension=3), 1 if kind is BOAPlus else 0.5
    for _ in range(30):
        learner.learn_many([{"a": 1, "b": -0.5, "c": 0.01}] * 100, [1] * 100)
        assert learner.nonzero_weights == 3
        assert sum(map(abs, learner.weights().values())) <= reach
    assert learner.weights()["a"] > 0.8 * reach


@pytest.mark.parametrize("kind", KINDS)
def test_values_are_clipped_and_late_features_are_counted_as_capped(kind):
    clipped, learner = kind(dimension=2), kind(dimension=2)
    for _ in range(5):
        clipped.learn_one({"a": 1, "b": -1}, 1)
        learner.learn_one({"late": 1, "b": -70, "a": 1e9, "0": 0}, 1)
    assert learner.weights() == clipped.weights()
    assert learner.score_one({"a": 5, "late": 1}) == clipped.score_one({"a": 1})
    assert learner.footprint()[:2] == (2, 5)


@pytest.mark.parametrize("kind", [BOA, Squint, BOAGrid])
def test_a_lowered_cap_is_as_if_the_feature_had_never_been_seen(kind):
    lowered, unaware = kind(dimension=3), kind(dimension=3)
    lowered.learn_one({"a": 0.1, "b": 1}, 1)
    lowered.limit_weights(1)
    lowered.limit_weights(3)
    unaware.learn_one({"b": 1}, 1)
    for learner in (lowered, unaware):
        learner.learn_many(*drifting_stream(50, vocabulary=2, width=2))
    assert lowered.weights() == pytest.approx(unaware.weights())


def test_boa_matches_its_twin_after_a_long_lopsided_stream():
    # The sums at its largest rates leave the range of a double.
    xs, ys = drifting_stream(4000, vocabulary=30, width=4, flip_every=3000, noise=0)
    learner, twin = BOA(radius=0.1, dimension=32), reference.BOA(radius=0.1, dimension=32)
    xs = [x | {"sign": y if t < 3000 else -y} for t, (x, y) in enumerate(zip(xs, ys, strict=True))]
    learner.learn_many(xs * 3, ys * 3)
    for x, y in zip(xs * 3, ys * 3, strict=True):
        twin.learn(x, y)
    assert learner.weights() == pytest.approx(twin.w, rel=1e-7)


def test_the_exact_leader_resumes_and_then_lets_its_history_go():
    xs, ys = drifting_stream(200)
    straight = BOAPlus(leader="exact", max_history=1000)
    straight.learn_many(xs[:100], ys[:100])
    resumed = straight.fresh()
    resumed.restore(straight.state())
    assert len(resumed.state()["history"]["labels"]) == 100
    for learner in (straight, resumed):
        learner.learn_many(xs[100:], ys[100:])
    assert resumed.weights() == straight.weights()
    assert resumed.state()["history"] is None


def test_the_exact_leader_is_optimal_on_an_ill_conditioned_problem():
    xs, ys = drifting_stream(300, vocabulary=12)
    learner = BOAPlus(dimension=12, leader="exact")
    twin = reference.BOAPlus(dimension=12, leader="exact")
    learner.learn_many(xs, ys)
    for x, y in zip(xs, ys, strict=True):
        twin.learn(x, y)
    assert learner.weights() == pytest.approx(twin.w, abs=1e-7)
