"""SPA: the shifting perceptron (Cavallanti, Cesa-Bianchi and Gentile 2007)."""

from dataclasses import dataclass

import numpy as np

from learners.base import Trace
from learners.kernels.arrays import Floats, Record, struct
from learners.kernels.jit import kernel
from learners.linear.base import SparseLearner
from learners.parameters import parameter
from learners.sparse import vector
from learners.sparse.vector import Vector
from learners.sparse.weights import Batch, margin, row


@dataclass(kw_only=True, eq=False)
class SPA(SparseLearner):
    """A perceptron that fades its weights before each update, and by less each time.

    >>> learner = SPA(lambda_=1)
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}], [+1, -1])
    >>> learner.weights()
    {'lunch': -1.0, 'cheap': 0.5}
    """

    lambda_: float = parameter(0.001, "The fading λ. With 0 it is the perceptron.", minimum=0)

    _TOTALS = struct(updates=np.int64)

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        _learn(w, self._totals, batch, labels, self.lambda_, self.max_weights, trace)


@kernel
def _learn(
    w: Vector,
    totals: Record,
    batch: Batch,
    labels: Floats,
    lambda_: float,
    max_weights: int,
    trace: Trace,
) -> None:
    for t, y in enumerate(labels):
        x = row(batch, t)
        score = trace.scores[t] = vector.dot(w, x)
        if margin(y, score) <= 0:
            if totals.updates > 0:  # before the first, there is nothing to fade
                vector.multiply(w, totals.updates / (lambda_ + totals.updates))
            vector.add(w, y, x)
            totals.updates += 1
            vector.cap(w, max_weights)
        trace.nonzeros[t] = w.header.nonzeros
