"""What a group of calls will write in one commit, and their replies afterwards."""

from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice
from typing import Any

from app.errors import InvalidInput, ServiceError, TooLarge
from app.model.events import OwnEvents
from app.model.marking import Marker
from app.model.model import LabelResult, Model
from app.model.records import Served
from app.store.protocol import Label, Outcome, Remember, Status, needs_room
from app.worker.calls import AnyCall, CallResult, OtherStyle, PredictCall
from learners.sparse.rows import PackedRow

Writes = Sequence[Remember | Label]
Replies = dict[AnyCall, list[Any] | Exception]


class Plan:
    """What some calls will write, and which of them are refused."""

    def __init__(
        self, model: Model, calls: list[AnyCall], predictions: int, marker: Marker | None
    ) -> None:
        self.spec = model.spec
        self._marker, self._given = marker, list[Served]()
        self.writes_by_call: dict[AnyCall, Writes] = {}
        self.refusals: Replies = {}
        for call in calls:
            try:
                call.check_before_commit(model)
            except (OtherStyle, TooLarge, InvalidInput) as error:
                self.refusals[call] = error
        calls = [call for call in calls if call not in self.refusals]
        self.has_predictions = any(isinstance(call, PredictCall) for call in calls)
        rows = [call.remembered_rows for call in calls]
        remembered = _scored(model, rows, marker, may_sample=True)
        self._remembered = dict(zip(calls, remembered, strict=True))
        for serial, prediction in enumerate(chain.from_iterable(remembered), predictions + 1):
            prediction.serial = serial
        for call, served in self._remembered.items():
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
        self,
        model: Model,
        outcomes: list[Outcome],
        results: dict[int, LabelResult],
        marker: Marker | None,
    ) -> Replies:
        """Replies for all calls but those with outdated predictions, which go round again."""
        replies: Replies = {}
        rows = [call.unremembered_rows for call in self.writes_by_call]
        unremembered = _scored(model, rows, marker, may_sample=False)
        for (call, own), served in zip(self._by_call(outcomes), unremembered, strict=True):
            statuses = [outcome.status for outcome in own]
            if Status.OUTDATED in statuses:
                continue
            try:
                replies[call] = call.answers(model, CallResult(own, served, results))
            except ServiceError as error:
                replies[call] = error
            if marker:
                is_new = [status is Status.REMEMBERED for status in statuses]
                stored = compress(self._remembered[call], is_new) if marker is self._marker else ()
                self._given += [*stored, *served]
        self._marker = marker
        return replies

    def note_given(self) -> None:
        """After `answer`, and on the event loop, where the marker is also shared."""
        if self._marker and self._given:
            self._marker.note(self._given)

    def _by_call(self, outcomes: list[Outcome]) -> Iterator[tuple[AnyCall, list[Outcome]]]:
        remaining = iter(outcomes)
        for call, writes in self.writes_by_call.items():
            yield call, list(islice(remaining, len(writes)))


def _scored(
    model: Model,
    rows_by_call: list[Sequence[PackedRow]],
    marker: Marker | None,
    *,
    may_sample: bool,
) -> list[list[Served]]:
    """All at once, since entering the kernels costs as much as ten rows."""
    served = model.predict([row for rows in rows_by_call for row in rows])
    if marker and served:
        marker.mark(model, served, may_sample=may_sample)
    remaining = iter(served)
    return [list(islice(remaining, len(rows))) for rows in rows_by_call]
