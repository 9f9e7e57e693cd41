"""Picking a row's numbers and categories out of its entries, and finding their fields."""

from typing import NamedTuple

import numpy as np

from learners.kernels import hashing
from learners.kernels.arrays import Bytes, Floats, Indices, Integers, Records, struct
from learners.kernels.jit import inline, kernel
from learners.scaling.names import is_reserved, is_word
from learners.sparse.rows import Names, Rows

NO_NUMERAL = -1

_WIDEST_ROW = 512  # numbers and categories; a row with more is a vector or a bag of counts
_EQUALS, _ZERO, _NINE = b"=09"
_NULL = np.frombuffer(b"null", np.uint8)
_LONGEST_NUMERAL = 6
_HIGH_SEED, _LOW_SEED = np.uint64(1), np.uint64(2)

_ENTRY = struct(
    field=np.int64,  # a hash of its name
    number=np.float64,  # of a category: the numeral that it starts with, as 14 in `hour=14:00`
    origin=np.int64,  # its entry in the rows
    category=np.int64,  # its place among the categories, or -1 for a number
)


class Fields(NamedTuple):
    indptr: Integers
    entries: Records
    categories: Rows  # all in one row


def fields_of(rows: Rows) -> Fields | None:
    """Return None if no row has any. A null or a sentinel is left out, and so is missing."""
    values = rows.values if rows.unscaled is None else rows.unscaled
    if not (most := _count(rows.indptr, rows.columns, rows.names)):
        return None
    indptr, entries = np.zeros(len(rows) + 1, np.int64), np.empty(most, _ENTRY)
    columns = np.empty(most, np.uint32)
    count = _pick(rows.indptr, rows.columns, values, rows.names, indptr, entries, columns)
    categories = Rows(np.array([0, count]), columns[:count], np.ones(count), rows.names)
    return Fields(indptr, entries, categories)


def digests_of(rows: Rows) -> Indices:
    """By row: odd, and equal for rows that came with the same numbers and categories.

    They are taken from before the scaler, whose reading of a value changes as it learns.
    """
    rows, digests = rows.before_scaling or rows, np.ones(len(rows), np.uint32)
    _add_digests(rows.indptr, rows.columns, rows.values, rows.names, digests)
    return digests


@kernel
def _add_digests(
    indptr: Integers, columns: Indices, values: Floats, names: Names, digests: Indices
) -> None:
    for t in range(len(digests)):
        for k in range(indptr[t], indptr[t + 1]):
            if not is_word(names, columns[k]):
                start, stop = names.starts[columns[k]], names.starts[columns[k] + 1]
                seed = np.uint64(np.float64(values[k] + 0.0).view(np.int64))
                digests[t] += 2 * hashing.hash_of(names.text, start, stop - start, seed)


@kernel
def _count(indptr: Integers, columns: Indices, names: Names) -> int:
    count = 0
    for column in columns[: indptr[-1]]:
        count += not (is_word(names, column) or is_reserved(names, column))
    return count


@kernel
def _pick(
    row_ends: Integers,
    columns: Indices,
    values: Floats,
    names: Names,
    indptr: Integers,
    entries: Records,
    categories: Indices,
) -> int:
    """Fill the last three arrays, and return the count of categories."""
    found = found_categories = 0
    for t in range(len(row_ends) - 1):
        earlier_categories = found_categories
        for k in range(row_ends[t], row_ends[t + 1]):
            if is_word(names, columns[k]) or is_reserved(names, columns[k]):
                continue
            if found - indptr[t] == _WIDEST_ROW:
                found, found_categories = indptr[t], earlier_categories
                break
            name = names.text[names.starts[columns[k]] : names.starts[columns[k] + 1] - 1]
            length = _after_equals(name) if values[k] == 1 else 0
            entry = entries[found]
            entry.origin, entry.number, entry.category = k, values[k], -1
            if length:
                if _is_null(name[length:]):
                    continue
                entry.number, entry.category = _numeral(name[length:]), found_categories
                categories[found_categories], found_categories = columns[k], found_categories + 1
            entry.field = _hash(names.text, names.starts[columns[k]], length or len(name))
            found += 1
        indptr[t + 1] = found
    return found_categories


@inline
def _after_equals(name: Bytes) -> int:
    for at in range(len(name)):
        if name[at] == _EQUALS:
            return at + 1
    return 0


@inline
def _is_null(value: Bytes) -> bool:
    return len(value) == len(_NULL) and hashing.are_equal(value, 0, _NULL, 0, len(_NULL))


@inline
def _numeral(value: Bytes) -> int:
    number = digits = 0
    while digits < min(len(value), _LONGEST_NUMERAL) and _ZERO <= value[digits] <= _NINE:
        number, digits = 10 * number + value[digits] - _ZERO, digits + 1
    return number if digits else NO_NUMERAL


@inline
def _hash(text: Bytes, start: int, length: int) -> int:
    """Return 48 bits. The hash is stored, so it is the same in every process."""
    high = hashing.hash_of(text, start, length, _HIGH_SEED)
    return high << 16 ^ hashing.hash_of(text, start, length, _LOW_SEED)
