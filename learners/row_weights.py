"""Normalising row weights, for a learner that counts evidence.

A row of weight 50 matters fifty times as much, but is still one observation. Each weight c is
therefore divided by Σc²/Σc, so that the weights sum to the effective sample size. If all weights
are equal, they become 1.
"""

import numpy as np

from learners.kernels.arithmetic import exp, log
from learners.kernels.arrays import Floats, Record, new_record, struct
from learners.kernels.jit import inline, kernel

_MEMORY = 2000  # rows
_HEAVIEST = 20.0  # so that one wild weight neither takes over nor silences the rows after it

# The moments are of weights relative to their geometric mean, and are kept as excesses over 1.
_MOMENTS = struct(rows=np.int64, log_mean=np.float64, first=np.float64, second=np.float64)


def new_moments(**values: float) -> Record:
    return new_record(_MOMENTS, **values)


def effective_weights(moments: Record, weights: Floats) -> Floats:
    effective = np.empty(len(weights))
    _convert(moments, weights, effective)
    return effective


@inline
def effective_weight(moments: Record, weight: float) -> float:
    """Add the weight to the running moments, and return it normalised."""
    moments.rows = min(moments.rows + 1, _MEMORY)
    moments.log_mean += (log(weight) - moments.log_mean) / moments.rows
    unit = (1 + moments.second) / (1 + moments.first)
    relative = min(exp(log(weight) - moments.log_mean), _HEAVIEST * unit)
    moments.first += (relative - 1 - moments.first) / (moments.rows + _HEAVIEST)
    moments.second += (relative * relative - 1 - moments.second) / (moments.rows + _HEAVIEST)
    return float(relative * (1 + moments.first) / (1 + moments.second))


@inline
def mean_effective_weight(moments: Record) -> float:
    return float((1 + moments.first) ** 2 / (1 + moments.second))


@kernel
def _convert(moments: Record, weights: Floats, effective: Floats) -> None:
    for i, weight in enumerate(weights):
        effective[i] = effective_weight(moments, weight)
