"""What `auto` adds to the shared checks."""

import numpy as np
import pytest

from learners import Auto, DriftState, Scaled
from learners.sparse.rows import Rows
from tests.support.streams import drifting_stream


def drifts_of(xs, ys, learner=None):
    trace = (learner or Scaled(Auto())).learn_rows(Rows.from_dicts(xs), np.array(ys, float))
    return np.flatnonzero(trace.drift == DriftState.DRIFT).tolist()


def test_it_recovers_from_a_reversal_within_fifty_labels():
    xs, ys = drifting_stream(2300, flip_every=2000, noise=0)
    right = np.sign(Scaled(Auto()).learn_many(xs, ys)) == ys
    assert right[2050:].mean() > right[1500:2000].mean() - 0.05 > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_each_change_is_reported_once_and_soon(seed):
    drifts = drifts_of(*drifting_stream(4000, seed=seed, flip_every=1000))
    assert [(row // 1000, row % 1000 < 100) for row in drifts] == [(1, True), (2, True), (3, True)]


def test_a_new_concept_that_is_no_reversal_is_reported():
    (xs, ys), (later_xs, later_ys) = (drifting_stream(1500, seed=seed) for seed in (1, 2))
    assert [row // 250 for row in drifts_of(xs + later_xs, ys + later_ys)] == [6]


@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_a_long_quiet_stream_has_no_drift_and_stays_accurate(noise):
    xs, ys = drifting_stream(20_000, noise=noise)
    learner = Scaled(Auto())
    assert drifts_of(xs[:-2000], ys[:-2000], learner) == []
    assert (np.sign(learner.learn_many(xs[-2000:], ys[-2000:])) == ys[-2000:]).mean() > 0.9 - noise


def test_it_can_change_its_mind_after_a_long_time_without_a_mistake():
    learner, xs = Auto(), [{"a": 1}, {"b": 1}]
    learner.learn_many(xs * 100_000, [1, -1] * 100_000)
    learner.learn_many(xs * 15, [-1, 1] * 15)
    assert learner.predict_many(xs).tolist() == [-1, 1]


@pytest.mark.parametrize("wild", [1e6, 1e29])
def test_one_wild_row_does_little_harm_even_unscaled(wild):
    xs, ys = drifting_stream(2000)
    calm = (np.sign(Auto().learn_many(xs, ys)) == ys)[1001:].mean()
    xs[1000] = {name: -wild * value for name, value in xs[1000].items()}
    assert (np.sign(Auto().learn_many(xs, ys)) == ys)[1001:].mean() > calm - 0.02


def test_only_the_ratios_of_weights_matter():
    xs, ys = drifting_stream(500)
    weights = np.where(np.array(ys) > 0, 3.0, 1.0)
    light, heavy = (Auto().learn_many(xs, ys, factor * weights) for factor in (1e-3, 1e3))
    assert light == pytest.approx(heavy, abs=1e-4)


@pytest.mark.parametrize("row", [0, 500])
def test_one_wild_weight_does_not_stop_it_following_drift(row):
    (xs, ys), weights = drifting_stream(4000, flip_every=1000), np.ones(4000)
    calm = (np.sign(Auto().learn_many(xs, ys)) == ys)[1000:].mean()
    weights[row] = 1e6
    assert (np.sign(Auto().learn_many(xs, ys, weights)) == ys)[1000:].mean() > calm - 0.01


@pytest.mark.parametrize("cap", [1000, 30_000])
def test_memory_is_within_the_manuals_formula(cap):
    learner, name_bytes, width = Scaled(Auto(max_weights=cap), max_weights=cap), 15, 500
    for row in range(4 * cap // width):
        learner.learn_one({f"word:{row:05}{j:05}": 1 for j in range(width)}, 1 - 2 * (row % 2))
        assert learner.footprint().nbytes <= (cap + width) * (690 + 4 * name_bytes)
    assert learner.footprint().nbytes > cap * 300
