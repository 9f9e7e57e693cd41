"""FOBOS: forward-backward splitting with ℓ1 (Duchi and Singer 2009), on the hinge loss."""

import math
from dataclasses import dataclass

import numpy as np

from learners.base import Trace
from learners.kernels.arrays import Floats
from learners.linear.shrinkage import ShrinkingLearner
from learners.linear.trungrad import descend
from learners.parameters import SMALLEST_STEP, parameter
from learners.sparse.vector import Vector
from learners.sparse.weights import Batch


@dataclass(kw_only=True, eq=False)
class FOBOS(ShrinkingLearner):
    """Gradient descent that, on every round, pulls all weights towards zero by ηγ.

    >>> learner = FOBOS(eta=0.5, gamma=0.5)
    >>> _ = learner.learn_one({"cheap": 1, "the": 0.5}, +1)
    >>> learner.weights()
    {'cheap': 0.25}
    """

    eta: float = parameter(0.01, "The step size η.", minimum=SMALLEST_STEP)
    gamma: float = parameter(
        0.001, "The ℓ1 regularisation γ. Larger keeps fewer weights.", minimum=0
    )

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        pulls = np.full(len(labels), self.eta * self.gamma)
        descend(w, self._totals, batch, labels, self.eta, pulls, math.inf, self.max_weights, trace)
