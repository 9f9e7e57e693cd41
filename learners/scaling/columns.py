"""Outlier-resistant running statistics of one numeric feature, which is called a column.

A column is either measured, and then becomes a z-score, or is treated as a count. A damped value is
the value on a log scale, which is used for a column with a heavy tail.
"""

import math

import numpy as np

from learners.kernels.arithmetic import exp, log
from learners.kernels.arrays import Record, struct
from learners.kernels.jit import inline
from learners.scaling.samples import Sample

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
    taught=np.float64,  # how many values the statistics rest on, since they last started
    has_varied=np.float64,  # 1 if it has had a value other than 1, and so has a screen
)

_MEMORY = 2000  # values
# Updates clip a value to this many standard deviations, or more while the deviation is uncertain.
_WINSOR, _WIDEST_WINSOR = 3.0, 10.0
_EARLY_VALUES, _ENOUGH_VALUES = 100, 500
_LEAST_VALUES = 6
# A column is measured if it is non-zero in this share of rows. Two thresholds prevent flapping.
_MEASURED_FROM, _MEASURED_UNTIL = 0.3, 0.15
# Root mean square over geometric mean: 1.9 for a normal variable, 2.5 for an exponential one.
_HEAVY_TAIL = 3.0
_LARGEST_Z = 6.0
# A rare number is measured too if its mean is this far from 0, since absence then cannot mean 0.
_FAR_DEVIATIONS, _FAR_SIZE = 3.0, 20.0
_PRIOR_VALUES = 30  # the trend starts as if this many values had shown none
# In standard deviations. A value that is far only on the linear scale must reach the last of these,
# since it may belong to a long tail that has not shown yet.
_UNUSUAL, _OUTLYING_IN_A_TAIL, _OUTLYING, _PLAINLY_OUTLYING = 3.0, 4.5, 6.0, 40.0
_HUGE_LOG_SIZE = 7.0  # about a thousand times the typical size
_UNRESOLVED, _EARLY_UNRESOLVED = 1e-4, 1e-2  # deviations between one value and the next


@inline
def begin(column: Record, now: int) -> None:
    column.since = now
    column.values = column.nonzeros = column.is_measured = column.taught = column.has_varied = 0.0
    column.log_size = column.mean = column.variance = 0.0
    column.damped_mean = column.damped_variance = 0.0
    column.trend = column.previous = column.rises = column.falls = 0.0


@inline
def restart(column: Record, sample: Sample) -> None:
    """Reset the mean and spread from a sample. The trend is kept, so a clock stays a clock."""
    log_sizes, nonzeros = 0.0, 0
    for value in sample:
        if value != 0:
            log_sizes, nonzeros = log_sizes + log(abs(np.float64(value))), nonzeros + 1
    column.log_size, column.taught = log_sizes / max(nonzeros, 1), len(sample)
    column.mean = column.variance = column.damped_mean = column.damped_variance = 0.0
    for n in range(len(sample)):
        x, rate = np.float64(sample[n]), 1 / (n + 1)
        column.mean, column.variance = _shifted(column.mean, column.variance, x - column.mean, rate)
        column.damped_mean, column.damped_variance = _shifted(
            column.damped_mean,
            column.damped_variance,
            _damped(column, x) - column.damped_mean,
            rate,
        )


@inline
def skip(column: Record) -> None:
    """Pass over a row that has the number, without counting the number as absent from it."""
    column.since += 1


@inline
def observe(column: Record, x: float, log_x: float, now: int) -> bool:
    """Learn a value, and return whether the caller must also call `observe_damped`.

    `log_x` is ln |x|, and is ignored if x is 0.
    """
    column.values += 1
    column.taught += 1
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
        column, column.damped_mean, column.damped_variance, damped
    )


@inline
def relative_size(column: Record, log_x: float) -> float:
    """Return ln |x| relative to the typical size. The softplus of this is the damped |x|.

    The damping is logarithmic from about an eighth of the typical size upwards.
    """
    return float(min(log_x - column.log_size + 2, 50.0))


@inline
def softplus(x: float) -> float:
    return log(1 + exp(x))


@inline
def unit(column: Record) -> float:
    """Return the divisor of a count: 1, or more for large values, which would all look alike."""
    return max(exp(column.log_size) / 4, 1.0) if column.log_size > 1 else 1.0


@inline
def standardised(column: Record, x: float, now: int) -> float:
    if _is_clock(column):
        return 0.0
    mean, variance = column.mean, column.variance
    if _is_heavy_tailed(column):
        x, mean, variance = _damped(column, x), column.damped_mean, column.damped_variance
    deviation = _deviation(mean, variance)
    half = min(abs(x - mean) / deviation, 100.0) / 2
    z = min(2 * log(half + math.sqrt(half * half + 1)), _LARGEST_Z)  # 2·asinh(z/2)
    # Sparse formats omit zeros, so the mere presence of an often absent number carries information.
    absence = 0.0 if _is_far_from_zero(column) else 1 - column.values / (now - column.since)
    return float(math.copysign(z, x - mean) + absence * min(max(mean / deviation, -1.0), 1.0))


