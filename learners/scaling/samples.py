"""A small sorted sample of distinct values. A sentinel counts once in it, however common it is."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from learners.kernels.jit import inline

Sample: TypeAlias = NDArray[np.float32]

SIZE = 12
_REACH = 12  # median absolute deviations, which is about 8 standard ones


@inline
def insert(room: Sample, size: int, x: float) -> int:
    """Add `x` to the sample `room[:size]` if it is new and fits. Returns the new size."""
    value, count, at = np.float32(x), int(np.int64(size)), 0
    while at < count and room[at] < value:
        at += 1
    if count == len(room) or (at < count and room[at] == value):
        return count
    for k in range(count, at, -1):
        room[k] = room[k - 1]
    room[at] = value
    return count + 1


@inline
def bounds(sample: Sample) -> tuple[float, float]:
    """Return the median, and how far from it an inlier may lie."""
    low = high = len(sample) // 2
    median, deviation = float(np.float64(sample[low])), 0.0
    for _ in range(len(sample) // 2):  # take in the nearer neighbour, until over half are in
        below = median - sample[low - 1] if low > 0 else np.inf
        above = sample[high + 1] - median if high + 1 < len(sample) else np.inf
        deviation = float(min(below, above))
        low, high = (low - 1, high) if below <= above else (low, high + 1)
    return median, _REACH * deviation


@inline
def inliers(sample: Sample) -> tuple[int, int]:
    """Return the start and the stop of the slice that holds the inliers."""
    (median, reach), start, stop = bounds(sample), 0, len(sample)
    while median - sample[start] > reach:
        start += 1
    while sample[stop - 1] - median > reach:
        stop -= 1
    return start, stop
