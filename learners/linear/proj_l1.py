"""Proj_L1: gradient descent projected onto an ℓ1 ball (Duchi et al. 2008), on the hinge loss."""

import math
from dataclasses import dataclass

import numpy as np

from learners.base import Trace
from learners.kernels.arrays import Floats, Record, struct
from learners.kernels.jit import inline, kernel
from learners.linear import shrinkage
from learners.linear.shrinkage import ShrinkingLearner
from learners.parameters import SMALLEST_STEP, parameter
from learners.sparse import vector
from learners.sparse.vector import Vector
from learners.sparse.weights import Batch, margin, row


@dataclass(kw_only=True, eq=False)
class ProjL1(ShrinkingLearner):
    """Gradient descent that, after each step, moves to the nearest vector with ‖w‖₁ ≤ r.

    >>> learner = ProjL1(eta=1, r=3)
    >>> _ = learner.learn_one({"cheap": 3, "lunch": -1, "the": 0.5}, +1)
    >>> learner.weights()
    {'cheap': 2.5, 'lunch': -0.5}
    """

    eta: float = parameter(0.01, "The step size η.", minimum=SMALLEST_STEP)
    r: float = parameter(
        10.0, "The radius of the ℓ1 ball. Smaller keeps fewer weights.", minimum=SMALLEST_STEP
    )

    _TOTALS = struct(offset=np.float64, norm=np.float64)

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        _learn(w, self._totals, batch, labels, self.eta, self.r, self.max_weights, trace)

    def _recount(self) -> None:
        self._totals["norm"] = math.fsum(np.abs(self.weight_table().raw))


@kernel
def _learn(
    w: Vector,
    totals: Record,
    batch: Batch,
    labels: Floats,
    eta: float,
    radius: float,
    max_weights: int,
    trace: Trace,
) -> None:
    for t, y in enumerate(labels):
        x = row(batch, t)
        score = trace.scores[t] = shrinkage.dot(w, totals.offset, x)
        if margin(y, score) < 1:
            totals.norm += shrinkage.add(w, totals.offset, eta * y, x, math.inf)
            if totals.norm > radius:
                _project(w, totals, radius)
        while w.header.nonzeros > max_weights:
            totals.norm -= shrinkage.smallest_magnitude(w, totals.offset)
            vector.evict_smallest(w)
        trace.nonzeros[t] = w.header.nonzeros


@inline
def _project(w: Vector, totals: Record, radius: float) -> None:
    """w ← soft(w, τ), where τ spreads the excess over the weights that are larger than τ."""
    # Next to a large offset or norm, rounding would swallow the radius. Few weights outlive either
    # of them untouched, so the pass costs no more than the rows since the last one did.
    if totals.offset > radius or totals.norm > 1024 * radius:
        totals.norm, totals.offset = shrinkage.fold_offset(w, totals.offset, radius), 0.0

    while w.header.nonzeros > 0 and totals.norm > radius:
        smallest = shrinkage.smallest_magnitude(w, totals.offset)
        tau = (totals.norm - radius) / w.header.nonzeros
        if smallest > tau:
            totals.norm, totals.offset = radius, shrinkage.shrink(w, totals.offset, tau)
        else:
            totals.norm -= smallest
            vector.drop_smallest(w)
