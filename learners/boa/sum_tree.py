"""Sums of exponentials that are cheap to update: a binary tree with one lane for each rate.

A running total would lose all precision when its largest term fades, and would depend on its
history. A node here is always worked out afresh from its children. It holds `mass * exp(peak)`, so
nothing overflows, and an empty half changes no bit, so the root does not depend on the capacity.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from learners.kernels.arithmetic import exp
from learners.kernels.arrays import Floats, Integers
from learners.kernels.jit import inline

ROOT = 1
EMPTY_PEAK = -1e300


class SumTree(NamedTuple):
    """Node `n` has the children `2n` and `2n + 1`. The leaves are the second half."""

    peak: Floats  # by node and lane
    mass: Floats
    queue: Integers  # the nodes that are out of date, with their number first
    queued: NDArray[np.bool_]  # by node

    @classmethod
    def empty(cls, leaves: int, lanes: int) -> Self:
        nodes = 2 << max(leaves - 1, 0).bit_length()
        peak, mass = np.full((nodes, lanes), EMPTY_PEAK), np.zeros((nodes, lanes))
        return cls(peak, mass, np.zeros(nodes, np.int64), np.zeros(nodes, np.bool_))


@inline
def first_leaf(tree: SumTree) -> int:
    return len(tree.queued) // 2


@inline
def outdate(tree: SumTree, node: int) -> None:
    if not tree.queued[node]:
        tree.queued[node] = True
        tree.queue[0] += 1
        tree.queue[tree.queue[0]] = node


@inline
def propagate(tree: SumTree) -> None:
    """Once the outdated leaves have their new values, work out their ancestors, level by level."""
    peak, mass, queue, queued = tree
    done = 0
    while done < queue[0]:
        done += 1
        node = queue[done]
        queued[node] = False
        if node < first_leaf(tree):
            left, right = 2 * node, 2 * node + 1
            _merge(peak[left], mass[left], peak[right], mass[right], peak[node], mass[node])
        if node != ROOT:
            outdate(tree, node // 2)
    queue[0] = 0


@inline
def _merge(
    left_peak: Floats, left: Floats, right_peak: Floats, right: Floats, peak: Floats, mass: Floats
) -> None:
    for lane in range(len(peak)):
        top = peak[lane] = max(left_peak[lane], right_peak[lane])
        of_left = left[lane] * exp(left_peak[lane] - top)
        mass[lane] = of_left + right[lane] * exp(right_peak[lane] - top)
