import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInput, TooLarge
from app.models import limits
from app.models.features import featurize
from app.models.words import count_words
from learners.rows import Rows


def flat(features=None, text=None):
    return featurize(features, text).to_dict()


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"a": 1.5, "b": True, "c": False, "d": None, "e": 0}, {"a": 1.5, "b": 1}),
        ({"zip": "1012"}, {"zip=1012": 1}),
        ({"zip": 1012}, {"zip": 1012}),
        ({"tags": ["a", "b", "a", None], "none": []}, {"tags=a": 1, "tags=b": 1}),
        ({"a": {"b": {"c": 2}, "d": "x"}}, {"a.b.c": 2, "a.d=x": 1}),
        ({"a.b": 1, "a": {"b": 2}}, {"a.b": 3}),
        ({"vector": [0.5, None, 2]}, {"vector.0": 0.5, "vector.2": 2}),
        ([3, 0, None, -1], {"0": 3, "3": -1}),
        ({"": 1, "\x00\n": 2}, {"": 1, "\x00\n": 2}),
        ({}, {}),
    ],
)
def test_features_are_flattened(features, expected):
    assert flat(features) == expected


def test_named_texts_are_counted_apart():
    text = {"subject": "Hi", "body": "hi, hi", "footer": None}
    assert flat(text=text) == {"word:subject:hi": 1, "word:body:hi": 2}


def test_words_never_collide_with_features():
    features = {"hi": 2, "word:hi": 3, "\\word:hi": 4}
    assert flat(features, "hi") == {"word:hi": 1, "hi": 2, "\\word:hi": 3, "\\\\word:hi": 4}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't PAY $5_000!", ["don", "t", "pay", "5_000"]),
        ("Straße STRASSE ＦＲＥＥ", ["strasse", "strasse", "free"]),
        ("cafe\u0301 café", ["café", "café"]),
        ("via\u200bgra", ["viagra"]),
        ("Привет, мир", ["привет", "мир"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("مرحبا بالعالم", ["مرحبا", "بالعالم"]),
        ("免费iPhone。好", ["免费", "iphone", "好"]),
        ("ฟรี", ["ฟร", "รี"]),
        ("🇫🇷🇩🇪❤️", ["🇫🇷", "🇩🇪", "❤"]),
        ("x" * 100, ["x" * 64]),
    ],
)
def test_words_in_any_script(text, words):
    assert list(count_words(text).elements()) == words


@given(st.text(st.characters(max_codepoint=127), max_size=200))
def test_the_ascii_shortcut_agrees_with_the_general_rule(text):
    assert count_words(text + " é") - count_words("é") == count_words(text)


@pytest.mark.parametrize(
    ("features", "text", "message"),
    [
        (None, None, "needs 'features', 'text' or both"),
        ({"a": {"b": math.nan}}, None, "'a.b' is nan"),
        ([1, math.inf], None, "'1' is inf"),
        ({"a": 1e200}, None, "at most 1e\\+30"),
        ({"a": 10**400}, None, "at most 1e\\+30"),
        ({"a.b": 1e30, "a": {"b": 1e30}}, None, "'a.b' is 2e\\+30"),
        (["a"], None, "'0' is not a number"),
        ({"a": [1, "b"]}, None, "'a.1' is not a number"),
        ({"a": [{"b": 1}, 2]}, None, "'a.0' is not a number"),
        ("a", None, "'features' must be an object"),
        (None, ["a"], "'text' must be a string"),
        (None, {"body": 7}, "'body' of 'text'"),
    ],
)
def test_a_bad_instance_is_refused_by_name(features, text, message):
    with pytest.raises(InvalidInput, match=message):
        featurize(features, text)


@pytest.mark.parametrize(
    ("limit", "instance"),
    [
        (limits.NESTING, lambda n: (nested(n), None)),
        (limits.FEATURES, lambda n: ([1] * n, None)),
        (limits.FEATURES, lambda n: ({"a": 1}, " ".join(map(str, range(n - 1))))),
        (limits.FEATURE_NAME_CHARACTERS, lambda n: ({"a": "é" * (n - 2)}, None)),
        (limits.TEXT_CHARACTERS, lambda n: (None, {"a": " " * (n - 1), "b": "x"})),
        (limits.INSTANCE_NAME_CHARACTERS, lambda n: ({"a" * 999: [1] * -(-n // 1000)}, None)),
    ],
)
def test_each_limit_is_exact_and_named(limit, instance):
    featurize(*instance(limit))
    with pytest.raises(TooLarge, match=f"limit is {limit:,} "):
        featurize(*instance(limit + 1))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(st.dictionaries(st.text(), json_values, max_size=3), st.none() | st.text())
def test_any_json_is_refused_or_fit_for_a_learner(features, text):
    try:
        row = featurize(features, text)
    except InvalidInput:
        return
    assert len(Rows.from_packed([row]).values) == len(row.to_dict())
