"""exp and log in plain arithmetic, with the same result on every CPU.

The C library's versions differ in the last bit between CPUs, and workers that replay the same log
must agree exactly.
"""

import math

import numpy as np

from learners.kernels.arrays import Floats
from learners.kernels.jit import inline, small_kernel

# ln 2 in two parts, the first so short that its product with an exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")


@inline
def _power_of_two(power: int) -> float:
    return float(np.int64((power + 1023) << 52).view(np.float64))


@small_kernel
def exp(x: float) -> float:
    """Return eˣ without a branch or a call, so that a loop over it can be vectorised."""
    x = min(max(x, -750.0), 710.0)  # past these the result is 0 or infinite anyway
    power = np.floor(x / _LN2_HIGH + 0.5)
    remainder = x - power * _LN2_HIGH - power * _LN2_LOW
    series = 1.0
    for term in range(13, 0, -1):
        series = 1 + series * remainder * (1 / term)
    # In two factors, since the power alone may be beyond a double.
    half = int(np.int32(power)) >> 1
    return series * _power_of_two(half) * _power_of_two(int(np.int32(power)) - half)


@inline
def _split(x: float) -> tuple[float, int]:
    """`math.frexp`, without the call."""
    is_subnormal = x < 2.0**-1022
    bits = np.float64(x * 2.0**54 if is_subnormal else x).view(np.int64)
    mantissa = np.int64(bits & (2**52 - 1) | 1022 << 52).view(np.float64)
    return float(mantissa), int(np.int32((bits >> 52) - 1022 - 54 * is_subnormal))


@small_kernel
def log(x: float) -> float:
    """Return ln x, for finite x > 0."""
    if x == 1:  # as most counts and weights are
        return 0.0
    mantissa, power = _split(x)
    if mantissa < math.sqrt(0.5):
        mantissa, power = 2 * mantissa, power - 1
    # ln m = 2·artanh((m − 1)/(m + 1))
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for term in range(23, 0, -2):
        series = 1 / term + series * ratio * ratio
    return power * _LN2_HIGH + (2 * ratio * series + power * _LN2_LOW)


@small_kernel
def rough_log(x: float) -> float:
    """Return ln x to within 0.006, for a normal x > 0, far faster than `log`.

    A double's bits, read as a number, are its log₂ at each power of two and linear between them.
    """
    bits = np.float64(x).view(np.int64)
    fraction = (bits & (2**52 - 1)) * 2.0**-52
    return float(((bits >> 52) - 1023 + fraction * (1.3466 - 0.3466 * fraction)) * _LN2_HIGH)


@inline
def log_all(xs: Floats) -> None:
    """Replace each value with its logarithm, in a loop simple enough to be vectorised."""
    for k in range(len(xs)):
        xs[k] = log(xs[k])


@small_kernel
def sigmoid(x: float) -> float:
    return 1 / (1 + exp(-x))
