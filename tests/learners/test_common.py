"""One set of checks for every learner in the registry, plain and under each detector."""

import itertools
import math
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from scipy import sparse

from app.model.records import decode_record, encode_record
from learners import ADWIN, DDM, FTRL, GDLC, OFS, SABOA, SALC, BOAGrid, Retraining, Scaled, Squint
from learners.registry import DETECTORS, LEARNERS
from tests.support.streams import drifting_stream


def maker(kind, detector=None, *, scaled=False):
    def new_learner(**parameters):
        learner = LEARNERS[kind](**parameters)
        learner = Retraining(learner, DETECTORS[detector]()) if detector else learner
        return Scaled(learner, **parameters) if scaled else learner

    return new_learner


@pytest.fixture(params=[(k, d) for k in LEARNERS for d in [None, *DETECTORS]], ids=str)
def new(request):
    return maker(*request.param)


@pytest.fixture(params=[*((kind, None) for kind in LEARNERS), ("salc", "ddm")], ids=str)
def new_once(request):
    """For slow checks, and those in which a detector has no part."""
    return maker(*request.param)


@pytest.mark.parametrize("wrapped", [("auto", None), ("salc", "ddm"), ("boa", None)], ids=str)
def test_a_scaled_learner_passes_the_checks_that_do_not_read_its_weights_as_raw(wrapped):
    new = maker(*wrapped, scaled=True)
    test_it_predicts_before_any_learning(new)
    test_predicting_changes_nothing(new)
    test_a_batch_equals_its_rows_one_by_one(new)
    test_a_sparse_matrix_equals_dicts(new, sparse.csr_array, 30)
    test_it_resumes_bit_for_bit(new)


def test_a_scaled_learners_memory_levels_off():
    test_memory_levels_off_and_a_frequent_feature_survives(maker("auto", scaled=True))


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
    xs, ys = drifting_stream(1100, flip_every=400)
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
def test_a_sparse_matrix_equals_dicts(new_once, form, width):
    generator = np.random.default_rng(0)
    counts, ys = generator.poisson(0.3, (300, 30)), generator.choice([-1, 1], 300)
    xs = [{str(j): count for j, count in enumerate(row) if count} for row in counts]
    matrix = form((counts[counts > 0], counts.nonzero()), shape=(300, width))
    by_dict, by_matrix = new_once(max_weights=20), new_once(max_weights=20)
    assert by_matrix.learn_many(matrix, ys).tolist() == by_dict.learn_many(xs, ys).tolist()
    assert by_matrix.weights() == by_dict.weights()
    assert by_matrix.score_many(matrix).tolist() == by_dict.score_many(xs).tolist()


def test_a_row_may_repeat_a_column(new_once):
    entries = ([8.0, 1, 3, -8, -1, -1, 4], [0, 1, 2, 0, 2, 1, 1], [0, 7])
    repeated, summed = new_once(), new_once()
    for _ in range(3):
        repeated.learn_many(sparse.csr_array(entries, shape=(1, 3)), [1])
        summed.learn_one({"1": 4, "2": 2}, 1)
    assert repeated.weights() == summed.weights()
    assert repeated.weights().keys() == {"1", "2"}


def test_scores_are_those_of_the_weights_and_their_count_is_exact(new):
    learner = new()
    learner.learn_many(*drifting_stream(700, flip_every=400))
    weights = learner.weights()
    assert learner.nonzero_weights == len(weights) > 0
    assert learner.score_many([{name: 1} for name in weights]).tolist() == [*weights.values()]


def test_it_learns_a_plain_rule_and_a_detector_lets_it_follow_a_reversal(new):
    learner, xs = new(), [{"a": 1}, {"b": 1}] * 300
    learner.learn_many(xs, [1, -1] * 300)
    assert learner.predict_many(xs[:2]).tolist() == [1, -1]
    if isinstance(learner, Retraining):
        learner.learn_many(xs[:200], [-1, 1] * 100)
        assert learner.predict_many(xs[:2]).tolist() == [-1, 1]


def test_it_resumes_bit_for_bit(new):
    xs, ys = drifting_stream(900, flip_every=300)
    straight, resumed = new(max_weights=50), new(max_weights=50)
    expected, scores = straight.learn_many(xs, ys).tolist(), []
    for start in range(0, 900, 9):
        state, resumed = resumed.state(), resumed.fresh()
        resumed.restore(decode_record(encode_record(state), dict))
        scores += resumed.learn_many(xs[start : start + 9], ys[start : start + 9]).tolist()
    assert scores == expected
    assert resumed.weights() == straight.weights()
    assert resumed.footprint().capped_weights == straight.footprint().capped_weights


