"""Each kernel against its literal twin."""

import inspect
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learners import GDLC, SALC, DriftState, Retraining
from learners.registry import DETECTORS, LEARNERS
from learners.sparse.rows import PackedRow, Rows
from tests import reference
from tests.reference.linear import combination
from tests.support.streams import drifting_stream

seeds = st.integers(0, 10**6)
caps = st.sampled_from([3, 20, 10**6])
eta, lambda_ = st.floats(0.001, 0.9), st.floats(0.001, 1)
# Multiples of an irrational number, so that rounding decides no tie.
shrinkage = st.integers(0, 40).map(lambda k: k * math.pi / 400)
ball = {"radius": st.floats(0.5, 20), "dimension": st.sampled_from([1, 5, 12, 70])}
horizon = st.sampled_from([1, 100, 10**9])
PARAMETERS = {
    "auto": {},
    "salc": {"eta": eta, "lambda_": lambda_, "rho": st.floats(0, 50), "kappa": st.integers(1, 12)},
    "gd_lc": {
        "eta": eta,
        "lambda_": lambda_,
        "schedule": st.sampled_from(["constant", "inverse_sqrt", "inverse"]),
    },
    "spa": {"lambda_": st.just(0) | st.floats(0.001, 100)},
    "trungrad": {
        "eta": eta,
        "g": shrinkage,
        "K": st.integers(1, 7),
        "theta": st.none() | st.floats(0.001, 1),
    },
    "fobos": {"eta": eta, "gamma": shrinkage},
    "proj_l1": {"eta": eta, "r": st.floats(0.01, 20)},
    "ofs": {"eta": eta, "lambda_": lambda_, "B": st.integers(1, 70)},
    "ftrl": {
        "alpha": st.floats(0.01, 2),
        "beta": st.floats(0.01, 2),
        "lambda1": st.floats(0, 2),
        "lambda2": st.floats(0, 2),
    },
    "boa": ball | {"horizon": horizon},
    "squint": ball,
    "boa_grid": ball | {"dimension": st.integers(1, 3), "m": st.integers(1, 5), "horizon": horizon},
    "boa_plus": ball
    | {
        "lambda_": st.floats(0.05, 1),
        "leader": st.sampled_from(["streaming", "exact"]),
        "max_history": st.sampled_from([40, 10**6]),
        "rates": st.sampled_from(["self_tuned", "grid"]),
    },
    "saboa": ball | {"average": st.sampled_from(["previous_epoch", "all_rounds"])},
    "ddm": {"warm_up": st.integers(1, 40), "min_errors": st.integers(0, 6)},
    "adwin": {
        "delta": st.floats(0.0001, 0.1),
        "warning_delta": st.floats(0.1, 1),
        "clock": st.integers(2, 9),
    },
}
# Names that only their last byte, or their length, tells apart.
NAMES = [*"abc", "é", "9", "10", "", *(f"a long shared prefix {n}" for n in range(12))]
NAMES += ["x" * 200 + "a", "x" * 200 + "b", "w" * 300]


def test_everything_in_the_registry_has_a_twin_with_its_defaults():
    assert reference.TWINS.keys() == LEARNERS.keys() | DETECTORS.keys()
    for kind, implementation in (LEARNERS | DETECTORS).items():
        ours, twins = (defaults_of(c) for c in (implementation, reference.TWINS[kind]))
        assert ours == twins


def defaults_of(implementation):
    parameters = inspect.signature(implementation).parameters
    return {name: parameters[name].default for name in parameters.keys() - {"max_weights"}}


@pytest.mark.parametrize("kind", LEARNERS)
@settings(max_examples=40)
@given(data=st.data(), seed=seeds, cap=caps)
def test_weights_match_after_every_round(kind, data, seed, cap):
    parameters = data.draw(st.fixed_dictionaries(PARAMETERS[kind])) | {"max_weights": cap}
    learner, twin = LEARNERS[kind](**parameters), reference.TWINS[kind](**parameters)
    # `auto` keeps single precision, whose last bit may be rounded either way.
    rel, of_score, of_weight = (1e-5, 1e-6, 1e-6) if kind == "auto" else (1e-9, 1e-9, 1e-10)
    for t, (x, y) in enumerate(zip(*drifting_stream(60, seed=seed, flip_every=25), strict=True)):
        x = {name: value / 2 for name, value in x.items() if t % 20 != 19}  # and some rows empty
        assert learner.learn_one(x, y) == pytest.approx(twin.score(x), rel=rel, abs=of_score)
        twin.learn(x, y)
        weights = twin.w
        assert learner.weights() == pytest.approx(weights, rel=rel, abs=of_weight)
        assert learner.nonzero_weights == len(weights)
        assert learner.footprint().stored_features == twin.stored
        if t == 40 and cap == 20 and hasattr(twin, "limit_weights"):  # the ball has its own test
            learner.limit_weights(5)
            twin.limit_weights(5)


