"""Cutting a large call into parts, between which other calls get their turn."""

from app.errors import InvalidInput, StoreFull, TooLarge, Unavailable
from app.worker.calls import ITEM_BYTES, AnyCall, FeedbackCall, OtherStyle
from app.worker.replica import Replica

# A part takes some milliseconds to store and to learn, of which little is a fixed cost.
PART_BYTES = 500_000
_PART_ITEMS = 250

# Where one label can take milliseconds, parts are sized by the time that the latest ones took.
_PART_SECONDS = 0.01
_FIRST_LONG_ROUNDS = 4


class PartSizer:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._long_rounds = _FIRST_LONG_ROUNDS

    def end_of_part(self, call: AnyCall, start: int) -> int:
        """The index after the last item of the part that begins at `start`."""
        sizes, most = call.row_sizes, _PART_ITEMS
        if len(sizes) - start <= 1:
            return len(sizes)
        model = self._replica.model
        if isinstance(call, FeedbackCall) and model and model.has_long_rounds:
            most = min(most, self._long_rounds)
        stop = min(start + most, len(sizes))
        while (
            stop > start + 1 and sum(sizes[start:stop]) + ITEM_BYTES * (stop - start) > PART_BYTES
        ):
            stop = (start + stop + 1) // 2
        return stop

    def observe(self, labels: int, seconds: float) -> None:
        """Note how long some labels took to learn."""
        if labels:
            self._long_rounds = max(
                round(min(labels * _PART_SECONDS / seconds, 2 * self._long_rounds, _PART_ITEMS)), 1
            )


def after_first_parts(error: BaseException, stored: int) -> BaseException:
    """The error of a part as that of its whole call, of which so many items were `stored`.

    A refusal says that nothing was stored, so the sender would repeat those items.
    """
    if not (stored and isinstance(error, StoreFull | InvalidInput | TooLarge | OtherStyle)):
        return error
    cause = "the store became full" if isinstance(error, StoreFull) else "the model was changed"
    return Unavailable(f"Only the first {stored:,} items were stored, because {cause}.")
