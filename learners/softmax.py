"""An answer and probabilities from the scores of more than two classes, learned online.

A class's probability is proportional to exp(−slope·distance), where the distance is from the best
score: the plain gap between log-odds, and the calibrator's scale-free evidence between other
scores. The slope follows the log loss by online Newton steps.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.arithmetic import exp
from learners.arrays import Floats, Integers, Record, State, new_record, record_state, struct
from learners.calibration import LEAST_SLOPE, MOST_EVIDENCE, evidence, track_scale
from learners.jit import inline, kernel

_MEMORY = 1000  # labels
_LARGEST_GAP = 20.0

_FIT = struct(slope=np.float64, curvature=np.float64, count=np.int64, log_typical=np.float64)


class Choices(NamedTuple):
    answers: Integers
    probabilities: Floats  # by row and class


class _Model(NamedTuple):
    fit: Record
    of_log_odds: bool
    is_retired: NDArray[np.bool_]
    is_taught: NDArray[np.bool_]  # until a class has had a label, it is the least likely


class Softmax:
    def __init__(self, is_retired: list[bool], *, of_log_odds: bool) -> None:
        fit, retired = new_record(_FIT, slope=1, curvature=1), np.array(is_retired)
        self._model = _Model(fit, of_log_odds, retired, np.zeros_like(retired))

    def set_classes(self, is_retired: list[bool], is_taught: list[bool]) -> None:
        self._model = self._model._replace(
            is_retired=np.array(is_retired), is_taught=np.array(is_taught)
        )

    def choose(self, scores: Floats) -> Choices:
        return self.learn(scores, np.zeros(0, np.int64))

    def learn(self, scores: Floats, labels: Integers) -> Choices:
        """Returns each row's choice from before its label."""
        choices = Choices(np.empty(len(scores), np.int64), np.empty(scores.shape))
        _run(self._model, scores, labels, np.empty(scores.shape[1]), choices)
        return choices

    def state(self) -> State:
        return record_state(self._model.fit) | {"is_taught": self._model.is_taught.tolist()}

    def restore(self, state: State) -> None:
        self._model.is_taught[:] = state["is_taught"]
        for name in _FIT.names or ():
            self._model.fit[name] = state[name]


@kernel
def _run(
    model: _Model, scores: Floats, labels: Integers, distances: Floats, choices: Choices
) -> None:
    for t in range(len(scores)):
        best = choices.answers[t] = _best(model, scores[t])
        chances, total, runner_up = choices.probabilities[t], 0.0, math.inf
        for k in range(len(chances)):
            gap = scores[t, best] - scores[t, k]
            if not model.is_taught[k]:
                gap = math.inf if model.is_taught[best] else 0.0
            distances[k] = _distance(model, gap)
            chances[k] = 0.0 if model.is_retired[k] else exp(-model.fit.slope * distances[k])
            total += chances[k]
            if gap > 0:
                runner_up = min(runner_up, gap)
        for k in range(len(chances)):
            chances[k] /= total

        if len(labels):
            if model.is_taught[labels[t]] and not model.is_retired[labels[t]]:
                _fit_slope(model.fit, chances, distances, labels[t])
            if runner_up < math.inf:
                track_scale(model.fit, runner_up)
            model.is_taught[labels[t]] = True


@inline
def _best(model: _Model, scores: Floats) -> int:
    best = -1
    for k in range(len(scores)):
        if model.is_retired[k]:
            continue
        is_better = not model.is_taught[best] or scores[k] > scores[best]
        if best < 0 or (is_better and model.is_taught[k]):
            best = k
    return best


@inline
def _distance(model: _Model, gap: float) -> float:
    if gap <= 0:
        return 0.0
    if model.of_log_odds:
        return min(gap, _LARGEST_GAP)
    return evidence(model.fit, gap) if gap < math.inf else MOST_EVIDENCE


@inline
def _fit_slope(fit: Record, chances: Floats, distances: Floats, label: int) -> None:
    mean = square = 0.0
    for k in range(len(chances)):
        mean += chances[k] * distances[k]
        square += chances[k] * distances[k] * distances[k]
    fit.curvature += (1 - fit.curvature) / _MEMORY + square - mean * mean
    step = (distances[label] - mean) / fit.curvature
    fit.slope = max(fit.slope - min(step, fit.slope / 2), LEAST_SLOPE)
