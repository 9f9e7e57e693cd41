"""BOA (Wintenberger 2017) on the corners of the ℓ1 ball, at a cost that follows the row.

Let c = g·θ̂ and h = U·gⱼ, in units of E. The corners ±U·eⱼ have r = c ∓ h, so at the rate η

    ηR − η²V  =  (ηΣc − η²Σc²)  −  η²Σh²  ∓  (ηΣh − 2η²Σch)  =  common − damping ∓ tilt.

The common part is one number for each rate, and the rest changes only when feature j is in the row.
A tree keeps the sum over all corners, by which the weights are normalised.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learners.aggregation.mixture import LONGEST_HORIZON, grid_size
from learners.base import Footprint, Trace
from learners.boa import sum_tree
from learners.boa.base import DIMENSION_DOC, BallLearner, logistic_slope
from learners.boa.sum_tree import EMPTY_PEAK, ROOT, SumTree
from learners.boa.vectors import Vectors
from learners.kernels.arithmetic import exp, log
from learners.kernels.arrays import (
    Codes,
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
from learners.parameters import parameter

HORIZON_DOC = "The number of rounds n. The learning rates go down to about 1/√n."

_TOTALS = struct(c=np.float64, cc=np.float64, size=np.int64, nonzeros=np.int64)
_FEATURES_IN_A_LEAF = 8

# A weight that is too small for a double still counts in ‖w‖₀, so it must not show as 0.
_FAINTEST = 1e-300


class _Model(NamedTuple):
    radius: float
    dimension: int
    etas: Floats  # by rate
    shifts: Floats  # by rate: the common part, less the log of the normaliser
    scratch: Floats  # by rate
    totals: Record
    h: Floats  # Σh by coordinate, and so on
    hh: Floats
    ch: Floats
    tree: SumTree


@dataclass(kw_only=True, eq=False)
class BOA(BallLearner):
    """BOA on the corners of the ℓ1 ball. Its weights are dense, but a round costs only its row.

    >>> learner = BOA()
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 50, [+1, -1] * 50)
    >>> learner.predict_one({"cheap": 1}), learner.predict_one({"lunch": 1})
    (1, -1)
    """

    dimension: int = parameter(2**18, DIMENSION_DOC, minimum=1, maximum=2**24)
    horizon: int = parameter(LONGEST_HORIZON, HORIZON_DOC, minimum=1, maximum=LONGEST_HORIZON)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._model = self._built(new_record(_TOTALS), [np.zeros(0)] * 3, capacity=0)

    @property
    def nonzero_weights(self) -> int:
        return int(self._model.totals["nonzeros"])

    def footprint(self) -> Footprint:
        arrays = self._model.h, self._model.hh, self._model.ch, *self._model.tree
        return super().footprint().plus(sum(array.nbytes for array in arrays))

    def state(self) -> State:
        h, hh, ch = self._sums(np.arange(self._model.totals["size"]))
        return super().state() | {
            "totals": record_state(self._model.totals),
            "h": h,
            "hh": hh,
            "ch": ch,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        if (size := len(self._coordinates)) != state["totals"]["size"]:
            raise ValueError("saved sums must be of the saved features")
        sums = [state[name].reshape(size) for name in ("h", "hh", "ch")]
        self._model = self._built(new_record(_TOTALS, **state["totals"]), sums, size)
        _rebuild(self._model)

    def _theta(self) -> Floats:
        size = len(self._coordinates)
        return self._score(Vectors(np.arange(size + 1), np.arange(size), np.ones(size)))

    def _score(self, xs: Vectors) -> Floats:
        scores = np.empty(xs.size)
        _score(self._model, xs, scores)
        return scores

    def _run(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
        if sizes[-1] > len(self._model.h):
            sums = self._sums(np.arange(self._model.totals["size"]))
            self._model = self._built(self._model.totals, sums, int(sizes[-1]))
            _rebuild(self._model)
        _learn(self._model, xs, sizes, labels, trace)

    def _keep(self, kept: Integers) -> None:
        totals, (h, hh, ch) = self._model.totals, self._sums(kept)
        totals["size"], totals["nonzeros"] = len(kept), np.count_nonzero((h != 0) | (ch != 0))
        self._model = self._built(totals, [h, hh, ch], len(kept))
        _rebuild(self._model)

    def _sums(self, coordinates: Integers) -> list[Floats]:
        return [sums[coordinates] for sums in (self._model.h, self._model.hh, self._model.ch)]

    def _built(self, totals: Record, sums: list[Floats], capacity: int) -> _Model:
        """Allocate a model for at least `capacity` features. Its tree is not yet filled."""
        etas = 1 / 2 ** np.arange(1, grid_size(self.horizon) + 1)
        tree = SumTree.empty(math.ceil(capacity / _FEATURES_IN_A_LEAF), len(etas))
        h, hh, ch = (grown(array, len(tree.queued) // 2 * _FEATURES_IN_A_LEAF) for array in sums)
        shifts, scratch = np.zeros((2, len(etas)))
        return _Model(self.radius, self.dimension, etas, shifts, scratch, totals, h, hh, ch, tree)


@kernel
def _learn(model: _Model, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
    totals = model.totals
    for t, y in enumerate(labels):
        score = trace.scores[t] = _dot(model, xs, t)
        slope = logistic_slope(score, y)
        c = slope * score / (2 * model.radius)
        totals.c += c
        totals.cc += c * c
        totals.size = sizes[t]
        for k in range(xs.indptr[t], xs.indptr[t + 1]):
            j, h = xs.coordinates[k], slope * xs.values[k] / 2
            totals.nonzeros -= _is_tilted(model, j)
            model.h[j] += h
            model.hh[j] += h * h
            model.ch[j] += c * h
            totals.nonzeros += _is_tilted(model, j)
            _outdate(model, j)
        _normalise(model)
        trace.nonzeros[t] = totals.nonzeros


@kernel
def _score(model: _Model, xs: Vectors, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = _dot(model, xs, i)


@kernel
def _rebuild(model: _Model) -> None:
    for j in range(model.totals.size):
        _outdate(model, j)
    _normalise(model)


@kernel
def _dot(model: _Model, xs: Vectors, i: int) -> float:
    total = 0.0
    for k in range(xs.indptr[i], xs.indptr[i + 1]):
        if _is_tilted(model, xs.coordinates[k]):
            total += xs.values[k] * _weight(model, xs.coordinates[k])
    return total


@inline
def _weight(model: _Model, j: int) -> float:
    """U·(π₊ − π₋)."""
    etas, shifts, differences = model.etas, model.shifts, model.scratch
    h, hh, ch = model.h[j], model.hh[j], model.ch[j]
    for rate in range(len(etas)):
        plus, minus = _exponents(etas[rate], h, hh, ch)
        differences[rate] = exp(shifts[rate] + plus) - exp(shifts[rate] + minus)
    total = 0.0
    for rate in range(len(etas)):
        total += etas[rate] * differences[rate]
    weight = model.radius * total
    return weight if weight != 0 else math.copysign(_FAINTEST, -h)


@kernel
def _normalise(model: _Model) -> None:
    totals, etas, shifts, tree = model.totals, model.etas, model.shifts, model.tree
    for queued in range(1, tree.queue[0] + 1):
        _sum_leaf(model, tree.queue[queued])
    sum_tree.propagate(tree)

    unseen = 2 * (model.dimension - totals.size)  # corners that have only the common part
    unseen_peak = 0.0 if unseen else EMPTY_PEAK
    top = -math.inf
    for rate, eta in enumerate(etas):
        shifts[rate] = eta * (totals.c - eta * totals.cc)
        top = max(top, shifts[rate] + max(tree.peak[ROOT, rate], unseen_peak))
    normaliser = 0.0
    for rate, eta in enumerate(etas):
        seen = tree.mass[ROOT, rate] * exp(shifts[rate] + tree.peak[ROOT, rate] - top)
        normaliser += eta * (seen + unseen * exp(shifts[rate] + unseen_peak - top))
    for rate in range(len(etas)):
        shifts[rate] -= top + log(normaliser)


@inline
def _sum_leaf(model: _Model, leaf: int) -> None:
    etas, peak, mass = model.etas, model.tree.peak[leaf], model.tree.mass[leaf]
    first = (leaf - sum_tree.first_leaf(model.tree)) * _FEATURES_IN_A_LEAF
    features = range(first, min(first + _FEATURES_IN_A_LEAF, model.totals.size))
    for rate in range(len(etas)):
        peak[rate], mass[rate] = EMPTY_PEAK, 0.0
    for j in features:
        h, hh, ch = model.h[j], model.hh[j], model.ch[j]
        for rate in range(len(etas)):
            plus, minus = _exponents(etas[rate], h, hh, ch)
            peak[rate] = max(peak[rate], plus, minus)
    for j in features:
        h, hh, ch = model.h[j], model.hh[j], model.ch[j]
        for rate in range(len(etas)):
            plus, minus = _exponents(etas[rate], h, hh, ch)
            mass[rate] += exp(plus - peak[rate]) + exp(minus - peak[rate])


@inline
def _exponents(eta: float, h: float, hh: float, ch: float) -> tuple[float, float]:
    """Return the exponents of a feature's two corners, without the common part."""
    damping, tilt = eta * eta * hh, eta * (h - 2 * eta * ch)
    return -damping - tilt, -damping + tilt


@inline
def _is_tilted(model: _Model, j: int) -> bool:
    return bool(model.h[j] != 0 or model.ch[j] != 0)


@inline
def _outdate(model: _Model, j: int) -> None:
    sum_tree.outdate(model.tree, sum_tree.first_leaf(model.tree) + j // _FEATURES_IN_A_LEAF)
