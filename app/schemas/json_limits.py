"""Limits on the structure of JSON, checked before parsing can stall the worker or fill memory."""

import numpy as np

from app import limits
from learners.kernels.arrays import Bytes, Integers
from learners.kernels.jit import kernel

_DEEPEST = 1024  # the parsers give up at a smaller depth
_QUOTE, _BACKSLASH, _COMMA, _OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b'"\\,{}[]'


def check(json: bytes) -> None:
    """Refuse JSON with too many containers, or too many members in one. It need not be valid."""
    if len(json) > 2 * limits.MEMBERS:  # a shorter body cannot pass either limit
        containers, widest = measure(json)
        limits.check(widest, limits.MEMBERS, "members in one object or array")
        limits.check(containers, limits.OBJECTS_AND_ARRAYS, "objects and arrays in a body")


def measure(json: bytes) -> tuple[int, int]:
    r"""Return the number of objects and arrays, and the most members that any of them has.

    >>> measure(rb'{"a": [1, [2, 3], 4], "b": "\\", "c\"[,,,": {}, "d": 0}')
    (4, 4)
    """
    return _measure(np.frombuffer(json, np.uint8), np.zeros(_DEEPEST + 1, np.int64))


@kernel
def _measure(json: Bytes, members: Integers) -> tuple[int, int]:
    """`members` has a count for each level that is open."""
    at = depth = containers = widest = 0
    while at < len(json):
        byte = json[at]
        if byte == _QUOTE:
            at += 1
            while at < len(json) and json[at] != _QUOTE:
                at += 2 if json[at] == _BACKSLASH else 1
        elif byte == _COMMA:
            members[depth] += 1
            widest = max(widest, members[depth])
        elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
            containers, depth = containers + 1, min(depth + 1, _DEEPEST)
            members[depth] = 1
        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            depth = max(depth - 1, 0)
        at += 1
    return containers, widest
