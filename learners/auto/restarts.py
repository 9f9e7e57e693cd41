"""Choosing which young expert to restart."""

import math

from learners.auto.experts import EXPERTS, FIRST_YOUNG
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Floats
from learners.kernels.jit import inline

RESTART_EVERY = 40.0  # ticks of the clock


@inline
def most_dispensable(born_at: Floats, mix: Floats, clock: float) -> int:
    """Return the young expert that is cheapest to lose.

    The cost grows with its share of the mix, and with the gap that it would leave among the young
    experts' ages on a log scale.
    """
    total = 1e-300
    for e in range(EXPERTS):
        total += abs(mix[e])
    chosen, least = FIRST_YOUNG, math.inf
    for e in range(FIRST_YOUNG, EXPERTS):
        age = clock - born_at[e]
        younger, older = RESTART_EVERY / 3, 4 * age
        for other in range(FIRST_YOUNG, EXPERTS):
            if born_at[other] > born_at[e] or (born_at[other] == born_at[e] and other < e):
                younger = max(younger, clock - born_at[other])
            elif other != e:
                older = min(older, clock - born_at[other])
        cost = (0.1 + abs(mix[e]) / total) * log(older / younger)
        if cost < least:
            chosen, least = e, cost
    return chosen
