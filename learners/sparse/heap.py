"""A pairing heap of slots (Fredman, Sedgewick, Sleator and Tarjan 1986).

The smallest key comes first; of equal keys, the name that sorts last. A heap is known by its root,
and NO_SLOT is the empty one. Writes to the node of NO_SLOT are harmless, which saves branches.

Unlike a binary heap, it is quick when what has just come in is the next to go, and that is the
fate of most new features under truncation.
"""

import numpy as np

from learners.kernels.arrays import Records, struct
from learners.kernels.jit import inline
from learners.sparse.vocabulary import NO_SLOT, Vocabulary, sorts_after

# `rank` is the vocabulary's, and settles most ties without a look at the names.
# `previous` is the sibling to the left, or the parent of a first child.
NODE = struct(key=np.float64, rank=np.int64, child=np.uint32, sibling=np.uint32, previous=np.uint32)


@inline
def singleton(nodes: Records, slot: int, key: float) -> int:
    nodes[slot].key = key
    nodes[slot].child = NO_SLOT
    return slot


@inline
def meld(nodes: Records, names: Vocabulary, first: int, second: int) -> int:
    if first == NO_SLOT:
        return second
    if second == NO_SLOT:
        return first
    a, b = nodes[first], nodes[second]
    swap = (b.key < a.key) | ((b.key == a.key) & (b.rank > a.rank))
    if b.rank == a.rank and b.key == a.key:
        swap = sorts_after(names, second, first)
    if swap:
        first, second = second, first
    eldest = nodes[first].child
    nodes[eldest].previous = second
    nodes[second].sibling = eldest
    nodes[second].previous = first
    nodes[first].child = second
    return first


@inline
def without(nodes: Records, names: Vocabulary, root: int, slot: int) -> int:
    """The slot may also be below the root of another heap. Its descendants then join this one."""
    descendants = without_root(nodes, names, slot)
    if slot == root:
        return descendants
    previous, sibling = nodes[slot].previous, nodes[slot].sibling
    if nodes[previous].child == slot:
        nodes[previous].child = sibling
    else:
        nodes[previous].sibling = sibling
    nodes[sibling].previous = previous
    return meld(nodes, names, root, descendants)


@inline
def without_root(nodes: Records, names: Vocabulary, root: int) -> int:
    """Meld the children in pairs from the left, then the pairs from the right."""
    pairs = NO_SLOT
    left = nodes[root].child
    while left != NO_SLOT:
        right = nodes[left].sibling
        following = NO_SLOT if right == NO_SLOT else nodes[right].sibling
        pair = meld(nodes, names, left, right)
        nodes[pair].sibling = pairs
        pairs, left = pair, following
    rest = NO_SLOT
    while pairs != NO_SLOT:
        pair, pairs = pairs, nodes[pairs].sibling
        rest = meld(nodes, names, rest, pair)
    return rest
