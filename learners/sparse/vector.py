"""The sparse weight vector, and the steps on it that learners are written in.

The vector is `scale * raw`, so decay is one multiplication. A common scale keeps the order of
magnitudes, so a heap over `|raw|` finds the smallest weight. It holds only the weights up to a
ceiling, and most steps never touch it. When it runs out, one pass gathers the next smallest.
No result depends on where the ceiling is.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.kernels.arrays import Floats, Indices, Record, Records, struct
from learners.kernels.jit import inline
from learners.sparse import heap
from learners.sparse.vocabulary import NO_SLOT, Vocabulary

HEADER = struct(
    scale=np.float64,
    nonzeros=np.int64,
    capped=np.int64,  # weights lost to the cap
    ceiling=np.float64,
    removals=np.int64,  # from the heap, since a ceiling was last drawn
    draws=np.uint64,  # a multiple of the golden ratio, whose fractions spread evenly
    root=np.uint32,
    first_vacant=np.uint32,
)

# Far from underflow, so that folding is rare: a weight that no row touches vanishes within a few
# folds, which makes their cost a constant for each entry learned.
_SMALLEST_SCALE = 1e-100

# No larger weight can fade to 0 before the scale is folded.
LOWEST_CEILING = 1e-200

# A ceiling is the least weight of n slots drawn at random, so about one slot in n is under it.
_MOST_DRAWS, _SLOTS_A_DRAW = 64, 64
_FEWEST_REMOVALS = 64
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Vector(NamedTuple):
    header: Record
    raw: Floats  # by slot
    nodes: Records  # by slot; the heap holds exactly the non-zero weights up to the ceiling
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
    step, ceiling, gained = factor / header.scale, header.ceiling, 0
    # The smallest newcomers mostly tie, and are the next to be truncated. In a heap of their own
    # they form a chain, which gives them up at one comparison each.
    least = others = NO_SLOT
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        before = raw[slot]
        after = before + step * x.values[k]
        if (abs(after) > ceiling) & (not _is_under(before, ceiling)):  # the heap has no part in it
            raw[slot] = after
            gained += before == 0
        elif before == 0 and after != 0:
            raw[slot] = after
            gained += 1
            node = heap.singleton(nodes, slot, abs(after))
            if least == NO_SLOT or abs(after) <= nodes[least].key:
                least = heap.meld(nodes, names, least, node)
            else:
                others = heap.meld(nodes, names, others, node)
        else:
            if slot in (least, others):  # the row names it twice
                _join(w, others, least)
                least = others = NO_SLOT
            assign(w, slot, after)
    _join(w, others, least)
    header.nonzeros += gained


@inline
def assign(w: Vector, slot: int, raw_value: float) -> None:
    header, raw, nodes, _, names = w
    before, raw[slot] = raw[slot], raw_value
    header.nonzeros += int(raw_value != 0) - int(before != 0)
    if _is_under(before, header.ceiling):
        header.root = heap.without(nodes, names, header.root, slot)
        header.removals += 1
    if raw_value == 0:
        mark_vacant(w, slot)
    elif abs(raw_value) <= header.ceiling:
        _insert(w, slot)


@inline
def smallest(w: Vector) -> int:
    """The slot of the smallest weight of a non-zero vector; of equals, the last by name."""
    header = w.header
    # Enough removals pay for a pass, in case the ceiling was drawn high.
    if header.root == NO_SLOT or header.removals > _FEWEST_REMOVALS + len(w.raw) // 2:
        ceiling, header.removals = _drawn_ceiling(w), 0
        if header.root == NO_SLOT or ceiling < header.ceiling:
            _gather(w, ceiling)
    return int(header.root)


@inline
def drop_smallest(w: Vector) -> None:
    """Zero the weight that `smallest` has just returned."""
    slot = w.header.root
    w.header.root = heap.without_root(w.nodes, w.names, slot)
    w.header.removals += 1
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
        w.header.root != NO_SLOT and weight(w, w.header.root) == 0
    ):
        w.header.capped += weight(w, smallest(w)) != 0
        drop_smallest(w)


@inline
def mark_vacant(w: Vector, slot: int) -> None:
    """Note a slot for release after the batch. Until then a later row may fill it again."""
    if w.vacancies[slot] == NO_SLOT:
        w.vacancies[slot] = slot if w.header.first_vacant == NO_SLOT else w.header.first_vacant
        w.header.first_vacant = slot


@inline
def _gather(w: Vector, ceiling: float) -> None:
    """Make the heap anew."""
    header, raw = w.header, w.raw
    header.ceiling, header.root = ceiling, NO_SLOT
    for slot in range(len(raw)):
        if _is_under(raw[slot], ceiling):
            _insert(w, slot)


@inline
def _drawn_ceiling(w: Vector) -> float:
    """If the draws find no weight, there are few enough for the heap to hold them all."""
    slots = len(w.raw)
    ceiling = math.inf if w.header.root == NO_SLOT else w.header.ceiling
    for _ in range(min(slots // _SLOTS_A_DRAW, _MOST_DRAWS)):
        w.header.draws += _GOLDEN_RATIO
        share = (w.names.header.seed + w.header.draws) >> np.uint64(32)
        drawn = abs(w.raw[share * np.uint64(slots) >> np.uint64(32)])
        if drawn != 0:
            ceiling = min(ceiling, drawn)
    return max(ceiling, LOWEST_CEILING)


@inline
def _is_under(raw_value: float, ceiling: float) -> bool:
    """0 < |raw_value| ≤ ceiling, with no branch on 0 to mispredict: its bits wrap around."""
    below = np.float64(abs(raw_value)).view(np.uint64) - np.uint64(1)
    return bool(below < np.float64(ceiling).view(np.uint64))


@inline
def _insert(w: Vector, slot: int) -> None:
    node = heap.singleton(w.nodes, slot, abs(w.raw[slot]))
    w.header.root = heap.meld(w.nodes, w.names, w.header.root, node)


@inline
def _join(w: Vector, first_heap: int, second_heap: int) -> None:
    root = heap.meld(w.nodes, w.names, w.header.root, first_heap)
    w.header.root = heap.meld(w.nodes, w.names, root, second_heap)


@inline
def _fold_scale(w: Vector) -> None:
    for slot in range(len(w.raw)):
        if w.raw[slot] != 0:
            w.raw[slot] *= w.header.scale
            if w.raw[slot] == 0:
                w.header.nonzeros -= 1
                mark_vacant(w, slot)
    w.header.scale = 1.0
    _gather(w, LOWEST_CEILING)
