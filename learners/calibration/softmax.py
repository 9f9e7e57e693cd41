"""Choosing among more than two classes, and calibrating their probabilities online.

A class's probability is proportional to exp(−slope·distance), where the distance is from the best
score. For log-odds it is the plain difference, and for other scores it is the scale-free
`binary.evidence` of the difference. The slope follows the log loss by online Newton steps.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.calibration.binary import LEAST_SLOPE, evidence, track_scale
from learners.kernels.arithmetic import exp
from learners.kernels.arrays import (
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

_MEMORY = 1000  # labels
_LARGEST_GAP = 20.0

# The last two fields let this record serve as the `scale` of `binary.evidence`.
_FIT = struct(slope=np.float64, curvature=np.float64, count=np.int64, log_typical=np.float64)


class Choices(NamedTuple):
    answers: Integers
    probabilities: Floats  # by row and class


class _Model(NamedTuple):
    fit: Record
    of_log_odds: bool
    is_retired: NDArray[np.bool_]
    label_counts: Integers  # until a class has had a label, it is not the answer


class Softmax:
    def __init__(self, is_retired: list[bool], *, of_log_odds: bool) -> None:
        fit, retired = new_record(_FIT, slope=1, curvature=1), np.array(is_retired)
        self._model = _Model(fit, of_log_odds, retired, np.zeros(len(retired), np.int64))

    def set_classes(self, is_retired: list[bool]) -> None:
        counts = grown(self._model.label_counts, len(is_retired))
        self._model = self._model._replace(is_retired=np.array(is_retired), label_counts=counts)

    @property
    def label_counts(self) -> Integers:
        return self._model.label_counts

    def count_labels(self, by_class: Integers) -> None:
        """Set the counts, for labels that the model learned under other classes."""
        self._model.label_counts[:] = by_class

    def choose(self, scores: Floats) -> Choices:
        return self.learn(scores, np.zeros(0, np.int64), np.zeros(0))

    def learn(self, scores: Floats, labels: Integers, weights: Floats) -> Choices:
        """Returns each row's choice from before its label. The weights are effective ones."""
        choices = Choices(np.empty(len(scores), np.int64), np.empty(scores.shape))
        _run(self._model, scores, labels, weights, np.empty(scores.shape[1]), choices)
        return choices

    def state(self) -> State:
        return record_state(self._model.fit) | {"label_counts": self._model.label_counts.copy()}

    def restore(self, state: State) -> None:
        self._model.label_counts[:] = state["label_counts"]
        for name in _FIT.names or ():
            self._model.fit[name] = state[name]


@kernel
def _run(
    model: _Model,
    scores: Floats,
    labels: Integers,
    weights: Floats,
    distances: Floats,
    choices: Choices,
) -> None:
    for t in range(len(scores)):
        best = choices.answers[t] = _best(model, scores[t])
        runner_up = _spread(model, scores[t], best, distances, choices.probabilities[t])
        if len(labels):
            label = labels[t]
            if model.label_counts[label] and not model.is_retired[label]:
                _fit_slope(model.fit, choices.probabilities[t], distances, label, weights[t])
            if runner_up < math.inf:
                track_scale(model.fit, runner_up)
            model.label_counts[label] += 1


@inline
def _best(model: _Model, scores: Floats) -> int:
    best = -1
    for k in range(len(scores)):
        is_better = not model.label_counts[best] or scores[k] > scores[best]
        if not model.is_retired[k] and (best < 0 or (is_better and model.label_counts[k] > 0)):
            best = k
    return best


@inline
def _spread(model: _Model, scores: Floats, best: int, distances: Floats, chances: Floats) -> float:
    """Set the distances and the chances. Returns the least gap above 0."""
    labels, total, runner_up = 0, 0.0, math.inf
    for count in model.label_counts:
        labels += count
    if labels == model.label_counts[best]:  # labels of one class say nothing against the others
        labels = min(labels, 1)
    for k in range(len(scores)):
        gap, distances[k] = scores[best] - scores[k], 0.0
        if not model.label_counts[k]:
            chances[k] = 1 / (1 + labels)  # Laplace's rule
        else:
            if gap > 0:
                runner_up = min(runner_up, gap)
                distances[k] = (
                    min(gap, _LARGEST_GAP) if model.of_log_odds else evidence(model.fit, gap)
                )
            chances[k] = exp(-model.fit.slope * distances[k])
        chances[k] *= not model.is_retired[k]
        total += chances[k]
    for k in range(len(scores)):
        chances[k] /= total
    return runner_up


@inline
def _fit_slope(fit: Record, chances: Floats, distances: Floats, label: int, c: float) -> None:
    mean = square = 0.0
    for k in range(len(chances)):
        mean += chances[k] * distances[k]
        square += chances[k] * distances[k] * distances[k]
    fit.curvature += c * ((1 - fit.curvature) / _MEMORY + square - mean * mean)
    step = c * (distances[label] - mean) / fit.curvature
    fit.slope = max(fit.slope - min(step, fit.slope / 2), LEAST_SLOPE)
