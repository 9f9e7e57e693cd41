"""Which key has which column. A key stands for a field, and for what the column says of it."""

import numpy as np

from learners.kernels.arrays import Record, Records, struct
from learners.kernels.jit import inline, kernel

MOST_COLUMNS = 128

_ABANDONED_AFTER = 5000  # rows without its field, after which a column may be given to another

COLUMN = struct(key=np.int64, seen_at=np.int64, values=np.int64, amount=np.int64)

TOTALS = {
    "rows": np.int64,
    "width": np.int64,
    "tried": np.int64,  # the column that was last checked for being abandoned
}


@inline
def find(columns: Records, totals: Record, key: int, previous: int) -> int:
    """Fields mostly come in the same order, so the search starts at the previous one's column."""
    for column in range(max(previous, 0), totals.width):
        if columns[column].key == key:
            return column
    for column in range(previous):
        if columns[column].key == key:
            return column
    return -1


@kernel
def claim(columns: Records, totals: Record, key: int, previous: int) -> int:
    """Return the key's column, which may be a new or an abandoned one, or -1 if none is free."""
    column = find(columns, totals, key, previous)
    if column < 0:
        if totals.width < MOST_COLUMNS:
            column, totals.width = totals.width, totals.width + 1
        else:
            column = totals.tried = (totals.tried + 1) % MOST_COLUMNS
            if totals.rows - columns[column].seen_at < _ABANDONED_AFTER:
                return -1
        columns[column].key, columns[column].values, columns[column].amount = key, 0, 0
    columns[column].seen_at = totals.rows
    return column
