"""The arrays into which a kernel writes several packed rows, one after another."""

from typing import NamedTuple, Self

import numpy as np

from learners.kernels.arrays import Bytes, Floats, Integers
from learners.sparse.rows import PackedRow

DECLINED = -1  # in place of a row's count of values, where the kernel leaves the row to Python


class RowBuffer(NamedTuple):
    names: Bytes
    values: Floats
    sizes: Integers  # for each row, its count of values and the bytes of its names

    @classmethod
    def allocate(cls, rows: int, values: int, name_bytes: int) -> Self:
        return cls(np.empty(name_bytes, np.uint8), np.empty(values), np.empty((rows, 2), np.int64))

    def rows(self, values_written: int, name_bytes_written: int) -> list[PackedRow | None]:
        """Cut the arrays into rows, with None for each row that the kernel declined."""
        names = self.names[:name_bytes_written].tobytes()
        values = self.values[:values_written].tobytes()
        rows: list[PackedRow | None] = []
        name_end = value_end = 0
        for count, name_bytes in self.sizes.tolist():
            if count == DECLINED:
                rows.append(None)
            else:
                name_start, name_end = name_end, name_end + name_bytes
                value_start, value_end = value_end, value_end + 8 * count
                rows.append(PackedRow(names[name_start:name_end], values[value_start:value_end]))
        return rows
