"""A forest of deep trees, for any number of classes. They are independent, and vote."""

import math

from learners.kernels.arithmetic import log
from learners.kernels.arrays import Floats, Indices, Singles
from learners.kernels.jit import inline
from learners.trees import grove as groves
from learners.trees import memory as memories
from learners.trees import tree
from learners.trees.grove import Grove
from learners.trees.memory import Memory
from learners.trees.tree import Sample, Shape, Workshop

TREES, MOST_NODES = 48, 4095

_LEAST_LEAF = 2  # rows
_ROWS_A_LEAF = 4000  # the least leaf grows by one for so many rows, so that the nodes last
_TRIED = 1.4  # columns at a node, times the square root of their number
_DOUBT = 0.01  # the share of a probability that is the class's prior


@inline
def vote(grove: Grove, memory: Memory, x: Singles, log_odds: Floats) -> int:
    """Turn `log_odds` from 0 into ln(probability/prior), and return the likeliest class."""
    trees, answer = groves.count(grove), 0
    for t in range(trees):
        leaf = tree.leaf_of(grove.nodes[t], x)
        log_odds[leaf.leader] += leaf.leader_share
        log_odds[leaf.runner_up] += leaf.runner_up_share
    for k in range(len(log_odds)):
        if log_odds[k] > log_odds[answer]:
            answer = k
    least = log(_DOUBT)
    for k in range(len(log_odds)):
        share = log_odds[k] / trees
        log_odds[k] = log(_DOUBT + share / memories.prior(memory, k)) if share else least
    return answer


@inline
def replace_oldest(grove: Grove, memory: Memory, chosen: Indices, shop: Workshop) -> None:
    width, oldest = memory.totals.width, groves.oldest(grove)
    least_leaf = _LEAST_LEAF + len(chosen) // _ROWS_A_LEAF
    shape = Shape(width, int(_TRIED * math.sqrt(width)), least_leaf, 0.0)
    sample = Sample(memory.cells, memory.labels, memory.weights, chosen)
    grove.sizes[oldest] = tree.fit(grove.nodes[oldest], sample, shape, shop, memory.totals)
    grove.totals.fits += 1
