"""A hash table with linear probing, in which kernels look for the names that they have seen."""

import secrets

import numpy as np

from learners.kernels import hashing
from learners.kernels.arrays import Bytes, Integers
from learners.kernels.jit import inline

# Secret, so that a sender cannot choose names that collide. Kernels take it as an argument,
# because a global would be frozen into their cached code.
SEED = secrets.randbits(62)


def allocate(names: int) -> Integers:
    """Memory for a table of up to that many names. A kernel calls `clear` before each use."""
    return np.empty(1 << names.bit_length(), np.int64)


@inline
def clear(memory: Integers, names: int) -> int:
    """Empty the start of `memory` for a table, and return its size: a power of two over `names`."""
    size = 1
    while size <= names:
        size *= 2
    memory[:size].fill(0)
    return size


@inline
def find_or_add(table: Integers, seed: int, text: Bytes, start: int, end: int, new: int) -> int:
    """Return the index of the name `text[start:end]`, adding it as `new` if it is absent.

    The name must include a terminator, because an entry holds only its start and its index.
    """
    slot = hashing.hash_of(text, start, end - start, np.uint64(seed)) & (len(table) - 1)
    while table[slot]:
        if hashing.are_equal(text, table[slot] >> 32, text, start, end - start):
            return int(table[slot] & 0xFFFFFFFF) - 1
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = start << 32 | new + 1
    return new
