"""Eight linear experts in one table, with a belief about each feature's weight for each of them.

A belief is a mean and a variance, so a feature that is new moves far and one that is known moves
little. The update is that of Bayesian logistic regression with a diagonal covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.arithmetic import sigmoid
from learners.arrays import Floats, Record, Records
from learners.jit import inline
from learners.vector import Row

EXPERTS = 8
STEADY, DRIFTING, RESTLESS, NAIVE = range(4)
FIRST_YOUNG = 4  # from here on, experts are restarted in turn

PRIOR_VARIANCE = np.array([0.4, 0.2, 3.0, 10.0, 0.5, 0.5, 0.5, 0.5])
# What a variance regains with each tick of the clock, up to the prior's.
_WANDER = PRIOR_VARIANCE * np.array([0, 1e-3, 0.04, 0, 5e-4, 5e-4, 5e-4, 5e-4])
# The share of labels that an expert takes to be wrong.
_NOISE = np.array([0, 0.05, 0, 0, 0.05, 0.05, 0.05, 0.05])
# How far doubt about a score draws its probability to one half. Matching moments would give π/8.
_CAUTION = 0.2
_NAIVE_TARGET = 0.3

# Single precision halves the model. Arithmetic is in double.
FEATURE = np.dtype(
    [
        ("means", np.float32, EXPERTS),
        ("variances", np.float32, EXPERTS),
        ("seen_at", np.float64),  # by the clock
        ("count", np.float64),
    ]
)


class Experts(NamedTuple):
    features: Records  # by slot
    standing: Floats  # by slot; where it is 0, the slot's record is left over from another feature
    born_at: Floats  # by expert; it has forgotten the features that were last seen before


class Opinions(NamedTuple):
    """Of one row, by expert."""

    scores: Floats
    variances: Floats
    steps: Floats
    curvatures: Floats
    scratch: Floats

    @classmethod
    def blank(cls) -> "Opinions":
        return cls(*np.zeros((len(cls._fields), EXPERTS)))


@inline
def mixed(feature: Record, mix: Floats) -> float:
    """Σ mix·mean, of a feature that is up to date."""
    total = 0.0
    for e in range(EXPERTS):
        total += mix[e] * feature.means[e]
    return total


@inline
def weight(experts: Experts, mix: Floats, slot: int) -> float:
    """The same of any slot: its weight in the combined vector."""
    total = 0.0
    if experts.standing[slot] != 0:
        feature = experts.features[slot]
        for e in range(EXPERTS):
            total += mix[e] * feature.means[e] * (feature.seen_at >= experts.born_at[e])
    return total


@inline
def dot(experts: Experts, mix: Floats, x: Row) -> float:
    total = 0.0
    for k in range(len(x.columns)):
        total += weight(experts, mix, x.slots[x.columns[k]]) * x.values[k]
    return total


@inline
def consult(experts: Experts, x: Row, clock: float, opinions: Opinions) -> None:
    """Bring the row's beliefs up to the clock, and set each expert's score and its variance."""
    for e in range(EXPERTS):
        opinions.scores[e] = opinions.variances[e] = 0.0
    for k in range(len(x.columns)):
        slot, value = x.slots[x.columns[k]], x.values[k]
        feature = experts.features[slot]
        if experts.standing[slot] == 0:
            feature.seen_at, feature.count = -1.0, 0.0
        _catch_up(feature, experts.born_at, clock)
        for e in range(EXPERTS):
            opinions.scores[e] += feature.means[e] * value
            opinions.variances[e] += feature.variances[e] * value * value


@inline
def learn(experts: Experts, x: Row, label: float, base_rate: float, opinions: Opinions) -> None:
    """After `consult`. The label's sign is the class, and its magnitude the row's weight."""
    y, c = math.copysign(1.0, label), abs(label)
    _, _, steps, curvatures, _ = opinions
    for e in range(EXPERTS):
        _plan_step(opinions, e, y, c)
    # The naive expert fits each feature alone, as naive Bayes does, and so needs few labels.
    steps[NAIVE], curvatures[NAIVE] = 0.0, c
    target = _NAIVE_TARGET * ((y > 0) - base_rate) / math.sqrt(base_rate * (1 - base_rate))

    for k in range(len(x.columns)):
        feature, value = experts.features[x.slots[x.columns[k]]], x.values[k]
        gain = c * feature.variances[NAIVE] * value
        feature.means[NAIVE] += gain * (target - feature.means[NAIVE] * value) / (1 + gain * value)
        for e in range(EXPERTS):
            gain = feature.variances[e] * value
            feature.means[e] += gain * steps[e]
            feature.variances[e] /= 1 + gain * value * curvatures[e]
        feature.count += value != 0


@inline
def _catch_up(feature: Record, born_at: Floats, clock: float) -> None:
    seen_at, feature.seen_at = feature.seen_at, clock
    for e in range(EXPERTS):
        is_known = seen_at >= born_at[e]
        wandered = min(feature.variances[e] + _WANDER[e] * (clock - seen_at), PRIOR_VARIANCE[e])
        feature.means[e] = feature.means[e] if is_known else 0.0
        feature.variances[e] = wandered if is_known else PRIOR_VARIANCE[e]


@inline
def _plan_step(opinions: Opinions, e: int, y: float, c: float) -> None:
    kappa = 1 / math.sqrt(1 + _CAUTION * opinions.variances[e])
    margin = y * kappa * opinions.scores[e]
    p = sigmoid(margin)
    trust = 1 - _NOISE[e] / (_NOISE[e] + (1 - 2 * _NOISE[e]) * p + 1e-300)
    slope = trust * (1 - p)
    # A heavy row is a Newton step, since c plain ones at once would overshoot.
    excess = max(c - 1, 0.0) * slope / (1 + max(-margin, 0.0))
    opinions.steps[e] = y * c * slope * kappa / (1 + excess * kappa * kappa * opinions.variances[e])
    opinions.curvatures[e] = c * slope * p
