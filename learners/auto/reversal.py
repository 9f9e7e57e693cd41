"""Detecting a reversal, in which the two classes swap places.

The test is a CUSUM (a cumulative sum with a floor at 0) of how strongly labels contradict the slow
weights. One label adds at most 1, so a reversal takes fifteen labels, or more if the scores are
small. Each class must also contradict the weights by itself, so that one folder of mail sent under
the wrong label does not count as a reversal.
"""

import numpy as np

from learners.kernels.arithmetic import log
from learners.kernels.arrays import Record
from learners.kernels.jit import inline

_CONTRADICTIONS, _MOST_CONTRADICTIONS = 15.0, 19.0
_MOST_ERRORS = 0.42
_SHARPNESS = 1.5  # or a weak model would need more than 50 labels
_OF_A_CLASS, _MOST_OF_A_CLASS = 1.5, 5.0

TOTALS = {
    "contradictions": np.float64,
    "negative_contradictions": np.float64,
    "positive_contradictions": np.float64,
}


@inline
def observe(totals: Record, score: float, label: float, base_rate: float) -> bool:
    """Return whether the labels so far show a reversal. `score` is from the slow weights."""
    y, c = np.sign(label), min(abs(label), 1.0)
    count = totals.contradictions + c * min(max(-y * _SHARPNESS * score, -1.0), 1.0)
    totals.contradictions = min(count, _MOST_CONTRADICTIONS)
    if count <= 0:
        forget(totals)
        return False

    # A rare class is seldom predicted, so measure the score from the base rate's log-odds.
    against = min(max(-y * (score - log(base_rate / (1 - base_rate))), -2.0), 1.0)
    if y > 0:
        totals.positive_contradictions = _added(totals.positive_contradictions, against)
    else:
        totals.negative_contradictions = _added(totals.negative_contradictions, against)
    fewer = min(totals.negative_contradictions, totals.positive_contradictions)
    has_skill = totals.error_rate < _MOST_ERRORS  # negating a guess gains nothing
    return bool(has_skill and count >= _CONTRADICTIONS and fewer >= _OF_A_CLASS)


@inline
def forget(totals: Record) -> None:
    totals.contradictions = totals.negative_contradictions = totals.positive_contradictions = 0.0


@inline
def _added(total: float, more: float) -> float:
    return min(max(total + more, 0.0), _MOST_OF_A_CLASS)
