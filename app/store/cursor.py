"""A place in a model's log."""

from typing import NamedTuple


class StaleCursor(Exception):
    """The cursor is not on the log: the model was made anew, or its log rewound or was trimmed.

    Or the model has been rebuilt, and the copy at the cursor is from before that.
    """


class Cursor(NamedTuple):
    incarnation: str  # new at each creation
    position: int = 0  # events so far
    chain: str = ""  # a hash of all of them
