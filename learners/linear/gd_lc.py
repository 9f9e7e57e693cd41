"""GD-LC: gradient descent on the regularised hinge loss (Zhai, Koriche, Wang and Gao 2019)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from learners.base import Trace
from learners.kernels.arrays import Floats
from learners.kernels.jit import inline, kernel
from learners.linear.base import SparseLearner
from learners.parameters import SMALLEST_STEP, parameter
from learners.sparse import vector
from learners.sparse.vector import Row, Vector
from learners.sparse.weights import Batch, margin, row

Schedule = Literal["constant", "inverse_sqrt", "inverse"]


@dataclass(kw_only=True, eq=False)
class GDLC(SparseLearner):
    """Gradient descent on the regularised hinge loss. It keeps every feature that it steps on.

    >>> learner = GDLC(eta=0.5, lambda_=1)
    >>> learner.learn_one({"cheap": 1, "watches": 0.5}, +1)
    0.0
    >>> learner.weights()
    {'cheap': 0.5, 'watches': 0.25}
    """

    schedule: Schedule = parameter(
        "constant", "The step on round t: η, η/√t or 1/(λt). The constant one follows drift best."
    )
    eta: float = parameter(0.01, "The step size η, below 1/λ.", minimum=SMALLEST_STEP)
    lambda_: float = parameter(0.01, "The ℓ2 regularisation λ.", minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.schedule != "inverse":
            check_step(self.eta, self.lambda_)
        elif self.lambda_ < SMALLEST_STEP:
            raise ValueError(f"the inverse schedule needs a lambda of {SMALLEST_STEP:g} or more")

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        t = self._rounds + np.arange(1.0, len(labels) + 1)
        match self.schedule:
            case "constant":
                etas = np.full_like(t, self.eta)
            case "inverse_sqrt":
                etas = self.eta / np.sqrt(t)
            case "inverse":
                etas = 1 / (self.lambda_ * t)
        _learn(w, batch, labels, etas, self.lambda_, self.max_weights, trace)


def check_step(eta: float, lambda_: float) -> None:
    if eta * lambda_ >= 1:
        raise ValueError(f"eta must be below 1/lambda, which is {1 / lambda_:g}, not {eta:g}")


@inline
def hinge_step(w: Vector, x: Row, y: float, eta: float, lambda_: float) -> float:
    """w ← (1 − λη)·w + η·a·y·x, where a is 1 inside the margin. Returns w·x from before."""
    score = vector.dot(w, x)
    vector.multiply(w, max(1 - lambda_ * eta, 0.0))
    if margin(y, score) < 1:
        vector.add(w, eta * y, x)
    return score


@kernel
def _learn(
    w: Vector,
    batch: Batch,
    labels: Floats,
    etas: Floats,
    lambda_: float,
    max_weights: int,
    trace: Trace,
) -> None:
    for t in range(len(labels)):
        trace.scores[t] = hinge_step(w, row(batch, t), labels[t], etas[t], lambda_)
        vector.cap(w, max_weights)
        trace.nonzeros[t] = w.header.nonzeros
