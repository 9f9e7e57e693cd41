"""TrunGrad: the truncated gradient (Langford, Li and Zhang 2009), on the hinge loss."""

import math
from dataclasses import dataclass

import numpy as np

from learners.base import Trace
from learners.kernels.arrays import Floats, Record
from learners.kernels.jit import kernel
from learners.linear import shrinkage
from learners.linear.shrinkage import ShrinkingLearner
from learners.parameters import LARGEST_COUNT, SMALLEST_STEP, parameter
from learners.sparse import vector
from learners.sparse.vector import Vector
from learners.sparse.weights import Batch, margin, row


@dataclass(kw_only=True, eq=False)
class TrunGrad(ShrinkingLearner):
    """Gradient descent that, on every Kth round, pulls the weights towards zero.

    >>> learner = TrunGrad(eta=0.5, K=2, g=0.25)
    >>> _ = learner.learn_many([{"cheap": 1, "the": 0.5}, {}], [+1, -1])
    >>> learner.weights()
    {'cheap': 0.25}
    """

    eta: float = parameter(0.01, "The step size η.", minimum=SMALLEST_STEP)
    g: float = parameter(
        0.001, "The gravity: a pull is ηKg. Larger keeps fewer weights.", minimum=0
    )
    K: int = parameter(10, "Rounds from one pull to the next.", minimum=1, maximum=LARGEST_COUNT)
    theta: float | None = parameter(
        None, "Weights larger than θ are not pulled. By default all are.", minimum=SMALLEST_STEP
    )

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        eta, theta = self.eta, self.theta or math.inf
        t = self._rounds + np.arange(1, len(labels) + 1)
        pulls = np.where(t % self.K == 0, eta * self.K * self.g, 0.0)
        descend(w, self._totals, batch, labels, eta, pulls, theta, self.max_weights, trace)


@kernel
def descend(
    w: Vector,
    totals: Record,
    batch: Batch,
    labels: Floats,
    eta: float,
    pulls: Floats,
    theta: float,
    max_weights: int,
    trace: Trace,
) -> None:
    for t, y in enumerate(labels):
        x = row(batch, t)
        score = trace.scores[t] = shrinkage.dot(w, totals.offset, x)
        if margin(y, score) < 1:
            shrinkage.add(w, totals.offset, eta * y, x, theta)
        if pulls[t] > 0:
            totals.offset = shrinkage.shrink(w, totals.offset, pulls[t])
        vector.cap(w, max_weights)
        trace.nonzeros[t] = w.header.nonzeros
