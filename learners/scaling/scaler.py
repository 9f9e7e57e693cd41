"""Standardised numbers, TF-IDF for all that is counted, and an intercept.

A row is scaled by what was learned before it. The sparse vector holds in how many recent rows each
feature occurred, so the cap removes the rarest.
"""

import math
from typing import NamedTuple

import numpy as np

from learners import vector
from learners.arithmetic import log, log_all
from learners.arrays import (
    Floats,
    Indices,
    Integers,
    Record,
    Records,
    State,
    grown,
    new_record,
    record_state,
    struct,
)
from learners.base import Footprint
from learners.jit import inline, kernel
from learners.rows import Names, Rows
from learners.scaling import columns
from learners.scaling.columns import COLUMN
from learners.vector import Row, Vector
from learners.weights import Batch, Weights, row

INTERCEPT = "\\intercept"
WORD_PREFIX = "word:"  # such a feature is a count, however common it is

_INTERCEPT_NAME = Names.from_encoded([INTERCEPT.encode()])
_WORD_PREFIX = np.frombuffer(WORD_PREFIX.encode(), np.uint8)
_INTERCEPT_VALUE = 1.5
_MEMORY = 10_000  # rows
_LARGEST_COUNT = 1000.0
# Counts are scaled to the length of a short text's raw ones, which the learners' defaults suit.
# Those of a row with few stay shorter, and so do numbers once there are many.
_LENGTH = 8.0
_FEW_COUNTS = 5.0
_MANY_NUMBERS = 16
_FIRST_ROWS = 8

_TOTALS = struct(rounds=np.int64, rows=np.float64)  # the second fades, as the frequencies do


class _Statistics(NamedTuple):
    frequencies: Vector
    columns: Records  # by slot
    totals: Record


class _Scratch(NamedTuple):
    entries: Indices  # of one row
    sizes: Floats


class Scaler:
    def __init__(self, max_features: int) -> None:
        self.max_features = max_features
        self._frequencies = Weights()
        self._columns = np.zeros(1, COLUMN)
        self._totals = new_record(_TOTALS)

    def scale(self, rows: Rows) -> Rows:
        scaled = _with_intercept(rows)
        _scale_all(self._statistics(), self._frequencies.find(rows), scaled.values)
        return scaled

    def scale_and_learn(self, rows: Rows) -> Rows:
        scaled, batch = _with_intercept(rows), self._frequencies.admit(rows)
        if len(self._columns) < (slots := len(self._frequencies.vector.raw)):
            self._columns = grown(self._columns, slots)
        scratch = _Scratch(np.empty(len(rows.values), np.uint32), np.empty(len(rows.values)))
        _learn(self._statistics(), batch, rows.names, self.max_features, scratch, scaled.values)
        self._frequencies.settle(self.max_features)
        return scaled

    def limit_features(self, max_features: int) -> None:
        is_lower, self.max_features = max_features < self.max_features, max_features
        if is_lower:
            self._frequencies.settle(max_features)
            self.restore(self.state())  # in smaller arrays

    def footprint(self) -> Footprint:
        frequencies = self._frequencies
        return Footprint(frequencies.stored, 0, frequencies.nbytes + self._columns.nbytes)

    def state(self) -> State:
        (slots,) = self._frequencies.vector.raw.nonzero()
        (numeric,) = self._columns["values"][slots].nonzero()
        return record_state(self._totals) | {
            "frequencies": self._frequencies.state(),
            "numeric": numeric.astype(np.uint32),
            "columns": self._columns[slots[numeric]].view(np.float64),
        }

    def restore(self, state: State) -> None:
        self._frequencies = Weights.restored(state["frequencies"])
        self._columns = np.zeros(len(self._frequencies.vector.raw), COLUMN)
        self._columns[1 + state["numeric"]] = state["columns"].view(COLUMN)
        self._totals = new_record(_TOTALS, rounds=state["rounds"], rows=state["rows"])

    def _statistics(self) -> _Statistics:
        return _Statistics(self._frequencies.vector, self._columns, self._totals)


def _with_intercept(rows: Rows) -> Rows:
    """The same shape, with one more entry at the end of each row. The values are left to fill."""
    names = rows.names.followed_by(_INTERCEPT_NAME)
    indptr, entries = np.empty_like(rows.indptr), np.empty(len(rows.columns) + len(rows), np.uint32)
    _append_column(rows.indptr, rows.columns, len(names.starts) - 2, indptr, entries)
    return Rows(indptr, entries, np.empty(len(entries)), names)


@kernel
def _append_column(
    indptr: Integers, entries: Indices, column: int, new_indptr: Integers, new_entries: Indices
) -> None:
    new_indptr[0] = 0
    for i in range(len(indptr) - 1):
        for k in range(indptr[i], indptr[i + 1]):
            new_entries[k + i] = entries[k]
        new_entries[indptr[i + 1] + i], new_indptr[i + 1] = column, indptr[i + 1] + i + 1


