"""One set of checks for every learner in the registry, plain and under each detector."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from learners import DDM, GDLC, SALC, Retraining
from learners.registry import DETECTORS, LEARNERS
from tests.support.streams import drifting_stream


@pytest.fixture(params=[(k, d) for k in LEARNERS for d in [None, *DETECTORS]], ids=str)
def new(request):
    kind, detector = request.param

    def new_learner(**parameters):
        learner = LEARNERS[kind](**parameters)
        return Retraining(learner, DETECTORS[detector]()) if detector else learner

    return new_learner


def test_it_predicts_before_any_learning(new):
    learner = new()
    assert (learner.score_one({"a": 1}), learner.predict_one({"a": 1})) == (0, -1)
    assert (learner.weights(), learner.nonzero_weights) == ({}, 0)
    assert len(learner.learn_many([], [])) == len(learner.score_many([])) == 0


def test_predicting_changes_nothing(new):
    quiet, asked = new(), new()
    for x, y in zip(*drifting_stream(200), strict=True):
        asked.predict_one({**x, "unseen": 1e20})
        assert asked.learn_one(x, y) == quiet.learn_one(x, y)
    assert asked.weights() == quiet.weights()
    assert asked.footprint() == quiet.footprint()


def test_a_batch_equals_its_rows_one_by_one(new):
    xs, ys = drifting_stream(1500, flip_every=400)
    single, batched = new(max_weights=40), new(max_weights=40)
    scores = [single.learn_one(x, y) for x, y in zip(xs, ys, strict=True)]
    assert batched.learn_many(xs, ys).tolist() == scores
    assert batched.weights() == single.weights()


def test_the_order_of_features_does_not_matter(new):
    xs, ys = drifting_stream(300)
    forward, backward = new(), new()
    forward.learn_many(xs, ys)
    backward.learn_many([dict(reversed(x.items())) for x in xs], ys)
    assert backward.weights() == pytest.approx(forward.weights())


@pytest.mark.parametrize("width", [30, 2**40])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_equals_dicts(new, form, width):
    generator = np.random.default_rng(0)
    counts, ys = generator.poisson(0.3, (300, 30)), generator.choice([-1, 1], 300)
    xs = [{str(j): count for j, count in enumerate(row) if count} for row in counts]
    matrix = form((counts[counts > 0], counts.nonzero()), shape=(300, width))
    by_dict, by_matrix = new(max_weights=20), new(max_weights=20)
    assert by_matrix.learn_many(matrix, ys).tolist() == by_dict.learn_many(xs, ys).tolist()
    assert by_matrix.weights() == by_dict.weights()
    assert by_matrix.score_many(matrix).tolist() == by_dict.score_many(xs).tolist()


def test_a_row_may_repeat_a_column(new):
    entries = ([2.0, 1, 3, -2, -1, -1, 1], [0, 1, 2, 0, 2, 1, 1], [0, 7])
    learner = new()
    learner.learn_many(sparse.csr_array(entries, shape=(1, 3)), [1])
    assert learner.weights() == pytest.approx({"2": 0.02, "1": 0.01})
    learner.limit_weights(1)
    assert list(learner.weights()) == ["2"]


def test_it_resumes_bit_for_bit(new):
    xs, ys = drifting_stream(900, flip_every=300)
    straight, resumed = new(max_weights=50), new(max_weights=50)
    expected, scores = straight.learn_many(xs, ys).tolist(), []
    for start in range(0, 900, 9):
        state, resumed = resumed.state(), resumed.fresh()
        resumed.restore(state)
        scores += resumed.learn_many(xs[start : start + 9], ys[start : start + 9]).tolist()
    assert scores == expected
    assert resumed.weights() == straight.weights()
    assert resumed.footprint().capped_weights == straight.footprint().capped_weights


def test_memory_levels_off_and_frequent_features_survive(new):
    learner, sizes = new(max_weights=1000), []
    for batch in range(100):  # a million words that occur once each
        ys = [1, -1] * 100
        xs = [
            {"good" if y > 0 else "bad": 1} | {f"{batch}.{i}.{j}": 0.5 for j in range(50)}
            for i, y in enumerate(ys)
        ]
        learner.learn_many(xs, ys)
        sizes.append(learner.footprint().nbytes)
        assert learner.footprint().stored_features == learner.nonzero_weights <= 1000
    assert max(sizes[50:]) <= max(sizes[:50])
    assert learner.weights(2).keys() == {"good", "bad"}


def test_neither_a_large_batch_nor_a_lowered_cap_leaves_large_arrays(new):
    xs = [{f"{i}.{j}": 1 for j in range(1000)} for i in range(600)]
    capped, lowered = new(max_weights=100), new()
    for learner in (capped, lowered):
        learner.learn_many(xs, [1] * len(xs))
    assert capped.footprint().nbytes < lowered.footprint().nbytes / 4
    lowered.limit_weights(100)
    assert lowered.weights() == capped.weights()
    assert lowered.footprint().nbytes < 20_000


def test_the_largest_values_give_finite_results(new):
    learner = new(eta=1e30, lambda_=0)
    scores = learner.learn_many([{"a": 1e30, "b": -1e30, "c": 5e-324}] * 99, [1, -1, -1] * 33)
    assert np.isfinite([*scores, *learner.weights().values()]).all()


@pytest.mark.parametrize(
    ("xs", "ys", "message"),
    [
        ([{"a": 1}, {"b": math.nan}], [1, 1], "'b' is nan"),
        ([{"a": 1e200}], [1], "at most 1e\\+30"),
        ([{"a": 1}], [0], "-1 or \\+1, not 0"),
        ([{"a": 1}], ["spam"], "-1 or \\+1, not 'spam'"),
        ([{"a": 1}], [1, 1], "expected 1 labels"),
        ([{7: 1}], [1], "must be strings"),
        (np.ones((1, 2)), [1], "not ndarray"),
        (sparse.csr_array([[0, math.inf]]), [1], "'1' is inf"),
        (sparse.csr_array(([1.0], [5], [0, 1]), shape=(1, 1)), [1], "outside its shape"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(new, xs, ys, message):
    learner = new()
    with pytest.raises((ValueError, TypeError), match=message):
        learner.learn_many(xs, ys)
    assert learner.footprint().stored_features == 0


@pytest.mark.parametrize(
    ("kind", "parameters", "message"),
    [
        (SALC, {"eta": 0}, "eta must be a number from"),
        (SALC, {"eta": math.nan}, "eta must be a number from"),
        (SALC, {"eta": 100}, "below 1/lambda"),
        (SALC, {"rho": 1, "epsilon": 1}, "not both"),
        (SALC, {"kappa": 1.5}, "kappa must be an integer"),
        (GDLC, {"schedule": "root"}, "schedule must be one of"),
        (GDLC, {"schedule": "inverse", "lambda_": 0}, "needs a lambda"),
        (DDM, {"warning_level": 4}, "above drift_level"),
    ],
)
def test_bad_parameters_are_named(kind, parameters, message):
    with pytest.raises(ValueError, match=message):
        kind(**parameters)


def test_the_package_works_alone():
    script = "import sys, learners; print({'app', 'pydantic', 'fastapi'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
