"""Soft thresholding of a whole vector, at the cost of the weights that it removes.

A weight is stored further from zero than it is, by an `offset` that all share. Raising the offset
shrinks them all and keeps their order, so the heap gives up exactly those that reach zero.
"""

import math

import numpy as np

from learners.kernels.arrays import Floats, struct
from learners.kernels.jit import inline, kernel
from learners.linear.base import SparseLearner
from learners.sparse import vector
from learners.sparse.rows import Rows
from learners.sparse.vector import Row, Vector
from learners.sparse.vocabulary import NO_SLOT
from learners.sparse.weight_table import WeightTable
from learners.sparse.weights import Batch, row

# A weight that is exempt from shrinking is stored times a power of two. That is exact, and puts it
# behind all others in the heap, whatever the offset.
_EXEMPT_FACTOR = 2.0**600
_EXEMPT_FROM = 2.0**400

# A stored value within this factor of the offset is rounding error, and counts as 0.
_ROUNDING = 1 + 2.0**-44


class ShrinkingLearner(SparseLearner):
    """A learner whose kernel is written in the steps of this module."""

    _TOTALS = struct(offset=np.float64)

    def weight_table(self) -> WeightTable:
        table = super().weight_table()
        _decode_all(table.raw, self._totals["offset"])
        return table

    def score_rows(self, rows: Rows) -> Floats:
        scores = np.empty(len(rows))
        _score(self._weights.vector, self._totals["offset"], self._weights.find(rows), scores)
        return scores


@inline
def dot(w: Vector, offset: float, x: Row) -> float:
    total = 0.0
    for k in range(len(x.columns)):
        total += _decode(w.raw[x.slots[x.columns[k]]], offset) * x.values[k]
    return total


@inline
def add(w: Vector, offset: float, factor: float, x: Row, exempt_above: float) -> float:
    """w ← w + factor·x. Returns the change in ‖w‖₁."""
    growth = 0.0
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        before = _decode(w.raw[slot], offset)
        vector.assign(w, slot, _encode(before + factor * x.values[k], offset, exempt_above))
        growth += abs(_decode(w.raw[slot], offset)) - abs(before)
    return growth


@inline
def smallest_magnitude(w: Vector, offset: float) -> float:
    """Return the smallest |weight| of a non-zero vector. `vector.drop_smallest` may follow."""
    return abs(_decode(w.raw[vector.smallest(w)], offset))


@inline
def shrink(w: Vector, offset: float, amount: float) -> float:
    """w ← soft(w, amount). Returns the new offset."""
    offset += amount
    while w.header.nonzeros > 0 and abs(w.raw[vector.smallest(w)]) <= offset * _ROUNDING:
        vector.drop_smallest(w)
    # A large offset swallows small steps, so it goes as soon as no weight needs it.
    is_needed = w.header.nonzeros > 0 and abs(w.raw[w.header.root]) <= _EXEMPT_FROM
    return offset if is_needed else 0.0


@inline
def fold_offset(w: Vector, offset: float, ceiling: float) -> float:
    """Store every weight for an offset of 0, shrunk until none is above `ceiling`. Returns ‖w‖₁."""
    taken, largest = NO_SLOT, 0.0
    while w.header.nonzeros > 0:  # in order, so that the sum does not depend on slot numbers
        slot = vector.smallest(w)
        weight = _decode(w.raw[slot], offset)
        largest = abs(weight)
        vector.drop_smallest(w)
        w.nodes[slot].key, w.nodes[slot].sibling, taken = weight, taken, slot
    norm = 0.0
    while taken != NO_SLOT:
        slot, weight, taken = taken, w.nodes[taken].key, w.nodes[taken].sibling
        # The difference comes first, or a wild value would leave nothing of the ceiling.
        magnitude = max(abs(weight) - largest + ceiling, 0.0) if largest > ceiling else abs(weight)
        vector.assign(w, slot, math.copysign(magnitude, weight))
        norm += magnitude
    return norm


@inline
def _encode(weight: float, offset: float, exempt_above: float) -> float:
    if abs(weight) > exempt_above:
        return weight * _EXEMPT_FACTOR
    magnitude = abs(weight) + offset
    return math.copysign(magnitude, weight) if magnitude > offset * _ROUNDING else 0.0


@inline
def _decode(raw: float, offset: float) -> float:
    if abs(raw) > _EXEMPT_FROM:
        return raw / _EXEMPT_FACTOR
    return math.copysign(max(abs(raw) - offset, 0.0), raw)


@kernel
def _decode_all(raw: Floats, offset: float) -> None:
    for k in range(len(raw)):
        raw[k] = _decode(raw[k], offset)


@kernel
def _score(w: Vector, offset: float, batch: Batch, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = dot(w, offset, row(batch, i))
