import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners import FTRL, SALC, Auto, Scaled
from learners.scaling.scaler import INTERCEPT, Scaler
from learners.sparse.rows import Rows


def scaler_after(xs, max_features=1000):
    scaler = Scaler(max_features)
    scaler.scale_and_learn(Rows.from_dicts(xs))
    return scaler


def scaled(scaler, x):
    return dict(zip([*x, INTERCEPT], scaler.scale(Rows.from_dicts([x])).values, strict=True))


def test_counts_get_damping_idf_and_one_length():
    scaler = scaler_after([{"word:the": 1}] * 99 + [{"word:the": 1, "word:rare": 1}])
    rows = sum(0.9999**age for age in range(100))
    the, rare = 2 * (1 - math.log(1 + rows) / math.log(2 + rows)), 1 - math.log(2, 2 + rows)
    length = math.sqrt(5 + the**2 + rare**2)
    assert scaled(scaler, {"word:the": 3, "word:rare": 1}) == pytest.approx(
        {"word:the": 8 * the / length, "word:rare": 8 * rare / length, INTERCEPT: 1.5}
    )


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (37, 0.5), (1.7e9, 1e4), (0, 1e-10)])
@pytest.mark.parametrize("wild_at", [None, 0, 1, 2, 3, 500])
def test_a_number_is_standardised_whatever_its_scale_and_despite_a_wild_one(
    centre, spread, wild_at
):
    values = np.random.default_rng(0).normal(centre, spread, 1500)
    if wild_at is not None:
        values[wild_at] = 1e30
    scaler = scaler_after([{"x": value} for value in values])
    found = [scaled(scaler, {"x": centre + z * spread})["x"] for z in (-1, 0, 1)]
    assert found == pytest.approx([-0.93, 0, 0.93], abs=0.12)


def test_a_heavy_tail_is_taken_on_a_log_scale():
    scaler = scaler_after([{"x": x} for x in np.random.default_rng(0).lognormal(5, 2, 2000)])
    steps = np.diff([scaled(scaler, {"x": math.exp(power)})["x"] for power in (3, 5, 7, 9)])
    assert steps.min() > 0.6 * steps.max()


@pytest.mark.parametrize("rows", [100, 20_000])
def test_a_clock_says_nothing_and_so_a_gap_in_time_upsets_nothing(rows):
    times = 1.7e9 + 60 * np.arange(rows) + np.random.default_rng(0).normal(0, 100, rows)
    scaler = scaler_after([{"at": time} for time in times])
    assert [scaled(scaler, {"at": time})["at"] for time in (1.6e9, times[-1], 1.8e9)] == [0, 0, 0]


def test_a_counter_says_nothing_but_a_drifting_measurement_does():
    noise = np.random.default_rng(0).normal(size=8000)
    xs = [{"id": t + 1, "level": 100 + t / 1000 + e} for t, e in enumerate(noise)]
    assert scaled(scaler_after(xs), {"id": 9000})["id"] == 0
    ys = np.sign(noise)
    assert (np.sign(Scaled(Auto()).learn_many(xs, ys)) == ys)[4000:].mean() > 0.95


@pytest.mark.parametrize(("low", "high"), [(650, 750), (2000, 50_000)])
def test_a_large_number_that_is_seldom_there_keeps_its_value(low, high):
    chance = np.random.default_rng(0)
    values = chance.normal(700, 50, 300) if low == 650 else chance.lognormal(9, 1.5, 300)
    scaler = scaler_after([x for value in values for x in [{"n": value}, *[{}] * 9]])
    assert scaled(scaler, {"n": high})["n"] > scaled(scaler, {"n": low})["n"] + 1


def test_a_common_word_stays_a_count():
    scaler = scaler_after([{"word:a": 1 + n % 5, "a": 1 + n % 5} for n in range(100)])
    low = scaled(scaler, {"word:a": 1, "a": 1})
    assert low["a"] < 0 < low["word:a"]


def test_a_column_that_was_constant_or_changes_its_unit_is_followed():
    chance = np.random.default_rng(0)
    values = [5.0] * 5000 + [*chance.normal(50_000, 1000, 15_000)]
    scaler = scaler_after([{"x": value} for value in values])
    assert scaled(scaler, {"x": 48_000})["x"] < -0.5 < 0.5 < scaled(scaler, {"x": 52_000})["x"]


def test_features_never_seen_change_no_other_value():
    scaler = scaler_after([{"word:a": 1, "n": n} for n in range(20)] + [{"word:b": 1}])
    x = {"word:b": 2, "n": 3}
    assert scaled(scaler, x).items() <= scaled(scaler, x | {"word:new": 9, "m": 1e9}).items()


def test_the_cap_keeps_the_common_features():
    scaler = scaler_after([{"n": n % 10, f"word:{n}": 1} for n in range(1000)], max_features=5)
    assert scaler.footprint().stored_features == 5
    assert scaled(scaler, {"n": 0})["n"] < -1


@given(st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0, 1, 5e-324, 1e30]), max_size=40))
def test_every_value_comes_out_bounded(values):
    rows = Rows.from_dicts([{"x": value, "y": -value} for value in values * 3])
    assert (np.abs(Scaler(9).scale_and_learn(rows).values) <= 8).all()


@pytest.mark.parametrize("kind", [Auto, SALC, FTRL])
def test_any_learner_finds_a_rule_among_raw_columns(kind):
    chance = np.random.default_rng(0)
    amounts, ages = chance.lognormal(4, 2, 3000), chance.normal(45, 10, 3000).round()
    xs = [
        {"amount": amount, "age": age, "time": 1.7e9 + 60 * t, "noise": chance.normal(0, 1e6)}
        for t, (amount, age) in enumerate(zip(amounts, ages, strict=True))
    ]
    ys = np.where(np.log(amounts) - ages / 5 > -4, 1, -1)
    raw, own = (np.sign(learner.learn_many(xs, ys)) == ys for learner in (kind(), Scaled(kind())))
    assert own[1000:].mean() > 0.93 > 0.75 > raw[1000:].mean()
