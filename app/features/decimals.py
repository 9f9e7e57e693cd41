"""Reading a JSON number in a kernel, as exactly the double that Python would read."""

import math
from fractions import Fraction

import numpy as np

from learners.kernels.arrays import Bytes
from learners.kernels.jit import inline

_MINUS, _PLUS, _POINT, _ZERO, _SMALL_E, _CAPITAL_E = b"-+.0eE"

_FULL = 10**17  # a significand this large has 18 digits, and one more could overflow 64 bits
# Between these exponents, no step of `_rounded` can underflow or overflow.
_LOWEST_EXPONENT, _HIGHEST_EXPONENT = -250, 30

# Each power of ten as the sum of two doubles, which is accurate to 106 bits.
_EXACT_POWERS = [Fraction(10) ** n for n in range(_LOWEST_EXPONENT, _HIGHEST_EXPONENT + 1)]
_POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT_POWERS])
_ERROR_BOUND = 2.0**-90  # relative, and well above the 2**-102 that `_rounded` can lose
_SPLITTER = 2.0**27 + 1


@inline
def read_number(json: Bytes, at: int) -> tuple[float, int]:
    """Return the number that starts at `at`, and the position after it. A byte must follow it.

    The result is NaN if there is no number here, or if it cannot be rounded with certainty.
    """
    is_negative = json[at] == _MINUS
    first = at + is_negative
    significand, at = _read_digits(json, first, 0)
    if at == first or significand < 0:
        return math.nan, at
    if json[at] != _POINT and json[at] != _SMALL_E and json[at] != _CAPITAL_E:
        return float(-significand if is_negative else significand), at  # an integer has no -0
    exponent = 0
    if json[at] == _POINT:
        first = at + 1
        significand, at = _read_digits(json, first, significand)
        exponent = first - at
    if json[at] == _SMALL_E or json[at] == _CAPITAL_E:
        sign = json[at + 1]
        written, at = _read_digits(json, at + 1 + (sign in (_MINUS, _PLUS)), 0)
        if written < 0:
            return math.nan, at
        exponent += -written if sign == _MINUS else written
    if significand < 0 or not _LOWEST_EXPONENT <= exponent <= _HIGHEST_EXPONENT:
        return math.nan, at
    magnitude = _rounded(significand, exponent)
    return -magnitude if is_negative else magnitude, at


@inline
def _read_digits(json: Bytes, at: int, number: int) -> tuple[int, int]:
    """Append the digits at `at` to `number`. The result is -1 if there are too many."""
    while _ZERO <= json[at] <= _ZERO + 9:
        if number >= _FULL:
            return -1, at
        number, at = 10 * number + (int(json[at]) - _ZERO), at + 1
    return number, at


@inline
def _rounded(significand: int, exponent: int) -> float:
    """The double nearest to significand × 10^exponent, or NaN if that is too close to a tie.

    The product is taken in double-double arithmetic (Dekker 1971). If both ends of its error
    interval round to the same double, the exact product does too.
    """
    high = float(significand)
    low = float(significand - int(high))
    row = exponent - _LOWEST_EXPONENT
    power_high, power_low = float(_POWERS[row, 0]), float(_POWERS[row, 1])
    product = high * power_high
    rest = _product_error(high, power_high) + (high * power_low + low * power_high)
    margin = product * _ERROR_BOUND
    below, above = product + (rest - margin), product + (rest + margin)
    return below if below == above else math.nan


@inline
def _product_error(a: float, b: float) -> float:
    """Exactly what rounding takes from `a * b`."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


@inline
def _halves(a: float) -> tuple[float, float]:
    """Split a double into two of 26 bits each, whose products are exact."""
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high
