"""A review budget: flagging the top share of recent traffic."""

import math
from collections.abc import Sequence

from learners.kernels.arrays import Floats

# A debt of so many flags, or of so many predictions' worth of them, raises the share by e.
_FEW_FLAGS, _MANY_PREDICTIONS = 6, 300


class Budget:
    """A quantile alone would miss the budget by chance, and for long after scores have moved.

    So the flags that are owed, which may be negative, are a `debt` that bends the share.
    """

    def __init__(self, share: float) -> None:
        self.share = share
        self._slack = max(_FEW_FLAGS, _MANY_PREDICTIONS * share)
        self._most_debt = -self._slack * math.log(share)  # at which all are flagged
        self._debt = 0.0

    def flags(self, chances: Sequence[float], ranked: Floats) -> list[bool]:
        """`ranked` has the recent probabilities, the highest first. Nothing is spent yet."""
        debt, flags = self._debt, []
        for chance in chances:
            least = threshold(ranked, self.share * math.exp(debt / self._slack))
            # Of those that tie, as all do for a new model, only as many as are owed.
            is_flagged = debt >= 1 if chance == least else chance > least
            flags.append(is_flagged and debt > -self._most_debt)
            debt = self._after(debt, flags[-1])
        return flags

    def spend(self, flags: Sequence[bool]) -> None:
        for is_flagged in flags:
            self._debt = self._after(self._debt, is_flagged)

    def _after(self, debt: float, is_flagged: bool) -> float:
        return min(debt + self.share - is_flagged, self._most_debt)


def threshold(ranked: Floats, share: float) -> float:
    """The probability that about this share of the `ranked` ones exceed."""
    return float(ranked[min(int(share * len(ranked)), len(ranked) - 1)])
