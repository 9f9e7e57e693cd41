"""Reading the category `amount=85.10` as a number, if the model knows that `amount` is numeric.

`find` parses the strings of a whole batch, which needs no model state. `read` then decides row by
row, so that the result does not depend on how rows are split into batches.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from learners.kernels.arrays import Bytes, Floats, Indices, Integers, Records
from learners.kernels.jit import inline, kernel
from learners.scaling import columns, numerals
from learners.scaling.names import CODES_PREFIX, is_word
from learners.scaling.numerals import DIGITS, MISSING, OTHER
from learners.sparse import vector
from learners.sparse.rows import END_OF_NAME, Names, Rows
from learners.sparse.vector import Vector
from learners.sparse.vocabulary import NO_SLOT
from learners.sparse.weights import Batch

_EQUALS = ord("=")
_CODES_PREFIX = np.frombuffer(CODES_PREFIX.encode(), np.uint8)
_NULL_SUFFIX = np.frombuffer(b"=null", np.uint8)
_LONGEST_STRING = 64  # bytes
_LEAST_NUMBERS = 3
_CODES_FOR_A_NUMBER = 4  # a field with more codes per number than this stays a category

_STRING = np.dtype(
    [
        ("entry", np.int64),
        ("kind", np.int64),
        ("number", np.float64),
        ("field_has_equals", np.bool_),
    ],
    align=True,
)


class Strings(NamedTuple):
    """The categories of a batch that could be numbers, in the order of their entries.

    Two names are added for string `n`. Column `first_column + 2 * n` is its field. The next column
    is the field's null category if the string is MISSING, and otherwise the field's count of codes.
    """

    found: Records
    first_column: int
    table: Integers  # scratch, for counting the slots of one row


_NONE = Strings(np.zeros(0, _STRING), 0, np.zeros(0, np.int64))


def find(rows: Rows) -> tuple[Rows, Strings]:
    """Return a copy of the rows that `read` may change, and the strings that could be numbers.

    The added names are listed after the last row's entries, so that they get slots too.
    """
    text, starts = rows.names
    count, size = _scan(text, starts, rows.columns, rows.values, _NONE.found, text)
    if count == 0:
        return rows, _NONE
    found, added, first = np.empty(count, _STRING), np.empty(size, np.uint8), len(starts) - 1
    _scan(text, starts, rows.columns, rows.values, found, added)
    names = rows.names.followed_by(Names.from_text(added))
    in_use = np.concatenate([rows.columns, np.arange(first, first + 2 * count, dtype=np.uint32)])
    table = np.empty(8 * int(np.diff(rows.indptr).max()), np.int64)
    changed = replace(rows, columns=in_use, values=rows.values.copy(), names=names)
    return changed, Strings(found, first, table)


@inline
def end_of_row(strings: Strings, first: int, batch: Batch, index: int) -> int:
    """Return the end of the strings of row `index`, which start at `first`."""
    while first < len(strings.found) and strings.found[first].entry < batch.indptr[index + 1]:
        first += 1
    return first


@inline
def read(
    frequencies: Vector,
    by_slot: Records,
    strings: Strings,
    span: tuple[int, int],
    batch: Batch,
    index: int,
) -> None:
    """Turn the strings of one row into numbers or nulls, where their fields are numbers."""
    table, is_counted = strings.table[: 8 * (batch.indptr[index + 1] - batch.indptr[index])], False
    for n in range(span[0], span[1]):
        if not _is_number(frequencies, by_slot, strings, n, batch):
            continue
        if not is_counted:
            _count_slots(table, strings, span, batch, index)
            is_counted = True
        string, field = strings.found[n], strings.first_column + 2 * n
        # Of several values for one field, as in a list, none is the field's number.
        if table[_cell(table, batch.slots[field]) + 1] > 1:
            continue
        if string.kind != MISSING:
            batch.columns[string.entry], batch.values[string.entry] = field, string.number
        elif table[_cell(table, batch.slots[field + 1]) + 1] == 0:
            batch.columns[string.entry] = field + 1


@inline
def count_codes(
    frequencies: Vector,
    by_slot: Records,
    strings: Strings,
    span: tuple[int, int],
    batch: Batch,
    now: int,
) -> None:
    """Count the row's codes, which suggest that a field is a category. Call `read` first.

    A code is a string that has only digits, or a numeric string that has been seen before.
    """
    for n in range(span[0], span[1]):
        string, field = strings.found[n], strings.first_column + 2 * n
        if string.kind == MISSING or batch.columns[string.entry] == field:
            continue
        own, codes = batch.slots[batch.columns[string.entry]], batch.slots[field + 1]
        is_code = string.kind == DIGITS or frequencies.raw[own] != 0
        if is_code and not _is_number(frequencies, by_slot, strings, n, batch):
            if frequencies.raw[codes] == 0:
                columns.begin(by_slot[codes], now)
            vector.assign(frequencies, codes, frequencies.raw[codes] + 1 / frequencies.header.scale)


@inline
def _is_number(
    frequencies: Vector, by_slot: Records, strings: Strings, n: int, batch: Batch
) -> bool:
    string, raw = strings.found[n], frequencies.raw
    field, own = batch.slots[strings.first_column + 2 * n], batch.slots[batch.columns[string.entry]]
    column = by_slot[field]
    if raw[field] == 0 or column.values < _LEAST_NUMBERS:
        return False
    # A feature's own name may contain "=", which makes the split ambiguous. Take a feature that has
    # only ever been 1 for a category, and any other for a number.
    if (string.field_has_equals and not column.has_varied) or (
        raw[own] != 0 and by_slot[own].has_varied
    ):
        return False
    codes = raw[batch.slots[strings.first_column + 2 * n + 1]]
    numbers = raw[field] * column.values / max(column.nonzeros, 1.0)  # frequencies leave out zeros
    return bool(string.kind == MISSING or _CODES_FOR_A_NUMBER * numbers >= codes)


@inline
def _count_slots(
    table: Integers, strings: Strings, span: tuple[int, int], batch: Batch, index: int
) -> None:
    """Count how often each slot occurs among the row's features and its strings' fields.

    `table` is a hash table in which each slot is followed by its count.
    """
    for cell in range(len(table)):
        table[cell] = 0
    for k in range(batch.indptr[index], batch.indptr[index + 1]):
        _count(table, batch.slots[batch.columns[k]])
    for n in range(span[0], span[1]):
        _count(table, batch.slots[strings.first_column + 2 * n])


@inline
def _count(table: Integers, slot: int) -> None:
    if slot != NO_SLOT:
        cell = _cell(table, slot)
        table[cell], table[cell + 1] = slot, table[cell + 1] + 1


@inline
def _cell(table: Integers, slot: int) -> int:
    cell = 2 * ((int(np.int64(slot)) * 0x61C88647 >> 8) % (len(table) // 2))
    while table[cell] != NO_SLOT and table[cell] != slot:
        cell = (cell + 2) % len(table)
    return cell


@kernel
def _scan(
    text: Bytes, starts: Integers, entries: Indices, values: Floats, found: Records, added: Bytes
) -> tuple[int, int]:
    """Return the number of numeric strings, and the size in bytes of their added names.

    If `found` is not empty, also write the strings into it and the names into `added`.
    """
    names, count, size = Names(text, starts), 0, 0
    for k in range(len(values)):
        column = entries[k]
        if values[k] != 1 or is_word(names, column):
            continue
        equals, end = _last_equals(names, column), starts[column + 1] - 1
        if equals < 0 or _is_null(text, equals, end):
            continue
        kind, number = numerals.parse(text, equals + 1, end)
        if kind == OTHER:
            continue
        field = text[starts[column] : equals]
        if len(found) > 0:
            string = found[count]
            string.entry, string.kind, string.number = k, kind, number
            string.field_has_equals = False
            for byte in field:
                string.field_has_equals |= byte == _EQUALS
            _write_names(added[size:], field, kind)
        affix = len(_NULL_SUFFIX) if kind == MISSING else len(_CODES_PREFIX)
        count, size = count + 1, size + 2 * (len(field) + 1) + affix
    return count, size


@inline
def _write_names(text: Bytes, field: Bytes, kind: int) -> None:
    end = _append(text, 0, field)
    text[end] = END_OF_NAME
    if kind == MISSING:
        end = _append(text, _append(text, end + 1, field), _NULL_SUFFIX)
    else:
        end = _append(text, _append(text, end + 1, _CODES_PREFIX), field)
    text[end] = END_OF_NAME


@inline
def _last_equals(names: Names, column: int) -> int:
    """Return the position of the name's last "=", or -1 if there is none near its end."""
    end = names.starts[column + 1] - 1
    for at in range(end - 1, max(names.starts[column], end - 1 - _LONGEST_STRING) - 1, -1):
        if names.text[at] == _EQUALS:
            return at
    return -1


@inline
def _is_null(text: Bytes, equals: int, end: int) -> bool:
    is_alike = end - equals == len(_NULL_SUFFIX)
    for offset in range(len(_NULL_SUFFIX)):
        is_alike = is_alike and text[equals + offset] == _NULL_SUFFIX[offset]
    return is_alike


@inline
def _append(text: Bytes, end: int, more: Bytes) -> int:
    for offset in range(len(more)):
        text[end + offset] = more[offset]
    return end + len(more)
