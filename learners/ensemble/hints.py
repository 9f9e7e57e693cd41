"""What the hints of held labels have added to their own rows' scores.

A held label comes again when it matures. By then the weights know it, so without this the blend
would take them for far better than they are.
"""

import zlib

import numpy as np

from learners.kernels.arrays import Floats, State
from learners.sparse.rows import Rows
from learners.trees.fields import digests_of

_MOST_HINTS = 20_000


class Hints:
    def __init__(self) -> None:
        self._gains: dict[int, float] = {}  # by the key of a row, the oldest first

    def note(self, row: Rows, gain: float) -> bool:
        """Returns whether it is the row's first."""
        (key,) = _keys_of(row)
        is_first = key not in self._gains
        self._gains[key] = self._gains.get(key, 0.0) + gain
        if len(self._gains) > _MOST_HINTS:
            del self._gains[next(iter(self._gains))]
        return is_first

    def take(self, rows: Rows) -> Floats:
        """By row, or NaN for one that had no hint."""
        if not self._gains:
            return np.full(len(rows), np.nan)
        return np.array([self._gains.pop(key, np.nan) for key in _keys_of(rows)], np.float64)

    def state(self) -> State:
        keys, gains = list(self._gains), list(self._gains.values())
        return {"keys": np.array(keys, np.uint32), "gains": np.array(gains, np.float64)}

    def restore(self, state: State) -> None:
        self._gains = dict(zip(state["keys"].tolist(), state["gains"].tolist(), strict=True))


def _keys_of(rows: Rows) -> list[int]:
    meanings = rows.meanings or [b""] * len(rows)
    return list(map(zlib.crc32, meanings, digests_of(rows).tolist()))
