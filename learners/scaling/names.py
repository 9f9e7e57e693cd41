"""Feature names that have a special meaning to the scaler.

Flattening escapes any user's name that starts with a backslash or `word:`, so none can collide.
"""

import numpy as np

from learners.kernels.jit import inline
from learners.sparse.rows import Names

INTERCEPT = "\\intercept"
SENTINEL_PREFIX = "\\sentinel:"  # followed by the number's name, "=" and the sentinel
CODES_PREFIX = "\\codes:"  # followed by a field, whose numeric strings were taken for categories
WORD_PREFIX = "word:"  # such a feature is a count, however common it is

_WORD_PREFIX = np.frombuffer(WORD_PREFIX.encode(), np.uint8)
_BACKSLASH = ord("\\")


def sentinel_name(field: bytes, value: float | None) -> bytes:
    """Return the name of a sentinel's category, or for None that of the field's wild values."""
    shown = "wild" if value is None else repr(value + 0.0).removesuffix(".0")
    return b"%s%s=%s" % (SENTINEL_PREFIX.encode(), field, shown.encode())


@inline
def is_reserved(names: Names, column: int) -> bool:
    """Whether the scaler made the name, as that of the intercept or of a sentinel."""
    start = names.starts[column]
    if names.text[start] != _BACKSLASH:
        return False
    return bool(names.text[start + 1] != _BACKSLASH and names.text[start + 1] != _WORD_PREFIX[0])


@inline
def is_word(names: Names, column: int) -> bool:
    # A shorter name differs at its terminator.
    start, matched = names.starts[column], 0
    while matched < len(_WORD_PREFIX) and names.text[start + matched] == _WORD_PREFIX[matched]:
        matched += 1
    return matched == len(_WORD_PREFIX)
