"""The latest scored labels, with how each one came."""

from array import array
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.kernels.arrays import Integers, State

# Confidence is kept in whole parts of this, so that its sums are the same on every CPU.
CERTAIN = 10_000

_TYPES = {
    "labels": "H",
    "answers": "H",
    "confidences": "H",
    "sources": "B",
    "serials": "q",
    "marks": "B",
    "wanted_shares": "H",
    "sample_shares": "H",
}


class Source(IntEnum):
    """Where the scored answer came from."""

    LEARNING = 0  # it was worked out just after the previous label was learned
    FROZEN = 1  # it was worked out for the label, by a model that learns nothing
    SERVED = 2  # it was served, and somebody chose to label it
    EXPIRED = 3  # it was served, and a fixed `on_expiry` label gives every answer its label
    RESCORED = 4  # in a contest: the label was chosen as for SERVED, and scored as for LEARNING


class Mark(IntEnum):
    """Whether the scored answer was marked for review."""

    NONE = 0  # it was not served, or the model marked nothing
    PASSED = 1
    SAMPLE = 2  # only by chance
    UNSURE = 3
    FLAGGED = 4
    FLAGGED_AND_UNSURE = 5


class Columns(NamedTuple):
    """The oldest label first."""

    labels: Integers
    answers: Integers
    confidences: Integers  # the probability of the answer
    sources: Integers
    serials: Integers  # of the prediction, or 0
    marks: Integers
    wanted_shares: Integers  # of the predictions at that time, in CERTAIN, like the next
    sample_shares: Integers  # 0 where there was no target precision

    @property
    def size(self) -> int:
        return len(self.labels)

    def at(self, rows: slice | NDArray[np.bool_]) -> "Columns":
        return Columns._make(column[rows] for column in self)


class RecentLabels:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._columns = [array(code) for code in _TYPES.values()]

    def __len__(self) -> int:
        return min(len(self._columns[0]), self.capacity)

    def extend(self, *columns: Sequence[int]) -> None:
        """Takes the fields of `Columns`, in their order."""
        for column, more in zip(self._columns, columns, strict=True):
            column.extend(more)
        if len(self._columns[0]) > 2 * self.capacity:
            self.resize(self.capacity)

    def resize(self, capacity: int) -> None:
        for column in self._columns:
            del column[: -min(capacity, self.capacity)]
        self.capacity = capacity

    def latest(self, count: int | None = None) -> Columns:
        start = len(self._columns[0]) - (len(self) if count is None else min(count, len(self)))
        return Columns._make(np.array(column[start:], np.int64) for column in self._columns)

    @property
    def nbytes(self) -> int:
        return 2 * len(self) * sum(column.itemsize for column in self._columns)

    def state(self) -> State:
        columns = zip(_TYPES.items(), self.latest(), strict=True)
        return {name: column.astype(code) for (name, code), column in columns}

    def restore(self, state: State, classes: int) -> None:
        self._columns = [array(code, state[name].tolist()) for name, code in _TYPES.items()]
        if len(set(map(len, self._columns))) > 1:
            raise ValueError("the columns of the recent labels must have one length")
        if max(max(column, default=0) for column in self._columns[:2]) >= classes:
            raise ValueError("a recent label or answer must be one of the classes")
