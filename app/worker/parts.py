"""Cutting a large call into parts, between which other calls get their turn."""

import math
import time

from app.errors import InvalidInput, StoreFull, TooLarge, Unavailable
from app.worker.calls import ITEM_BYTES, AnyCall, FeedbackCall, OtherStyle
from app.worker.replica import Replica

# Long parts learn a fifth faster, but hold Redis and the model for longer. So parts are short
# while the worker also gets small calls, whose senders are waiting for an answer.
_LONG_PART, _SHORT_PART = 500, 100  # items
_SMALL_CALL = 10
_RECENT_SECONDS = 5.0
PART_BYTES = 1_000_000

# Where one label can take milliseconds, parts are sized by the time that the latest ones took.
_PART_SECONDS = 0.01
_FIRST_LONG_ROUNDS = 4


class SmallCalls:
    """Whether any model of a worker has lately had a small call."""

    def __init__(self) -> None:
        self._latest = -math.inf

    def note(self, call: AnyCall) -> None:
        if len(call.row_sizes) <= _SMALL_CALL:
            self._latest = time.monotonic()

    @property
    def are_recent(self) -> bool:
        return time.monotonic() - self._latest < _RECENT_SECONDS


class PartSizer:
    def __init__(self, replica: Replica, small_calls: SmallCalls) -> None:
        self._small_calls = small_calls
        self._replica = replica
        self._long_rounds = _FIRST_LONG_ROUNDS

    def may_cut(self, call: AnyCall) -> bool:
        """Until the model is loaded, it is not known how long its labels take."""
        if isinstance(call, FeedbackCall) and not self._replica.model:
            return len(call.row_sizes) > _FIRST_LONG_ROUNDS
        return self.end_of_part(call, 0) < len(call.row_sizes)

    def end_of_part(self, call: AnyCall, start: int) -> int:
        """The index after the last item of the part that begins at `start`."""
        sizes = call.row_sizes
        if len(sizes) - start <= 1:
            return len(sizes)
        most = _SHORT_PART if self._small_calls.are_recent else _LONG_PART
        if isinstance(call, FeedbackCall) and self._has_long_rounds:
            most = min(most, self._long_rounds)
        stop = min(start + most, len(sizes))
        while (
            stop > start + 1 and sum(sizes[start:stop]) + ITEM_BYTES * (stop - start) > PART_BYTES
        ):
            stop = (start + stop + 1) // 2
        return stop

    def observe(self, labels: int, seconds: float) -> None:
        """Note how long some labels took to learn."""
        if labels and self._has_long_rounds:
            self._long_rounds = max(
                round(min(labels * _PART_SECONDS / seconds, 2 * self._long_rounds, _LONG_PART)), 1
            )

    @property
    def _has_long_rounds(self) -> bool:
        return bool(self._replica.model and self._replica.model.has_long_rounds)


def after_first_parts(error: BaseException, stored: int) -> BaseException:
    """The error of a part as that of its whole call, of which so many items were `stored`.

    A refusal says that nothing was stored, so the sender would repeat those items.
    """
    if not (stored and isinstance(error, StoreFull | InvalidInput | TooLarge | OtherStyle)):
        return error
    cause = "the store became full" if isinstance(error, StoreFull) else "the model was changed"
    return Unavailable(f"Only the first {stored:,} items were stored, because {cause}.")
