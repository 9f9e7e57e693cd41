"""The eight linear experts, stored in one table with a record for each feature.

Each expert keeps a mean and a variance for every weight, so a label moves a new feature far and a
well-known one little. The update is Bayesian logistic regression with a diagonal covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.kernels import simd
from learners.kernels.arithmetic import sigmoid
from learners.kernels.arrays import Floats, Record, Records
from learners.kernels.jit import inline
from learners.kernels.simd import Lanes
from learners.sparse.rows import Rows
from learners.sparse.vector import Row

EXPERTS = simd.WIDTH
STEADY, DRIFTING, RESTLESS, NAIVE = range(4)
FIRST_YOUNG = 4  # from here on, experts are restarted in turn

PRIOR_VARIANCE = np.array([0.4, 0.2, 3.0, 10.0, 0.5, 0.5, 0.5, 0.5])
# An expert forgets by adding this to its variances on each tick, up to the prior variance.
_WANDER = PRIOR_VARIANCE * np.array([0, 1e-3, 0.04, 0, 5e-4, 5e-4, 5e-4, 5e-4])
# The share of labels that each expert assumes to be wrong.
_NOISE = np.array([0, 0.05, 0, 0, 0.05, 0.05, 0.05, 0.05])
# How strongly a score's variance pulls its probability to one half. Moment matching gives π/8.
_CAUTION = 0.2
_NAIVE_TARGET = 0.3

# Storing single precision halves the model's size. Arithmetic is still in double precision.
FEATURE = np.dtype(
    [
        ("means", np.float32, EXPERTS),
        ("variances", np.float32, EXPERTS),
        ("seen_at", np.float64),  # by the clock
        ("count", np.float32),
        ("slow_weight", np.float32),
    ]
)


class Experts(NamedTuple):
    features: Records  # by slot
    standing: Floats  # by slot; where it is 0, the slot's record is left over from another feature
    born_at: Floats  # by expert: its last restart, at which it forgot every feature


class Opinions(NamedTuple):
    """What each expert makes of the current row. The arrays are reused from row to row."""

    scores: Floats
    variances: Floats
    steps: Floats
    curvatures: Floats
    scratch: Floats
    absences: Floats  # by entry: the ticks since its feature was last seen

    @classmethod
    def blank(cls, rows: Rows) -> "Opinions":
        scores, variances, steps, curvatures, scratch = np.zeros((5, EXPERTS))
        return cls(scores, variances, steps, curvatures, scratch, np.empty(len(rows.values)))


@inline
def mixed(feature: Record, mix: Floats) -> float:
    """Return the fast weight, Σ mix·mean, of a feature that `consult` has just updated."""
    return float(simd.summed(simd.of(mix) * simd.of(feature.means)))


@inline
def weight(experts: Experts, mix: Floats, slot: int) -> float:
    """Return the fast weight of any slot, even one that is empty or out of date."""
    if experts.standing[slot] == 0:
        return 0.0
    feature, born_at = experts.features[slot], simd.of(experts.born_at)
    means = simd.if_at_least(feature.seen_at, born_at, simd.of(feature.means), 0.0)
    return float(simd.summed(simd.of(mix) * means))


@inline
def dot(experts: Experts, mix: Floats, x: Row) -> float:
    total = 0.0
    for k in range(len(x.columns)):
        total += weight(experts, mix, x.slots[x.columns[k]]) * x.values[k]
    return total


@inline
def consult(
    experts: Experts, mix: Floats, x: Row, clock: float, opinions: Opinions
) -> tuple[float, float]:
    """Bring the row's features up to date, and set each expert's score and its variance.

    Returns the row's scores under the fast and the slow weights, which saves a second pass.
    """
    born_at, shares = simd.of(experts.born_at), simd.of(mix)
    fast, slow, scores, doubts = 0.0, 0.0, simd.of(0.0), simd.of(0.0)
    for k in range(len(x.columns)):
        slot, value = x.slots[x.columns[k]], x.values[k]
        feature = experts.features[slot]
        if experts.standing[slot] == 0:
            feature.seen_at, feature.count, feature.slow_weight = -1.0, 0.0, 0.0
        opinions.absences[k] = clock - feature.seen_at
        means, variances = _catch_up(feature, born_at, clock)
        fast += simd.summed(shares * means) * value
        slow += feature.slow_weight * value
        scores += means * value
        doubts += variances * value * value
    simd.put(opinions.scores, scores)
    simd.put(opinions.variances, doubts)
    return fast, slow


@inline
def learn(
    experts: Experts, x: Row, label: float, base_rate: float, trust: float, opinions: Opinions
) -> None:
    """Teach every expert the label. Call `consult` on the row first.

    The label's sign is the class, and its magnitude is the row's weight. The steady expert would
    never forget a wrong label, so its step is multiplied by `trust`.
    """
    y, c = math.copysign(1.0, label), abs(label)
    for e in range(EXPERTS):
        _plan_step(opinions, e, y, c * trust if e == STEADY else c)
    # The naive expert fits each feature alone, as naive Bayes does, and so needs few labels.
    opinions.steps[NAIVE], opinions.curvatures[NAIVE] = 0.0, c
    target = _NAIVE_TARGET * ((y > 0) - base_rate) / math.sqrt(base_rate * (1 - base_rate))

    steps, curvatures = simd.of(opinions.steps), simd.of(opinions.curvatures)
    for k in range(len(x.columns)):
        feature, value = experts.features[x.slots[x.columns[k]]], x.values[k]
        naive, gain = feature.means[NAIVE], c * feature.variances[NAIVE] * value
        variances = simd.of(feature.variances)
        gains = variances * value
        simd.put(feature.means, simd.of(feature.means) + gains * steps)
        simd.put(feature.variances, variances / (1 + gains * value * curvatures))
        feature.means[NAIVE] = naive + gain * (target - naive * value) / (1 + gain * value)
        feature.count += value != 0


@inline
def _catch_up(feature: Record, born_at: Lanes, clock: float) -> tuple[Lanes, Lanes]:
    """Apply the forgetting and restarts since the feature was last seen.

    Returns the feature's new means and variances.
    """
    seen_at, feature.seen_at = feature.seen_at, clock
    prior = simd.of(PRIOR_VARIANCE)
    wandered = simd.of(feature.variances) + simd.of(_WANDER) * (clock - seen_at)
    wandered = simd.if_at_least(prior, wandered, wandered, prior)
    variances = simd.if_at_least(seen_at, born_at, wandered, prior)
    # Multiply, since a select would compile to a masked store, which is slow on AMD processors.
    # Adding 0 turns −0 into 0.
    means = simd.of(feature.means) * simd.if_at_least(seen_at, born_at, 1.0, 0.0) + 0.0
    return simd.put(feature.means, means), simd.put(feature.variances, variances)


@inline
def _plan_step(opinions: Opinions, e: int, y: float, c: float) -> None:
    kappa = 1 / math.sqrt(1 + _CAUTION * opinions.variances[e])
    margin = y * kappa * opinions.scores[e]
    p = sigmoid(margin)
    belief = 1 - _NOISE[e] / (_NOISE[e] + (1 - 2 * _NOISE[e]) * p + 1e-300)
    slope = belief * (1 - p)
    # A row of weight above 1 takes a Newton step, since c plain steps at once would overshoot.
    excess = max(c - 1, 0.0) * slope / (1 + max(-margin, 0.0))
    opinions.steps[e] = y * c * slope * kappa / (1 + excess * kappa * kappa * opinions.variances[e])
    opinions.curvatures[e] = c * slope * p
