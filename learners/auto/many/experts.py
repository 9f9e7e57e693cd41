"""The four experts behind each weight of a model with many classes.

The bold and the timid one are Bayesian softmax regressions with a diagonal covariance, which differ
in their prior. The restless one has a fixed step, so it forgets. The naive one only counts, as
naive Bayes does. A label moves its own class and a few rivals, which are called the contenders.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from learners.auto.many import pairs as blocks
from learners.auto.many.pairs import Pairs
from learners.kernels.arithmetic import exp, log
from learners.kernels.arrays import Floats, Integers, Record
from learners.kernels.jit import inline
from learners.sparse.vector import Row

BOLD, TIMID, RESTLESS, NAIVE = range(EXPERTS := 4)
MOST_CONTENDERS = 8

PRIOR_VARIANCE = np.array([0.4, 0.02, 0.1])
_LEAST_VARIANCE = 0.002  # of the prior, so that no weight stops learning
# How strongly a score's variance pulls the probabilities together.
_CAUTION = 0.2
_NAIVE_PRIOR, _NAIVE_SCALE = 0.3, 0.2


class Contest(NamedTuple):
    """The contenders for one row, its own class first. The arrays are reused from row to row."""

    classes: Integers
    shares: Floats  # by contender: its class's share of all labels
    scores: Floats  # by expert and contender
    doubts: Floats  # by expert: the variance of its score for the row's own class
    slopes: Floats  # by expert and contender
    steps: Floats

    @classmethod
    def blank(cls) -> Self:
        # The last column is for a class with no weights, which stands for those not yet seen.
        scores, slopes, steps = np.zeros((3, EXPERTS, MOST_CONTENDERS + 1))
        classes, shares = np.zeros(MOST_CONTENDERS, np.int64), np.zeros(MOST_CONTENDERS)
        return cls(classes, shares, scores, np.zeros(EXPERTS), slopes, steps)


@inline
def begin(belief: Record) -> None:
    belief.touches = belief.hits = 0.0
    for e in range(NAIVE):
        belief.means[e] = 0.0
    open_up(belief)


@inline
def open_up(belief: Record) -> None:
    for e in range(RESTLESS):
        belief.variances[e] = PRIOR_VARIANCE[e]


@inline
def naive_weight(hits: float, expected_hits: float) -> float:
    return _NAIVE_SCALE * log((hits + _NAIVE_PRIOR) / (expected_hits + _NAIVE_PRIOR))


@inline
def mixed(belief: Record, mix: Floats, expected_hits: float) -> float:
    weight = mix[NAIVE] * naive_weight(belief.hits, expected_hits)
    for e in range(NAIVE):
        weight += mix[e] * belief.means[e]
    return float(weight)


@inline
def consult(pairs: Pairs, x: Row, contest: Contest, contenders: int) -> None:
    """Set each expert's scores and doubt."""
    scores, doubts = contest.scores, contest.doubts
    for e in range(EXPERTS):
        doubts[e] = 0.0
        for c in range(contenders + 1):
            scores[e, c] = 0.0
    for k in range(len(x.columns)):
        feature, value = pairs.features[x.slots[x.columns[k]]], x.values[k]
        bold, timid = PRIOR_VARIANCE[BOLD], PRIOR_VARIANCE[TIMID]
        for c in range(contenders if feature.size else 0):
            at = blocks.place_of(pairs, feature, contest.classes[c])
            if blocks.is_at(pairs, feature, contest.classes[c], at):
                belief = pairs.beliefs[at]
                for e in range(NAIVE):
                    scores[e, c] += belief.means[e] * value
                expected_hits = feature.count * contest.shares[c]
                scores[NAIVE, c] += naive_weight(belief.hits, expected_hits) * value
                if c == 0:
                    bold, timid = belief.variances[BOLD], belief.variances[TIMID]
        doubts[BOLD] += bold * value * value
        doubts[TIMID] += timid * value * value
        doubts[RESTLESS] += PRIOR_VARIANCE[RESTLESS] * value * value


@inline
def plan_steps(contest: Contest, contenders: int) -> None:
    """Set each expert's slope of the softmax loss, and its step for a variance of 1."""
    scores, slopes = contest.scores, contest.slopes
    for e in range(NAIVE):
        kappa, best, total = 1 / math.sqrt(1 + _CAUTION * contest.doubts[e]), 0.0, 0.0
        for c in range(contenders):
            best = max(best, scores[e, c])
        for c in range(contenders + 1):
            slopes[e, c] = exp(kappa * (scores[e, c] - best))
            total += slopes[e, c]
        for c in range(contenders):
            slopes[e, c] = (c == 0) - slopes[e, c] / total
            contest.steps[e, c] = kappa * slopes[e, c]


@inline
def learn(belief: Record, contest: Contest, c: int, value: float, weight: float) -> None:
    """Teach the pair of a feature and of contender `c`."""
    for e in range(RESTLESS):
        gain = weight * belief.variances[e] * value
        belief.means[e] += gain * contest.steps[e, c]
        variance = belief.variances[e] / (1 + gain * value * abs(contest.slopes[e, c]))
        belief.variances[e] = max(variance, _LEAST_VARIANCE * PRIOR_VARIANCE[e])
    gain = weight * PRIOR_VARIANCE[RESTLESS] * value
    belief.means[RESTLESS] += gain * contest.steps[RESTLESS, c]
