import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.features.flattening import featurize
from app.model.classifier import Classifier, Labels
from app.model.records import decode_record, encode_record
from app.schemas.spec import Spec
from learners import Auto, Scaled
from learners.scaling.scaler import Scaler
from learners.sparse.rows import Rows


def rows_of(instances):
    return Rows.from_packed([featurize(x, None, Spec().style) for x in instances])


def scaler_after(instances):
    scaler = Scaler(10_000)
    scaler.scale_and_learn(rows_of(instances))
    return scaler


def seen(scaler, x):
    """The names and values that reach the learner, without the intercept."""
    rows = scaler.scale(rows_of([x]))
    names = map(bytes.decode, rows.names.encoded(rows.columns.astype(np.int64)))
    return list(zip(names, rows.values.tolist(), strict=True))[:-1]


def names_seen(scaler, x):
    return [name for name, _ in seen(scaler, x)]


def payments(count, seed=0):
    chance = np.random.default_rng(seed)
    ys = chance.choice([-1, 1], count)
    return [{"amount": round(chance.normal(50 + 30 * y, 10), 2)} for y in ys], ys


def as_strings(xs, is_string=lambda _: True):
    return [{k: str(v) for k, v in x.items()} if is_string(n) else x for n, x in enumerate(xs)]


@pytest.fixture(scope="module")
def amounts():
    return scaler_after([*payments(300)[0], {"amount": None}])


@pytest.mark.parametrize(
    "text",
    ["85.10", " 85.10", "85.10\r\n", "-3", "+5", "1e3", "2.5E-1", ".5", "5.", "007", "0", "1"],
)
def test_a_string_is_read_as_the_number(amounts, text):
    assert seen(amounts, {"amount": text}) == seen(amounts, {"amount": float(text)})


@given(st.floats(-200, 200), st.sampled_from(["{!r}", "{:.30f}", "{:.20e}"]))
def test_long_decimals_are_read_too(amounts, number, form):
    ((name, value),) = seen(amounts, {"amount": form.format(number)})
    assert (name, pytest.approx(value, abs=1e-9)) == seen(amounts, {"amount": number})[0]


@pytest.mark.parametrize("text", ["", " ", "NaN", "nan", "N/A", "None", "NULL", "-inf", "1e999"])
def test_a_string_for_no_number_is_null(amounts, text):
    assert seen(amounts, {"amount": text}) == seen(amounts, {"amount": None})


@pytest.mark.parametrize(
    "text",
    ["1,234.5", "85,10", "1 234", "1.2.3", "1_0", "0x1f", "$5", "5%", "1e", "e5", ".", "--5", "٣"],
)
def test_what_is_not_plainly_a_number_stays_a_category(amounts, text):
    assert names_seen(amounts, {"amount": text}) == [f"amount={text}"]


def test_labels_with_strings_teach_what_labels_with_numbers_do():
    xs, ys = payments(1500)
    numbers, strings = Scaled(Auto()), Scaled(Auto())
    expected = numbers.learn_rows(rows_of(xs), 1.0 * ys).scores
    found = strings.learn_rows(rows_of(as_strings(xs, lambda n: n >= 10)), 1.0 * ys).scores
    assert found.tolist() == expected.tolist()
    assert strings.weights() == numbers.weights()


def test_an_explanation_names_the_number():
    (xs, ys), classifier = payments(300), Classifier.of(Spec())
    classifier.learn(rows_of(xs), Labels((ys + 1) // 2, np.ones(300), np.zeros(300, np.int8)))
    text, number = (classifier.contributions(rows_of([{"amount": x}]), 1, 9) for x in ("85", 85))
    assert text == number
    assert text["amount"] > 1


@pytest.mark.parametrize(("digits", "every"), [(0, 2), (2, 2), (2, 10)])
def test_a_field_that_comes_both_ways_from_the_start_is_a_number(digits, every):
    xs = [{"amount": round(x["amount"], digits or None)} for x in payments(200)[0]]
    scaler = scaler_after(as_strings(xs, lambda n: n % every != every - 1))
    assert seen(scaler, {"amount": "61"}) == seen(scaler, {"amount": 61})


@pytest.mark.parametrize("form", ["{:05}", "1.{}"])
def test_codes_stay_categories_despite_stray_numbers(form):
    xs = [{"zip": form.format(n % 50)} for n in range(1000)] + [{"zip": 7 + n} for n in range(10)]
    scaler = scaler_after(xs)
    for text in (form.format(7), form.format(77)):
        assert names_seen(scaler, {"zip": text}) == [f"zip={text}"]


def test_a_blank_category_is_not_null():
    assert names_seen(scaler_after([{"city": "Oslo"}] * 9), {"city": ""}) == ["city="]


def test_names_may_hold_an_equals_sign():
    scaler = scaler_after([{"a=b": n, "query": "page", "n": n, "n=5": n % 3} for n in range(50)])
    assert seen(scaler, {"a=b": "7"}) == seen(scaler, {"a=b": 7})
    assert names_seen(scaler, {"query": "page=2"}) == ["query=page=2"]
    assert names_seen(scaler, {"n=5": 1}) == ["n=5"]


@pytest.mark.parametrize(
    "x", [{"amount": ["5", "7"]}, {"amount": 3, "amount=5": True}, {"amount": ["", "null"]}]
)
def test_several_values_for_one_field_are_left_as_they_are(amounts, x):
    assert names_seen(amounts, x) == list(featurize(x, None).to_dict())


def test_the_callers_rows_are_not_changed():
    rows = rows_of(as_strings(payments(20)[0], lambda n: n >= 10))
    Scaler(9).scale_and_learn(rows)
    assert (rows.columns.tolist(), rows.values.tolist()) == (
        list(range(20)),
        [*rows.values[:10]] + [1] * 10,
    )


@pytest.mark.parametrize("cap", [4, 1000])
def test_batches_restarts_and_predictions_agree_bit_for_bit(cap):
    chance = np.random.default_rng(0)

    def value(n):
        number = round(chance.normal(50 if n < 400 else 5000, 10))
        return [number, number, str(number), "", None, -999, "-999", 1e9][chance.integers(8)]

    xs = [{"a": value(n), "b": value(n), "zip": f"{n % 7:03}"} for n in range(800)]
    ys = chance.choice([-1.0, 1.0], 800)
    whole, single = Scaled(Auto(), max_weights=cap), Scaled(Auto(), max_weights=cap)
    expected = whole.learn_rows(rows_of(xs), ys).scores
    for n, x in enumerate(xs):
        state, single = single.state(), single.fresh()
        single.restore(decode_record(encode_record(state), dict))
        assert single.score_rows(rows_of([x]))[0] == pytest.approx(expected[n])
        assert single.learn_rows(rows_of([x]), ys[n : n + 1]).scores[0] == expected[n]
    assert single.weights() == whole.weights()
