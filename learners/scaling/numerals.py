"""Parsing a number from bytes, with the same result on every CPU and in every Python."""

import numpy as np

from learners.kernels.arrays import Bytes, Floats
from learners.kernels.jit import inline
from learners.sparse.rows import MAX_MAGNITUDE

# The kinds of string. DIGITS has only digits, like a zip code. NUMBER is any other number. MISSING
# says that there is no number, like "N/A". OTHER is everything else.
OTHER, DIGITS, NUMBER, MISSING = range(4)

_MISSING_WORDS = np.frombuffer(b"nan na n/a none null inf infinity ", np.uint8)
_POWERS_OF_TEN: Floats = np.array([float(10**power) for power in range(23)])  # all exact
_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b" +-.09e"
_LOWER_CASE = 0x20
_FULL_MANTISSA = 10**17
_LARGEST_EXPONENT = 400


@inline
def parse(text: Bytes, start: int, end: int) -> tuple[int, float]:
    """Return the kind of the string `text[start:end]`, and its value.

    A string with a comma is OTHER, because "1,234" means different numbers in different countries.
    Up to 15 digits and 22 decimal places give exactly the double that a JSON parser would.
    """
    while start < end and text[start] <= _SPACE:
        start += 1
    while start < end and text[end - 1] <= _SPACE:
        end -= 1
    sign, first = _sign(text, start, end)
    if first == end or _is_missing_word(text, first, end):
        return MISSING, 0.0

    at, mantissa, exponent, digits, has_point = first, 0, 0, 0, False
    while at < end and (_is_digit(text[at]) or (text[at] == _POINT and not has_point)):
        if text[at] == _POINT:
            has_point = True
        elif mantissa < _FULL_MANTISSA:
            mantissa = 10 * mantissa + int(np.int64(text[at])) - _ZERO
            exponent, digits = exponent - has_point, digits + 1
        else:
            exponent, digits = exponent + (not has_point), digits + 1
        at += 1
    is_sound, power = _exponent(text, at, end)
    if digits == 0 or not is_sound:
        return OTHER, 0.0
    value = _times_power_of_ten(float(mantissa), exponent + power)
    if value > MAX_MAGNITUDE:
        return MISSING, 0.0
    return DIGITS if digits == end - start else NUMBER, sign * value


@inline
def _sign(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the sign, and the position after it."""
    if at < end and text[at] == _MINUS:
        return -1, at + 1
    return 1, at + int(at < end and text[at] == _PLUS)


@inline
def _exponent(text: Bytes, at: int, end: int) -> tuple[bool, int]:
    """Return whether the rest is empty or an exponent such as "e-3", and its power of ten."""
    if at == end:
        return True, 0
    sign, first = _sign(text, at + 1, end)
    is_sound, power = text[at] | _LOWER_CASE == _E and first < end, 0
    for k in range(first, end):
        if not _is_digit(text[k]):
            return False, 0
        power = min(10 * power + int(np.int64(text[k])) - _ZERO, _LARGEST_EXPONENT)
    return is_sound, sign * power


@inline
def _times_power_of_ten(value: float, exponent: int) -> float:
    while exponent != 0:
        step = min(abs(exponent), len(_POWERS_OF_TEN) - 1)
        if exponent > 0:
            value, exponent = value * _POWERS_OF_TEN[step], exponent - step
        else:
            value, exponent = value / _POWERS_OF_TEN[step], exponent + step
    return value


@inline
def _is_missing_word(text: Bytes, start: int, end: int) -> bool:
    if _is_digit(text[start]):
        return False
    at, is_alike = start, True
    for letter in _MISSING_WORDS:
        if letter != _SPACE:
            is_alike = is_alike and at < end and text[at] | _LOWER_CASE == letter
            at += 1
        elif is_alike and at == end:
            return True
        else:
            at, is_alike = start, True
    return False


@inline
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE
