"""The four experts behind each weight of a model with many classes.

The bold and the timid one are Bayesian softmax regressions with a diagonal covariance, which differ
in their prior. The restless one has a fixed step, so it forgets. The naive one only counts, as
naive Bayes does. A label moves only the contenders, which `contest` chooses.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from learners.auto.many.contest import SEATS, Contest
from learners.auto.many.pairs import ABSENT, Pairs
from learners.kernels.arithmetic import exp, rough_log
from learners.kernels.arrays import Floats, Record
from learners.kernels.jit import inline
from learners.sparse.vector import Row

BOLD, TIMID, RESTLESS, NAIVE = range(EXPERTS := 4)

PRIOR_VARIANCE = np.array([0.4, 0.02, 0.1])
_LEAST_VARIANCE = 0.002  # of the prior, so that no weight stops learning
# How strongly a score's variance pulls the probabilities together.
_CAUTION = 0.2
_NAIVE_PRIOR, _NAIVE_SCALE = 0.3, 0.2


class Advice(NamedTuple):
    """What the experts make of one row. The arrays are reused from row to row."""

    shares: Floats  # by seat: its class's share of all labels
    scores: Floats  # by expert and seat
    doubts: Floats  # by expert: the variance of its score for the row's own class
    slopes: Floats  # by expert and seat
    steps: Floats

    @classmethod
    def blank(cls) -> Self:
        scores, slopes, steps = np.zeros((3, EXPERTS, SEATS))
        return cls(np.zeros(SEATS), scores, np.zeros(EXPERTS), slopes, steps)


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
    return _NAIVE_SCALE * rough_log((hits + _NAIVE_PRIOR) / (expected_hits + _NAIVE_PRIOR))


@inline
def mixed(belief: Record, mix: Floats, expected_hits: float) -> float:
    weight = mix[NAIVE] * naive_weight(belief.hits, expected_hits)
    for e in range(NAIVE):
        weight += mix[e] * belief.means[e]
    return float(weight)


@inline
def consult(pairs: Pairs, x: Row, contest: Contest, advice: Advice) -> None:
    """Set each expert's scores and doubt."""
    scores, doubts = advice.scores, advice.doubts
    for e in range(EXPERTS):
        doubts[e] = 0.0
        for c in range(SEATS):
            scores[e, c] = 0.0
    for k in range(len(x.columns)):
        feature, value = pairs.features[x.slots[x.columns[k]]], x.values[k]
        bold, timid = PRIOR_VARIANCE[BOLD], PRIOR_VARIANCE[TIMID]
        for c in range(contest.counts.seated if feature.size else 0):
            if contest.offsets[k, c] != ABSENT:
                belief = pairs.beliefs[feature.start + contest.offsets[k, c]]
                for e in range(NAIVE):
                    scores[e, c] += belief.means[e] * value
                expected_hits = feature.count * advice.shares[c]
                scores[NAIVE, c] += naive_weight(belief.hits, expected_hits) * value
                if c == 0:
                    bold, timid = belief.variances[BOLD], belief.variances[TIMID]
        doubts[BOLD] += bold * value * value
        doubts[TIMID] += timid * value * value
        doubts[RESTLESS] += PRIOR_VARIANCE[RESTLESS] * value * value


@inline
def plan_steps(contest: Contest, advice: Advice) -> None:
    """Set each expert's slope of the softmax loss, and its step for a variance of 1."""
    scores, slopes, contenders = advice.scores, advice.slopes, contest.counts.contenders
    for e in range(NAIVE):
        kappa, best, total = 1 / math.sqrt(1 + _CAUTION * advice.doubts[e]), -math.inf, 0.0
        for c in range(contenders + 1):
            best = max(best, scores[e, c])
        for c in range(contenders + 1):
            slopes[e, c] = exp(kappa * (scores[e, c] - best))
            total += slopes[e, c]
        for c in range(contenders):
            slopes[e, c] = (c == 0) - slopes[e, c] / total
            advice.steps[e, c] = kappa * slopes[e, c]


@inline
def learn(belief: Record, advice: Advice, c: int, value: float, weight: float) -> None:
    """Teach the pair of a feature and of contender `c`."""
    for e in range(RESTLESS):
        gain = weight * belief.variances[e] * value
        belief.means[e] += gain * advice.steps[e, c]
        variance = belief.variances[e] / (1 + gain * value * abs(advice.slopes[e, c]))
        belief.variances[e] = max(variance, _LEAST_VARIANCE * PRIOR_VARIANCE[e])
    gain = weight * PRIOR_VARIANCE[RESTLESS] * value
    belief.means[RESTLESS] += gain * advice.steps[RESTLESS, c]
