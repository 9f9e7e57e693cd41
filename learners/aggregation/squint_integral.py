"""Squint's integral over the learning rate, in plain arithmetic and without overflow."""

import math
from decimal import Decimal

import numpy as np

from learners.kernels.arithmetic import exp, log
from learners.kernels.jit import inline, kernel

_ROOT_PI = math.sqrt(math.pi)

# The midpoint rule with this spacing is exact to a double for the integral of `_tail`.
_SPACING = 0.5
_SQUARED_NODES = np.square((np.arange(13) + 0.5) * _SPACING)
_HEIGHTS = np.array([float(Decimal(-square).exp()) for square in _SQUARED_NODES])  # on any CPU


@kernel
def log_integral(a: float, b: float) -> float:
    """ln ∫₀¹ exp(au − bu²) du, for b > 0 or |a| < 1."""
    if abs(a) + b < 1:  # where the closed form cancels
        return log(_by_series(a, b))

    # With t = √b·u + low, the integrand is exp(low² − t²).
    width = math.sqrt(b)
    low = -a / (2 * width)
    high = low + width
    if low >= 0:
        return log((_tail(low) - exp(a - b) * _tail(high)) / width)
    if high <= 0:
        return a - b + log((_tail(-high) - exp(b - a) * _tail(-low)) / width)
    outside = exp(-low * low) * _tail(-low) + exp(-high * high) * _tail(high)
    return low * low + log((_ROOT_PI - outside) / width)


@inline
def _by_series(a: float, b: float) -> float:
    """The integrand f has f′ = (a − 2bu)·f, which gives each Taylor coefficient from two others."""
    total, earlier, coefficient = 0.0, 0.0, 1.0
    for n in range(1, 40):
        total += coefficient * (1 / n)
        earlier, coefficient = coefficient, (a * coefficient - 2 * b * earlier) * (1 / n)
        if abs(earlier) + abs(coefficient) < 1e-17:
            break
    return total


@inline
def _tail(x: float) -> float:
    """exp(x²)·∫ₓ^∞ exp(−t²) dt for x ≥ 0, which is x/√π·∫₀^∞ exp(−t²)/(x² + t²) dt."""
    total = 0.0
    for k in range(len(_HEIGHTS)):
        total += _HEIGHTS[k] / (x * x + _SQUARED_NODES[k])
    total *= _SPACING * x / _ROOT_PI
    if x < math.pi / _SPACING:  # the rule's error, from the pole at t = ix
        total += _ROOT_PI * exp(x * x) / (1 + exp(2 * math.pi * x / _SPACING))
    return total
