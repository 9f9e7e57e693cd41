"""Scanning gives what the general featurizer gives, or declines."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.features import scanning
from app.features.flattening import Style, _Flattened, featurize
from learners.sparse.rows import PackedRow

NAMES = st.text('ab1 :\\"é\x00', max_size=3) | st.just("word:a")
NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,16})?([eE]-?[0-9])?", fullmatch=True)
VALUES = NUMBERS | st.sampled_from(["1", "2.5", "true", "null", '"1"', "[1]", '{"a":1}'])


def general(features, text, style):
    flat = _Flattened(style)
    flat.add_object("", features, depth=1) if text is None else flat.add_text(text)
    return PackedRow.from_dict(flat.values)


@settings(max_examples=400)
@given(
    st.lists(st.tuples(NAMES, VALUES), max_size=3),
    st.sampled_from(["", " ", "\n\t"]),
    st.booleans(),
)
@example([("a", "1"), ("a", "2")], "", False)
@example([("", "1")], "", False)
@example([("a", "-0.0")], "", True)
def test_numbers(members, space, keeps_blanks):
    pairs = (
        space.join(["", json.dumps(name, ensure_ascii=False), ":", value, ""])
        for name, value in members
    )
    text, style = "{" + space + ",".join(pairs) + "}", Style(keeps_blanks)
    expected = general(json.loads(text), None, style)
    assert scanning.of_json_numbers([text.encode()] * 2) in ([None] * 2, [expected] * 2)
    assert featurize(json.loads(text), None, style) == expected


@given(st.lists(st.from_regex(r"-?[1-9][0-9]{0,6}(\.[0-9]{1,8})?", fullmatch=True), max_size=300))
def test_short_decimals_are_not_declined(numbers):
    text = "{" + ", ".join(f'"{name}": {number}' for name, number in enumerate(numbers)) + "}"
    sent = [b'{"a": 2}', b'{"a": 1, "a": 1}', text.encode(), b"7", b'{"a": 3}']
    rows = [row and row.to_dict() for row in scanning.of_json_numbers(sent)]
    assert rows == [{"a": 2}, None, json.loads(text) or None, None, {"a": 3}]


@pytest.mark.parametrize("text", ["null", "7", '"}"', "[1]", "[]", "true"])
def test_only_an_object_is_scanned(text):
    assert scanning.of_json_numbers([text.encode()]) == [None]


@settings(max_examples=200)
@given(st.text(st.sampled_from("aAb_1 .") | st.characters(max_codepoint=127), max_size=300))
@example("x" * 64 + " " + "X" * 65 + " " + "x" * 63)
@example(" ".join("abcdefghijklmnopqrstuvwxyz0123456789"))
def test_text(text):
    assert scanning.of_ascii_text(text) == general(None, text, Style())
