"""Scoring rows with whichever weights are in use: the slow ones, or the fast ones under drift."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.auto import experts, one_class, slow_weights, takeover
from learners.auto.experts import Experts
from learners.kernels.arrays import Floats, Record
from learners.kernels.jit import inline, kernel
from learners.sparse.rows import Rows
from learners.sparse.vector import Row
from learners.sparse.weights import Batch, row


class Instances(NamedTuple):
    batch: Batch
    has_numbers: NDArray[np.bool_]
    has_intercept: bool

    @classmethod
    def of(cls, rows: Rows, batch: Batch) -> "Instances":
        has_numbers = (
            np.zeros(len(rows), np.bool_) if rows.has_numbers is None else rows.has_numbers
        )
        return cls(batch, has_numbers, rows.has_intercept)


@kernel
def score(
    panel: Experts, mix: Floats, totals: Record, instances: Instances, scores: Floats
) -> None:
    batch, has_numbers, has_intercept = instances
    for i in range(len(scores)):
        if one_class.only_class(totals):
            scores[i] = one_class.score(totals, panel, row(batch, i), has_intercept, has_numbers[i])
        else:
            scores[i] = _dot(panel, mix, totals, row(batch, i))


@kernel
def dot_all(panel: Experts, mix: Floats, totals: Record, batch: Batch, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = _dot(panel, mix, totals, row(batch, i))


@kernel
def weights_in_use(panel: Experts, mix: Floats, totals: Record, weights: Floats) -> None:
    are_fast = is_fast(totals)
    for slot in range(len(weights)):
        weights[slot] = (
            experts.weight(panel, mix, slot) if are_fast else slow_weights.weight(panel, slot)
        )


@inline
def _dot(panel: Experts, mix: Floats, totals: Record, x: Row) -> float:
    return experts.dot(panel, mix, x) if is_fast(totals) else slow_weights.dot(panel, x)


@inline
def is_fast(totals: Record) -> bool:
    """Whether predictions use the fast weights."""
    return takeover.is_fast_ahead(totals) and not is_wary(totals)


@inline
def is_wary(totals: Record) -> bool:
    """Whether labels are arriving sorted by class, or only as complaints."""
    return bool(totals.is_burst or totals.are_complaints)
