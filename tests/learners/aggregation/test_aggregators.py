"""The aggregators: worked examples, twins and invariants."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from learners import BOAAggregator, SquintAggregator
from learners.aggregation.squint_integral import log_integral
from tests.reference import aggregation as reference

POINTS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
GRADIENTS = np.array([(-0.5, 0.25), (-0.25, -0.5)])


@pytest.mark.parametrize(
    ("aggregator", "theta", "pi"),
    [
        (
            BOAAggregator(4, horizon=4),
            (0.101141, -0.052273),
            (0.332476, 0.178893, 0.269437, 0.219194),
        ),
        (SquintAggregator(4), (0.061298, -0.031250), (0.298748, 0.206327, 0.262704, 0.232221)),
    ],
)
def test_two_rounds(aggregator, theta, pi):
    aggregator.update(POINTS @ GRADIENTS[0])
    assert aggregator.weights @ POINTS == pytest.approx(theta, abs=1e-6)
    aggregator.update(POINTS @ GRADIENTS[1])
    assert aggregator.weights == pytest.approx(pi, abs=1e-6)


def test_two_rounds_of_the_self_tuned_twin():
    twin = reference.SelfTunedBOA(POINTS, [0.25] * 4, 1, floor=0)
    for gradient, theta in zip(
        GRADIENTS, [(0.195912, -0.391824), (0.345622, 0.017844)], strict=True
    ):
        twin.update(gradient)
        assert twin.theta() == pytest.approx(theta, abs=1e-6)


@given(seed=st.integers(0, 1000), experts=st.integers(1, 9), bound=st.floats(0.01, 100))
def test_they_match_their_twins_whose_potentials_stay_bounded(seed, experts, bound):
    generator = np.random.default_rng(seed)
    prior, skill = generator.dirichlet(np.ones(experts)), generator.random(experts)
    boa, squint = (
        kind(experts, bound=bound, prior=prior) for kind in (BOAAggregator, SquintAggregator)
    )
    boa_twin, squint_twin = (
        kind(np.eye(experts), prior, bound) for kind in (reference.BOA, reference.Squint)
    )
    for _ in range(100):
        losses = bound * (generator.random(experts) > skill) + 7
        for ours, twin in ((boa, boa_twin), (squint, squint_twin)):
            ours.update(losses)
            twin.update(losses)
            assert ours.weights == pytest.approx(twin.pi(), rel=1e-8)
    assert boa_twin.phi() <= 1 + 1e-9
    assert squint_twin.psi() <= 1e-9


@pytest.mark.parametrize("kind", [BOAAggregator, SquintAggregator])
def test_a_long_run_neither_overflows_nor_revives_an_expert_without_a_prior(kind):
    aggregator = kind(3, prior=[1e-300, 1, 0])
    for _ in range(20_000):
        aggregator.update([0.1, 1, 0])
    assert aggregator.weights == pytest.approx([1, 0, 0], abs=1e-3)
    assert aggregator.weights[2] == 0


@pytest.mark.parametrize("b", [1e-14, 1e-6, 0.3, 0.99, 1.01, 40, 1e4, 1e7])
@pytest.mark.parametrize("a", [-1e6, -300, -1.5, -0.5, -1e-9, 0, 0.5, 1.5, 70, 1e4])
def test_squints_integral_against_quadrature(a, b):
    peak = min(max(a / (2 * b), 0), 1)
    slope = a - 2 * b * peak
    reach = min(7 / math.sqrt(b), 45 / abs(slope) if slope else 1)
    limits = max(-peak, -reach), min(1 - peak, reach)
    area, _ = integrate.quad(
        lambda v: math.exp(slope * v - b * v * v), *limits, epsabs=0, epsrel=1e-13
    )
    expected = a * peak - b * peak**2 + math.log(area)
    assert log_integral(float(a), float(b)) == pytest.approx(expected, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(
    ("losses", "message"),
    [([0, 1], "must be 3 numbers"), ([0, 1, math.nan], "finite"), ([0, 1, 2], "differ by 2")],
)
def test_bad_losses_are_named_and_change_nothing(losses, message):
    aggregator = BOAAggregator(3)
    with pytest.raises(ValueError, match=message):
        aggregator.update(losses)
    assert aggregator.weights == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"experts": 0}, "experts must be an integer"),
        ({"experts": 2, "bound": 0}, "bound must be a number"),
        ({"experts": 2, "prior": [1, -1]}, "no negative share"),
        ({"experts": 2, "prior": [0, 0]}, "one above 0"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        SquintAggregator(**parameters)
