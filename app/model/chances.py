"""The probabilities of one answer, in a form that does not grow with the number of classes."""

from collections.abc import Iterator
from itertools import repeat

import msgspec
import numpy as np
from numpy.typing import NDArray

from app import limits
from learners.kernels.arrays import Floats, Integers
from learners.kernels.jit import kernel

MOST_KEPT = limits.BEST_CLASSES


class Likeliest(msgspec.Struct, gc=False, omit_defaults=True):
    """It reads as a list by class, in which the classes that are not kept have equal shares."""

    size: int  # the number of classes at that time
    classes: list[int]  # the answer, and then the likeliest first
    chances: list[float]
    rest: float  # of each other class on offer
    retired: bytes = b""  # a bit for each class, the lowest first, up to the last that is set

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, number: int) -> float | None:
        if number in self.classes:
            return self.chances[self.classes.index(number)]
        if not 0 <= number < self.size:
            return list(self)[number]
        return None if self.retired and self._is_retired(number) else self.rest

    def __iter__(self) -> Iterator[float | None]:
        by_class: list[float | None] = [self.rest] * self.size
        if self.retired:
            bits = np.unpackbits(np.frombuffer(self.retired, np.uint8), bitorder="little")
            for number in np.flatnonzero(bits).tolist():
                by_class[number] = None
        for number, chance in zip(self.classes, self.chances, strict=True):
            by_class[number] = chance
        return iter(by_class)

    def is_well_formed(self) -> bool:
        return (
            len(self.chances) == len(self.classes) == len(set(self.classes)) <= MOST_KEPT
            and int.from_bytes(self.retired, "little").bit_length() <= self.size
            and all(0 <= own < self.size and not self._is_retired(own) for own in self.classes)
            and all(0 <= chance <= 1 for chance in (self.rest, *self.chances))
        )

    def _is_retired(self, number: int) -> bool:
        byte, bit = divmod(number, 8)
        return byte < len(self.retired) and bool(self.retired[byte] >> bit & 1)


Chances = list[float | None] | Likeliest  # by class, with None for a retired one


def best_classes(chances: Chances, most: int) -> list[tuple[int, float]]:
    """The likeliest classes and their probabilities, the best first. `most` is up to MOST_KEPT.

    >>> best_classes([0.2, None, 0.7, 0.1], 2)
    [(2, 0.7), (0, 0.2)]
    """
    if isinstance(chances, Likeliest):
        pairs = list(zip(chances.classes, chances.chances, strict=True))
    else:
        pairs = [(number, chance) for number, chance in enumerate(chances) if chance is not None]
    return sorted(pairs, key=lambda pair: -pair[1])[:most]


class Offer:
    """The classes that a model may answer."""

    def __init__(self, is_retired: list[bool]) -> None:
        self._is_retired = np.array(is_retired)
        self._retired = np.packbits(self._is_retired, bitorder="little").tobytes().rstrip(b"\0")
        self._kept = min(is_retired.count(False), MOST_KEPT)

    def chances(self, answers: Integers, matrix: Floats) -> list[Chances]:
        """From a matrix by row and class. No answer may be a retired class."""
        rows, size = matrix.shape
        if size <= MOST_KEPT:
            shown = matrix.astype(object)
            shown[:, self._is_retired] = None
            return list(shown.tolist())
        classes, chances = np.empty((rows, self._kept), np.int64), np.empty((rows, self._kept))
        rests = np.empty(rows)
        _keep_likeliest(matrix, answers, self._is_retired, classes, chances, rests)
        kept = classes.tolist(), chances.tolist(), rests.tolist()
        return list(map(Likeliest, repeat(size), *kept, repeat(self._retired)))


def precompile() -> None:
    size = MOST_KEPT + 1
    Offer([False] * size).chances(np.zeros(1, np.int64), np.zeros((1, size)))


@kernel
def _keep_likeliest(
    matrix: Floats,
    answers: Integers,
    is_retired: NDArray[np.bool_],
    classes: Integers,
    chances: Floats,
    rests: Floats,
) -> None:
    """An insertion sort behind the answer. Of classes that tie, the first is kept."""
    most = classes.shape[1]
    for t in range(len(matrix)):
        classes[t, 0], chances[t, 0] = answers[t], matrix[t, answers[t]]
        # The remainder is summed, since taking the kept from 1 would round a small one away.
        kept, others, remainder = 1, 0, 0.0
        for k in range(matrix.shape[1]):
            if k == answers[t] or is_retired[k]:
                continue
            chance = matrix[t, k]
            if kept < most:
                kept += 1
            else:
                others += 1
                remainder += min(chance, chances[t, most - 1])
                if chance <= chances[t, most - 1]:
                    continue
            at = kept - 1
            while at > 1 and chances[t, at - 1] < chance:
                classes[t, at], chances[t, at] = classes[t, at - 1], chances[t, at - 1]
                at -= 1
            classes[t, at], chances[t, at] = k, chance
        rests[t] = min(remainder / max(others, 1), chances[t, most - 1])  # despite rounding