@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("salc", {"eta": [0.25], "lambda_": [0], "epsilon": [0, 0.25, 0.5, 1], "kappa": [1, 2, 4]}),
        ("spa", {"lambda_": [0]}),
        ("trungrad", {"eta": [0.25], "g": [0, 0.25], "K": [1, 2, 4], "theta": [None, 0.25, 0.5]}),
        ("fobos", {"eta": [0.25], "gamma": [0, 0.125, 1]}),
    ],
)
@settings(max_examples=30)
@given(seed=seeds, cap=caps)
def test_ties_and_cancellations_match_exactly(kind, choices, seed, cap):
    # Powers of two without decay: the arithmetic is exact, and equal magnitudes are the rule.
    generator = random.Random(seed)
    parameters = {name: generator.choice(values) for name, values in choices.items()}
    learner, twin = (
        c(**parameters, max_weights=cap) for c in (LEARNERS[kind], reference.TWINS[kind])
    )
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


@pytest.mark.parametrize(
    ("kind", "parameters", "has_ties"),
    [
        ("salc", {"eta": 0.25, "lambda_": 0, "epsilon": 1}, True),
        ("spa", {"lambda_": 0}, True),
        ("fobos", {"eta": 0.25, "gamma": 1 / 32}, True),
        ("salc", {"eta": 0.1, "lambda_": 0.3, "epsilon": math.pi / 10}, False),
        ("proj_l1", {"eta": 0.1, "r": 20 * math.pi}, False),
        ("ftrl", {}, False),
        ("auto", {}, False),
    ],
)
def test_a_vector_that_outgrows_its_heap_loses_the_same_weights(kind, parameters, has_ties):
    learner, twin = (
        c(**parameters, max_weights=500) for c in (LEARNERS[kind], reference.TWINS[kind])
    )
    xs, ys = drifting_stream(150, vocabulary=1500, width=40)
    if has_ties:
        xs = [{name: math.ceil(value) for name, value in x.items()} for x in xs]
    ceilings = set()
    for x, y in zip(xs, ys, strict=True):
        learner.learn_one(x, y)
        twin.learn(x, y)
        ceilings.add(learner._weights.vector.header["ceiling"])
    assert learner.weights() == pytest.approx(twin.w, rel=1e-9, abs=1e-10)
    assert len(ceilings) > 1


@settings(max_examples=30)
@given(seed=seeds)
def test_a_row_that_repeats_a_name_counts_their_sum(seed):
    generator, parameters = random.Random(seed), {"eta": 0.25, "lambda_": 0, "epsilon": 0.5}
    learner, twin = SALC(**parameters), reference.SALC(**parameters)
    for y in generator.choices([-1, 1], k=40):
        halves = [{name: generator.randint(-2, 2) for name in NAMES[:9]} for _ in range(2)]
        row = PackedRow(*map(bytes.__add__, *map(PackedRow.from_dict, halves)))
        learner.learn_rows(Rows.from_packed([row]), np.array([y], float))
        twin.learn(combination(1, halves[0], 1, halves[1]), y)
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


@pytest.mark.parametrize("kind", DETECTORS)
@settings(max_examples=25)
@given(data=st.data(), seed=seeds)
def test_a_detector_matches(kind, data, seed):
    parameters = data.draw(st.fixed_dictionaries(PARAMETERS[kind]))
    detector, twin = DETECTORS[kind](**parameters), reference.TWINS[kind](**parameters)
    generator = random.Random(seed)
    for t in range(500):
        error = generator.random() < (0.7 if t // 100 % 2 == 0 else 0.05)
        assert detector.update(error).name.lower() == twin.update(error)


@pytest.mark.parametrize(
    ("kind", "detector"),
    [*((k, "adwin" if k == "auto" else "ddm") for k in LEARNERS), ("salc", "adwin")],
)
def test_the_wrapper_matches(kind, detector):
    wishes = {"eta": 0.1, "g": math.pi / 100, "gamma": math.pi / 100, "dimension": 3, "m": 4}
    parameters = {name: wishes[name] for name in wishes.keys() & PARAMETERS[kind].keys()}
    eager = {"min_errors": 5, "drift_level": 3} if detector == "ddm" else {"delta": 0.2}
    d = parameters.get("dimension", 20)
    xs, ys = drifting_stream(2500, seed=4, flip_every=600, vocabulary=d, width=min(d - 1, 8))
    twin = reference.Retraining(
        lambda: reference.TWINS[kind](**parameters), reference.TWINS[detector](**eager)
    )
    expected = [(twin.learn(x, y), len(twin.main.w)) for x, y in zip(xs, ys, strict=True)]

    for batch in (1, 7, 2500):
        learner, seen = Retraining(LEARNERS[kind](**parameters), DETECTORS[detector](**eager)), []
        for start in range(0, len(xs), batch):
            part = slice(start, start + batch)
            trace = learner.learn_rows(Rows.from_dicts(xs[part]), np.array(ys[part], float))
            states = [DriftState(state).name.lower() for state in trace.drift]
            seen += zip(states, trace.nonzeros.tolist(), strict=True)

        assert seen == expected
        assert learner.drifts == [state for state, _ in expected].count("drift") >= 1
        assert learner.weights() == pytest.approx(twin.main.w, rel=1e-9)
