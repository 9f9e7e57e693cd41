"""Pseudo-random numbers that are the same in every replay (SplitMix64, Steele et al. 2014)."""

import numpy as np

from learners.kernels.arrays import Record
from learners.kernels.jit import inline

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)

TOTALS = {"draws": np.int64}


@inline
def uniform(totals: Record) -> float:
    """Return the next number, from 0 up to but not including 1."""
    totals.draws += 1
    z = np.uint64(totals.draws) * _GOLDEN_RATIO
    z = (z ^ z >> np.uint64(30)) * _FIRST
    z = (z ^ z >> np.uint64(27)) * _SECOND
    return float(np.int64(z >> np.uint64(11)) * 2.0**-53)


@inline
def below(totals: Record, count: int) -> int:
    return int(uniform(totals) * count)
