"""The latest labelled rows, from which trees are fitted. They are kept in a ring."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from learners.drift import misses
from learners.kernels import draws
from learners.kernels.arrays import (
    Floats,
    Indices,
    Record,
    Singles,
    State,
    grown,
    new_record,
    record_state,
    struct,
)
from learners.kernels.jit import inline
from learners.trees.columns import MOST_COLUMNS
from learners.trees.table import MISSING

MOST_ROWS = 32_768
NOT_KEPT = -1
LEAST_FAIRNESS = 0.2  # of a row that is kept

_ROWS_A_TREE = 16_384
# Once it is full, a class that is over this many times as common as all others is thinned out.
_LOPSIDED, _LEAST_KEPT = 8.0, 0.05
_PRIOR_MEMORY = 20_000.0  # rows
_SEVERITY, _SUSPECT_AT, _CHANGED_AT = 0.5, 5.0, 25.0
_AFTER_A_CHANGE = 0.02  # the chance of a row from before it

_TOTALS = struct(
    rows=np.int64,  # ever kept; the next one takes the place `rows % MOST_ROWS`
    width=np.int64,
    usable_rows=np.float64,  # since the last change
    credit=np.float64,  # towards the next fit
    visits=np.int64,  # of cells, in the latest fit
    labels=np.float64,  # the sum of the class counts
    calm_at=np.int64,  # `rows` when the test for a change was last at rest
    judged_until=np.int64,  # the rows from there to here have been set aside
    **draws.TOTALS,
    **misses.TOTALS,
)
_BY_ROW = {
    "labels": np.uint16,
    "weights": np.float32,
    "chances": np.float32,
    "margins": np.float64,
    "digests": np.uint32,
}


class Memory(NamedTuple):
    cells: Singles  # by row and column
    labels: NDArray[np.uint16]
    weights: Singles
    chances: Singles  # of being given to a tree
    margins: Floats  # the sum of the boosted trees
    digests: Indices  # by which an erased example's row is found
    class_counts: Floats  # fading
    totals: Record

    @classmethod
    def empty(cls, classes: int) -> Self:
        by_row = (np.zeros(0, kind) for kind in _BY_ROW.values())
        return cls._make(
            [np.zeros((0, 0), np.float32), *by_row, np.zeros(classes), new_record(_TOTALS)]
        )

    @property
    def rows(self) -> int:
        return min(int(self.totals["rows"]), MOST_ROWS)

    @property
    def bytes_in_use(self) -> int:
        others = sum(np.dtype(kind).itemsize for kind in _BY_ROW.values())
        return self.rows * (self.cells.itemsize * int(self.totals["width"]) + others)

    def with_room_for(self, rows: int, width: int) -> Self:
        room, columns = self.cells.shape
        if min(rows, MOST_ROWS) <= room and width <= columns:
            return self
        if rows > room:
            room = min(max(rows, 2 * room), MOST_ROWS)
        cells = np.full((room, max(width, columns)), MISSING, np.float32)
        cells[: len(self.cells), :columns] = self.cells
        by_row = {name: grown(getattr(self, name), room) for name in _BY_ROW}
        return self._replace(cells=cells, **by_row)

    def excuse(self) -> None:
        """Drop the rows that looked like a change, since their classes had been swapped."""
        latest = self.totals["rows"]
        self.chances[
            np.arange(max(self.totals["calm_at"], latest - MOST_ROWS), latest) % MOST_ROWS
        ] = 0
        self.totals["alarm"] = 0

    def erase(self, digests: Indices) -> None:
        (rows,) = np.isin(self.digests[: self.rows], digests).nonzero()
        self.cells[rows], self.digests[rows], self.chances[rows], self.margins[rows] = (
            MISSING,
            0,
            0,
            0,
        )

    def state(self) -> State:
        by_row = {name: getattr(self, name)[: self.rows].copy() for name in _BY_ROW}
        return by_row | {
            "cells": self.cells[: self.rows, : self.totals["width"]].flatten(),
            "class_counts": self.class_counts.copy(),
            "totals": record_state(self.totals),
        }

    @classmethod
    def restored(cls, state: State, classes: int) -> Self:
        memory = cls.empty(classes)._replace(totals=new_record(_TOTALS, **state["totals"]))
        rows, width = memory.rows, int(memory.totals["width"])
        memory = memory.with_room_for(rows, min(width, MOST_COLUMNS))
        memory.cells[:] = state["cells"].reshape(rows, width)
        for name in (*_BY_ROW, "class_counts"):
            getattr(memory, name)[:] = state[name]
        if not (
            (memory.labels < classes).all()
            and (memory.weights >= LEAST_FAIRNESS / 2).all()
            and min(memory.class_counts.min(), *memory.totals.item()) >= 0
            and memory.totals["calm_at"] <= memory.totals["rows"]
        ):
            raise ValueError("the rows of the trees are out of range")
        return memory


@inline
def prior(memory: Memory, k: int) -> float:
    return float((memory.class_counts[k] + 1) / (memory.totals.labels + len(memory.class_counts)))


@inline
def watch(memory: Memory, is_miss: bool, fairness: float) -> None:
    """Test for a change. Until it is plain, its rows are set aside, since they may be wrong.

    After a change, the trees get few of the rows from before it.
    """
    totals = memory.totals
    misses.observe(totals, is_miss, fairness, _SEVERITY)
    oldest = max(totals.rows - MOST_ROWS, 0)
    if totals.alarm == 0:
        calm_down(memory)
    elif totals.alarm > _CHANGED_AT:
        for row in range(oldest, totals.rows):
            chance = memory.chances[row % MOST_ROWS]
            is_new = row >= totals.calm_at and memory.digests[row % MOST_ROWS] != 0
            memory.chances[row % MOST_ROWS] = 1.0 if is_new else chance * _AFTER_A_CHANGE
        totals.usable_rows = float(min(totals.rows - totals.calm_at, MOST_ROWS))
        misses.restart(totals)
    elif totals.alarm > _SUSPECT_AT:
        for row in range(max(totals.judged_until, oldest), totals.rows):
            memory.chances[row % MOST_ROWS] = 0.0
        totals.judged_until = totals.rows


@inline
def calm_down(memory: Memory) -> None:
    memory.totals.alarm = 0.0
    memory.totals.calm_at = memory.totals.judged_until = memory.totals.rows


@inline
def keep(memory: Memory, x: Singles, label: int, fairness: float) -> int:
    """Count a row, and return the place where it is stored, or NOT_KEPT."""
    counts, totals = memory.class_counts, memory.totals
    counts[label] += fairness
    totals.labels += fairness
    if totals.labels > 2 * _PRIOR_MEMORY:  # in steps, so that a label does not visit every class
        totals.labels /= 2
        for k in range(len(counts)):
            counts[k] /= 2
    kept = 1.0
    if totals.rows >= MOST_ROWS:
        kept = min(max(_LOPSIDED * (1 / prior(memory, label) - 1), _LEAST_KEPT), 1.0)
    if draws.uniform(totals) >= kept:
        return NOT_KEPT
    row = totals.rows % MOST_ROWS
    for column in range(memory.cells.shape[1]):
        memory.cells[row, column] = x[column]
    memory.labels[row], memory.weights[row], memory.chances[row] = label, fairness / kept, 1.0
    totals.rows += 1
    totals.usable_rows = min(totals.usable_rows + 1, MOST_ROWS)
    return int(row)


@inline
def choose(memory: Memory, chosen: Indices) -> int:
    """Draw the rows for one tree, and return how many they are."""
    totals, count = memory.totals, 0
    share = min(_ROWS_A_TREE / max(totals.usable_rows, 1.0), 1.0)
    for row in range(min(totals.rows, MOST_ROWS)):
        chosen[count] = row
        count += draws.uniform(totals) < share * memory.chances[row]
    return count
