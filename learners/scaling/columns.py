"""Running statistics of a numeric feature, which one wild value cannot spoil."""

import math

import numpy as np

from learners.arithmetic import exp, log
from learners.arrays import Record, struct
from learners.jit import inline

COLUMN = struct(
    since=np.float64,  # the round of its first value other than 0
    values=np.float64,  # how many it has had from then on
    nonzeros=np.float64,
    log_size=np.float64,  # the mean of ln |x|, without the zeros
    mean=np.float64,
    variance=np.float64,
    damped_mean=np.float64,
    damped_variance=np.float64,
    trend=np.float64,  # by how many deviations values have been running ahead of their mean
    previous=np.float64,
    rises=np.float64,  # the share of values above the one before
    falls=np.float64,
    is_measured=np.float64,  # 1 if it is standardised, 0 if it is taken for a count
)

_MEMORY = 2000  # values
_WINSOR = 10  # a value teaches as if it lay at most so many deviations out
_LEAST_VALUES = 6
# The share of rows in which it is not 0. Two borders, so that it does not flicker across one.
_MEASURED_FROM, _MEASURED_UNTIL = 0.3, 0.15
# Root mean square over geometric mean: 1.9 for a normal variable, 2.5 for an exponential one.
_HEAVY_TAIL = 3.0
_LARGEST_Z = 6.0
# A rare number is measured too if its values lie so far from 0, which is then not among them.
_FAR_DEVIATIONS, _FAR_SIZE = 3.0, 20.0
_PRIOR_VALUES = 30  # without a trend


@inline
def begin(column: Record, now: int) -> None:
    column.since = now
    column.values = column.nonzeros = column.is_measured = 0.0
    column.log_size = column.mean = column.variance = 0.0
    column.damped_mean = column.damped_variance = 0.0
    column.trend = column.previous = column.rises = column.falls = 0.0


@inline
def observe(column: Record, x: float, log_x: float, now: int) -> bool:
    """`log_x` is ln |x|, unless x is 0. Returns whether `observe_damped` must follow."""
    column.values += 1
    column.nonzeros += x != 0
    is_tracked = column.nonzeros > 3 or (column.nonzeros == 3 and x == 0)
    if is_tracked:
        _track(column, x, log_x)
    elif x != 0:
        _gather_first_three(column, x)
    column.previous = x

    least = _MEASURED_UNTIL if column.is_measured else _MEASURED_FROM
    is_common = column.nonzeros >= least * (now - column.since + 1)
    is_known = column.nonzeros >= _LEAST_VALUES and column.variance > 0
    column.is_measured = is_known and (is_common or _is_far_from_zero(column))
    return bool(is_tracked)


@inline
def observe_damped(column: Record, damped: float) -> None:
    column.damped_mean, column.damped_variance = _moved(
        column.damped_mean, column.damped_variance, damped, 1 / min(column.values, _MEMORY)
    )


@inline
def relative_size(column: Record, log_x: float) -> float:
    """Its softplus is the damped |x|: logarithmic from about an eighth of the typical size."""
    return float(min(log_x - column.log_size + 2, 50.0))


@inline
def softplus(x: float) -> float:
    return log(1 + exp(x))


@inline
def unit(column: Record) -> float:
    """Of a count. It is 1 unless its values are large, which would then all look alike."""
    return max(exp(column.log_size) / 4, 1.0) if column.log_size > 1 else 1.0


@inline
def standardised(column: Record, x: float, now: int) -> float:
    if _is_clock(column):
        return 0.0
    mean, variance = column.mean, column.variance
    if math.sqrt(mean * mean + variance) > _HEAVY_TAIL * exp(column.log_size):
        x, mean, variance = _damped(column, x), column.damped_mean, column.damped_variance
    deviation = _deviation(mean, variance)
    half = min(abs(x - mean) / deviation, 100.0) / 2
    z = min(2 * log(half + math.sqrt(half * half + 1)), _LARGEST_Z)  # 2·asinh(z/2)
    # A sparse format leaves out zeros, and then it says something that the number is there at all.
    absence = 0.0 if _is_far_from_zero(column) else 1 - column.values / (now - column.since)
    return float(math.copysign(z, x - mean) + absence * min(max(mean / deviation, -1.0), 1.0))


@inline
def _is_clock(column: Record) -> bool:
    """A counter, or a Unix time even if out of order.

    It would pass for an intercept, and then upset every score after a gap in time.
    """
    is_one_way = 5 * min(column.rises, column.falls) < max(column.rises, column.falls)
    return bool(abs(column.trend) > 0.5 and (is_one_way or column.mean > 1e9))


@inline
def _is_far_from_zero(column: Record) -> bool:
    return bool(abs(column.mean) > max(_FAR_DEVIATIONS * math.sqrt(column.variance), _FAR_SIZE))


@inline
def _gather_first_three(column: Record, x: float) -> None:
    """Start from their median. Until then, the two means hold the first two."""
    if column.nonzeros == 1:
        column.mean = x
    elif column.nonzeros == 2:
        column.damped_mean = x
    else:
        low, high = min(column.mean, column.damped_mean), max(column.mean, column.damped_mean)
        median = min(max(x, low), high)
        gap = min(median - min(x, low), max(x, high) - median)
        column.mean, column.variance, column.log_size = median, gap * gap, log(abs(median))
        column.damped_mean = _damped(column, median)
        column.damped_variance = min(gap / abs(median), 1.0) ** 2


@inline
def _track(column: Record, x: float, log_x: float) -> None:
    if x != 0:
        shift = min(max(log_x - column.log_size, -5.0), 5.0)
        column.log_size += shift / min(column.nonzeros, _MEMORY)
    rate = 1 / min(column.values, _MEMORY)
    ahead = (x - column.mean) / _deviation(column.mean, column.variance)
    slow_rate = 1 / (1 / rate + _PRIOR_VALUES)
    column.trend += slow_rate * (min(max(ahead, -3.0), 3.0) - column.trend)
    column.rises += slow_rate * ((x > column.previous) - column.rises)
    column.falls += slow_rate * ((x < column.previous) - column.falls)
    column.mean, column.variance = _moved(column.mean, column.variance, x, rate)


@inline
def _moved(mean: float, variance: float, x: float, rate: float) -> tuple[float, float]:
    reach = _WINSOR * _deviation(mean, variance) if variance > 0 else abs(mean)
    shift = min(max(x - mean, -reach), reach)
    return mean + rate * shift, (1 - rate) * (variance + rate * shift * shift)


@inline
def _deviation(mean: float, variance: float) -> float:
    return max(math.sqrt(variance), 1e-9 * abs(mean), 1e-300)


@inline
def _damped(column: Record, x: float) -> float:
    if x == 0:
        return 0.0
    return math.copysign(softplus(relative_size(column, log(abs(x)))), x)