@inline
def is_far(column: Record, x: float) -> bool:
    """Whether `x` lies well outside the values so far, and outside their tail if that is long."""
    if column.nonzeros < _LEAST_VALUES:
        return False
    squared = (x - column.mean) ** 2
    # The log scale may show a negative value to be far from a long positive tail.
    if squared <= _OUTLYING**2 * column.variance and (x >= 0 or column.damped_mean < 1):
        return False
    if not column.is_measured:
        return is_huge(column, x)
    if _is_heavy_tailed(column):
        return _is_far_on_log_scale(column, x, _OUTLYING_IN_A_TAIL)
    deviations = _OUTLYING if _is_far_on_log_scale(column, x, _OUTLYING) else _PLAINLY_OUTLYING
    return bool(squared > deviations**2 * column.variance)


@inline
def is_huge(column: Record, x: float) -> bool:
    return bool(x != 0 and log(abs(x)) - column.log_size > _HUGE_LOG_SIZE)


@inline
def is_misfit(column: Record, x: float) -> bool:
    """Whether `x`, though not far, would show the statistics to be wrong if it were typical."""
    squared = (x - column.mean) ** 2
    unresolved = _UNRESOLVED if column.taught > _EARLY_VALUES else _EARLY_UNRESOLVED
    if (x - column.previous) ** 2 < unresolved**2 * column.variance:  # values all look alike
        return not _is_clock(column)
    if squared <= _UNUSUAL**2 * column.variance or not column.is_measured:
        return False
    return bool(
        squared > _OUTLYING**2 * column.variance or _is_far_on_log_scale(column, x, _OUTLYING)
    )


@inline
def distance(column: Record, x: float) -> float:
    """The root mean square of the differences between `x` and the values so far."""
    return math.sqrt((x - column.mean) ** 2 + column.variance)


@inline
def _is_far_on_log_scale(column: Record, x: float, deviations: float) -> bool:
    shift = _damped(column, x) - column.damped_mean
    return bool(shift * shift > deviations**2 * column.damped_variance)


@inline
def _is_heavy_tailed(column: Record) -> bool:
    return distance(column, 0.0) > _HEAVY_TAIL * exp(column.log_size)


@inline
def _is_clock(column: Record) -> bool:
    """Whether the column is a counter, or a Unix time (even one that arrives out of order).

    Such a column would act as a second intercept, and upset every score after a gap in time.
    """
    is_one_way = 5 * min(column.rises, column.falls) < max(column.rises, column.falls)
    return bool(abs(column.trend) > 0.5 and (is_one_way or column.mean > 1e9))


@inline
def _is_far_from_zero(column: Record) -> bool:
    return bool(abs(column.mean) > max(_FAR_DEVIATIONS * math.sqrt(column.variance), _FAR_SIZE))


@inline
def _gather_first_three(column: Record, x: float) -> None:
    """Start the statistics from the median of the first three non-zero values.

    Until the third arrives, `mean` and `damped_mean` store the first two.
    """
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
        nonzeros = column.nonzeros * column.taught / column.values
        column.log_size += shift * _rate(max(nonzeros, 1.0))
    ahead = (x - column.mean) / _deviation(column.mean, column.variance)
    slow_rate = 1 / (min(column.values, _MEMORY) + _PRIOR_VALUES)
    column.trend += slow_rate * (min(max(ahead, -3.0), 3.0) - column.trend)
    column.rises += slow_rate * ((x > column.previous) - column.rises)
    column.falls += slow_rate * ((x < column.previous) - column.falls)
    column.mean, column.variance = _moved(column, column.mean, column.variance, x)


@inline
def _moved(column: Record, mean: float, variance: float, x: float) -> tuple[float, float]:
    # Among many zeros, even the usual values lie many deviations out.
    deviations = min(_WINSOR * column.values / column.nonzeros, _WIDEST_WINSOR)
    if column.taught <= _EARLY_VALUES:
        deviations = _WIDEST_WINSOR
    reach = deviations * _deviation(mean, variance) if variance > 0 else abs(mean)
    shift = min(max(x - mean, -reach), reach)
    return _shifted(mean, variance, shift, _rate(column.taught))


@inline
def _rate(count: float) -> float:
    """Return the weight of a new value: 1/count at first, and then falling faster to a floor."""
    return 1 / min(count * max(count / _ENOUGH_VALUES, 1.0), _MEMORY)


@inline
def _shifted(mean: float, variance: float, shift: float, rate: float) -> tuple[float, float]:
    return mean + rate * shift, (1 - rate) * (variance + rate * shift * shift)


@inline
def _deviation(mean: float, variance: float) -> float:
    return max(math.sqrt(variance), 1e-9 * abs(mean), 1e-300)


@inline
def _damped(column: Record, x: float) -> float:
    if x == 0:
        return 0.0
    return math.copysign(softplus(relative_size(column, log(abs(x)))), x)
