"""OFS: online feature selection (Wang, Zhao, Hoi and Jin 2014), as Zhai's own code has it."""

import math
from dataclasses import dataclass

import numpy as np

from learners.base import Trace
from learners.kernels.arrays import Floats, Record, struct
from learners.kernels.jit import inline, kernel
from learners.linear.base import SparseLearner
from learners.linear.gd_lc import check_step
from learners.parameters import LARGEST_COUNT, SMALLEST_STEP, parameter
from learners.sparse import vector
from learners.sparse.vector import Row, Vector
from learners.sparse.weights import Batch, margin, row


@dataclass(kw_only=True, eq=False)
class OFS(SparseLearner):
    """Gradient descent that stays within an ℓ2 ball, and keeps only its B largest weights.

    >>> learner = OFS(eta=0.5, lambda_=1, B=2)
    >>> _ = learner.learn_one({"cheap": 1, "watches": 0.5, "the": 0.2}, +1)
    >>> learner.weights()
    {'cheap': 0.5, 'watches': 0.25}
    """

    eta: float = parameter(0.01, "The step size η, below 1/λ.", minimum=SMALLEST_STEP)
    lambda_: float = parameter(
        0.01, "The ℓ2 regularisation λ. The ball's radius is 1/√λ.", minimum=SMALLEST_STEP
    )
    B: int = parameter(100, "How many weights are kept.", minimum=1, maximum=LARGEST_COUNT)

    _TOTALS = struct(squared_norm=np.float64)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_step(self.eta, self.lambda_)

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        _learn(
            w, self._totals, batch, labels, self.eta, self.lambda_, self.B, self.max_weights, trace
        )

    def _recount(self) -> None:
        _, raw, scale = self.weight_table()
        self._totals["squared_norm"] = math.fsum(np.square(scale * raw))


@kernel
def _learn(
    w: Vector,
    totals: Record,
    batch: Batch,
    labels: Floats,
    eta: float,
    lambda_: float,
    budget: int,
    max_weights: int,
    trace: Trace,
) -> None:
    for t, y in enumerate(labels):
        x = row(batch, t)
        score = trace.scores[t] = vector.dot(w, x)
        _multiply(w, totals, 1 - lambda_ * eta)
        if margin(y, score) < 1:
            _add(w, totals, eta * y, x)
            if lambda_ * totals.squared_norm > 1:
                _multiply(w, totals, 1 / math.sqrt(lambda_ * totals.squared_norm))
            while w.header.nonzeros > min(budget, max_weights):
                w.header.capped += w.header.nonzeros <= budget
                totals.squared_norm -= vector.weight(w, vector.smallest(w)) ** 2
                vector.drop_smallest(w)
        vector.cap(w, max_weights)
        trace.nonzeros[t] = w.header.nonzeros


@inline
def _multiply(w: Vector, totals: Record, factor: float) -> None:
    vector.multiply(w, factor)
    totals.squared_norm *= factor * factor


@inline
def _add(w: Vector, totals: Record, factor: float, x: Row) -> None:
    step = factor / w.header.scale
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        before = vector.weight(w, slot)
        vector.assign(w, slot, w.raw[slot] + step * x.values[k])
        totals.squared_norm += vector.weight(w, slot) ** 2 - before**2
