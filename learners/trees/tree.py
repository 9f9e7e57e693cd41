"""Fitting and reading one extremely randomised tree (Geurts, Ernst and Wehenkel 2006).

A node tries a few random thresholds on each of a few random columns, and takes the one that lowers
the Gini impurity most. It stores only its two commonest classes, so neither the size of a tree nor
the cost of fitting it grows with the number of classes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from learners.kernels import draws
from learners.kernels.arrays import Floats, Indices, Integers, Record, Records, Singles, struct
from learners.kernels.jit import inline, kernel

_THRESHOLDS = 3  # `_fill_histogram` keeps each in a register
_DRAWS = 4  # for a threshold, until the two rows differ in the column

NODE = struct(
    left=np.uint16,  # the right child follows it; 0 in a leaf
    column=np.uint16,
    threshold=np.float32,  # a row goes right if it is above
    leader=np.uint16,
    runner_up=np.uint16,
    leader_share=np.float32,
    runner_up_share=np.float32,
)


class Sample(NamedTuple):
    """Labelled rows, and the indices of those that a tree is to learn."""

    cells: Singles  # by row and column
    labels: NDArray[np.uint16]
    weights: Singles
    chosen: Indices


class Shape(NamedTuple):
    width: int  # the columns in use
    tried: int  # of those, at a node
    least_leaf: int  # rows
    doubt: float  # a weight that is added to each node, and belongs to no class


class Workshop(NamedTuple):
    """The scratch arrays of `fit`, and two for the sample of its caller."""

    chosen: Indices
    weights: Singles
    spans: Integers  # by node: its start and stop in `chosen`
    columns: Integers
    present: Integers  # the classes of the current node
    masses: Floats  # by class: 0 between nodes
    histogram: Floats  # by class and bucket
    thresholds: Singles
    counts: Integers  # by threshold: the rows that go left
    pairs: Indices  # of the current node's rows, each of two classes

    @classmethod
    def for_fitting(cls, rows: int, nodes: int, columns: int, classes: int) -> Self:
        return cls(
            np.empty(rows, np.uint32),
            np.empty(rows, np.float32),
            np.empty((nodes, 2), np.int64),
            np.empty(columns, np.int64),
            np.empty(classes, np.int64),
            np.zeros(classes),
            np.empty((classes, _THRESHOLDS + 1)),
            np.empty(_THRESHOLDS, np.float32),
            np.empty(_THRESHOLDS, np.int64),
            np.empty((_THRESHOLDS * _DRAWS, 2), np.uint32),
        )


@inline
def child(node: Record, x: Singles) -> int:
    return int(node.left + (x[node.column] > node.threshold))


@inline
def leaf_of(nodes: Records, x: Singles) -> Record:
    node = nodes[0]
    while node.left:
        node = nodes[child(node, x)]
    return node


@inline
def share_of(node: Record, k: int) -> float:
    return float(
        node.leader_share * (node.leader == k) + node.runner_up_share * (node.runner_up == k)
    )


@kernel
def fit(nodes: Records, sample: Sample, shape: Shape, shop: Workshop, totals: Record) -> int:
    """Grow a tree a level at a time, as far as `nodes` has room. Returns its count of nodes."""
    for column in range(shape.width):
        shop.columns[column] = column
    shop.spans[0, 0], shop.spans[0, 1], size, at = 0, len(sample.chosen), 1, 0
    while at < size:
        node, start, stop = nodes[at], shop.spans[at, 0], shop.spans[at, 1]
        rows = sample.chosen[start:stop]
        present = shop.present[: _describe(node, sample, rows, shape.doubt, shop)]
        may_split = len(present) > 1 and len(rows) >= 2 * shape.least_leaf
        has_room = size + 2 <= len(nodes)
        if may_split and has_room and _split(node, sample, rows, present, shape, shop, totals):
            middle, node.left = start + _partition(node, sample.cells, rows), size
            shop.spans[size, 0], shop.spans[size, 1] = start, middle
            shop.spans[size + 1, 0], shop.spans[size + 1, 1] = middle, stop
            size += 2
        for k in present:
            shop.masses[k] = 0.0
        at += 1
    return size


@inline
def _describe(node: Record, sample: Sample, rows: Indices, doubt: float, shop: Workshop) -> int:
    """Make the node a leaf, and weigh its classes. Returns how many it has."""
    masses, present, total = shop.masses, 0, doubt
    for row in rows:
        k = sample.labels[row]
        if masses[k] == 0:
            shop.present[present], present = k, present + 1
        masses[k] += sample.weights[row]
        total += sample.weights[row]
    node.left = node.column = node.leader = node.runner_up = 0
    first = second = node.threshold = 0.0
    for k in shop.present[:present]:
        if masses[k] > first:
            node.runner_up, second, node.leader, first = node.leader, first, k, masses[k]
        elif masses[k] > second:
            node.runner_up, second = k, masses[k]
    node.leader_share, node.runner_up_share = first / total, second / total
    return present


@inline
def _split(
    node: Record,
    sample: Sample,
    rows: Indices,
    present: Integers,
    shape: Shape,
    shop: Workshop,
    totals: Record,
) -> bool:
    """Set the node's column and threshold. Returns whether any that were tried would do."""
    (width, wanted, least, _), best, pairs = shape, 0.0, 0
    for tried in range(width):
        if tried >= wanted and (best > 0 or tried >= 3 * wanted):
            break
        drawn = tried + draws.below(totals, width - tried)
        column = shop.columns[drawn]
        shop.columns[drawn], shop.columns[tried] = shop.columns[tried], column
        pairs = _draw_thresholds(sample, rows, column, pairs, shop, totals)
        _fill_histogram(sample, rows, column, present, shop)
        totals.visits += len(rows)
        for bucket in range(_THRESHOLDS):
            if least <= shop.counts[bucket] <= len(rows) - least:
                purity = _purity(present, bucket, shop)
                if purity > best:
                    best, node.column, node.threshold = purity, column, shop.thresholds[bucket]
    return best > 0


