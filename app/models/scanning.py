"""The two commonest instances, packed straight from their bytes.

Making Python objects of a row's names costs ten times as much as learning it. Each function here
gives what the general featurizer would, or None where that must decide.
"""

import secrets

import numpy as np

from app.models.words import LONGEST_WORD
from learners.arrays import Bytes, Floats, Integers
from learners.jit import brief_kernel, inline
from learners.rows import END_OF_NAME, PackedRow
from learners.scaling.scaler import WORD_PREFIX

_LONGEST_INPUT = 100_000  # so no limit on an instance can be passed
_LONGEST_NAME = 1000
_DECLINED = -1

_PREFIX = np.frombuffer(WORD_PREFIX.encode(), np.uint8)
_FOLDED = np.array([ord(c.lower()) * (c.isalnum() or c == "_") for c in map(chr, range(128))])
_QUOTE, _BACKSLASH, _COLON, _COMMA, _MINUS, _POINT, _SPACE, _ZERO = b'"\\:,-. 0'
_OPEN, _CLOSE = b"{}"
# A quotient of two exact doubles is rounded as its decimal would be (Clinger 1990).
_MOST_DIGITS = 15
_SEED = secrets.randbits(62)  # or a sender could choose names that collide


def of_json_numbers(json: memoryview) -> PackedRow | None:
    """Of valid JSON, if it is an object of short decimals other than 0, under plain names."""
    if len(json) > _LONGEST_INPUT:
        return None
    names, values, table = _room(len(json), len(json) // 5 + 1)
    count, length = _scan_numbers(np.frombuffer(json, np.uint8), _SEED, names, values, table)
    return None if count == _DECLINED else _packed(names[:length], values[:count])


def of_ascii_text(text: str) -> PackedRow | None:
    if len(text) > _LONGEST_INPUT or not text.isascii():
        return None
    most = len(text) // 2 + 1
    names, values, table = _room(len(text) + most * (len(_PREFIX) + 1), most)
    count, length = _scan_words(np.frombuffer(text.encode(), np.uint8), _SEED, names, values, table)
    return _packed(names[:length], values[:count])


def warm_up() -> None:
    of_json_numbers(memoryview(b"{}"))
    of_ascii_text("")


def _room(name_bytes: int, most: int) -> tuple[Bytes, Floats, Integers]:
    """The table always has a free place."""
    return (
        np.empty(name_bytes, np.uint8),
        np.empty(most),
        np.empty(1 << most.bit_length(), np.int64),
    )


def _packed(names: Bytes, values: Floats) -> PackedRow:
    return PackedRow(names.tobytes(), values.astype("<f8", copy=False).tobytes())


@brief_kernel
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
                return _DECLINED, 0
            names[end] = json[at]
            at, end = at + 1, end + 1
        names[end] = END_OF_NAME
        end += 1
        values[count], at = _decimal(json, _past_spaces(json, _past_spaces(json, at + 1) + 1))
        is_new = _number_of(names, start, end, count, seed, table) == count
        if values[count] == 0 or end - start > _LONGEST_NAME or not is_new:
            return _DECLINED, 0
        at, count = _past_spaces(json, at), count + 1
    return (count, end) if json[at] == _CLOSE else (_DECLINED, 0)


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
    mixed = seed
    for k in range(start, end):
        mixed = (mixed ^ names[k]) * 0x2545F4914F6CDD1D
    place = (mixed >> 40) & (len(table) - 1)
    while table[place]:
        other, same = table[place] >> 32, 0
        while same < end - start and names[other + same] == names[start + same]:
            same += 1
        if same == end - start:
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
