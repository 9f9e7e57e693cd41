"""Each kernel against its literal twin."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners import DDM, GDLC, SALC, DriftState, Retraining
from learners.registry import DETECTORS, LEARNERS
from learners.rows import Rows
from tests import reference
from tests.support.streams import drifting_stream

seeds = st.integers(0, 10**6)
caps = st.sampled_from([3, 20, 10**6])
steps = {"eta": st.floats(0.001, 0.9), "lambda_": st.floats(0.001, 1), "max_weights": caps}
PARAMETERS = {
    "gd_lc": st.fixed_dictionaries(
        {**steps, "schedule": st.sampled_from(["constant", "inverse_sqrt", "inverse"])}
    ),
    "salc": st.fixed_dictionaries({**steps, "rho": st.floats(0, 50), "kappa": st.integers(1, 12)}),
}
# Names that only their last byte, or their length, tells apart.
NAMES = [*"abc", "é", "9", "10", "", *(f"a long shared prefix {n}" for n in range(12))]
NAMES += ["x" * 200 + "a", "x" * 200 + "b", "w" * 300]


def test_everything_in_the_registry_has_a_twin():
    assert reference.TWINS.keys() == LEARNERS.keys() | DETECTORS.keys()


@pytest.mark.parametrize("kind", LEARNERS)
@given(data=st.data(), seed=seeds)
def test_weights_match_after_every_round(kind, data, seed):
    parameters = data.draw(PARAMETERS[kind])
    learner, twin = LEARNERS[kind](**parameters), reference.TWINS[kind](**parameters)
    for x, y in zip(*drifting_stream(60, seed=seed, flip_every=25), strict=True):
        assert learner.learn_one(x, y) == pytest.approx(twin.score(x), rel=1e-9, abs=1e-9)
        twin.learn(x, y)
        assert learner.weights() == pytest.approx(twin.w, rel=1e-9, abs=1e-11)
        assert learner.nonzero_weights == len(twin.w)


@given(seed=seeds, epsilon=st.sampled_from([0, 0.25, 0.5, 1]), kappa=st.integers(1, 4), cap=caps)
def test_ties_and_cancellations_match_exactly(seed, epsilon, kappa, cap):
    # Quarters without decay: the arithmetic is exact, and equal magnitudes are the rule.
    parameters = {"eta": 0.25, "lambda_": 0, "epsilon": epsilon, "kappa": kappa, "max_weights": cap}
    learner, twin = SALC(**parameters), reference.SALC(**parameters)
    generator = random.Random(seed)
    for _ in range(30):
        xs = [
            {name: generator.randint(-1, 2) for name in generator.sample(NAMES, 9)}
            for _ in range(generator.randint(1, 6))
        ]
        ys = generator.choices([-1, 1], k=len(xs))
        learner.learn_many(xs, ys)
        for x, y in zip(xs, ys, strict=True):
            twin.learn(x, y)
        assert list(learner.weights().items()) == list(twin.w.items())


def test_the_scale_is_folded_without_a_trace():
    parameters = {"eta": 0.9, "lambda_": 1.0, "rho": 1e-6}  # the scale falls tenfold a round
    learner, twin = SALC(**parameters), reference.SALC(**parameters)
    for x, y in zip(*drifting_stream(450), strict=True):
        learner.learn_one(x, y)
        twin.learn(x, y)
        assert learner.weights() == pytest.approx(twin.w, rel=1e-9)


def test_weights_that_underflow_are_dropped():
    learner = GDLC(eta=0.9, lambda_=1.0)
    learner.learn_many([{"once": 1}] + [{"always": 1}] * 500, [1] * 501)
    assert list(learner.weights()) == ["always"]
    assert learner.footprint().stored_features == 1


@given(seed=seeds, warm_up=st.integers(1, 40), min_errors=st.integers(0, 6))
def test_ddm_matches(seed, warm_up, min_errors):
    parameters = {"warm_up": warm_up, "min_errors": min_errors}
    detector, twin = DDM(**parameters), reference.DDM(**parameters)
    generator = random.Random(seed)
    for t in range(400):
        error = generator.random() < (0.6 if t // 100 % 2 else 0.05)
        assert detector.update(error).name.lower() == twin.update(error)


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("batch", [1, 7, 2500])
def test_the_wrapper_matches(kind, batch):
    xs, ys = drifting_stream(2500, flip_every=600, vocabulary=20)
    twin = reference.Retraining(lambda: reference.TWINS[kind](eta=0.1), reference.DDM())
    expected = [(twin.learn(x, y), len(twin.main.w)) for x, y in zip(xs, ys, strict=True)]

    learner, seen = Retraining(LEARNERS[kind](eta=0.1), DDM()), []
    for start in range(0, len(xs), batch):
        part = slice(start, start + batch)
        trace = learner.learn_rows(Rows.from_dicts(xs[part]), np.array(ys[part], np.int8))
        states = [DriftState(state).name.lower() for state in trace.drift]
        seen += zip(states, trace.nonzeros.tolist(), strict=True)

    assert seen == expected
    assert learner.drifts == [state for state, _ in expected].count("drift") >= 2
    assert learner.weights() == pytest.approx(twin.main.w, rel=1e-9)
