"""Cutting the items of a large batch into slices, so that no decoder call holds the GIL long."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from learners.kernels.arrays import Bytes, Integers
from learners.kernels.jit import kernel

SLICE_BYTES = 1_000_000  # about two milliseconds of decoding

_QUOTE, _BACKSLASH, _COMMA, _OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b'"\\,{}[]'


def slices(json: bytes, slice_bytes: int) -> Iterator[bytes]:
    """Yield copies of an object that has one array, each with the next slice of that array.

    Any other JSON is yielded whole. The input need not be valid: if it is not, then either some
    copy is not valid, or some copy of several has an empty array.

    >>> list(slices(b'{"a": [10,20,30], "b": 0}', 4))
    [b'{"a": [10,20], "b": 0}', b'{"a": [30], "b": 0}']
    """
    cuts = np.empty(len(json) // slice_bytes + 2, np.int64)
    found = cuts[: _find_cuts(np.frombuffer(json, np.uint8), slice_bytes, cuts)].tolist()
    # Much text around the array would be decoded again with every slice.
    if len(found) <= 2 or len(json) - (found[-1] - found[0]) > max(slice_bytes, 1000):
        yield json
        return
    view = memoryview(json)
    for before, after in pairwise(found):
        yield b"".join([view[: found[0] + 1], view[before + 1 : after], view[found[-1] :]])


def precompile() -> None:
    next(slices(b"{}", SLICE_BYTES))


@kernel
def _find_cuts(json: Bytes, slice_bytes: int, cuts: Integers) -> int:
    """Write the positions of the array's two brackets, and between them of the commas to cut at.

    Returns how many there are, or 0 unless the array is the only container among the members.
    """
    at = depth = count = 0
    is_closed = False
    while at < len(json):
        byte = json[at]
        if byte == _QUOTE:
            at += 1
            while at < len(json) and json[at] != _QUOTE:
                at += 2 if json[at] == _BACKSLASH else 1
        elif byte == _COMMA:
            if depth == 2 and at - cuts[count - 1] >= slice_bytes:
                cuts[count], count = at, count + 1
        elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
            depth += 1
            if depth == 2:
                if count or byte == _OPEN_OBJECT:
                    return 0
                cuts[0], count = at, 1
        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            if depth == 2:
                cuts[count], count, is_closed = at, count + 1, True
            depth -= 1
        at += 1
    return count if is_closed else 0
