"""A fixed number of trees, of which each new one replaces the oldest."""

from typing import NamedTuple, Self

import numpy as np

from learners.kernels.arrays import (
    Floats,
    Integers,
    Record,
    Records,
    Singles,
    State,
    columns_state,
    new_record,
    restored_records,
    struct,
)
from learners.kernels.jit import inline, kernel
from learners.trees import tree
from learners.trees.tree import NODE

_TOTALS = struct(fits=np.int64)


class Grove(NamedTuple):
    nodes: Records  # by tree and node
    sizes: Integers  # by tree
    totals: Record

    @classmethod
    def empty(cls, trees: int) -> Self:
        return cls(np.zeros((trees, 0), NODE), np.zeros(trees, np.int64), new_record(_TOTALS))

    def with_room_for(self, nodes: int) -> Self:
        if nodes <= self.nodes.shape[1]:
            return self
        larger = np.zeros((len(self.sizes), nodes), NODE)
        larger.view(np.uint8)[:, : self.nodes[0].nbytes] = self.nodes.view(np.uint8)
        return self._replace(nodes=larger)

    def shifts(self, x: Singles, k: int) -> Floats:
        """By column, how far its splits raise class `k`'s share on the way to the row's leaves."""
        shifts = np.zeros(len(x))
        _follow_paths(self, x, k, shifts)
        return shifts

    def state(self) -> State:
        in_use = np.arange(self.nodes.shape[1]) < self.sizes[:, None]
        nodes = columns_state(self.nodes[in_use])
        return {"nodes": nodes, "sizes": self.sizes.copy(), "fits": int(self.totals["fits"])}

    def restore(self, state: State, width: int, classes: int) -> None:
        """Into an empty one with enough room. The kernels index with it, and check no bounds."""
        nodes, sizes, totals = self
        sizes[:], places = state["sizes"], np.arange(nodes.shape[1])
        nodes[places < sizes[:, None]] = restored_records(NODE, state["nodes"])
        totals["fits"] = state["fits"]
        leads_on = (places < nodes["left"]) & (nodes["left"] < sizes[:, None] - 1)
        if not (
            ((nodes["left"] == 0) | (leads_on & (nodes["column"] < width))).all()
            and (sizes <= len(places)).all()
            and (sizes[: totals["fits"]] > 0).all()
            and (np.maximum(nodes["leader"], nodes["runner_up"]) < classes).all()
        ):
            raise ValueError("a tree is out of range")


@inline
def count(grove: Grove) -> int:
    return int(min(grove.totals.fits, len(grove.sizes)))


@inline
def oldest(grove: Grove) -> int:
    return int(grove.totals.fits % len(grove.sizes))


@kernel
def _follow_paths(grove: Grove, x: Singles, k: int, shifts: Floats) -> None:
    for t in range(count(grove)):
        node = grove.nodes[t, 0]
        while node.left:
            below = grove.nodes[t, tree.child(node, x)]
            shifts[node.column] += tree.share_of(below, k) - tree.share_of(node, k)
            node = below
