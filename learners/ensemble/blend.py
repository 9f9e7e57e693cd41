"""Blending the scores of the sparse weights with those of the other members.

Rows differ in which members have an opinion, so each combination has coefficients of its own. A row
on which only the weights have one keeps their score.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.aggregation import stacking
from learners.aggregation.stacking import Stack
from learners.auto import trust
from learners.kernels.arithmetic import log
from learners.kernels.arrays import (
    Codes,
    Flags,
    Floats,
    Integers,
    Record,
    State,
    grown,
    new_record,
    record_state,
    struct,
)
from learners.kernels.jit import inline, kernel

# The last is the log of each class's share, which the three before it leave out.
WEIGHTS, FOREST, BOOSTING, MEANING, PRIOR = range(MEMBERS := 5)
WITH_TREES, WITH_MEANING = 1, 2  # a combination is a sum of these

# The trees start without a say, since the weights may have learned far more than they have.
_FIRST_COEFFICIENTS = np.repeat([[1.0, 0, 0, 0, 0], [0.6, 0, 0, 0.6, 0]], 2, axis=0)
# What one member gains, the weights tend to lose, and the prior then has to make up.
_TRADES = np.array([[-1, 1, 0, 0, 1], [-1, 0, 1, 0, 1], [-1, 0, 0, 1, 1]])
_FIRST_COVARIANCE = 0.1 * (_TRADES.T @ _TRADES) + 0.05 * np.eye(MEMBERS)
_WANDER = 1e-4  # for each label
_PRIOR_MEMORY = 5000.0  # labels

# Corrections and held labels act through the weights, so those always keep a say.
_LEAST_FOR_WEIGHTS = 0.1

_TOTALS = struct(
    combination=np.int64,  # that of the latest label
    is_changing=np.bool_,
    **trust.TOTALS,
)


class Opinions(NamedTuple):
    scores: Floats  # by row, member and class
    combinations: Codes  # by row


class Lessons(NamedTuple):
    """By row: its label, and what the sparse weights made of that."""

    classes: Integers
    evidence: Floats
    is_sorted: Flags
    is_changing: Flags


class _Model(NamedTuple):
    coefficients: Floats  # by combination and member
    covariances: Floats
    class_counts: Floats  # fading
    scratch: Floats
    totals: Record


_LEARNED = ("coefficients", "covariances", "class_counts")


class Blend:
    def __init__(self, classes: int) -> None:
        self._model = _Model(
            _FIRST_COEFFICIENTS.copy(),
            np.tile(_FIRST_COVARIANCE, (len(_FIRST_COEFFICIENTS), 1, 1)),
            np.zeros(classes),
            np.zeros((2, MEMBERS)),
            new_record(_TOTALS),
        )

    def coefficients(self, combination: int | None = None) -> Floats:
        """By member. By default, those for the kind of row that was labelled last."""
        latest = self._model.totals["combination"]
        own: Floats = self._model.coefficients[latest if combination is None else combination]
        return own

    @property
    def hears_complaints(self) -> bool:
        """Whether labels seem to come only for the mistakes of the blended score.

        On a changing stream the other members are often outdated, and their mistakes say nothing.
        """
        return bool(self._model.totals["are_complaints"] and not self._model.totals["is_changing"])

    @property
    def suspects_complaints(self) -> bool:
        return bool(self._model.totals["fairness"] < 0)

    def add_classes(self, classes: int) -> None:
        """The boosted trees are only for two, so the forest takes over their say."""
        coefficients, counts = self._model.coefficients, self._model.class_counts
        if len(counts) == 2:
            coefficients[:, FOREST] += coefficients[:, BOOSTING]
        self._model = self._model._replace(class_counts=grown(counts, classes))

    def scores(self, opinions: Opinions) -> Floats:
        """By row and class."""
        blended = opinions.scores[:, WEIGHTS].copy()
        _blend_all(self._model, opinions, blended)
        return blended

    def learn(self, opinions: Opinions, lessons: Lessons) -> Floats:
        """Returns each row's scores from before its label."""
        blended = opinions.scores[:, WEIGHTS].copy()
        _learn(self._model, opinions, lessons, blended)
        return blended

    def state(self) -> State:
        arrays = {name: getattr(self._model, name).flatten() for name in _LEARNED}
        return record_state(self._model.totals) | arrays

    def restore(self, state: State) -> None:
        for name in _LEARNED:
            array = getattr(self._model, name)
            array[:] = state[name].reshape(array.shape)
        for name in _TOTALS.names or ():
            self._model.totals[name] = state[name]
        self._model.totals["combination"] %= len(_FIRST_COEFFICIENTS)


@kernel
def _blend_all(model: _Model, opinions: Opinions, blended: Floats) -> None:
    for t, combination in enumerate(opinions.combinations):
        if combination:
            _blend(model, _stack_for(model, combination), opinions.scores[t], blended[t])


@kernel
def _learn(model: _Model, opinions: Opinions, lessons: Lessons, blended: Floats) -> None:
    counts, (classes, evidence, is_sorted, is_changing) = model.class_counts, lessons
    for t, combination in enumerate(opinions.combinations):
        if not combination:
            continue
        stack, scores, label = _stack_for(model, combination), opinions.scores[t], classes[t]
        _blend(model, stack, scores, blended[t])
        model.totals.combination, model.totals.is_changing = combination, is_changing[t]
        if is_sorted[t]:  # so the misses come together, and are no complaints
            model.totals.are_complaints, model.totals.fairness = False, 0.0
            continue
        weight = evidence[t] * _trust_in(model.totals, blended[t], label)
        if weight > 0:
            for k in range(len(counts)):
                counts[k] = counts[k] * (1 - 1 / _PRIOR_MEMORY) + weight * (k == label)
            stacking.learn(stack, scores, len(counts), label, weight, 1)
            stacking.keep_at_least(stack, WEIGHTS, _LEAST_FOR_WEIGHTS)
            stacking.wander(stack, _FIRST_COVARIANCE, _WANDER * _balance(counts))


@inline
def _stack_for(model: _Model, combination: int) -> Stack:
    return Stack(model.coefficients[combination], model.covariances[combination], model.scratch)


@inline
def _blend(model: _Model, stack: Stack, scores: Floats, blended: Floats) -> None:
    """Fill in the prior's scores, and then the blended ones."""
    counts, commonest = model.class_counts, 0.0
    for count in counts:
        commonest = max(commonest, count)
    for k in range(len(counts)):
        scores[PRIOR, k] = log((counts[k] + 1) / (commonest + 1))
        blended[k] = stacking.blended(stack, scores, k)


@inline
def _trust_in(totals: Record, scores: Floats, label: int) -> float:
    """Judge a label as the weights do, but by the blended scores, which are what users saw."""
    rival = -math.inf
    for k, score in enumerate(scores):
        if k != label:
            rival = max(rival, score)
    composure = trust.composure(totals)  # from before the label, or mistakes would weigh less
    as_sample = trust.assess(totals, 1.0, scores[label] - rival, 0.0, False).as_sample
    if totals.surprise == 0:
        trust.rest(totals)
    return as_sample * (1.0 if totals.is_changing else composure)


@inline
def _balance(counts: Floats) -> float:
    """Return 1, or less where one class has most labels, each of which then says less."""
    commonest, total = 1.0, 2.0
    for count in counts:
        commonest, total = max(commonest, count + 1), total + count
    return min(2 * (1 - commonest / total), 1.0)