@inline
def _draw_thresholds(
    sample: Sample, rows: Indices, column: int, pairs: int, shop: Workshop, totals: Record
) -> int:
    """Each lies between two rows of different classes, so a rare class's range gets its share.

    Such pairs are slow to find, so a node's columns share them. Returns how many it has by now.
    """
    thresholds, used = shop.thresholds, 0
    for drawn in range(_THRESHOLDS):
        x = other = 0.0
        for _ in range(_DRAWS):
            if used == pairs:
                shop.pairs[pairs, 0], shop.pairs[pairs, 1] = _draw_pair(sample, rows, totals)
                pairs += 1
            pair, used = shop.pairs[used], used + 1
            x, other = sample.cells[pair[0], column], sample.cells[pair[1], column]
            if x != other:
                break
        threshold, place = x + draws.uniform(totals) * (other - x), drawn
        while place > 0 and thresholds[place - 1] > threshold:
            thresholds[place], place = thresholds[place - 1], place - 1
        thresholds[place] = threshold
    return pairs


@inline
def _draw_pair(sample: Sample, rows: Indices, totals: Record) -> tuple[int, int]:
    one, at = rows[draws.below(totals, len(rows))], draws.below(totals, len(rows))
    while sample.labels[rows[at]] == sample.labels[one]:
        at = at + 1 if at + 1 < len(rows) else 0
    return one, rows[at]


@inline
def _fill_histogram(
    sample: Sample, rows: Indices, column: int, present: Integers, shop: Workshop
) -> None:
    """A row's bucket is the number of thresholds that it is above."""
    for k in present:
        for bucket in range(_THRESHOLDS + 1):
            shop.histogram[k, bucket] = 0.0
    low, middle, high = shop.thresholds[0], shop.thresholds[1], shop.thresholds[2]
    above_low = above_middle = above_high = 0
    for row in rows:
        # Unsigned indices spare each row Numba's check for a negative index.
        x = sample.cells[row, np.uint64(column)]
        place = np.uint64((x > low) + (x > middle) + (x > high))
        shop.histogram[sample.labels[row], place] += sample.weights[row]
        above_low += x > low
        above_middle += x > middle
        above_high += x > high
    for t, above in enumerate((above_low, above_middle, above_high)):
        shop.counts[t] = len(rows) - above


@inline
def _purity(present: Integers, last_bucket: int, shop: Workshop) -> float:
    """Return Σ mass²/total over the classes of both sides. The Gini impurity falls as it rises."""
    left_total = right_total = left_squares = right_squares = 0.0
    for k in present:
        left = 0.0
        for bucket in range(last_bucket + 1):
            left += shop.histogram[k, bucket]
        right = shop.masses[k] - left
        left_total, left_squares = left_total + left, left_squares + left * left
        right_total, right_squares = right_total + right, right_squares + right * right
    return left_squares / left_total + right_squares / max(right_total, 1e-9)


@inline
def _partition(node: Record, cells: Singles, rows: Indices) -> int:
    """Move the rows that go left to the front, and return how many they are."""
    left = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[left] = rows[left], row
        left += cells[row, node.column] <= node.threshold
    return left
