"""Boosted shallow trees, for two classes. The oldest makes way for one that mends the others.

A row weighs as much as the gradient of its logistic loss. The Gini impurity of those weights then
picks the splits of gradient boosting, and a leaf's lead of one class is half a Newton step.
"""

import math

from learners.kernels import draws
from learners.kernels.arithmetic import log, sigmoid
from learners.kernels.arrays import Indices, Records, Singles
from learners.kernels.jit import inline
from learners.trees import grove as groves
from learners.trees import memory as memories
from learners.trees import tree
from learners.trees.grove import Grove
from learners.trees.memory import MOST_ROWS, Memory
from learners.trees.tree import Sample, Shape, Workshop

TREES, MOST_NODES = 100, 15

STEP = 0.3
_LEAST_LEAF = 10  # rows
_TRIED = 3.0  # columns at a node, times the square root of their number
_PENALTY = 10.0  # on the square of a leaf's step
_SMALL_GRADIENT = 0.2


@inline
def margin(grove: Grove, x: Singles) -> float:
    """Return the log-odds of class 1, without those of the prior."""
    total = 0.0
    for t in range(groves.count(grove)):
        total += _step(grove.nodes[t], x)
    return total


@inline
def replace_oldest(grove: Grove, memory: Memory, chosen: Indices, shop: Workshop) -> None:
    width, oldest = memory.totals.width, groves.oldest(grove)
    if grove.sizes[oldest]:
        _add_to_margins(memory, grove.nodes[oldest], -1.0)
    prior = log(memories.prior(memory, 1) / memories.prior(memory, 0))
    sample = _sample(memory, chosen, prior, shop)
    shape = Shape(width, int(_TRIED * math.sqrt(width)), _LEAST_LEAF, _PENALTY)
    grove.sizes[oldest] = tree.fit(grove.nodes[oldest], sample, shape, shop, memory.totals)
    grove.totals.fits += 1
    _add_to_margins(memory, grove.nodes[oldest], 1.0)


@inline
def _sample(memory: Memory, chosen: Indices, prior: float, shop: Workshop) -> Sample:
    """Most rows have small gradients, so one of those stands for several (Ke et al. 2017)."""
    count = 0
    for row in chosen:
        gradient = abs(memory.labels[row] - sigmoid(prior + memory.margins[row]))
        shop.weights[row] = memory.weights[row] * max(gradient, _SMALL_GRADIENT)
        chosen[count] = row
        count += draws.uniform(memory.totals) * _SMALL_GRADIENT < gradient
    return Sample(memory.cells, memory.labels, shop.weights, chosen[:count])


@inline
def _add_to_margins(memory: Memory, nodes: Records, sign: float) -> None:
    for row in range(min(memory.totals.rows, MOST_ROWS)):
        memory.margins[row] += sign * _step(nodes, memory.cells[row])


@inline
def _step(nodes: Records, x: Singles) -> float:
    leaf = tree.leaf_of(nodes, x)
    return STEP * (tree.share_of(leaf, 1) - tree.share_of(leaf, 0))
