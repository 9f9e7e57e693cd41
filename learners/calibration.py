"""Probabilities from scores, learned online, beside the weights and without touching them.

The odds that a score's sign is right are `(1 + 4·|score|/typical)^slope`. `typical` is the recent
geometric mean of |score|, so neither the step size nor the scale of the features matters. Each
sign has its own slope, because a model without an intercept often leans one way. The slopes follow
the log loss by online Newton steps, and stay positive, so the likelier class is the predicted one.
"""

import numpy as np

from learners.arithmetic import exp, log, sigmoid
from learners.arrays import Codes, Floats, Record, State, new_record, record_state, struct
from learners.jit import inline, kernel

_MEMORY = 150  # labels
_MOST_EVIDENCE = 5.0  # bounds what one wild score can claim, and can teach
_LEAST_SLOPE = 1e-3
_JUST_OVER_HALF = float(np.nextafter(0.5, 1))

_SCALE = struct(count=np.int64, log_typical=np.float64)


class Calibrator:
    def __init__(self) -> None:
        self._scale = new_record(_SCALE)
        # For negative scores, then for positive ones.
        self._slopes = np.ones(2)
        self._curvatures = np.ones(2)

    def probabilities(self, scores: Floats) -> Floats:
        """The chance of the label +1 for each score."""
        probabilities = np.empty_like(scores)
        _probabilities(self._scale, self._slopes, scores, probabilities)
        return probabilities

    def learn(self, scores: Floats, labels: Codes) -> None:
        """Learn from scores that were given before their labels were seen."""
        _learn(self._scale, self._slopes, self._curvatures, scores, labels)

    def state(self) -> State:
        return {
            "scale": record_state(self._scale),
            "slopes": self._slopes.copy(),
            "curvatures": self._curvatures.copy(),
        }

    def restore(self, state: State) -> None:
        self._scale = new_record(_SCALE, **state["scale"])
        self._slopes[:] = state["slopes"]
        self._curvatures[:] = state["curvatures"]


@inline
def _evidence(scale: Record, score: float) -> float:
    relative = exp(min(log(abs(score)) - scale.log_typical, _MOST_EVIDENCE)) if scale.count else 1.0
    return min(log(1 + 4 * relative), _MOST_EVIDENCE)


@kernel
def _probabilities(scale: Record, slopes: Floats, scores: Floats, probabilities: Floats) -> None:
    for i, score in enumerate(scores):
        if score == 0:
            probabilities[i] = 0.5
        else:
            right = max(sigmoid(slopes[int(score > 0)] * _evidence(scale, score)), _JUST_OVER_HALF)
            probabilities[i] = right if score > 0 else 1 - right


@kernel
def _learn(
    scale: Record, slopes: Floats, curvatures: Floats, scores: Floats, labels: Codes
) -> None:
    for i, score in enumerate(scores):
        if score == 0:
            continue
        side, evidence = int(score > 0), _evidence(scale, score)
        right = sigmoid(slopes[side] * evidence)
        curvatures[side] += (1 - curvatures[side]) / _MEMORY + right * (
            1 - right
        ) * evidence * evidence
        gradient = (right - (score * labels[i] > 0)) * evidence
        slopes[side] = max(slopes[side] - gradient / curvatures[side], _LEAST_SLOPE)

        scale.count = min(scale.count + 1, _MEMORY)
        shift = log(abs(score)) - scale.log_typical
        if scale.count > 1:
            shift = min(max(shift, -_MOST_EVIDENCE), _MOST_EVIDENCE)
        scale.log_typical += shift / scale.count
