"""A mixture over the corners of an ℓ1 ball and some further points, at O(d) a round.

The corners of a feature that has not appeared have had the losses of the origin. One pooled expert
stands for them all, and a new feature's corners start from its record. That is the same as having
had all 2d corners from the start.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from learners.aggregation.mixture import Mixture, Rule, credit, reweigh
from learners.base import Trace
from learners.boa import vectors
from learners.boa.base import logistic_slope
from learners.boa.vectors import Vectors
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Codes, Floats, Integers, grown
from learners.kernels.jit import inline, kernel, small_kernel

POOL = 0


class Experts(NamedTuple):
    """The experts, in the mixture's order: the pool, the points, and each feature's corners."""

    mixture: Mixture
    points: Vectors
    reach: float  # how far out the corners are
    corner_prior: float  # of each; 0 for a mixture of the points alone
    dimension: int
    theta: Floats  # the mixture's mean, by coordinate

    @classmethod
    def start(
        cls,
        rule: Rule,
        *,
        bound: float,
        horizon: int,
        dimension: int,
        reach: float,
        corner_share: float,
        points: Vectors,
        log_point_prior: Floats,
    ) -> Self:
        """Create the experts as they are before any feature has appeared."""
        mixture = Mixture.start(rule, bound, horizon, np.append(0.0, log_point_prior))
        corner_prior = corner_share / (2 * dimension)
        return cls(mixture, points, reach, corner_prior, dimension, np.zeros(0))

    @property
    def first_corner(self) -> int:
        return _first_corner(self.points)

    @property
    def nbytes(self) -> int:
        return 4 * self.mixture.weights.nbytes + self.points.nbytes + self.theta.nbytes

    def with_room_for(self, size: int) -> Self:
        if size == len(self.theta):
            return self
        rule, bound, rates, *arrays = self.mixture
        log_prior, *others = (grown(array, self.first_corner + 2 * size) for array in arrays)
        log_prior[self.first_corner :] = _log_share(self.corner_prior)
        mixture = Mixture(rule, bound, rates, log_prior, *others)
        return self._replace(mixture=mixture, theta=grown(self.theta, size))

    def with_records(self, size: int, regret: Floats | float, variance: Floats | float) -> Self:
        """Grow new experts to `size` features, set their records, and compute their weights."""
        experts = self.with_room_for(size)
        experts.mixture.regret[:], experts.mixture.variance[:] = regret, variance
        _mix(experts, size)
        return experts


@kernel
def learn(
    experts: Experts,
    known: int,
    ridge: float,
    xs: Vectors,
    sizes: Integers,
    labels: Codes,
    gradient: Floats,
    played: Floats,
    trace: Trace,
) -> None:
    """Rounds on the logistic loss plus ridge/2·‖θ‖². `known` features came before them."""
    mixture, points, reach, _, _, theta = experts
    first_corner = _first_corner(points)
    for t, size in enumerate(sizes):
        for corner in range(first_corner + 2 * known, first_corner + 2 * size):
            mixture.regret[corner] = mixture.regret[POOL]
            mixture.variance[corner] = mixture.variance[POOL]
        known = size

        score = trace.scores[t] = vectors.dot(xs, t, theta)
        for j in range(size):
            played[j] += theta[j]
            gradient[j] = ridge * theta[j]
        vectors.add_to(gradient, logistic_slope(score, labels[t]), xs, t)

        # r = g·(θ̂ − θ), for each expert θ.
        at_theta = 0.0
        for j in range(size):
            at_theta += gradient[j] * theta[j]
        credit(mixture, POOL, at_theta)
        for i in range(first_corner - 1):
            credit(mixture, 1 + i, at_theta - vectors.dot(points, i, gradient))
        for j in range(size):
            credit(mixture, first_corner + 2 * j, at_theta - reach * gradient[j])
            credit(mixture, first_corner + 2 * j + 1, at_theta + reach * gradient[j])
        trace.nonzeros[t] = _mix(experts, size)


@kernel
def _mix(experts: Experts, size: int) -> int:
    """θ̂ ← Σ π·θ. Returns ‖θ̂‖₀."""
    mixture, points, reach, corner_prior, dimension, theta = experts
    first_corner = _first_corner(points)
    mixture.log_prior[POOL] = _log_share(2 * (dimension - size) * corner_prior)
    reweigh(mixture, first_corner + 2 * size)

    pi = mixture.weights
    for j in range(size):
        theta[j] = reach * (pi[first_corner + 2 * j] - pi[first_corner + 2 * j + 1])
    for i in range(first_corner - 1):
        for k in range(points.indptr[i], points.indptr[i + 1]):
            if points.coordinates[k] < size:  # the others cancel, but for rounding
                theta[points.coordinates[k]] += pi[1 + i] * points.values[k]
    return _count_nonzeros(theta[:size])


@small_kernel
def _first_corner(points: Vectors) -> int:
    return len(points.indptr)  # one more than there are points


@small_kernel
def _log_share(share: float) -> float:
    return log(share) if share > 0 else -math.inf


@inline
def _count_nonzeros(values: Floats) -> int:
    count = 0
    for value in values:
        count += value != 0
    return count
