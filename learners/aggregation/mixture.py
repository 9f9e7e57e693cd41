"""A distribution over experts, and the steps on it (Gaillard and Wintenberger 2018).

On each round an expert is credited with r, by how much less it lost than the mixture. Its weight
follows from R = Σr and V = Σr², by one of three rules.
"""

import math
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from learners.aggregation.squint_integral import log_integral
from learners.kernels.arithmetic import exp, log
from learners.kernels.arrays import Floats
from learners.kernels.jit import inline, kernel

# For a stream without a known end. It gives 16 rates.
LONGEST_HORIZON = 10**9


class Rule(IntEnum):
    GRID = 0  # π ∝ π⁰·Σ η·exp(ηR − η²V), over η = 1/2E, 1/4E and so on: the poster's formula
    INTEGRAL = 1  # π ∝ π⁰·∫ exp(ηR − η²V) dη, up to 1/2E: Squint (Koolen and van Erven 2015)
    SELF_TUNED = 2  # π ∝ π⁰·η·exp(η·Σ(r − ηr²)), with η from V (after Wintenberger 2017)


class Mixture(NamedTuple):
    rule: int
    bound: float  # E, which no |r| exceeds
    rates: int  # how many the grid has
    log_prior: Floats  # by expert, as are the rest
    regret: Floats  # R, in units of E; under the self-tuned rule, Σ(r − ηr²)
    variance: Floats  # V, in units of E²
    weights: Floats  # π

    @classmethod
    def start(cls, rule: Rule, bound: float, horizon: int, log_prior: Floats) -> Self:
        """Create a mixture. Its weights are not set until `reweigh` is called."""
        zeros = (np.zeros(len(log_prior)) for _ in range(3))
        return cls(rule.value, float(bound), grid_size(horizon), log_prior, *zeros)


def grid_size(horizon: int) -> int:
    """1 + ⌈½·log₂ n⌉, which takes the rates down to about 1/√n."""
    return 1 + ((int(horizon) - 1).bit_length() + 1) // 2


@inline
def credit(mixture: Mixture, expert: int, r: float) -> None:
    r /= mixture.bound
    mixture.variance[expert] += r * r
    mixture.regret[expert] += r
    if mixture.rule == Rule.SELF_TUNED.value:
        mixture.regret[expert] -= _own_rate(mixture.variance[expert]) * r * r


@kernel
def reweigh(mixture: Mixture, experts: int) -> None:
    """Set the weights of the first `experts`, which then sum to 1."""
    rule, _, rates, log_prior, regret, variance, weights = mixture
    weights = weights[:experts]
    if rule == Rule.GRID.value:
        _weigh_on_grid(rates, log_prior, regret, variance, weights)
    else:
        for k in range(experts):
            if rule == Rule.INTEGRAL.value:
                weights[k] = log_prior[k] + log_integral(regret[k] / 2, variance[k] / 4)
            else:
                eta = _own_rate(variance[k])
                weights[k] = log_prior[k] + log(eta) + eta * regret[k]
        top = _largest(weights)
        for k in range(experts):
            weights[k] = exp(weights[k] - top)

    total = 0.0
    for weight in weights:
        total += weight
    for k in range(experts):
        weights[k] /= total


@inline
def _weigh_on_grid(
    rates: int, log_prior: Floats, regret: Floats, variance: Floats, weights: Floats
) -> None:
    # The experts are the inner loop, which the compiler can then vectorise.
    for k in range(len(weights)):
        weights[k] = -math.inf
    for j in range(1, rates + 1):
        eta = 1 / (1 << j)
        for k in range(len(weights)):
            weights[k] = max(weights[k], log_prior[k] + eta * (regret[k] - eta * variance[k]))
    top = _largest(weights)

    for k in range(len(weights)):
        weights[k] = 0.0
    for j in range(1, rates + 1):
        eta = 1 / (1 << j)
        for k in range(len(weights)):
            weights[k] += eta * exp(log_prior[k] + eta * (regret[k] - eta * variance[k]) - top)


@inline
def _own_rate(variance: float) -> float:
    # The constant 2.2 is that of the R package opera. Without a floor, an expert that agrees with
    # the mixture would get a huge rate, and keep the weight.
    return 1 / math.sqrt(0.01 + 2.2 * variance)


@inline
def _largest(values: Floats) -> float:
    top = -math.inf
    for value in values:
        top = max(top, value)
    return top
