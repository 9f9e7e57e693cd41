"""Calibration for two classes. It is learned online, and does not affect the weights.

The odds that a score's sign is right are `(1 + 4·|score|/typical)^slope`. `typical` is the recent
geometric mean of |score|, so neither the step size nor the scale of the features matters. Each sign
has its own slope, because a model without an intercept often leans one way. The slopes follow the
log loss by online Newton steps, and stay positive, so the likelier class is the predicted one.
"""

import numpy as np

from learners.kernels.arithmetic import exp, log, sigmoid
from learners.kernels.arrays import Floats, Record, State, new_record, record_state, struct
from learners.kernels.jit import inline, kernel

_MEMORY = 150  # labels
_MOST_EVIDENCE = 5.0  # bounds what one wild score can claim, and can teach
LEAST_SLOPE = 1e-3
_MOST_TRUST = 4.6  # as a log-odds: 99 to 1
_TRUST_MEMORY = 300  # labels
_FIRST_TRUST = 2.5
_LARGEST_GAIN = 0.7  # that one label adds to it
_LEAST_CHANCE = 1e-15
_JUST_OVER_HALF = float(np.nextafter(0.5, 1))

_SCALE = struct(count=np.int64, log_typical=np.float64)
_TRUST = struct(log_odds=np.float64)


class Calibrator:
    _STEADINESS = 0.0  # the least curvature, for each label in memory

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

    def learn(self, scores: Floats, labels: Floats) -> Floats:
        """Learn from scores that were given before their labels. Returns their probabilities.

        A label's magnitude is its effective weight.
        """
        probabilities = np.empty_like(scores)
        fit = self._scale, self._slopes, self._curvatures, self._STEADINESS
        _learn(*fit, scores, labels, probabilities)
        return probabilities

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


class LogOddsCalibrator(Calibrator):
    """A calibrator for scores that are already meant as log-odds.

    It mixes sigmoid(score) with the fitted probability, which does better when many labels are
    wrong. The mixture uses exponential weights with a floor. The fit and the mixture both move
    slowly, so that a few wrong labels do not flatten the probabilities.
    """

    _STEADINESS = 0.2

    def __init__(self) -> None:
        super().__init__()
        self._trust = new_record(_TRUST, log_odds=_FIRST_TRUST)

    def probabilities(self, scores: Floats) -> Floats:
        probabilities = super().probabilities(scores)
        _weigh_in(self._trust, scores, np.zeros(0), probabilities)
        return probabilities

    def learn(self, scores: Floats, labels: Floats) -> Floats:
        probabilities = super().learn(scores, labels)
        _weigh_in(self._trust, scores, labels, probabilities)
        return probabilities

    def state(self) -> State:
        return super().state() | {"trust": record_state(self._trust)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._trust = new_record(_TRUST, **state["trust"])


@inline
def evidence(scale: Record, size: float) -> float:
    """ln(1 + 4·size/typical), for a size above 0."""
    relative = exp(min(log(size) - scale.log_typical, _MOST_EVIDENCE)) if scale.count else 1.0
    return min(log(1 + 4 * relative), _MOST_EVIDENCE)


@inline
def track_scale(scale: Record, size: float) -> None:
    scale.count = min(scale.count + 1, _MEMORY)
    shift = log(size) - scale.log_typical
    if scale.count > 1:
        shift = min(max(shift, -_MOST_EVIDENCE), _MOST_EVIDENCE)
    scale.log_typical += shift / scale.count


@inline
def _probability(scale: Record, slopes: Floats, score: float) -> float:
    if score == 0:
        return 0.5
    right = max(sigmoid(slopes[int(score > 0)] * evidence(scale, abs(score))), _JUST_OVER_HALF)
    return right if score > 0 else 1 - right


@kernel
def _weigh_in(trust: Record, scores: Floats, labels: Floats, probabilities: Floats) -> None:
    """Turn the fitted probabilities into the mixed ones, and learn from any labels."""
    for i, score in enumerate(scores):
        own, fitted = sigmoid(score), probabilities[i]
        mixed = fitted + sigmoid(trust.log_odds) * (own - fitted)
        probabilities[i] = max(mixed, _JUST_OVER_HALF) if score > 0 else mixed
        if len(labels):
            owns, fitteds = (own, fitted) if labels[i] > 0 else (1 - own, 1 - fitted)
            gain = log(max(owns, _LEAST_CHANCE) / max(fitteds, _LEAST_CHANCE))
            gain = min(max(gain, -_LARGEST_GAIN), _LARGEST_GAIN)
            change = min(abs(labels[i]), 1.0) * (gain - trust.log_odds / _TRUST_MEMORY)
            trust.log_odds = min(max(trust.log_odds + change, -_MOST_TRUST), _MOST_TRUST)


@kernel
def _probabilities(scale: Record, slopes: Floats, scores: Floats, probabilities: Floats) -> None:
    for i, score in enumerate(scores):
        probabilities[i] = _probability(scale, slopes, score)


@kernel
def _learn(
    scale: Record,
    slopes: Floats,
    curvatures: Floats,
    steadiness: float,
    scores: Floats,
    labels: Floats,
    probabilities: Floats,
) -> None:
    for i, score in enumerate(scores):
        probabilities[i] = _probability(scale, slopes, score)
        if score != 0:
            side, c, e = int(score > 0), abs(labels[i]), evidence(scale, abs(score))
            right = sigmoid(slopes[side] * e)
            curvatures[side] += c * ((1 - curvatures[side]) / _MEMORY + right * (1 - right) * e * e)
            curvature = max(curvatures[side], steadiness * scale.count)
            gradient = c * (right - ((score > 0) == (labels[i] > 0))) * e
            slopes[side] = max(slopes[side] - gradient / curvature, LEAST_SLOPE)
            track_scale(scale, abs(score))
