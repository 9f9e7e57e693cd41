"""A copy of a model's non-zero weights, to be read while the model learns on."""

from typing import NamedTuple

import numpy as np

from learners.kernels.arrays import Floats, Integers
from learners.sparse.rows import Names


class WeightTable(NamedTuple):
    names: Names
    raw: Floats
    scale: float

    def largest(self, limit: int | None = None) -> dict[str, float]:
        ranked = self.ranked(limit)
        names = map(bytes.decode, self.names.encoded(ranked))
        return dict(zip(names, (self.scale * self.raw[ranked]).tolist(), strict=True))

    def ranked(self, limit: int | None = None) -> Integers:
        """Indices by falling magnitude; of equals, first the one that truncation would keep."""
        if limit is not None and limit < 0:
            raise ValueError(f"limit must not be negative, but is {limit}")
        magnitudes, chosen = np.abs(self.raw), np.arange(len(self.raw))
        if limit is not None and 0 < limit < len(chosen):
            chosen = chosen[magnitudes >= np.partition(magnitudes, -limit)[-limit]]

        names = self.names.encoded(chosen)
        chosen = chosen[sorted(range(len(names)), key=names.__getitem__)]
        lengths = np.diff(self.names.starts)
        return chosen[np.lexsort((lengths[chosen], -magnitudes[chosen]))][:limit]
