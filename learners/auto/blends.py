"""Learning how much each expert's score counts in the fast weights.

A blend is a logistic regression on the experts' scores, tracked by a Kalman filter. Its
coefficients need not be positive or sum to 1, so it can negate an outdated expert, and the blended
score is a log-odds. One blend assumes a stable stream and the other a changing one. Their average,
the mix, uses exponential weights with a fixed share (Herbster and Warmuth 1998).
"""

import math
from typing import NamedTuple

import numpy as np

from learners.aggregation import stacking
from learners.auto.experts import EXPERTS
from learners.kernels.arithmetic import exp, log, sigmoid
from learners.kernels.arrays import Floats
from learners.kernels.jit import inline

_BLENDS = 2
_FIRST_COEFFICIENTS = np.array([0.2, 0.2, 0.2, 0.1, 0, 0, 0, 0])
_FIRST_VARIANCE = 0.1
_MOST_VARIANCE = 1.0
# The filters' process noise per tick, by blend. The first is added to each coefficient's variance.
# The second lets all coefficients scale together, as when labels grow noisy or are reversed.
_WANDER = np.array([1e-6, 1.5e-4])
_SCALE_WANDER = 30 * _WANDER
_FIXED_SHARE = 1e-3
_NOISE = 0.005
_LARGEST_SCORE = 100.0  # larger scores are scaled down, or they would ruin the covariance


class Blends(NamedTuple):
    coefficients: Floats  # by blend and expert
    covariances: Floats  # by blend, expert and expert
    weights: Floats  # by blend
    mix: Floats  # by expert: the weighted mean of the coefficients

    @classmethod
    def start(cls) -> "Blends":
        return cls(
            np.tile(_FIRST_COEFFICIENTS, (_BLENDS, 1)),
            np.tile(_FIRST_VARIANCE * np.eye(EXPERTS), (_BLENDS, 1, 1)),
            np.full(_BLENDS, 1 / _BLENDS),
            _FIRST_COEFFICIENTS.copy(),
        )


@inline
def learn(blends: Blends, scores: Floats, label: float, tick: float, scratch: Floats) -> None:
    """Update the blends and the mix with one label. Huge `scores` are scaled down in place."""
    largest = _LARGEST_SCORE
    for e in range(EXPERTS):
        largest = max(largest, abs(scores[e]))
    for e in range(EXPERTS):
        scores[e] *= _LARGEST_SCORE / largest

    total, floor = 0.0, _NOISE * tick
    for b in range(_BLENDS):
        chance = _filter(blends.coefficients[b], blends.covariances[b], scores, label, scratch)
        _wander(blends.coefficients[b], blends.covariances[b], b, tick)
        blends.weights[b] *= exp(max(abs(label) * log(floor + (1 - floor) * chance), -100.0))
        total += blends.weights[b]
    for b in range(_BLENDS):
        share = _FIXED_SHARE * tick
        blends.weights[b] = (1 - share) * blends.weights[b] / total + share / _BLENDS
    _average(blends)


@inline
def forget(blends: Blends, expert: int, follower: Floats) -> None:
    """Remove an expert that is about to be restarted from the blends, and from `follower`."""
    stacking.pin(follower, blends.covariances[_BLENDS - 1], expert, 0.0)
    for b in range(_BLENDS):
        covariance = blends.covariances[b]
        stacking.pin(blends.coefficients[b], covariance, expert, 0.0)
        for other in range(EXPERTS):
            covariance[expert, other] = covariance[other, expert] = 0.0
        covariance[expert, expert] = _FIRST_VARIANCE
    _average(blends)


@inline
def _average(blends: Blends) -> None:
    for e in range(EXPERTS):
        blends.mix[e] = 0.0
        for b in range(_BLENDS):
            blends.mix[e] += blends.weights[b] * blends.coefficients[b, e]


@inline
def _filter(a: Floats, covariance: Floats, scores: Floats, label: float, gain: Floats) -> float:
    """Take one Newton step on the log loss. Returns the label's probability before the step."""
    y, margin = math.copysign(1.0, label), 0.0
    for e in range(EXPERTS):
        margin += y * a[e] * scores[e]
    stacking.newton_step(a, covariance, scores, label, margin, gain, EXPERTS)
    return sigmoid(margin)


@inline
def _wander(a: Floats, covariance: Floats, blend: int, tick: float) -> None:
    for e in range(EXPERTS):
        if covariance[e, e] > _MOST_VARIANCE:
            return
    for e in range(EXPERTS):
        covariance[e, e] += _WANDER[blend] * tick
        for f in range(EXPERTS):
            covariance[e, f] += a[e] * a[f] * _SCALE_WANDER[blend] * tick
