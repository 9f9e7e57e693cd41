"""A copy of a model's non-zero weights, to be read while the model learns on."""

from typing import NamedTuple

import numpy as np

from learners.arrays import Floats
from learners.rows import Names


class WeightTable(NamedTuple):
    names: Names
    raw: Floats
    scale: float

    def largest(self, limit: int | None = None) -> dict[str, float]:
        """By falling magnitude; of equals, first the one that truncation would keep."""
        if limit is not None and limit < 0:
            raise ValueError(f"limit must not be negative, but is {limit}")
        magnitudes, chosen = np.abs(self.raw), np.arange(len(self.raw))
        if limit is not None and 0 < limit < len(chosen):
            chosen = chosen[magnitudes >= np.partition(magnitudes, -limit)[-limit]]

        names = self.names.encoded(chosen)
        order = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
        lengths = np.diff(self.names.starts)
        order = order[np.lexsort((lengths[chosen[order]], -magnitudes[chosen[order]]))][:limit]
        weights = (self.scale * self.raw[chosen[order]]).tolist()
        return {names[i].decode(): w for i, w in zip(order.tolist(), weights, strict=True)}
