"""Turning a row's fields into the columns that trees split on.

A number is a column. A category is described by the labels that it has had, so a field can have
any number of values. Each row is described as of before its own label.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.kernels.arithmetic import log
from learners.kernels.arrays import (
    Flags,
    Floats,
    Indices,
    Integers,
    Record,
    Records,
    Singles,
    State,
    columns_state,
    grown,
    new_record,
    record_state,
    restored_records,
    struct,
)
from learners.kernels.jit import inline, kernel
from learners.sparse import vector
from learners.sparse.rows import Rows
from learners.sparse.vector import Vector
from learners.sparse.weights import Weights
from learners.trees import categories, columns
from learners.trees.categories import AMOUNTS, CATEGORY, RATE_MEMORY
from learners.trees.columns import COLUMN, MOST_COLUMNS
from learners.trees.fields import NO_NUMERAL, Fields

MISSING = -3e38  # below any value, so one split sets the missing apart

# The rows are kept, so their numbers are cut short. Those that identify somebody then no longer do.
_FIVE_DIGITS = np.uint32(0xFFFFFF00)

_LARGEST_AMOUNT = 1e9  # larger numbers are times or ids
_MANY_VALUES = 100  # a field with more, such as a card, gets the columns from _RECENT on

# What a column says about its field. Those after _BESIDE_USUAL are for the other amounts.
_NUMBER, _CODE, _RATE, _RECENT, _COUNT, _HELD, _BESIDE_USUAL = range(7)
_ROLES = 16

_MEMORY = 100_000  # rows, for the standing by which the cap drops categories
_FIT_MEMORY, _MOST_MISFIT, _ASLEEP_FOR = 20.0, 0.3, 64

_TOTALS = struct(
    **columns.TOTALS,
    amounts=np.int64,
    misfit=np.float64,
    base_rate=np.float64,
    has_held=np.bool_,
    is_binary=np.bool_,  # it stays so if classes are added, since the kept rows have such rates
)


class Cells(NamedTuple):
    values: Singles  # by row and column
    widths: Integers  # by row: the columns in use at the time, or 0 if it is no row of a table
    is_filled: Flags  # by row: whether any of its fields has a column
    origins: Integers  # by column: the entry that it came from in the last row, or -1


class Labels(NamedTuple):
    classes: Integers
    fairness: Floats
    is_sorted: Flags  # by class
    digests: Indices
    were_held: Flags


class _Model(NamedTuple):
    columns: Records
    standings: Vector  # by slot: a fading count of the category's rows
    categories: Records  # by slot
    totals: Record


class _Batch(NamedTuple):
    indptr: Integers
    entries: Records
    slots: Indices  # by category
    amounts: Floats  # scratch: those of the current row


class Table:
    def __init__(self, classes: int, max_categories: int) -> None:
        self._max_categories = max_categories
        self._columns = np.zeros(MOST_COLUMNS, COLUMN)
        self._standings = Weights()
        self._categories = np.zeros(1, CATEGORY)
        self._totals = new_record(_TOTALS, is_binary=classes == 2)

    @property
    def has_learned(self) -> bool:
        return bool(self._totals["rows"] or self._totals["has_held"])

    @property
    def is_asleep(self) -> bool:
        """Whether the rows make no table."""
        return bool(self._totals["misfit"] >= _MOST_MISFIT)

    @property
    def bytes_in_use(self) -> int:
        names = int(self._standings.vector.names.header["text_in_use"])
        return names + self._standings.stored * CATEGORY.itemsize

    @property
    def nbytes(self) -> int:
        return self._columns.nbytes + self._standings.nbytes + self._categories.nbytes

    def describe(self, fields: Fields) -> Cells:
        batch, cells = _prepare(fields, self._standings.find(fields.categories).slots)
        _describe_all(self._arrays(), batch, cells)
        return cells

    def hold(self, fields: Fields, label: int) -> None:
        """Note a label of one row that will be learned later."""
        self._totals["has_held"] = True
        batch, _ = _prepare(fields, self._standings.find(fields.categories).slots)
        _count_held(self._arrays(), batch, 0, label, 1.0)

    def describe_and_learn(self, fields: Fields, labels: Labels) -> Cells:
        batch, cells = _prepare(fields, self._standings.admit(fields.categories).slots)
        if len(self._categories) < (slots := len(self._standings.vector.raw)):
            self._categories = grown(self._categories, slots)
        _learn(self._arrays(), batch, labels, self._max_categories, cells)
        self._standings.settle(self._max_categories)
        return cells

    def limit_categories(self, max_categories: int) -> None:
        is_lower, self._max_categories = max_categories < self._max_categories, max_categories
        if is_lower:
            self._standings.settle(max_categories)
            self.restore(self.state())  # in smaller arrays

    def forget(self, rows: Rows) -> None:
        self._standings.forget(rows)

    def state(self) -> State:
        return record_state(self._totals) | {
            "columns": columns_state(self._columns[: self._totals["width"]]),
            "standings": self._standings.state(),
            "categories": columns_state(self._categories[self._standings.vector.raw.nonzero()]),
        }

    def restore(self, state: State) -> None:
        self._totals = new_record(_TOTALS, **{name: state[name] for name in _TOTALS.names or ()})
        self._columns = np.zeros(MOST_COLUMNS, COLUMN)
        self._columns[: self._totals["width"]] = restored_records(COLUMN, state["columns"])
        self._standings = Weights.restored(state["standings"])
        self._categories = np.zeros(len(self._standings.vector.raw), CATEGORY)
        saved = restored_records(CATEGORY, state["categories"])
        self._categories[1 : 1 + self._standings.stored] = saved
        amounts = max(self._totals["amounts"], self._columns["amount"].max())
        if self._totals["width"] > MOST_COLUMNS or amounts > AMOUNTS:
            raise ValueError("the table is out of range")

    def _arrays(self) -> _Model:
        standings = self._standings.vector
        return _Model(self._columns, standings, self._categories, self._totals)


def _prepare(fields: Fields, slots: Indices) -> tuple[_Batch, Cells]:
    rows, by_category = len(fields.indptr) - 1, slots[fields.categories.columns]
    values = np.full((rows, MOST_COLUMNS), MISSING, np.float32)
    cells = Cells(
        values, np.zeros(rows, np.int64), np.zeros(rows, np.bool_), np.full(MOST_COLUMNS, -1)
    )
    return _Batch(fields.indptr, fields.entries, by_category, np.empty(AMOUNTS)), cells


@kernel
def _describe_all(model: _Model, batch: _Batch, cells: Cells) -> None:
    for t in range(len(cells.widths)):
        _describe(model, batch, t, cells)


@kernel
def _learn(
    model: _Model,
    batch: _Batch,
    labels: Labels,
    max_categories: int,
    cells: Cells,
) -> None:
    """A stream that fits no table, such as word counts sent as numbers, is only sampled."""
    totals, classes, fairness = model.totals, labels.classes, labels.fairness
    for t in range(len(cells.widths)):
        if labels.were_held[t]:  # first, or the row would be described by its own label
            _count_held(model, batch, t, classes[t], -1.0)
        entries = batch.entries[batch.indptr[t] : batch.indptr[t + 1]]
        if not len(entries):
            continue
        totals.rows += 1
        if totals.misfit < _MOST_MISFIT:
            _describe(model, batch, t, cells)
            if fairness[t] > 0:
                _learn_categories(model, batch, entries, classes[t], min(fairness[t], 1.0))
                vector.cap(model.standings, max_categories)
        elif totals.rows % _ASLEEP_FOR:
            continue
        _give_columns(model, entries)


@kernel
def _count_held(model: _Model, batch: _Batch, t: int, label: int, change: float) -> None:
    for entry in batch.entries[batch.indptr[t] : batch.indptr[t + 1]]:
        if entry.category >= 0 and model.standings.raw[batch.slots[entry.category]] != 0:
            own = model.categories[batch.slots[entry.category]]
            own.held = max(own.held + change * (label == own.leader), 0.0)


@kernel
def _describe(model: _Model, batch: _Batch, t: int, cells: Cells) -> None:
    entries, column = batch.entries[batch.indptr[t] : batch.indptr[t + 1]], 0
    for amount in range(AMOUNTS):
        batch.amounts[amount] = math.nan
    for entry in entries:
        if entry.category < 0:
            column = _put(model, entry, _NUMBER, entry.number, column, t, cells)
            if column >= 0 and model.columns[column].amount:
                size = math.copysign(log(1 + abs(entry.number)), entry.number)
                batch.amounts[model.columns[column].amount - 1] = size
    for entry in entries:
        if entry.category < 0 or model.standings.raw[batch.slots[entry.category]] == 0:
            continue
        own = model.categories[batch.slots[entry.category]]
        rate = own.rate + (0 if model.totals.is_binary else 2 * own.leader)
        column = _put(model, entry, _RATE, rate, column, t, cells)
        if column < 0 or model.columns[column].values <= _MANY_VALUES:
            column = _put(model, entry, _CODE, own.code, column, t, cells)
            continue
        column = _put(model, entry, _RECENT, own.recent_rate, column, t, cells)
        column = _put(model, entry, _COUNT, own.count, column, t, cells)
        column = _put(model, entry, _HELD, np.rint(own.held), column, t, cells)
        for amount in range(AMOUNTS):
            if own.usual[amount] != 0 and not math.isnan(batch.amounts[amount]):
                excess = batch.amounts[amount] - own.usual[amount]
                column = _put(model, entry, _BESIDE_USUAL + amount, excess, column, t, cells)
    cells.widths[t] = model.totals.width if len(entries) else 0


@inline
def _put(
    model: _Model, entry: Record, role: int, value: float, previous: int, t: int, cells: Cells
) -> int:
    """Write a value if it has a column, and return that or -1. Of a list, the largest counts."""
    column = columns.find(model.columns, model.totals, entry.field * _ROLES + role, previous)
    rounded = np.uint32(np.float32(value).view(np.uint32) & _FIVE_DIGITS).view(np.float32)
    if column >= 0 and rounded > cells.values[t, column]:
        cells.values[t, column], cells.origins[column] = rounded, entry.origin
        cells.is_filled[t] = True
    return column


@inline
def _learn_categories(
    model: _Model, batch: _Batch, entries: Records, label: int, weight: float
) -> None:
    standings, totals, column = model.standings, model.totals, 0
    totals.base_rate += weight * ((label == 1) - totals.base_rate) / min(totals.rows, RATE_MEMORY)
    vector.multiply(standings, 1 - 1 / _MEMORY)
    for entry in entries:
        if entry.category < 0:
            continue
        column = columns.find(model.columns, model.totals, entry.field * _ROLES + _RATE, column)
        if column < 0:
            continue
        slot = batch.slots[entry.category]
        own, field = model.categories[slot], model.columns[column]
        if standings.raw[slot] == 0:
            own.count = own.held = 0
            own.code = field.values if entry.number == NO_NUMERAL else entry.number
            own.leader = 1 if model.totals.is_binary else label
            own.rate = own.recent_rate = totals.base_rate if model.totals.is_binary else 0
            for amount in range(AMOUNTS):
                own.usual[amount] = 0
            field.values += 1
        vector.assign(standings, slot, standings.raw[slot] + 1 / standings.header.scale)
        categories.learn(own, label, weight, batch.amounts, model.totals.is_binary)


@inline
def _give_columns(model: _Model, entries: Records) -> None:
    """Give columns to the row's new fields, and judge whether the rows make a table.

    They do if most of a row's fields have columns, or if a row has most of the columns.
    """
    totals, column, placed = model.totals, 0, 0
    for entry in entries:
        key = entry.field * _ROLES
        column = columns.claim(
            model.columns, totals, key + (_NUMBER if entry.category < 0 else _RATE), column
        )
        if column < 0:
            continue
        field, placed = model.columns[column], placed + 1
        if entry.category < 0:
            is_amount = entry.number not in (0.0, 1.0) and abs(entry.number) < _LARGEST_AMOUNT
            if is_amount and not field.amount and totals.amounts < AMOUNTS:
                field.amount = totals.amounts = totals.amounts + 1
        elif field.values <= _MANY_VALUES:
            columns.claim(model.columns, totals, key + _CODE, column)
        else:
            for role in range(_RECENT, _BESIDE_USUAL + totals.amounts):
                if role != _HELD or totals.has_held:
                    columns.claim(model.columns, totals, key + role, column)
    fit = max(placed / len(entries), 2 * placed / MOST_COLUMNS)
    totals.misfit += (1 - min(fit, 1.0) - totals.misfit) / _FIT_MEMORY
