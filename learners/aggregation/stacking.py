"""Stacking: logistic regression on other models' scores, tracked by a Kalman filter."""

import math
from typing import NamedTuple, Self

import numpy as np

from learners.kernels.arithmetic import exp, log, sigmoid
from learners.kernels.arrays import Floats, State
from learners.kernels.jit import inline

_WRONG_LABELS = 0.01  # a label that is far less likely than this is mostly taken for a slip
_LARGEST_LEAD = 100.0  # a larger one would ruin the covariance
_LEAST_VARIANCE = 1e-6


class Stack(NamedTuple):
    coefficients: Floats  # by model
    covariance: Floats
    scratch: Floats

    @classmethod
    def start(cls, coefficients: Floats, covariance: Floats) -> Self:
        return cls(coefficients.copy(), covariance.copy(), np.zeros((2, len(coefficients))))

    def state(self) -> State:
        return {"coefficients": self.coefficients.copy(), "covariance": self.covariance.flatten()}

    def restore(self, state: State) -> None:
        self.coefficients[:] = state["coefficients"]
        self.covariance[:] = state["covariance"].reshape(self.covariance.shape)


@inline
def blended(stack: Stack, scores: Floats, k: int) -> float:
    """Return the blended score of class `k`. `scores` is by model and class."""
    total = 0.0
    for m in range(len(stack.coefficients)):
        total += stack.coefficients[m] * scores[m, k]
    return total


@inline
def learn(
    stack: Stack, scores: Floats, classes: int, label: int, weight: float, copies: int
) -> None:
    """Take one step on the softmax loss. `scores` is by model and class.

    That loss is the logistic loss of the label against the other classes together, whose score
    moves as their average does, weighted by their probabilities. The last class counts for so many
    `copies` of itself.
    """
    a, models, leads = stack.coefficients, len(stack.coefficients), stack.scratch[0]
    best = -math.inf
    for k in range(classes):
        if k != label:
            best = max(best, blended(stack, scores, k))
    total = 0.0
    for m in range(models):
        leads[m] = 0.0
    for k in range(classes):
        if k != label:
            share = exp(blended(stack, scores, k) - best) * (copies if k == classes - 1 else 1)
            total += share
            for m in range(models):
                leads[m] += share * (scores[m, label] - scores[m, k])
    largest = _LARGEST_LEAD
    for m in range(models):
        leads[m] /= total
        largest = max(largest, abs(leads[m]))
    margin = blended(stack, scores, label) - best - log(total)
    belief = 1 - _WRONG_LABELS / (_WRONG_LABELS + (classes + copies - 2) * sigmoid(margin))
    weight *= belief * _LARGEST_LEAD / largest
    newton_step(a, stack.covariance, leads, weight, margin, stack.scratch[1], models)


@inline
def keep_at_least(stack: Stack, m: int, least: float) -> None:
    if stack.coefficients[m] < least:
        pin(stack.coefficients, stack.covariance, m, least)


@inline
def pin(a: Floats, covariance: Floats, m: int, value: float) -> None:
    """Set one coefficient, and let those of the models most like it make up for the change."""
    excess = (a[m] - value) / max(covariance[m, m], _LEAST_VARIANCE)
    for n in range(len(a)):
        a[n] -= covariance[n, m] * excess
    a[m] = value


@inline
def wander(stack: Stack, first_covariance: Floats, rate: float) -> None:
    """Move the covariance back towards its start, so that the coefficients can follow a change."""
    for m in range(len(stack.coefficients)):
        for n in range(len(stack.coefficients)):
            stack.covariance[m, n] += rate * (first_covariance[m, n] - stack.covariance[m, n])


@inline
def newton_step(
    a: Floats,
    covariance: Floats,
    scores: Floats,
    label: float,
    margin: float,
    gain: Floats,
    models: int,
) -> None:
    """Take one step on the logistic loss. The label's magnitude is its weight."""
    y, c, variance = math.copysign(1.0, label), abs(label), 0.0
    for m in range(models):
        gain[m] = 0.0
        for n in range(models):
            gain[m] += covariance[m, n] * scores[n]
        variance += gain[m] * scores[m]

    p = sigmoid(margin)
    # The true curvature vanishes on a confident mistake, so the step would overshoot with it.
    curvature = c * (1 - p) * max(p, 1 / (1 + abs(margin)))
    damping = 1 / (1 + curvature * max(variance, 0.0))
    for m in range(models):
        a[m] += gain[m] * y * c * (1 - p) * damping
        for n in range(models):
            covariance[m, n] -= gain[m] * gain[n] * curvature * damping
