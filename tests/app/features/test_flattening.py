import math
import random
import sys
import unicodedata
from collections import Counter
from itertools import groupby, pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import limits
from app.errors import InvalidInput, TooLarge
from app.features import spelling
from app.features import unicode_tokenizer as tokenizer
from app.features.flattening import featurize
from app.features.unicode_tokenizer import count_words
from learners.sparse.rows import Rows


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
    ("text", "expected"),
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
def test_words_in_any_script(text, expected):
    assert list(count_words(text).elements()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("İstanbul ISTANBUL ıstanbul I\u0307stanbul", "istanbul " * 4),
        ("مـرحـــبا ـــ", "مرحبا"),
        ("p\u0430yp\u0430l P\u0410YP\u0410L p\u03b1yp\u03b1l раураl", "paypal " * 4),
        ("\u0412ANK \u041dOME \u0422EA\u041c \u0432ank", "bank home team bank"),
        ("\u039dOW \u03bdiagra \u039cONE\u03a5 v1\u0430gr\u0430", "now viagra money v1agra"),
        ("Москва сор ΚΑΙ 5кг and", "москва сор και 5кг and"),
        ("\x4dосква прив\x65т с\x6fр москваz κ\x61ι", "mосква привeт сoр москваz κaι"),
        ("10µg Δx", "10μg δx"),
        ("\u0430" + "ß" * 100, "a" + "s" * 63),
    ],
)
def test_the_variants_of_a_word_are_folded(text, expected):
    assert count_words(text) == Counter(expected.split())


@given(st.text("aBlİıß\u0307аВжΝνΣ1_ـم今⌚ ", max_size=12))
def test_a_word_is_folded_alike_in_any_text_and_only_once(text):
    words = count_words(text)
    assert count_words(f"{text} w\u043erd") == words + Counter(["word"])
    assert all(spelling.fold_word(word) == word for word in words)


@pytest.fixture
def normalised(monkeypatch):
    """What `normalize` is given, decomposed. It takes the square of each run of marks."""
    parts, normalize = [], unicodedata.normalize

    def spy(form, text):
        parts.append("".join(normalize("NFKD", character) for character in text))
        return normalize(form, text)

    monkeypatch.setattr(tokenizer, "unicodedata", SimpleNamespace(normalize=spy))
    return parts


@pytest.fixture(scope="module")
def unusual_characters():
    every = map(chr, range(sys.maxunicode + 1))
    return [c for c in every if unicodedata.combining(c) or unicodedata.decomposition(c)]


def test_no_long_run_of_marks_is_normalised(normalised, unusual_characters):
    piles = [f"{character}\u0316\u200b" * 100 for character in unusual_characters]
    count_words(" ".join(piles))
    runs = groupby("".join(normalised), lambda character: unicodedata.combining(character) > 0)
    assert max(len(list(run)) for is_marks, run in runs if is_marks) <= 64


def test_the_long_forms_are_all_known(unusual_characters):
    long = [c for c in unusual_characters if len(unicodedata.normalize("NFKC", c)) > 4]
    assert "".join(long) == tokenizer.LONG_FORMS


@pytest.mark.parametrize("fields", [1, 1000])
def test_long_forms_do_not_multiply_the_work_or_hide_other_words(normalised, fields):
    text = {str(field): "\ufdfa" * (100_000 // fields) + "ＦＲＥＥ" for field in range(fields)}
    assert flat(text=text)["word:0:free"] == 1
    assert sum(map(len, normalised)) < 300_000
    assert max(map(len, normalised)) < 150_000


@pytest.mark.parametrize(
    "phrase",
    [
        "cafe\u0301 ",
        "\u1112\u1161\u11ab\u1100\u1173\u11af ",
        "ｶﾞｲﾄﾞ ½ ",
        "قال رسول الله \ufdfa في الحديث ",
        "a" + "\u0301\u0316" * 15 + " ",
    ],
)
def test_a_long_text_has_the_words_of_its_phrases_in_order(phrase):
    own = list(tokenizer._words(unicodedata.normalize("NFKC", phrase))) * 20_000
    expected = Counter([*own, *map(" ".join, pairwise(own))])
    assert list(count_words(phrase * 20_000, pairs=True).items()) == list(expected.items())


def test_too_many_words_are_refused_before_all_are_counted():
    text = "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x9FFF), k=1_000_000)))
    with pytest.raises(TooLarge, match=r"at least 1\d\d,\d{3}\."):
        featurize(None, text)


@pytest.mark.parametrize(
    ("features", "text", "message"),
    [
        (None, None, "needs 'features', 'text' or 'mail'"),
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
