"""SALC: the sparse approximated linear classifier (Zhai, Koriche, Wang and Gao 2019)."""

from dataclasses import dataclass

from learners.base import Trace
from learners.kernels.arrays import Floats
from learners.kernels.jit import inline, kernel
from learners.linear.base import SparseLearner
from learners.linear.gd_lc import check_step, hinge_step
from learners.parameters import LARGEST_COUNT, SMALLEST_STEP, parameter
from learners.sparse import vector
from learners.sparse.vector import Vector
from learners.sparse.weights import Batch, row

# The default ε, in steps: it suits rows of length 1, and is mild on raw counts.
_DEFAULT_TOLERANCE = 0.3


@dataclass(kw_only=True, eq=False)
class SALC(SparseLearner):
    """Gradient descent that, on every round, zeroes as many small weights as a tolerance allows.

    >>> learner = SALC(eta=0.5, lambda_=1, epsilon=0.2)
    >>> learner.learn_one({"cheap": 1, "watches": 0.5, "the": 0.2}, +1)
    0.0
    >>> learner.weights()
    {'cheap': 0.5, 'watches': 0.25}
    """

    eta: float = parameter(0.01, "The step size η, below 1/λ.", minimum=SMALLEST_STEP)
    lambda_: float = parameter(0.01, "The ℓ2 regularisation λ.", minimum=0)
    rho: float | None = parameter(
        None, "The sparsity ρ: larger keeps fewer weights. By default 0.3/η.", minimum=0
    )
    epsilon: float | None = parameter(
        None, "In place of rho: the ℓ2 length ε = ρη² that one round may remove.", minimum=0
    )
    kappa: int = parameter(
        1, "The fewest weights κ that truncation leaves.", minimum=1, maximum=LARGEST_COUNT
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_step(self.eta, self.lambda_)
        if self.rho is None and self.epsilon is None:
            self.rho = _DEFAULT_TOLERANCE / self.eta
        elif self.rho is not None and self.epsilon is not None:
            raise ValueError("give rho or epsilon, not both")

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        eta, lambda_ = self.eta, self.lambda_
        epsilon = (self.epsilon or 0.0) if self.rho is None else self.rho * eta * eta
        _learn(w, batch, labels, eta, lambda_, epsilon, self.kappa, self.max_weights, trace)


@kernel
def _learn(
    w: Vector,
    batch: Batch,
    labels: Floats,
    eta: float,
    lambda_: float,
    epsilon: float,
    kappa: int,
    max_weights: int,
    trace: Trace,
) -> None:
    """The paper's Algorithm 1."""
    for t in range(len(labels)):
        trace.scores[t] = hinge_step(w, row(batch, t), labels[t], eta, lambda_)
        _truncate(w, epsilon, kappa)
        vector.cap(w, max_weights)
        trace.nonzeros[t] = w.header.nonzeros


@inline
def _truncate(w: Vector, epsilon: float, kappa: int) -> None:
    """Move to the sparsest vector within ε that has at least κ weights."""
    removed = 0.0
    while w.header.nonzeros > kappa:
        smallest = vector.weight(w, vector.smallest(w))
        removed += smallest * smallest
        if removed > epsilon * epsilon:
            break
        vector.drop_smallest(w)
