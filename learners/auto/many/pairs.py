"""The weights of many classes. A weight belongs to a pair of a feature and a class.

Each feature has a block of pairs, sorted by class, in arrays that all features share. A block that
is full moves to the end of those arrays, and `packed` closes the gaps when they run out.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from learners.kernels.arrays import (
    Floats,
    Indices,
    Integers,
    Record,
    Records,
    Singles,
    new_record,
    struct,
)
from learners.kernels.jit import inline, kernel
from learners.sparse.vector import Row

FEATURE = struct(
    start=np.int64,
    size=np.int32,
    room=np.int32,
    count=np.float32,  # of its rows
    seen_at=np.float64,  # in rows
)

# What the experts hold of one pair. `experts` explains it.
BELIEF = np.dtype(
    [
        ("touches", np.float32),  # the labels that have moved it
        ("hits", np.float32),  # the rows of its feature that had its class
        ("means", np.float32, 3),
        ("variances", np.float32, 2),
    ]
)

_MOST_GROWTH = 3

_HEADER = struct(end=np.int64, size=np.int64)


class Pairs(NamedTuple):
    features: Records  # by slot
    # Scoring reads only the next two, so they have arrays of their own.
    classes: NDArray[np.uint16]
    weights: Singles
    beliefs: Records
    header: Record

    @classmethod
    def of(
        cls, features: Records, classes: NDArray[np.uint16], weights: Singles, beliefs: Records
    ) -> Self:
        """From blocks that follow each other in the order of their slots, without gaps."""
        features["room"] = sizes = features["size"]
        features["start"] = sizes.cumsum() - sizes
        header = new_record(_HEADER, end=len(classes), size=len(classes))
        return cls(features, classes, weights, beliefs, header)

    def places(self) -> tuple[Integers, Integers]:
        """The slot and the index of every pair, by slot and then by class."""
        sizes = self.features["size"].astype(np.int64)
        slots = np.repeat(np.arange(len(sizes)), sizes)
        shifts = self.features["start"] - (sizes.cumsum() - sizes)
        return slots, np.arange(len(slots)) + shifts[slots]

    def packed(self, slots: Indices, more: int) -> Self:
        """A copy without gaps, that has room to give each of the slots more pairs."""
        size = int(self.header["size"])
        needed = _MOST_GROWTH * (int(self.features["size"][slots].sum()) + len(slots) * more)
        room = size + size // 4 + max(needed, size // 2)
        arrays = np.empty(room, np.uint16), np.empty(room, np.float32), np.empty(room, BELIEF)
        copy = type(self)(self.features, *arrays, new_record(_HEADER, size=size))
        _pack(self, copy)
        return copy

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self[:-1])


@inline
def add_scores(pairs: Pairs, x: Row, scores: Floats) -> None:
    for k in range(len(x.columns)):
        feature, value = pairs.features[x.slots[x.columns[k]]], x.values[k]
        # Unsigned indices spare each pair Numba's check for a negative index.
        start = np.uint64(feature.start)
        for at in range(start, start + np.uint64(feature.size)):
            scores[pairs.classes[at]] += pairs.weights[at] * value


@inline
def place_of(pairs: Pairs, feature: Record, k: int) -> int:
    """Return the index of the feature's pair with class `k`, or where that pair would belong."""
    low, size = feature.start, feature.size
    while size > 1:
        half = size >> 1
        low, size = low + half * (pairs.classes[np.uint64(low + half - 1)] < k), size - half
    return int(low + (size > 0 and pairs.classes[np.uint64(low)] < k))


@inline
def is_at(pairs: Pairs, feature: Record, k: int, at: int) -> bool:
    return bool(at < feature.start + feature.size and pairs.classes[at] == k)


@inline
def room_for(pairs: Pairs, x: Row, more: int) -> int:
    """Return how many places `insert` may need, to give each of the row's features more pairs."""
    places = 0
    for column in x.columns:
        feature = pairs.features[x.slots[column]]
        if feature.size + more > feature.room:
            places += _MOST_GROWTH * (feature.size + more)
    return places


@inline
def insert(pairs: Pairs, feature: Record, k: int, at: int, more: int) -> int:
    """Add one of up to `more` new pairs, and return its index. The caller fills in its belief."""
    if feature.size == feature.room:
        at -= feature.start
        _move(pairs, feature, pairs, feature.size + feature.size // 2 + more)
        at += feature.start
    for later in range(feature.start + feature.size, at, -1):
        _copy(pairs, later - 1, pairs, later)
    pairs.classes[at], pairs.weights[at] = k, 0.0
    feature.size += 1
    pairs.header.size += 1
    return at


@kernel
def remove(pairs: Pairs, is_dropped: NDArray[np.bool_]) -> None:
    """`is_dropped` is by index."""
    for feature in pairs.features:
        kept = feature.start
        for at in range(feature.start, feature.start + feature.size):
            if not is_dropped[at]:
                _copy(pairs, at, pairs, kept)
                kept += 1
        pairs.header.size -= feature.start + feature.size - kept
        feature.size = kept - feature.start


@kernel
def _pack(pairs: Pairs, target: Pairs) -> None:
    for feature in pairs.features:
        _move(pairs, feature, target, feature.size + feature.size // 4)


@inline
def _move(pairs: Pairs, feature: Record, target: Pairs, room: int) -> None:
    for offset in range(feature.size):
        _copy(pairs, feature.start + offset, target, target.header.end + offset)
    feature.start, feature.room = target.header.end, room
    target.header.end += room


@inline
def _copy(pairs: Pairs, at: int, target: Pairs, to: int) -> None:
    target.classes[to], target.weights[to] = pairs.classes[at], pairs.weights[at]
    target.beliefs[to] = pairs.beliefs[at]
