import numpy as np
import pytest

from learners import Auto, Scaled
from learners.scaling.scaler import Scaler
from learners.sparse.rows import Rows

ROWS = 3000


def table(seed=0):
    """A narrow column, one around 0 and a heavy-tailed one, which all bear on the label."""
    chance = np.random.default_rng(seed)
    z = chance.normal(size=(ROWS, 3))
    xs = [{"narrow": 50 + 10 * a, "signed": b, "heavy": np.exp(4 + 1.5 * c)} for a, b, c in z]
    return xs, np.where(z @ [2, 2, 2] + chance.normal(0, 0.7, ROWS) > 0, 1, -1)


def replaced(xs, field, values):
    """`values` is by row. None stands for null."""
    changed = [dict(x) for x in xs]
    for n, value in values.items():
        del changed[n][field]
        changed[n] |= {f"{field}=null": 1} if value is None else {field: value}
    return changed


def accuracy(xs, ys, since=ROWS // 2):
    return (np.sign(Scaled(Auto()).learn_many(xs, ys)) == ys)[since:].mean()


def loss_against_null(field, values, since=ROWS // 2):
    xs, ys = table()
    with_null = accuracy(replaced(xs, field, dict.fromkeys(values)), ys, since)
    return with_null - accuracy(replaced(xs, field, values), ys, since)


def scaler_after(values):
    scaler = Scaler(100)
    scaler.scale_and_learn(Rows.from_dicts([{"x": value} for value in values]))
    return scaler


def seen(scaler, value):
    rows = scaler.scale(Rows.from_dicts([{"x": value}]))
    return rows.names.encoded(rows.columns.astype(np.int64))[0].decode(), rows.values[0]


@pytest.mark.parametrize("start", [0, 1000])
@pytest.mark.parametrize("share", [0.01, 0.05, 0.3])
@pytest.mark.parametrize(
    ("field", "sentinels"),
    [
        *[("narrow", s) for s in ([-999], [9999], [-1], [1e9], [777], [-999, -9999], [-5e5, 1e30])],
        *[("signed", s) for s in ([-999], [1e9], [777, -888])],
        *[("heavy", s) for s in ([-999], [9999], [-1], [1e9])],
    ],
    ids=str,
)
def test_a_sentinel_costs_no_more_than_null(field, sentinels, share, start):
    chance = np.random.default_rng(1)
    values = {n: chance.choice(sentinels) for n in range(start, ROWS) if chance.random() < share}
    assert loss_against_null(field, values) < 0.02


@pytest.mark.parametrize("field", ["narrow", "signed", "heavy"])
def test_wild_values_that_all_differ_cost_no_more_than_null(field):
    chance = np.random.default_rng(1)
    values = {n: 10 ** chance.uniform(8, 20) for n in range(ROWS) if chance.random() < 0.2}
    assert loss_against_null(field, values) < 0.02


@pytest.mark.parametrize("rows", [range(2), range(5), range(10), range(0, 20, 3)], ids=str)
@pytest.mark.parametrize("size", [1e4, 1e12])
def test_huge_values_at_the_start_do_not_disable_a_column(rows, size):
    chance = np.random.default_rng(1)
    scaler = scaler_after(
        [size * chance.uniform(1, 9) if n in rows else chance.normal(50, 10) for n in range(200)]
    )
    assert [seen(scaler, x)[1] for x in (40, 60)] == pytest.approx([-0.93, 0.93], abs=0.25)


def test_a_sentinel_is_named_and_what_it_tells_is_learned():
    xs, ys = table()
    values = {n: -999 if ys[n] > 0 else 1e9 for n in range(0, ROWS, 10)}
    learner = Scaled(Auto())
    learner.learn_many(replaced(xs, "narrow", values), ys)
    weights = learner.weights()
    assert weights["\\sentinel:narrow=-999"] > 0 > weights["\\sentinel:narrow=1000000000"]


@pytest.mark.parametrize("seed", range(10))
def test_minus_one_is_a_sentinel_however_it_starts_and_despite_stray_negatives(seed):
    chance = np.random.default_rng(seed)
    ages = np.where(chance.random(1000) < 0.3, -1, chance.integers(18, 90, 1000))
    scaler = scaler_after([-1, -1, *ages, *range(-12, -2)])
    assert seen(scaler, -1)[0] == "\\sentinel:x=-1"


def test_a_rare_large_value_stays_large_but_a_first_negative_sentinel_does_not():
    scaler = scaler_after(np.random.default_rng(0).normal(50, 10, 500))
    assert seen(scaler, 9999) == seen(scaler, 1e9) == ("x", pytest.approx(6, abs=0.2))
    assert seen(scaler, -999)[0] == "\\sentinel:x=-999"


@pytest.mark.parametrize(
    ("make", "common"),
    [
        (lambda z: np.where(z > 0.3, np.exp(3 * z), 0), 0),
        (lambda z: np.minimum(50 + 10 * z, 60), 60),
        (lambda z: np.round(2 * z), -1),
        (np.sign, -1),
        (lambda z: 1.0 * (np.arange(len(z)) % 1500 < 1400), 0),
    ],
    ids=["zero-inflated", "capped", "signed", "sign", "flag in runs"],
)
def test_a_legitimate_common_value_stays_a_number(make, common):
    scaler = scaler_after(make(np.random.default_rng(0).normal(size=ROWS)))
    assert seen(scaler, common)[0] == "x"


@pytest.mark.parametrize(("share", "common"), [(0.7, 0), (0.2, 0), (0.2, 9999)])
def test_a_common_value_far_from_the_rest_is_learned_and_so_is_the_rest(share, common):
    chance = np.random.default_rng(0)
    values = np.where(chance.random(ROWS) < share, common, chance.normal(100, 5, ROWS))
    ys = np.where((values == common) | (values < 100), 1, -1)
    assert accuracy([{"x": value} for value in values], ys) > 0.97


@pytest.mark.parametrize(
    ("factor", "offset"), [(100, 0), (0.01, 0), (1e-9, 0), (1, 500), (1, -500)]
)
def test_a_change_of_level_or_unit_is_followed(factor, offset):
    xs, ys = table()
    values = {n: factor * xs[n]["narrow"] + offset for n in range(1500, ROWS)}
    assert accuracy(replaced(xs, "narrow", values), ys, 1800) > accuracy(xs, ys, 1800) - 0.02


def test_a_long_outage_leaves_the_scaling_as_it_was():
    values = np.random.default_rng(0).normal(50, 10, 1000)
    scaler = scaler_after([*values, *[1e6] * 500, 50])
    assert seen(scaler, 60)[1] - seen(scaler, 40)[1] == pytest.approx(2 * 0.93, abs=0.1)


@pytest.mark.parametrize("deviations", [3, 5, -5, 9, -30, 1e6, 1e25])
@pytest.mark.parametrize("growth", [1, 1.001, 1.5, -1])
def test_ten_wild_values_hardly_move_the_scaling(deviations, growth):
    values = np.random.default_rng(0).normal(50, 10, 1000)
    wild = [50 + 10 * deviations * growth**n for n in range(10)]
    before, after = scaler_after(values), scaler_after([*values, *wild])
    for x in (30, 50, 70):
        assert seen(after, x)[1] == pytest.approx(seen(before, x)[1], abs=0.06)


def test_a_clock_stays_one_after_a_gap_in_time():
    times = 1.7e9 + 60 * np.arange(3000) + 1e7 * (np.arange(3000) >= 2000)
    rows = Scaler(9).scale_and_learn(Rows.from_dicts([{"at": time} for time in times]))
    assert not rows.values[400::2].any()
