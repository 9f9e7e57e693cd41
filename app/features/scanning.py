"""The two commonest instances, packed straight from their bytes.

Making Python objects of a row's names costs ten times as much as learning it. Each function here
gives what the general featurizer would, or None where that must decide.
"""

import secrets
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from app.features.tokenizer import LONGEST_WORD
from learners.kernels import hashing
from learners.kernels.arrays import Bytes, Floats, Integers
from learners.kernels.jit import brief_kernel, inline, small_kernel
from learners.scaling.scaler import WORD_PREFIX
from learners.sparse.rows import END_OF_NAME, PackedRow

_LONGEST_INPUT = 100_000  # so no limit on an instance can be passed
_LONGEST_NAME = 1000
_SHORTEST_MEMBER = len('"":1,')
_DECLINED = 0, 0

_PREFIX = np.frombuffer(WORD_PREFIX.encode(), np.uint8)
_FOLDED = np.array([ord(c.lower()) * (c.isalnum() or c == "_") for c in map(chr, range(128))])
_QUOTE, _BACKSLASH, _COLON, _COMMA, _MINUS, _POINT, _SPACE, _ZERO = b'"\\:,-. 0'
_OPEN, _CLOSE = b"{}"
# A quotient of two exact doubles is rounded as its decimal would be (Clinger 1990).
_MOST_DIGITS = 15
_SEED = secrets.randbits(62)  # or a sender could choose names that collide


def of_json_numbers(jsons: Sequence[Any]) -> list[PackedRow | None]:
    """Of each that is an object of short decimals other than 0, under plain names.

    Each must be the bytes of valid JSON.
    """
    json, lengths = np.frombuffer(b"".join(jsons), np.uint8), list(map(len, jsons))
    most, most_in_one = len(json) // _SHORTEST_MEMBER + 1, max(lengths) // _SHORTEST_MEMBER + 1
    names, values, table = np.empty(len(json), np.uint8), np.empty(most), _table_for(most_in_one)
    ends = np.zeros((len(jsons) + 1, 2), np.int64)
    _scan_objects(json, np.array(lengths), _SEED, names, values, table, ends)
    count, length = ends[-1]
    all_names, all_values = _packed(names[:length], values[:count])
    return [
        PackedRow(all_names[start:end], all_values[8 * first : 8 * last]) if end > start else None
        for (first, start), (last, end) in pairwise(ends.tolist())
    ]


def of_ascii_text(text: str) -> PackedRow | None:
    if len(text) > _LONGEST_INPUT or not text.isascii():
        return None
    most = len(text) // 2 + 1
    names, values = np.empty(len(text) + most * (len(_PREFIX) + 1), np.uint8), np.empty(most)
    data = np.frombuffer(text.encode(), np.uint8)
    count, length = _scan_words(data, _SEED, names, values, _table_for(most))
    return _packed(names[:length], values[:count])


def precompile() -> None:
    of_json_numbers([b"{}"])
    of_ascii_text("")


def _table_for(names: int) -> Integers:
    return np.empty(_places_for(names), np.int64)


@small_kernel
def _places_for(names: int) -> int:
    """A power of two, which leaves a place free."""
    places = 1
    while places <= names:
        places *= 2
    return places


def _packed(names: Bytes, values: Floats) -> PackedRow:
    return PackedRow(names.tobytes(), values.tobytes())


@brief_kernel
def _scan_objects(
    json: Bytes,
    lengths: Integers,
    seed: int,
    names: Bytes,
    values: Floats,
    table: Integers,
    ends: Integers,
) -> None:
    """After each object, `ends` gets how many values and bytes of names there are so far."""
    at = count = end = 0
    for i, length in enumerate(lengths):
        if length <= _LONGEST_INPUT:
            own_table = table[: _places_for(length // _SHORTEST_MEMBER + 1)]
            more = _scan_numbers(
                json[at : at + length], seed, names[end:], values[count:], own_table
            )
            count, end = count + more[0], end + more[1]
        at, ends[i + 1, 0], ends[i + 1, 1] = at + length, count, end


@inline
def _scan_numbers(
    json: Bytes, seed: int, names: Bytes, values: Floats, table: Integers
) -> tuple[int, int]:
    """How many features there are, and the bytes of their names. Valid JSON ends every loop."""
    table.fill(0)
    at = count = end = 0
    while json[at] == (_COMMA if count else _OPEN):
        at, start = _past_spaces(json, at + 1), end
        if json[at] != _QUOTE:
            break
        at += 1
        while json[at] != _QUOTE:
            # A colon may be the words' prefix.
            if json[at] == _BACKSLASH or json[at] == _COLON or json[at] >= 0x80:
                return _DECLINED
            names[end] = json[at]
            at, end = at + 1, end + 1
        names[end] = END_OF_NAME
        end += 1
        values[count], at = _decimal(json, _past_spaces(json, _past_spaces(json, at + 1) + 1))
        is_new = _number_of(names, start, end, count, seed, table) == count
        if values[count] == 0 or end - start > _LONGEST_NAME or not is_new:
            return _DECLINED
        at, count = _past_spaces(json, at), count + 1
    return (count, end) if json[at] == _CLOSE else _DECLINED


@brief_kernel
def _scan_words(
    text: Bytes, seed: int, names: Bytes, counts: Floats, table: Integers
) -> tuple[int, int]:
    """How many different words there are, and the bytes of their names."""
    table.fill(0)
    at = words = start = 0
    while at < len(text):
        if _FOLDED[text[at]]:
            for k in range(len(_PREFIX)):
                names[start + k] = _PREFIX[k]
            first = end = start + len(_PREFIX)
            while at < len(text) and _FOLDED[text[at]]:
                names[end] = _FOLDED[text[at]]
                at, end = at + 1, min(end + 1, first + LONGEST_WORD)
            names[end] = END_OF_NAME
            number = _number_of(names, first, end + 1, words, seed, table)
            if number == words:
                counts[words], words, start = 0, words + 1, end + 1
            counts[number] += 1
        at += 1
    return words, start


@inline
def _number_of(names: Bytes, start: int, end: int, new: int, seed: int, table: Integers) -> int:
    """That of an equal name, or else `new`. The table holds each name's start and number."""
    place = hashing.hash_of(names, start, end - start, np.uint64(seed)) & (len(table) - 1)
    while table[place]:
        if hashing.are_equal(names, table[place] >> 32, names, start, end - start):
            return int(table[place] & 0xFFFFFFFF) - 1
        place = (place + 1) & (len(table) - 1)
    table[place] = start << 32 | new + 1
    return new


@inline
def _decimal(json: Bytes, at: int) -> tuple[float, int]:
    """The number that starts here, or 0 for all else; and where it ends."""
    sign = -1.0 if json[at] == _MINUS else 1.0
    at += json[at] == _MINUS
    digits, whole, divisor, is_fraction = 0, 0.0, 1.0, False
    while _ZERO <= json[at] <= _ZERO + 9 or json[at] == _POINT:
        if json[at] == _POINT:
            is_fraction = True
        else:
            digits, whole = digits + 1, 10 * whole + (json[at] - _ZERO)
            divisor *= 10 if is_fraction else 1
        at += 1
    return sign * whole / divisor if digits <= _MOST_DIGITS else 0.0, at


@inline
def _past_spaces(json: Bytes, at: int) -> int:
    while json[at] <= _SPACE:
        at += 1
    return at