@kernel
def _scale_all(statistics: _Statistics, batch: Batch, values: Floats) -> None:
    for i in range(len(batch.indptr) - 1):
        _scale(statistics, row(batch, i), values[batch.indptr[i] + i :])


@kernel
def _learn(
    statistics: _Statistics,
    batch: Batch,
    names: Names,
    max_features: int,
    scratch: _Scratch,
    values: Floats,
) -> None:
    frequencies, _, totals = statistics
    for i in range(len(batch.indptr) - 1):
        x = row(batch, i)
        _scale(statistics, x, values[batch.indptr[i] + i :])
        vector.multiply(frequencies, 1 - 1 / _MEMORY)
        _observe(statistics, x, names, scratch)
        vector.cap(frequencies, max_features)
        totals.rows = totals.rows * (1 - 1 / _MEMORY) + 1
        totals.rounds += 1


@inline
def _scale(statistics: _Statistics, x: Row, out: Floats) -> None:
    frequencies, _, totals = statistics
    for k in range(len(x.columns)):  # at first, `out` gets ln(1 + frequency)
        out[k] = 1 + vector.weight(frequencies, x.slots[x.columns[k]])
    log_all(out[: len(x.columns)])

    rarest = log(totals.rows + 2)
    numbers, known, unknown = 0, _FEW_COUNTS, 0.0  # the last two are squared lengths
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        if _is_measured(statistics, slot):
            out[k] = columns.standardised(statistics.columns[slot], x.values[k], totals.rounds)
            numbers += 1
        elif frequencies.raw[slot] != 0:
            idf = 1 - out[k] / rarest
            out[k] = _damped_count(x.values[k] / columns.unit(statistics.columns[slot])) * idf
            known += out[k] * out[k]
        else:
            out[k] = _damped_count(x.values[k])
            unknown += out[k] * out[k]

    # In the first rows, numbers still pass for counts, and should teach little.
    length = _LENGTH * min((totals.rounds + 1) / _FIRST_ROWS, 1.0) ** 2
    # Features that were never seen do not shorten the others, and so change no score.
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        if _is_measured(statistics, slot):
            out[k] /= math.sqrt(1 + numbers / _MANY_NUMBERS)
        else:
            out[k] *= length / math.sqrt(known if frequencies.raw[slot] != 0 else known + unknown)
    out[len(x.columns)] = _INTERCEPT_VALUE


@inline
def _observe(statistics: _Statistics, x: Row, names: Names, scratch: _Scratch) -> None:
    """In stages, so that the logarithms and exponentials are loops of their own."""
    (frequencies, by_slot, totals), (entries, sizes), numbers = statistics, scratch, 0
    for k in range(len(x.columns)):
        slot, value = x.slots[x.columns[k]], x.values[k]
        if frequencies.raw[slot] == 0:
            columns.begin(by_slot[slot], totals.rounds)
        if value != 0:
            vector.assign(frequencies, slot, frequencies.raw[slot] + 1 / frequencies.header.scale)
        if not _is_word(names, x.columns[k]):
            entries[numbers], sizes[numbers], numbers = k, abs(value) or 1.0, numbers + 1
    log_all(sizes[:numbers])

    tracked = 0
    for n in range(numbers):
        k = entries[n]
        column = by_slot[x.slots[x.columns[k]]]
        if columns.observe(column, x.values[k], sizes[n], totals.rounds):
            entries[tracked], sizes[tracked] = k, columns.relative_size(column, sizes[n])
            tracked += 1
    for n in range(tracked):
        sizes[n] = columns.softplus(sizes[n])
    for n in range(tracked):
        value = x.values[entries[n]]
        damped = math.copysign(sizes[n], value) if value != 0 else 0.0
        columns.observe_damped(by_slot[x.slots[x.columns[entries[n]]]], damped)


@inline
def _is_measured(statistics: _Statistics, slot: int) -> bool:
    return bool(statistics.frequencies.raw[slot] != 0 and statistics.columns[slot].is_measured)


@inline
def _damped_count(value: float) -> float:
    """log₂(1 + x), with the sign of x."""
    if value == 1:
        return 1.0
    return math.copysign(log(1 + min(abs(value), _LARGEST_COUNT)) / 0.6931471805599453, value)


@inline
def _is_word(names: Names, column: int) -> bool:
    # A shorter name differs at its terminator.
    start, matched = names.starts[column], 0
    while matched < len(_WORD_PREFIX) and names.text[start + matched] == _WORD_PREFIX[matched]:
        matched += 1
    return matched == len(_WORD_PREFIX)