def test_memory_levels_off_and_a_frequent_feature_survives(new_once):
    learner, sizes, ys = new_once(max_weights=300), [], [1, -1] * 20
    for batch in range(100):  # a million words that occur once each
        xs = [
            {"sign": y} | {f"{batch}.{i}.{j}": 0.05 for j in range(250)} for i, y in enumerate(ys)
        ]
        learner.learn_many(xs, ys)
        sizes.append(learner.footprint().nbytes)
        assert learner.nonzero_weights <= learner.footprint().stored_features <= 300
    assert max(sizes[60:]) <= max(sizes[:60])
    assert list(learner.weights(1)) == ["sign"]


def test_a_lowered_cap_keeps_the_largest_weights_and_frees_memory(new_once):
    learner = new_once()
    x, rare = {"a": 0.9, "b": 0.8}, {f"r{j}": 0.1 for j in range(9000)}
    learner.learn_many([x | rare] + [x] * 200, [1] * 201)
    before = learner.footprint()
    learner.limit_weights(2)
    assert learner.weights().keys() == {"a", "b"}
    assert learner.nonzero_weights == learner.footprint().stored_features == 2
    assert learner.footprint().capped_weights == before.capped_weights + before.stored_features - 2
    assert learner.footprint().nbytes < learner.fresh().footprint().nbytes + 10_000

    resumed, (xs, ys) = learner.fresh(), drifting_stream(40)
    resumed.restore(learner.state())
    xs = [{"a": 1, **x} for x in xs]
    assert resumed.learn_many(xs, ys).tolist() == learner.learn_many(xs, ys).tolist()


def test_a_large_batch_leaves_no_large_arrays():
    xs = [{f"{i}.{j}": 1 for j in range(1000)} for i in range(600)]
    capped, free = SALC(max_weights=100), SALC()
    for learner in (capped, free):
        learner.learn_many(xs, [1] * len(xs))
    assert capped.footprint().nbytes < free.footprint().nbytes / 4


@pytest.mark.parametrize("kind", LEARNERS)
def test_extreme_values_and_parameters_give_finite_results(kind):
    ranges = {
        declared.name: (declared.metadata["minimum"], declared.default, 1e30)
        for declared in fields(LEARNERS[kind])
        if "minimum" in declared.metadata and declared.type is not int
    }
    xs = [{"a": 1e30, "b": -1e30, "c": 5e-324}, {"a": 1, "c": 1e-170}, {"b": 1e-20}, {}] * 18
    tried = 0
    for values in itertools.product(*ranges.values()):
        try:
            learner = LEARNERS[kind](**dict(zip(ranges, values, strict=True)))
        except ValueError:
            continue
        scores, weights = learner.learn_many(xs, [1, -1, -1] * 24), learner.weights()
        assert np.isfinite([*scores, *weights.values()]).all(), values
        assert learner.nonzero_weights == np.count_nonzero([*weights.values()]), values
        tried += 1
    assert tried >= min(3, 3 ** len(ranges))


@pytest.mark.parametrize("kind", LEARNERS)
def test_narrow_numpy_parameters_mean_what_plain_ones_do(kind):
    wishes = {"dimension": 3 if kind == "boa_grid" else 100, "radius": 100, "K": 100, "m": 3}
    plain = {f.name: wishes[f.name] for f in fields(LEARNERS[kind]) if f.name in wishes}
    plain["max_weights"] = 100
    narrow = {name: np.int8(value) for name, value in plain.items()}
    first, second = (LEARNERS[kind](**p).learn_many(*drifting_stream(200)) for p in (plain, narrow))
    assert first.tolist() == second.tolist()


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
def test_bad_input_is_named_and_changes_nothing(new_once, xs, ys, message):
    learner = new_once()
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
        (OFS, {"eta": 100}, "below 1/lambda"),
        (FTRL, {"beta": 0, "lambda2": 0}, "beta or lambda2 must be"),
        (Squint, {"dimension": 100_001}, "dimension must be an integer from 1 to 100,000"),
        (BOAGrid, {"dimension": 5, "m": 20}, "would have 982,729 points"),
        (SABOA, {"average": "last"}, "average must be one of"),
        (DDM, {"warning_level": 5}, "above drift_level"),
        (ADWIN, {"delta": 0.6}, "below delta"),
    ],
)
def test_bad_parameters_are_named(kind, parameters, message):
    with pytest.raises(ValueError, match=message):
        kind(**parameters)


def test_the_package_works_alone():
    script = "import sys, learners; print({'app', 'pydantic', 'fastapi'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
