"""Which features are rare. A label that is no fair sample of the traffic moves only those."""

from learners.kernels.jit import inline

_RARE_COUNT, _RARE_SHARE = 4.0, 1e-3


@inline
def rare_count(rows: float) -> float:
    """Return the most rows that a rare feature is in, out of so many."""
    return max(_RARE_COUNT, _RARE_SHARE * rows)


@inline
def rarity(other_rows: float, rare: float) -> float:
    """Return 1 for a feature that no other row has, and soon 0 past the `rare` count."""
    return 1 / (1 + max(other_rows, 0.0) / rare) ** 3
