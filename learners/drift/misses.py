"""A CUSUM test (Page's cumulative sum) of whether a model misses far more labels than it used to.

It compares the usual rate of misses with one that lies some share of the way from there to 1, which
is called the severity. A label adds at most 1, so a few wrong labels cannot pass for a change.
"""

import numpy as np

from learners.kernels.arithmetic import log
from learners.kernels.arrays import Record
from learners.kernels.jit import inline

_MEMORY = 300.0  # labels
_QUIET = 3.0  # above this, the labels may be from after a change, and are not taken for usual

TOTALS = {"tested": np.float64, "usual_misses": np.float64, "alarm": np.float64}


@inline
def observe(test: Record, is_miss: bool, weight: float, severity: float) -> None:
    usual = test.usual_misses + (1 - test.usual_misses) / (test.tested + 1)  # 1 at first
    evidence = min(log(1 + severity * (1 / usual - 1)), 1.0) if is_miss else log(1 - severity)
    test.alarm = max(test.alarm + min(weight, 1.0) * evidence, 0.0)
    if test.alarm < _QUIET and weight > 0:
        test.tested = min(test.tested + weight, _MEMORY)
        test.usual_misses += (is_miss - test.usual_misses) * min(weight / test.tested, 1.0)


@inline
def restart(test: Record) -> None:
    test.tested = test.usual_misses = test.alarm = 0.0
