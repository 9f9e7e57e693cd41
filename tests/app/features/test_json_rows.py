"""The kernels give the same bytes as the general flattener and the Unicode tokenizer."""

import json
import random
import struct
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import Raw

from app import limits
from app.errors import InvalidInput, ServiceError, TooLarge
from app.features import ascii_tokenizer, json_rows
from app.features.flattening import PLAIN, Style, featurize
from app.features.json_rows import featurize_json
from app.features.json_scanner import scan_objects

STRINGS = st.text('abAZ[ =:\\"éÉ\x00', max_size=3) | st.sampled_from(
    ["a", "a=b", "b", "word:a", "word"]
)
NUMBERS = st.from_regex(
    r"-?(0|[1-9][0-9]{0,19})(\.[0-9]{1,19})?([eE][-+]?[0-9]{1,3})?", fullmatch=True
)
OTHERS = ["0", "-0", "-0.0", "0e5", "1", "true", "false", "null", "[1]", '{"a":1}', "NaN"]
QUOTED = STRINGS.map(lambda string: json.dumps(string, ensure_ascii=False))
ASCII = st.text(st.sampled_from("aAb_1 .") | st.characters(max_codepoint=127), max_size=100)
TEXT = ASCII | st.sampled_from(["é a", "x" * 64 + " " + "X" * 65 + " " + "x" * 63])
TEXTS = st.none() | TEXT | st.dictionaries(STRINGS, st.none() | TEXT, max_size=3)
STYLES = st.builds(Style, st.booleans(), st.booleans(), st.none(), st.booleans())


@st.composite
def objects(draw):
    space = draw(st.sampled_from(["", " ", "\n\t"]))
    members = draw(
        st.lists(st.tuples(QUOTED, NUMBERS | QUOTED | st.sampled_from(OTHERS)), max_size=4)
    )
    return "{" + space + ",".join(space.join(["", k, ":", v, ""]) for k, v in members) + "}"


def general(instances, style):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ascii_tokenizer, "pack_words", lambda texts, *_: [None] * len(texts))
        for features, text in instances:
            values = json.loads(features or "null")
            yield None if values is None and text is None else featurize(values, text, style)


def fast(instances, style):
    raw = [Raw(features.encode()) for features, _ in instances]
    return featurize_json(raw, [text for _, text in instances], style)


def outcomes(rows):
    """The rows up to the first refusal, and then that."""
    found = []
    try:
        found.extend(rows)
    except ServiceError as error:
        found.append(repr(error))
    return found


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(objects() | st.sampled_from(["", "null", "[1,0]"]), TEXTS), max_size=3),
    STYLES,
)
@example([('{"a":1,"b":1,"a":0}', None)], PLAIN)
@example([('{"a":"b","a=b":1}', None), ('{"a=null":2,"a":null}', None)], Style(keeps_blanks=True))
@example([('{"":1,"a":-0,"b":-0.0}', "")], Style(keeps_blanks=True))
@example([("", " ".join("abcdefghijklmnopqrstuvwxyz0123456789"))] * 2, Style(word_pairs=True))
@example([("7", None)], PLAIN)
def test_rows_and_refusals_are_those_of_the_general_path(instances, style):
    assert outcomes(fast(instances, style)) == outcomes(general(instances, style))


def test_a_batch_of_many_slices_keeps_its_order(monkeypatch):
    monkeypatch.setattr(json_rows, "_SLICE_BYTES", 50)
    instances = [(f'{{"n": {n}}}' * (n % 3 > 0), f"w{n}" if n % 2 else None) for n in range(99)]
    assert list(fast(instances, PLAIN)) == list(general(instances, PLAIN))


@pytest.mark.parametrize("keeps_blanks", [False, True])
@pytest.mark.parametrize(("folds", "city"), [(False, "São Paulo"), (True, "New York")])
def test_an_ordinary_object_is_not_declined(keeps_blanks, folds, city):
    style = Style(keeps_blanks, folds_categories=folds)
    features = {"n": 0, "x": 0.1 + 0.2, "e": -1.5e-9, "on": True, "off": False, "none": None}
    features |= {"city": city, "geo:zip": "1012", "empty": ""}
    sent = [json.dumps(features, ensure_ascii=False).encode(), b"[1]", b"{}", b'{"a=b": 1}']
    rows = [featurize(json.loads(one), None, style) for one in sent]
    assert scan_objects(sent, style) == [rows[0], None, *rows[2:]]


def scanned_numbers(numerals):
    rows = scan_objects([b'{"x":%s}' % numeral.encode() for numeral in numerals], Style(True))
    return [row and row.values for row in rows]


def test_the_doubles_that_python_writes_are_all_read_exactly():
    rng = random.Random(0)
    numbers = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-200, 14) for _ in range(50_000)]
    assert scanned_numbers(map(repr, numbers)) == [struct.pack("<d", x) for x in numbers]


def test_decimals_near_a_tie_are_read_exactly_or_declined():
    rng, numerals = random.Random(0), ["9007199254740993", "9007199254740993.0", "1e23", "1e30"]
    for _ in range(20_000):
        tie = (2 * rng.randrange(2**52, 2**53) + 1) * Decimal(2) ** rng.randint(-60, 40)
        numerals.append(f"{tie:.{rng.randint(15, 18)}e}")
    for numeral, read in zip(numerals, scanned_numbers(numerals), strict=True):
        assert read in (None, struct.pack("<d", float(numeral))), numeral


def words(count):
    return " ".join(map(str, range(count)))


@pytest.mark.parametrize(
    ("limit", "instance"),
    [
        (limits.FEATURES, lambda n: (dict.fromkeys(map(str, range(n)), 1), None)),
        (limits.FEATURES, lambda n: (None, words(n))),
        (limits.FEATURES, lambda n: ({"a": 1}, words(n - 1))),
        (limits.FEATURE_NAME_CHARACTERS, lambda n: ({"a" * n: 0}, None)),
        (limits.FEATURE_NAME_CHARACTERS, lambda n: ({"a": "b" * (n - 2)}, None)),
        (limits.TEXT_CHARACTERS, lambda n: (None, " " * n)),
        (limits.INSTANCE_NAME_CHARACTERS, lambda n: (None, {"a" * 994: words(-(-n // 1000))})),
    ],
)
def test_each_limit_holds_in_the_kernels(limit, instance):
    def row(size):
        features, text = instance(size)
        return next(fast([(json.dumps(features), text)], PLAIN))

    row(limit)
    with pytest.raises(TooLarge, match=f"limit is {limit:,} "):
        row(limit + 1)


def test_features_that_are_not_utf8_are_refused():
    with pytest.raises(InvalidInput, match="'features' is not valid JSON in UTF-8"):
        next(featurize_json([Raw(b'{"caf\xe9": 1}')], [None], PLAIN))
