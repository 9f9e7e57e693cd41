"""Hashing and comparing runs of bytes, eight at a time.

Most names fit in one or two such words, and a loop over their bytes is often mispredicted.
"""

import numpy as np

from learners.kernels.arrays import Bytes
from learners.kernels.jit import inline
from learners.kernels.memory_access import eight_bytes

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ALL_ONES = np.uint64(2**64 - 1)


@inline
def hash_of(text: Bytes, start: int, length: int, seed: np.uint64) -> int:
    """Return a 32-bit hash. A secret seed keeps senders from choosing names that collide."""
    mixed = seed
    for offset in range(0, length, 8):
        mixed ^= _word(text, start + offset, length - offset)
        # Twice, since a change of the top bit passes through one product whatever the seed.
        for _ in range(2):
            mixed *= _MIXER
            mixed ^= mixed >> np.uint64(32)
    return int(np.int64(mixed >> np.uint64(32)))


@inline
def are_equal(text: Bytes, start: int, other_text: Bytes, other_start: int, length: int) -> bool:
    for offset in range(0, length, 8):
        left = length - offset
        if _word(text, start + offset, left) != _word(other_text, other_start + offset, left):
            return False
    return True


@inline
def _word(text: Bytes, start: int, length: int) -> np.uint64:
    """The next eight bytes, with zeros for those past `length`."""
    word = np.uint64(0)
    if start + 8 <= len(text):
        word = eight_bytes(text, start)
    else:
        for offset in range(len(text) - start):
            word |= np.uint64(text[start + offset]) << np.uint64(8 * offset)
    return word & _ALL_ONES >> np.uint64(64 - 8 * min(length, 8))
