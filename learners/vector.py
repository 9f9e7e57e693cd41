"""The sparse weight vector, and the steps on it that learners are written in.

The vector is `scale * raw`, so decay is one multiplication. A common scale keeps the order of
magnitudes, so a heap over `|raw|` finds the smallest weight. A key in the heap is only a lower
bound: a weight that grows is left where it is until it comes to the top.
"""

from typing import NamedTuple

import numpy as np

from learners import heap
from learners.arrays import Floats, Indices, Record, Records, struct
from learners.jit import inline
from learners.vocabulary import NO_SLOT, Vocabulary, rank

HEADER = struct(
    scale=np.float64,
    nonzeros=np.int64,
    capped=np.int64,  # weights lost to the cap
    root=np.uint32,
    first_vacant=np.uint32,
)

# Far from underflow, so that folding is rare: a weight that no row touches vanishes within a few
# folds, which makes their cost a constant for each entry learned.
_SMALLEST_SCALE = 1e-100

_SLACK = 8


class Vector(NamedTuple):
    header: Record
    raw: Floats  # by slot
    nodes: Records  # by slot; the heap holds exactly the non-zero weights
    vacancies: Indices  # links the slots that may have no weight; the last points to itself
    names: Vocabulary


class Row(NamedTuple):
    columns: Indices
    values: Floats
    slots: Indices  # by column


@inline
def dot(w: Vector, x: Row) -> float:
    # Two sums, so that an addition need not wait for the one before it.
    columns, values, slots = x
    even = odd = 0.0
    for pair in range(len(columns) // 2):
        even += w.raw[slots[columns[2 * pair]]] * values[2 * pair]
        odd += w.raw[slots[columns[2 * pair + 1]]] * values[2 * pair + 1]
    if len(columns) % 2:
        even += w.raw[slots[columns[-1]]] * values[-1]
    return float(w.header.scale * (even + odd))


@inline
def weight(w: Vector, slot: int) -> float:
    return float(w.header.scale * w.raw[slot])


@inline
def multiply(w: Vector, factor: float) -> None:
    """w ← factor·w, for 0 ≤ factor ≤ 1."""
    w.header.scale *= factor
    if w.header.scale < _SMALLEST_SCALE:
        _fold_scale(w)


@inline
def add(w: Vector, factor: float, x: Row) -> None:
    """w ← w + factor·x."""
    header, raw, nodes, _, names = w
    step = factor / header.scale
    # The smallest newcomers mostly tie, and are the next to be truncated. In a heap of their own
    # they form a chain, which gives them up at one comparison each.
    least = others = NO_SLOT
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        before = raw[slot]
        raw[slot] += step * x.values[k]
        magnitude = abs(raw[slot])
        if before == 0:
            if magnitude > 0:
                header.nonzeros += 1
                node = heap.singleton(nodes, slot, magnitude)
                if least == NO_SLOT or magnitude <= nodes[least].key:
                    least = heap.meld(nodes, names, least, node)
                else:
                    others = heap.meld(nodes, names, others, node)
        elif magnitude < nodes[slot].key:
            if slot in (least, others):  # the row names it twice
                _join(w, others, least)
                least = others = NO_SLOT
            _lower_key(w, slot, magnitude)
    _join(w, others, least)


@inline
def assign(w: Vector, slot: int, raw_value: float) -> None:
    before, w.raw[slot] = w.raw[slot], raw_value
    if before == 0:
        if raw_value != 0:
            w.header.nonzeros += 1
            node = heap.singleton(w.nodes, slot, abs(raw_value))
            w.header.root = heap.meld(w.nodes, w.names, w.header.root, node)
    elif abs(raw_value) < w.nodes[slot].key:
        _lower_key(w, slot, abs(raw_value))


@inline
def smallest(w: Vector) -> int:
    """The slot of the smallest weight of a non-zero vector; of equals, the last by name."""
    header, raw, nodes, _, names = w
    while nodes[header.root].key != abs(raw[header.root]):
        outgrown = header.root
        rest = heap.without_root(nodes, names, outgrown)
        moved = heap.singleton(nodes, outgrown, abs(raw[outgrown]))
        header.root = heap.meld(nodes, names, rest, moved)
    return int(header.root)


@inline
def drop_smallest(w: Vector) -> None:
    """Zero the weight that `smallest` has just returned."""
    slot = w.header.root
    w.header.root = heap.without_root(w.nodes, w.names, slot)
    w.header.nonzeros -= 1
    w.raw[slot] = 0.0
    mark_vacant(w, slot)


@inline
def evict_smallest(w: Vector) -> None:
    """The same, to meet the cap."""
    drop_smallest(w)
    w.header.capped += 1


@inline
def cap(w: Vector, max_weights: int) -> None:
    """The end of a round: drop what has faded to 0, and what is past the cap."""
    while w.header.nonzeros > max_weights or (
        w.header.nonzeros > 0 and w.header.scale * w.nodes[w.header.root].key == 0
    ):
        if weight(w, smallest(w)) == 0:
            drop_smallest(w)
        elif w.header.nonzeros > max_weights:
            evict_smallest(w)


@inline
def mark_vacant(w: Vector, slot: int) -> None:
    """Note a slot for release after the batch. Until then a later row may fill it again."""
    if w.vacancies[slot] == NO_SLOT:
        w.vacancies[slot] = slot if w.header.first_vacant == NO_SLOT else w.header.first_vacant
        w.header.first_vacant = slot


@inline
def rebuild_heap(w: Vector) -> None:
    header, raw, nodes, _, names = w
    header.root, header.nonzeros = NO_SLOT, 0
    for slot in range(len(raw)):
        if raw[slot] != 0:
            nodes[slot].rank = rank(names, slot)
            node = heap.singleton(nodes, slot, abs(raw[slot]))
            header.root = heap.meld(nodes, names, header.root, node)
            header.nonzeros += 1


@inline
def _join(w: Vector, first_heap: int, second_heap: int) -> None:
    root = heap.meld(w.nodes, w.names, w.header.root, first_heap)
    w.header.root = heap.meld(w.nodes, w.names, root, second_heap)


@inline
def _lower_key(w: Vector, slot: int, magnitude: float) -> None:
    header, _, nodes, _, names = w
    # A weight that shrinks tends to shrink again, so unless it is about to go, its key gets slack.
    is_far_from_the_top = magnitude > _SLACK * nodes[header.root].key
    nodes[slot].key = magnitude / _SLACK if is_far_from_the_top else magnitude
    if slot != header.root:
        heap.cut(nodes, slot)
        header.root = heap.meld(nodes, names, header.root, slot)
    if magnitude == 0:
        drop_smallest(w)


@inline
def _fold_scale(w: Vector) -> None:
    for slot in range(len(w.raw)):
        if w.raw[slot] != 0:
            w.raw[slot] *= w.header.scale
            if w.raw[slot] == 0:
                mark_vacant(w, slot)
    w.header.scale = 1.0
    rebuild_heap(w)
