"""What a group of calls will write in one commit, and their replies afterwards."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from app.errors import InvalidInput, ServiceError, TooLarge
from app.model.events import OwnEvents
from app.model.model import LabelResult, Model
from app.model.records import Served
from app.store.protocol import Label, Outcome, Remember, Status, needs_room
from app.worker.calls import AnyCall, CallResult, OtherStyle
from learners.sparse.rows import PackedRow

Writes = Sequence[Remember | Label]
Replies = dict[AnyCall, list[Any] | Exception]


class Plan:
    """What some calls will write, and which of them are refused."""

    def __init__(self, model: Model, calls: list[AnyCall], predictions: int) -> None:
        self.spec = model.spec
        self.writes_by_call: dict[AnyCall, Writes] = {}
        self.refusals: Replies = {}
        for call in calls:
            try:
                call.check_before_commit(model)
            except (OtherStyle, TooLarge, InvalidInput) as error:
                self.refusals[call] = error
        calls = [call for call in calls if call not in self.refusals]
        remembered = _scored(model, [call.remembered_rows for call in calls])
        for serial, prediction in enumerate(chain.from_iterable(remembered), predictions + 1):
            prediction.serial = serial
        for call, served in zip(calls, remembered, strict=True):
            self.writes_by_call[call] = call.writes(model, served)
        self.writes = [write for own in self.writes_by_call.values() for write in own]

    def in_need_of_room(self) -> list[AnyCall]:
        """The calls to refuse when the store is full. The others may pass without them."""
        writing = {call: own for call, own in self.writes_by_call.items() if own}
        return [call for call, own in writing.items() if needs_room(own)] or list(writing)

    def own_events(self, outcomes: list[Outcome] | None) -> OwnEvents:
        return {
            outcome.position: event
            for call, own in self._by_call(outcomes or [])
            for outcome, event in zip(own, call.events, strict=False)
            if outcome.position
        }

    def answer(
        self, model: Model, outcomes: list[Outcome], results: dict[int, LabelResult]
    ) -> Replies:
        """Replies for all calls but those with outdated predictions, which go round again."""
        replies: Replies = {}
        unremembered = _scored(model, [call.unremembered_rows for call in self.writes_by_call])
        for (call, own), served in zip(self._by_call(outcomes), unremembered, strict=True):
            if Status.OUTDATED not in [outcome.status for outcome in own]:
                try:
                    replies[call] = call.answers(model, CallResult(own, served, results))
                except ServiceError as error:
                    replies[call] = error
        return replies

    def _by_call(self, outcomes: list[Outcome]) -> Iterator[tuple[AnyCall, list[Outcome]]]:
        remaining = iter(outcomes)
        for call, writes in self.writes_by_call.items():
            yield call, list(islice(remaining, len(writes)))


def _scored(model: Model, rows_by_call: list[Sequence[PackedRow]]) -> list[list[Served]]:
    """All at once, since entering the kernels costs as much as ten rows."""
    served = iter(model.predict([row for rows in rows_by_call for row in rows]))
    return [list(islice(served, len(rows))) for rows in rows_by_call]
