"""Shrunk linear discriminant analysis on an encoder's vectors, learned online with no step size.

Each class has a mean, and all share one covariance. Its inverse is kept up to date by the
Sherman–Morrison formula, so a row costs the square of the vector's length.

A row's meaning is the encoder's fingerprint, and then a vector of signed bytes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learners.kernels.arrays import Flags, Floats, Integers, State, grown
from learners.kernels.jit import inline, kernel

_FINGERPRINT_BYTES = 4
_LONGEST_VECTOR = 1024
_RIDGE = 1.0  # added to the scatter of unit vectors, in every direction
_PRIOR_ROWS = 800.0  # about what that ridge is worth
_DOUBT = 0.5
_CLASS_MEMORY = 2000.0  # labels
_LEAST_OF_OTHER_CLASSES = 3
_TEMPERATURE = 4.0
_FOREIGN_ROWS = 50  # in a row, after which it starts again with the other encoder


class Votes(NamedTuple):
    log_odds: Floats  # by row and class, or 0 without an opinion
    has_opinion: Flags


class _Model(NamedTuple):
    precision: Floats  # the inverse of the scatter
    means: Floats  # by class
    lengths: Floats  # by class: mean·precision·mean
    counts: Floats  # by class
    scratch: Floats


class Discriminant:
    _model: _Model

    def __init__(self, classes: int) -> None:
        self._start(classes, fingerprint=0, size=0)

    @property
    def rows(self) -> int:
        return math.ceil(math.fsum(self._model.counts))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._model)

    def add_classes(self, classes: int) -> None:
        precision, means, lengths, counts, scratch = self._model
        means = np.pad(means, ((0, classes - len(means)), (0, 0)))
        self._model = _Model(
            precision, means, grown(lengths, classes), grown(counts, classes), scratch
        )

    def vote(self, meanings: Sequence[bytes]) -> Votes:
        votes = self._blank_votes(len(meanings))
        for t, meaning in enumerate(meanings):
            if self._is_own(meaning):
                votes.has_opinion[t] = _vote(self._model, _vector(meaning), votes.log_odds[t])
        return votes

    def learn(self, meanings: Sequence[bytes], classes: Integers, fairness: Floats) -> Votes:
        """Returns the votes on each row from just before it was learned."""
        votes = self._blank_votes(len(meanings))
        for t, meaning in enumerate(meanings):
            if (fairness[t] > 0 or self.rows) and self._accepts(meaning):
                x = _vector(meaning)
                votes.has_opinion[t] = _vote(self._model, x, votes.log_odds[t])
                _learn(self._model, x, classes[t], fairness[t])
        return votes

    def state(self) -> State:
        precision, means, lengths, counts, _ = self._model
        return {
            "fingerprint": self._fingerprint,
            "size": len(precision),
            "foreign_rows": self._foreign_rows,
            "precision": precision.flatten(),
            "means": means.flatten(),
            "lengths": lengths.copy(),
            "counts": counts.copy(),
        }

    def restore(self, state: State) -> None:
        if state["size"] > _LONGEST_VECTOR:
            raise ValueError("the encoder's vectors are too long")
        self._start(len(self._model.counts), state["fingerprint"], state["size"])
        self._foreign_rows = state["foreign_rows"]
        for name in ("precision", "means", "lengths", "counts"):
            array = getattr(self._model, name)
            array[:] = state[name].reshape(array.shape)

    def _start(self, classes: int, fingerprint: int, size: int) -> None:
        self._fingerprint, self._foreign_rows = fingerprint, 0
        by_class = np.zeros((classes, size)), np.zeros(classes), np.zeros(classes)
        self._model = _Model(np.eye(size) / _RIDGE, *by_class, np.zeros((2, size)))

    def _is_own(self, meaning: bytes) -> bool:
        return _source(meaning) == (self._fingerprint, len(self._model.precision))

    def _accepts(self, meaning: bytes) -> bool:
        """The operator may give the encoder's name to another model, whose vectors differ."""
        if not 0 < len(meaning) - _FINGERPRINT_BYTES <= _LONGEST_VECTOR:
            return False
        self._foreign_rows = 0 if self._is_own(meaning) else self._foreign_rows + 1
        if self._foreign_rows >= (_FOREIGN_ROWS if len(self._model.precision) else 1):
            self._start(len(self._model.counts), *_source(meaning))
        return not self._foreign_rows

    def _blank_votes(self, rows: int) -> Votes:
        return Votes(np.zeros((rows, len(self._model.counts))), np.zeros(rows, np.bool_))


def _source(meaning: bytes) -> tuple[int, int]:
    return int.from_bytes(meaning[:_FINGERPRINT_BYTES]), len(meaning) - _FINGERPRINT_BYTES


def _vector(meaning: bytes) -> Floats:
    whole = np.frombuffer(meaning, np.int8, offset=_FINGERPRINT_BYTES).astype(np.int64)
    unit: Floats = whole / math.sqrt(max(int(whole @ whole), 1))
    return unit


@kernel
def _vote(model: _Model, x: Floats, log_odds: Floats) -> bool:
    """Score each class by the row's distance from its mean. Returns whether it has an opinion."""
    precision, means, lengths, counts, scratch = model
    labels = commonest = 0.0
    for count in counts:
        labels, commonest = labels + count, max(commonest, count)
    if labels - commonest < _LEAST_OF_OTHER_CLASSES:
        return False
    z = scratch[0]
    _multiply(precision, x, z)
    own, best, second, worst = _dot(x, z), -math.inf, -math.inf, math.inf
    for k in range(len(counts)):
        if counts[k]:
            distance = own - 2 * _dot(means[k], z) + lengths[k]
            # The mean of a few rows is itself uncertain, which makes every row seem farther.
            distance /= 1 + _DOUBT / max(counts[k], 1.0)
            score = log_odds[k] = -distance * (labels + _PRIOR_ROWS) / (2 * _TEMPERATURE)
            best, second, worst = max(best, score), max(second, min(best, score)), min(worst, score)
    for k in range(len(counts)):  # from the runner-up, so that the best class's score is its lead
        log_odds[k] = (log_odds[k] if counts[k] else worst) - second
    return True


@kernel
def _learn(model: _Model, x: Floats, label: int, weight: float) -> None:
    precision, means, lengths, counts, scratch = model
    if weight <= 0:
        return
    deviation, z, mean = scratch[0], scratch[1], means[label]
    spread = weight * counts[label] / (counts[label] + weight)  # as in Welford's variance
    counts[label] += weight
    step = min(weight / min(counts[label], _CLASS_MEMORY), 1.0)
    for i in range(len(x)):
        deviation[i] = x[i] - mean[i]
        mean[i] += step * deviation[i]

    _multiply(precision, deviation, z)
    factor = spread / (1 + spread * _dot(deviation, z))
    for i in range(len(x)):
        for j in range(len(x)):
            precision[i, j] -= z[i] * z[j] * factor
    for k in range(len(counts)):
        lengths[k] -= _dot(means[k], z) ** 2 * factor
    _multiply(precision, mean, z)
    lengths[label] = _dot(mean, z)


@inline
def _multiply(symmetric: Floats, x: Floats, out: Floats) -> None:
    """By rows, so that the inner loop is vectorised without changing the order of any sum."""
    for j in range(len(x)):
        out[j] = 0.0
    for i in range(len(x)):
        row, factor = symmetric[i], x[i]
        for j in range(len(x)):
            out[j] += row[j] * factor


@inline
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
