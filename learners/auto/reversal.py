"""Telling when the two classes have changed places.

This is a CUSUM of the margins, to which one label adds at most 1. So it takes fifteen
labels that contradict the slow weights, and more if those are unsure. Each class must bear it out
by itself, so a folder that is emptied under the wrong label is no reversal.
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
    """`score` is the slow one. Returns whether the labels so far amount to a reversal."""
    y, c = np.sign(label), min(abs(label), 1.0)
    count = totals.contradictions + c * min(max(-y * _SHARPNESS * score, -1.0), 1.0)
    totals.contradictions = min(count, _MOST_CONTRADICTIONS)
    if count <= 0:
        forget(totals)
        return False

    # A rare class is seldom the answer, so the score is measured from its odds and not from 0.
    against = min(max(-y * (score - log(base_rate / (1 - base_rate))), -2.0), 1.0)
    if y > 0:
        totals.positive_contradictions = _added(totals.positive_contradictions, against)
    else:
        totals.negative_contradictions = _added(totals.negative_contradictions, against)
    fewer = min(totals.negative_contradictions, totals.positive_contradictions)
    has_skill = totals.error_rate < _MOST_ERRORS  # or there is nothing to turn round
    return bool(has_skill and count >= _CONTRADICTIONS and fewer >= _OF_A_CLASS)


@inline
def forget(totals: Record) -> None:
    totals.contradictions = totals.negative_contradictions = totals.positive_contradictions = 0.0


@inline
def _added(total: float, more: float) -> float:
    return min(max(total + more, 0.0), _MOST_OF_A_CLASS)
