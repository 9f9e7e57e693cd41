"""The weights of many classes. A weight belongs to a pair of a feature and a class.

Each feature has a block of pairs, in no order, in arrays that all features share. A block that is
full moves to the end of those arrays, and `packed` closes the gaps when they run out.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from learners.kernels.arrays import (
    Bytes,
    Flags,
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
from learners.kernels.memory_access import prefetch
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

ABSENT = -1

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
        """The slot and the index of every pair, by slot."""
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
    for column in x.columns:
        start = pairs.features[x.slots[column]].start
        prefetch(pairs.classes, start)
        prefetch(pairs.weights, start)
    for k in range(len(x.columns)):
        feature, value = pairs.features[x.slots[x.columns[k]]], x.values[k]
        # Unsigned indices spare each pair Numba's check for a negative index.
        start = np.uint64(feature.start)
        for at in range(start, start + np.uint64(feature.size)):
            scores[pairs.classes[at]] += pairs.weights[at] * value


@inline
def locate(pairs: Pairs, feature: Record, seats: Bytes, offsets: Integers) -> None:
    """Set each seat's offset in the feature's block, or ABSENT. `seats` is by class."""
    for seat in range(len(offsets)):
        offsets[seat] = ABSENT
    start = np.uint64(feature.start)
    for offset in range(np.uint64(feature.size)):
        offsets[seats[pairs.classes[start + offset]]] = offset


@inline
def room_for(pairs: Pairs, x: Row, more: int) -> int:
    """Return how many places `append` may need, to give each of the row's features more pairs."""
    places = 0
    for column in x.columns:
        feature = pairs.features[x.slots[column]]
        if feature.size + more > feature.room:
            places += _MOST_GROWTH * (feature.size + more)
    return places


@inline
def append(pairs: Pairs, feature: Record, k: int, more: int) -> int:
    """Add one of up to `more` new pairs, and return its offset. The caller fills in its belief."""
    if feature.size == feature.room:
        _move(pairs, feature, pairs, feature.size + feature.size // 2 + more)
    at = feature.start + feature.size
    pairs.classes[at], pairs.weights[at] = k, 0.0
    feature.size += 1
    pairs.header.size += 1
    return int(feature.size - 1)


@kernel
def magnitudes(pairs: Pairs, factors: Floats, products: Singles) -> None:
    """Set each pair's |weight| times its slot's factor, in the order of `places`."""
    done = 0
    for slot, feature in enumerate(pairs.features):
        for offset in range(feature.size):
            products[done + offset] = abs(pairs.weights[feature.start + offset]) * factors[slot]
        done += feature.size


@kernel
def remove(pairs: Pairs, is_dropped: Flags) -> None:
    """`is_dropped` is in the order of `places`. A block's last pair fills each gap."""
    done = 0
    for feature in pairs.features:
        size = feature.size
        for offset in range(size - 1, -1, -1):
            if is_dropped[done + offset]:
                feature.size -= 1
                _copy(pairs, feature.start + feature.size, pairs, feature.start + offset)
        pairs.header.size -= size - feature.size
        done += size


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
