"""The scaler, which standardises numbers, gives counts TF-IDF values, and adds an intercept.

Each row is scaled with the statistics from before it. The scaler's sparse vector holds the number
of recent rows that had each feature, so its cap drops the rarest features.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.base import Footprint
from learners.kernels.arithmetic import log, log_all
from learners.kernels.arrays import (
    Codes,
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
from learners.kernels.jit import inline, kernel
from learners.scaling import columns, numeric_strings, outliers
from learners.scaling.columns import COLUMN
from learners.scaling.names import INTERCEPT as INTERCEPT
from learners.scaling.names import WORD_PREFIX as WORD_PREFIX
from learners.scaling.names import is_word, sentinel_name
from learners.scaling.numeric_strings import Strings
from learners.scaling.outliers import ORDINARY, SCREEN, WILD
from learners.sparse import vector
from learners.sparse.rows import Names, Rows
from learners.sparse.vector import Row, Vector
from learners.sparse.weights import Batch, Weights, row

_INTERCEPT_NAME = Names.from_encoded([INTERCEPT.encode()])
_INTERCEPT_VALUE = 1.5
_SENTINEL_VALUE = 2.0
_MEMORY = 10_000  # rows
_COMMON = 0.005  # of rows
_LARGEST_COUNT = 1000.0
# A row's counts are scaled to the length of a short text's raw word counts, which suits the
# learners' defaults. A row with few counts stays shorter. Numbers shrink when a row has many.
_LENGTH = 8.0
_FEW_COUNTS = 5.0
_MANY_NUMBERS = 16
_FIRST_ROWS = 8

_TOTALS = struct(rounds=np.int64, rows=np.float64)  # the second fades, as the frequencies do


class _Statistics(NamedTuple):
    frequencies: Vector
    columns: Records  # by slot
    screens: Records  # by slot, where the column has varied
    totals: Record


class _Scratch(NamedTuple):
    entries: Indices  # of one row
    sizes: Floats


class _Examples(NamedTuple):
    batch: Batch
    strings: Strings
    names: Names
    is_one_sided: NDArray[np.bool_]  # by row


class _Output(NamedTuple):
    indptr: Integers
    columns: Indices
    values: Floats  # a sentinel keeps its raw value until it has been named
    unscaled: Floats
    kinds: Codes
    has_numbers: NDArray[np.bool_]  # by row
    intercept: int  # its column


class Scaler:
    def __init__(self, max_features: int) -> None:
        self.max_features = max_features
        self._frequencies = Weights()
        self._columns = np.zeros(1, COLUMN)
        self._screens = np.zeros(1, SCREEN)
        self._totals = new_record(_TOTALS)

    def scale(self, rows: Rows) -> Rows:
        read, strings = numeric_strings.find(rows)
        output, batch = _blank_output(read), self._frequencies.find(read)
        return _finished(rows, read, output, _scale_all(self._statistics(), batch, strings, output))

    def scale_and_learn(self, rows: Rows, is_one_sided: NDArray[np.bool_] | None = None) -> Rows:
        """Scale each row, and then update the statistics with it.

        A row that `is_one_sided` does not update the statistics of numbers or of common features.
        """
        if is_one_sided is None:
            is_one_sided = np.zeros(len(rows), np.bool_)
        read, strings = numeric_strings.find(rows)
        output, batch = _blank_output(read), self._frequencies.admit(read)
        if len(self._columns) < (slots := len(self._frequencies.vector.raw)):
            self._columns, self._screens = grown(self._columns, slots), grown(self._screens, slots)
        scratch = _Scratch(np.empty(len(rows.values), np.uint32), np.empty(len(rows.values)))
        examples = _Examples(batch, strings, read.names, is_one_sided)
        sentinels = _learn(self._statistics(), examples, self.max_features, scratch, output)
        self._frequencies.settle(self.max_features)
        return _finished(rows, read, output, sentinels)

    def limit_features(self, max_features: int) -> None:
        is_lower, self.max_features = max_features < self.max_features, max_features
        if is_lower:
            self._frequencies.settle(max_features)
            self.restore(self.state())  # in smaller arrays

    def frequencies(self, rows: Rows) -> Floats:
        return self._frequencies.scores(
            replace(rows, values=np.ones(len(rows.values))).entry_by_entry()
        )

    def forget(self, rows: Rows) -> None:
        self._frequencies.forget(rows)

    def footprint(self) -> Footprint:
        nbytes = self._frequencies.nbytes + self._columns.nbytes + self._screens.nbytes
        return Footprint(self._frequencies.stored, 0, nbytes)

    def state(self) -> State:
        (slots,) = self._frequencies.vector.raw.nonzero()
        has_varied = self._columns["has_varied"][slots] != 0
        (numeric,) = (has_varied | (self._columns["values"][slots] != 0)).nonzero()
        return record_state(self._totals) | {
            "frequencies": self._frequencies.state(),
            "numeric": numeric.astype(np.uint32),
            "columns": self._columns[slots[numeric]].view(np.float64),
            "screens": self._screens[slots[has_varied]].view(np.uint8),
        }

    def restore(self, state: State) -> None:
        self._frequencies = Weights.restored(state["frequencies"])
        self._columns = np.zeros(len(self._frequencies.vector.raw), COLUMN)
        self._columns[1 + state["numeric"]] = state["columns"].view(COLUMN)
        self._screens = np.zeros(len(self._columns), SCREEN)
        self._screens[self._columns["has_varied"] != 0] = state["screens"].view(SCREEN)
        self._totals = new_record(_TOTALS, rounds=state["rounds"], rows=state["rows"])

    def _statistics(self) -> _Statistics:
        return _Statistics(self._frequencies.vector, self._columns, self._screens, self._totals)


def _blank_output(rows: Rows) -> _Output:
    """Allocate the output, with an extra entry at the end of each row for the intercept."""
    size, intercept = len(rows.values) + len(rows), len(rows.names.starts) - 1
    indptr, entries = np.empty_like(rows.indptr), np.empty(size, np.uint32)
    kinds, has_numbers = np.empty(size, np.int8), np.zeros(len(rows), np.bool_)
    return _Output(indptr, entries, np.empty(size), np.ones(size), kinds, has_numbers, intercept)


def _finished(rows: Rows, read: Rows, output: _Output, sentinels: int) -> Rows:
    """Give the intercept and the sentinels their names."""
    names = read.names.followed_by(_INTERCEPT_NAME)
    if sentinels:
        (at,) = (output.kinds != ORDINARY).nonzero()
        fields = names.encoded(output.columns[at].astype(np.int64))
        entries = zip(fields, output.kinds[at].tolist(), output.values[at].tolist(), strict=True)
        added = [sentinel_name(field, None if kind == WILD else x) for field, kind, x in entries]
        output.columns[at] = len(names.starts) - 1 + np.arange(len(at))
        output.values[at] = _SENTINEL_VALUE
        names = names.followed_by(Names.from_encoded(added))
    more = output.has_numbers, output.unscaled
    return Rows(*output[:3], names, rows.deliveries, True, *more, rows, rows.meanings)


@kernel
def _scale_all(statistics: _Statistics, batch: Batch, strings: Strings, output: _Output) -> int:
    """Scale the rows without learning from them. Returns the number of sentinels."""
    frequencies, by_slot, _, _ = statistics
    span, sentinels, output.indptr[0] = (0, 0), 0, 0
    for i in range(len(batch.indptr) - 1):
        span = span[1], numeric_strings.end_of_row(strings, span[1], batch, i)
        numeric_strings.read(frequencies, by_slot, strings, span, batch, i)
        sentinels += _write_row(statistics, batch, i, output)
    return sentinels


@kernel
def _learn(
    statistics: _Statistics,
    examples: _Examples,
    max_features: int,
    scratch: _Scratch,
    output: _Output,
) -> int:
    (frequencies, by_slot, _, totals), (batch, strings, names, is_one_sided) = statistics, examples
    span, sentinels, output.indptr[0] = (0, 0), 0, 0
    for i in range(len(batch.indptr) - 1):
        span = span[1], numeric_strings.end_of_row(strings, span[1], batch, i)
        numeric_strings.read(frequencies, by_slot, strings, span, batch, i)
        sentinels += _write_row(statistics, batch, i, output)
        if not is_one_sided[i]:
            vector.multiply(frequencies, 1 - 1 / _MEMORY)
            totals.rows = totals.rows * (1 - 1 / _MEMORY) + 1
        numeric_strings.count_codes(frequencies, by_slot, strings, span, batch, totals.rounds)
        kinds = output.kinds[output.indptr[i] :]
        _observe(statistics, row(batch, i), kinds, names, is_one_sided[i], scratch)
        vector.cap(frequencies, max_features)
        totals.rounds += 1
    return sentinels


@inline
def _write_row(statistics: _Statistics, batch: Batch, index: int, output: _Output) -> int:
    x, start = row(batch, index), output.indptr[index]
    end = start + len(x.columns)
    for k in range(len(x.columns)):
        output.columns[start + k], slot = x.columns[k], x.slots[x.columns[k]]
        output.unscaled[start + k] = x.values[k]
        if statistics.frequencies.raw[slot] != 0 and statistics.columns[slot].has_varied:
            output.has_numbers[index] = True
    output.columns[end], output.values[end] = output.intercept, _INTERCEPT_VALUE
    output.kinds[end], output.indptr[index + 1] = ORDINARY, end + 1
    return _scale(statistics, x, output.values[start:end], output.kinds[start:end])


@inline
def _scale(statistics: _Statistics, x: Row, out: Floats, kinds: Codes) -> int:
    frequencies, by_slot, screens, totals = statistics
    for k in range(len(x.columns)):  # at first, `out` gets ln(1 + frequency)
        out[k] = 1 + vector.weight(frequencies, x.slots[x.columns[k]])
    log_all(out)

    rarest = log(totals.rows + 2)
    numbers, sentinels, known, unknown = 0, 0, _FEW_COUNTS, 0.0  # the last two are squared lengths
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        is_known = frequencies.raw[slot] != 0
        kinds[k] = (
            outliers.kind_of(by_slot[slot], screens[slot], x.values[k]) if is_known else ORDINARY
        )
        if kinds[k] != ORDINARY:
            sentinels += 1
        elif _is_measured(statistics, slot):
            out[k] = columns.standardised(by_slot[slot], x.values[k], totals.rounds)
            numbers += 1
        elif is_known:
            idf = 1 - out[k] / rarest
            out[k] = _damped_count(x.values[k] / columns.unit(by_slot[slot])) * idf
            known += out[k] * out[k]
        else:
            out[k] = _damped_count(x.values[k])
            unknown += out[k] * out[k]

    # In the first rows, numbers are still mistaken for counts, so keep their effect small.
    length = _LENGTH * min((totals.rounds + 1) / _FIRST_ROWS, 1.0) ** 2
    # Features that were never seen do not shorten the others, and so change no score.
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        if kinds[k] != ORDINARY:
            out[k] = x.values[k]
        elif _is_measured(statistics, slot):
            out[k] /= math.sqrt(1 + numbers / _MANY_NUMBERS)
        else:
            out[k] *= length / math.sqrt(known if frequencies.raw[slot] != 0 else known + unknown)
    return sentinels


@inline
def _observe(
    statistics: _Statistics,
    x: Row,
    kinds: Codes,
    names: Names,
    is_one_sided: bool,
    scratch: _Scratch,
) -> None:
    """Update the statistics with one row.

    It works in stages so that the logarithms and exponentials get loops that can be vectorised.
    """
    (frequencies, by_slot, screens, totals), (entries, sizes), numbers = statistics, scratch, 0
    for k in range(len(x.columns)):
        slot, value = x.slots[x.columns[k]], x.values[k]
        if frequencies.raw[slot] == 0:
            columns.begin(by_slot[slot], totals.rounds)
        is_fixed = is_one_sided and vector.weight(frequencies, slot) > _COMMON * totals.rows
        if value != 0 and kinds[k] == ORDINARY and not is_fixed:
            vector.assign(frequencies, slot, frequencies.raw[slot] + 1 / frequencies.header.scale)
        if is_one_sided and by_slot[slot].is_measured:
            columns.skip(by_slot[slot])
        elif not is_word(names, x.columns[k]) and outliers.admit(
            by_slot[slot], screens[slot], value
        ):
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
