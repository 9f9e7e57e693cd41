"""BOA and Squint over any finite set of experts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from learners.aggregation.mixture import LONGEST_HORIZON, Mixture, Rule, credit, reweigh
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Floats
from learners.kernels.jit import kernel
from learners.parameters import LARGEST_COUNT, SMALLEST_STEP, check_range
from learners.sparse.rows import MAX_MAGNITUDE


class Aggregator:
    """Weights on experts that come to favour those with the least loss."""

    def __init__(
        self, rule: Rule, experts: int, bound: float, prior: ArrayLike | None, horizon: int
    ) -> None:
        check_range("experts", experts, 1, LARGEST_COUNT, whole=True)
        check_range("bound", bound, SMALLEST_STEP, MAX_MAGNITUDE)
        check_range("horizon", horizon, 1, LONGEST_HORIZON, whole=True)
        shares = np.ones(experts) if prior is None else _one_each(prior, experts, "prior")
        if shares.min() < 0 or shares.max() == 0:
            raise ValueError("the prior must have no negative share, and one above 0")
        log_prior = np.array([log(share) if share else -math.inf for share in shares])
        self._mixture = Mixture.start(rule, bound, horizon, log_prior)
        reweigh(self._mixture, len(shares))

    @property
    def weights(self) -> Floats:
        """One for each expert. They sum to 1."""
        return self._mixture.weights.copy()

    def update(self, losses: ArrayLike) -> None:
        """Take in one round's loss of each expert.

        For a convex loss of the weighted mean of the experts' advice, pass the gradient at that
        mean times each expert's advice. The fast rates need this form.
        """
        losses = _one_each(losses, len(self._mixture.weights), "losses")
        if (spread := np.ptp(losses)) > self._mixture.bound * (1 + 1e-9):
            raise ValueError(
                f"the losses differ by {spread:g}, which is above the bound {self._mixture.bound:g}"
            )
        _update(self._mixture, losses - losses.min())


class BOAAggregator(Aggregator):
    """Bernstein online aggregation, summed over a grid of learning rates.

    No two losses of a round may differ by more than `bound`. The `horizon`, a number of rounds,
    only sets how far down the grid goes.

    >>> aggregator = BOAAggregator(2)
    >>> for _ in range(100):
    ...     aggregator.update([0.2, 0.7])
    >>> aggregator.weights.round(2)
    array([0.99, 0.01])
    """

    def __init__(
        self,
        experts: int,
        *,
        bound: float = 1.0,
        prior: ArrayLike | None = None,
        horizon: int = LONGEST_HORIZON,
    ) -> None:
        super().__init__(Rule.GRID, experts, bound, prior, horizon)


class SquintAggregator(Aggregator):
    """Squint, which integrates over the learning rates and so needs no horizon.

    >>> aggregator = SquintAggregator(3, prior=[2, 1, 1])
    >>> aggregator.weights
    array([0.5 , 0.25, 0.25])
    """

    def __init__(self, experts: int, *, bound: float = 1.0, prior: ArrayLike | None = None) -> None:
        super().__init__(Rule.INTEGRAL, experts, bound, prior, LONGEST_HORIZON)


def _one_each(values: ArrayLike, experts: int, name: str) -> Floats:
    numbers = np.array(values, np.float64)
    if numbers.shape != (experts,):
        raise ValueError(f"{name} must be {experts} numbers, not of shape {numbers.shape}")
    if not (np.abs(numbers) <= MAX_MAGNITUDE).all():
        raise ValueError(f"{name} must be finite and at most {MAX_MAGNITUDE:g} in magnitude")
    return numbers


@kernel
def _update(mixture: Mixture, losses: Floats) -> None:
    mixed = 0.0
    for k in range(len(losses)):
        mixed += mixture.weights[k] * losses[k]
    for k in range(len(losses)):
        credit(mixture, k, mixed - losses[k])
    reweigh(mixture, len(losses))
