"""FTRL-Proximal on the logistic loss (McMahan et al. 2013).

The vector holds the paper's z, from which the weights follow. The cap therefore removes the
smallest |z|, which takes the features without a weight first.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learners.base import Footprint, Trace
from learners.kernels.arithmetic import sigmoid
from learners.kernels.arrays import Floats, Record, State, grown, struct
from learners.kernels.jit import inline, kernel
from learners.linear.base import SparseLearner
from learners.parameters import SMALLEST_STEP, parameter
from learners.sparse import vector
from learners.sparse.rows import Rows
from learners.sparse.vector import Row, Vector
from learners.sparse.weight_table import WeightTable
from learners.sparse.weights import Batch, margin, row

# Stands for a z of exactly 0, which would give up the feature's slot and lose its n.
_ALMOST_ZERO = 1e-300


class _Model(NamedTuple):
    z: Vector
    n: Floats  # by slot: the sum of squared gradients
    alpha: float
    beta: float
    lambda1: float
    lambda2: float


@dataclass(kw_only=True, eq=False)
class FTRL(SparseLearner):
    """Logistic regression with a step for each feature. It remembers features without a weight.

    >>> learner = FTRL(alpha=0.5, lambda1=0.25)
    >>> _ = learner.learn_one({"cheap": 1, "the": 0.5}, +1)
    >>> learner.weights()
    {'cheap': 0.0625}
    """

    alpha: float = parameter(0.1, "A feature's step is α/(β + √Σg²).", minimum=SMALLEST_STEP)
    beta: float = parameter(1.0, "The β of that step, which tempers the first ones.", minimum=0)
    lambda1: float = parameter(1.0, "The ℓ1 regularisation. Larger keeps fewer weights.", minimum=0)
    lambda2: float = parameter(1.0, "The ℓ2 regularisation.", minimum=0)

    _TOTALS = struct(nonzeros=np.int64)

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.beta, self.lambda2) < SMALLEST_STEP:
            raise ValueError(f"beta or lambda2 must be {SMALLEST_STEP:g} or more")
        self._n = np.zeros(1)

    @property
    def nonzero_weights(self) -> int:
        return int(self._totals["nonzeros"])

    def weight_table(self) -> WeightTable:
        weights = np.empty(len(self._weights.vector.raw))
        _derive_all(self._model(), weights)
        return self._weights.table_of(weights)

    def score_rows(self, rows: Rows) -> Floats:
        scores = np.empty(len(rows))
        _score(self._model(), self._weights.find(rows), scores)
        return scores

    def footprint(self) -> Footprint:
        return super().footprint().plus(self._n.nbytes)

    def state(self) -> State:
        return super().state() | {"n": self._n[self._weights.vector.raw.nonzero()]}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._n = np.zeros(len(self._weights.vector.raw))
        self._n[self._weights.vector.raw.nonzero()] = state["n"]

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        if len(self._n) < len(w.raw):
            self._n = grown(self._n, len(w.raw))
        _learn(self._model(), self._totals, batch, labels, self.max_weights, trace)

    def _recount(self) -> None:
        self._totals["nonzeros"] = len(self.weight_table().raw)

    def _model(self) -> _Model:
        parameters = self.alpha, self.beta, self.lambda1, self.lambda2
        return _Model(self._weights.vector, self._n, *parameters)


@kernel
def _learn(
    model: _Model, totals: Record, batch: Batch, labels: Floats, max_weights: int, trace: Trace
) -> None:
    z = model.z
    for t, y in enumerate(labels):
        x = row(batch, t)
        score = trace.scores[t] = _dot(model, x)
        slope = -y * sigmoid(-margin(y, score))
        for k in range(len(x.columns)):
            slot, g = x.slots[x.columns[k]], slope * x.values[k]
            if g != 0:
                w = _weight(model, slot)
                n = model.n[slot] if z.raw[slot] != 0 else 0.0
                sigma = (math.sqrt(n + g * g) - math.sqrt(n)) / model.alpha
                moved = z.raw[slot] + g - sigma * w
                vector.assign(z, slot, moved if moved != 0 else _ALMOST_ZERO)
                model.n[slot] = n + g * g
                totals.nonzeros += int(_weight(model, slot) != 0) - int(w != 0)
        while z.header.nonzeros > max_weights:
            totals.nonzeros -= _weight(model, vector.smallest(z)) != 0
            vector.evict_smallest(z)
        trace.nonzeros[t] = totals.nonzeros


@inline
def _weight(model: _Model, slot: int) -> float:
    z = model.z.raw[slot]
    if abs(z) <= max(model.lambda1, _ALMOST_ZERO):
        return 0.0
    stiffness = (model.beta + math.sqrt(model.n[slot])) / model.alpha + model.lambda2
    return -math.copysign(abs(z) - model.lambda1, z) / stiffness


@inline
def _dot(model: _Model, x: Row) -> float:
    total = 0.0
    for k in range(len(x.columns)):
        total += _weight(model, x.slots[x.columns[k]]) * x.values[k]
    return total


@kernel
def _derive_all(model: _Model, weights: Floats) -> None:
    for slot in range(len(weights)):
        weights[slot] = _weight(model, slot)


@kernel
def _score(model: _Model, batch: Batch, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = _dot(model, row(batch, i))
