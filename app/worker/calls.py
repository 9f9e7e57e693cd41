"""Calls of predict and feedback: what each writes to the store, and how it reads the outcome."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from app import limits
from app.errors import (
    IdConflict,
    InvalidInput,
    LabelConflict,
    NotKept,
    ServiceError,
    UnknownId,
    quoted,
)
from app.features.flattening import Style
from app.model.chances import best_classes
from app.model.kept import LabelNote, flattened, prediction_note
from app.model.model import LabelResult, Model
from app.model.records import Labelled, OtherRow, Served, decode_record, encode_record
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.replies import (
    Explanation,
    Feedback,
    Id,
    Prediction,
    RankedClass,
)
from app.store.protocol import Footprint, Label, Outcome, Remember, Status
from learners.sparse.rows import PackedRow

Answer = TypeVar("Answer")
Items = Sequence[PredictItem | FeedbackItem]

# What an item costs beside its instance, in the bytes of an instance that would cost as much.
ITEM_BYTES = 200
_EXPLANATION_BYTES = 3000


class OtherStyle(Exception):
    """The items were flattened in a style that is not the model's, or lack its challenger's
    meanings. Nothing was stored.
    """

    def __init__(self, style: Style) -> None:
        self.style = style


class CallResult(msgspec.Struct, gc=False):
    """What a commit came to, for one of its calls."""

    outcomes: Sequence[Outcome]  # of each write
    served: Sequence[Served]  # for each unremembered row
    labels: dict[int, LabelResult]  # by position


class Call(ABC, Generic[Answer]):
    """One request. Its items succeed or fail one by one, unless the whole call is refused."""

    # The queue scores these with those of the other calls: before the commit, and after it.
    remembered_rows: Sequence[PackedRow] = ()
    unremembered_rows: Sequence[PackedRow] = ()

    events: Sequence[Labelled] = ()  # of its latest `writes`, if those are labels

    # Only for a part of a large call.
    whole: "Call[Answer] | None" = None
    is_continuation = False

    # Only for the whole of such parts.
    had_room = False  # for one of them, so the rest are stored even if the store is then full
    _incarnation = ""  # of the model that took the first

    def __init__(self, name: str, items: Items, style: Style) -> None:
        self.name, rows = name, [item.row for item in items]
        self.row_sizes = [row.nbytes if row else 0 for row in rows]
        self.nbytes = ITEM_BYTES * len(rows) + sum(self.row_sizes)
        self._style, self._has_rows, self._all_items = style, any(rows), items
        self.reply: asyncio.Future[list[Answer | ServiceError]] = asyncio.Future()

    def check(self, model: Model) -> None:
        """Raise if the model refuses the whole call."""
        if self._has_rows and self._style != model.spec.style:
            raise OtherStyle(model.spec.style)
        if (own := model.spec.challenger) and own.encoder and _lack(self._all_items, own.encoder):
            raise OtherStyle(model.spec.style)
        limits.check_for_classes(self.row_sizes, model.vectors)

    def check_before_commit(self, model: Model) -> None:
        """The first part stands for the whole call, and the others must meet the same model."""
        if self.whole and not self.is_continuation:
            self.whole._incarnation = model.cursor.incarnation
            self.whole.check(model)
        elif self.whole and self.whole._incarnation != model.cursor.incarnation:
            raise InvalidInput(f"'{self.name}' was deleted and created again.")
        else:
            self.check(model)

    def part(self, start: int, stop: int) -> "Call[Answer]":
        part = self._of_items(slice(start, stop))
        part.whole, part.is_continuation = self, start > 0
        return part

    @abstractmethod
    def _of_items(self, items: slice) -> "Call[Answer]": ...

    @abstractmethod
    def writes(self, model: Model, served: Sequence[Served]) -> Sequence[Remember | Label]:
        """What to store. The call has passed `check`, and may be asked again with a later model."""

    @abstractmethod
    def answers(self, model: Model, result: CallResult) -> list[Answer | ServiceError]:
        """Given the model as the commit left it."""


AnyCall = Call[Any]


def _lack(items: Items, encoder: str) -> bool:
    return any(item.sent and item.text and encoder not in (item.meanings or ()) for item in items)


def _other_rows(model: Model, items: Items) -> list[OtherRow | None]:
    """Their texts are encoded already, since the model's queue waits for this."""
    if not (style := model.spec.challenger_style):
        return [None] * len(items)
    rows = flattened([item.sent for item in items if item.sent], style.without_encoder)
    others = list[OtherRow | None]()
    for item in items:
        row = next(rows) if item.sent else None
        if row and style.encoder and item.meanings:
            row = row._replace(meaning=item.meanings[style.encoder])
        others.append((style, row) if row else None)
    return others


class _Decided(msgspec.Struct, gc=False):
    served: Served
    explanation: Explanation | None


def _decide(model: Model, item: PredictItem, served: Served) -> _Decided:
    return _Decided(served, model.explain(served) if item.explain else None)


class PredictCall(Call[Prediction]):
    def __init__(self, name: str, items: Sequence[PredictItem], style: Style) -> None:
        super().__init__(name, items, style)
        self.nbytes += _EXPLANATION_BYTES * sum(item.explain for item in items)
        self._items = [
            replace(item, id=secrets.token_hex(16)) if item.remember and item.id is None else item
            for item in items
        ]
        self._remembered = [item for item in self._items if item.remember]
        self._decided: list[_Decided] = []
        self.remembered_rows = [item.row for item in self._remembered]
        # What is not stored is scored only when the model is known to be current.
        self.unremembered_rows = [item.row for item in items if not item.remember]

    @property
    def footprint(self) -> int:
        """About what its predictions will take in the store."""
        id_bytes = sum(len(str(item.id).encode()) for item in self._remembered)
        with_notes = 2 * self.nbytes  # an instance as it was sent is seldom larger than its row
        return Footprint.of(len(self._remembered), id_bytes, with_notes, 0).waiting

    def check(self, model: Model) -> None:
        super().check(model)
        probabilities = sum(item.top_k or len(model.spec.classes) for item in self._items)
        limits.check(probabilities, limits.PROBABILITIES, "probabilities in a reply")

    def _of_items(self, items: slice) -> "PredictCall":
        return PredictCall(self.name, self._items[items], self._style)

    def writes(self, model: Model, served: Sequence[Served]) -> list[Remember]:
        self._decided = [
            _decide(model, *pair) for pair in zip(self._remembered, served, strict=True)
        ]
        writes = []
        others = _other_rows(model, self._remembered)
        for item, own, other_row in zip(self._remembered, served, others, strict=True):
            own.other_row = other_row
            id, sent = str(item.id), model.spec.max_examples and item.sent
            note = prediction_note(id, sent, own) if sent else b""
            writes.append(Remember(id, encode_record(own), note, own.is_for_review))
        return writes

    def answers(self, model: Model, result: CallResult) -> list[Prediction | ServiceError]:
        stored, unremembered = zip(self._decided, result.outcomes, strict=True), iter(result.served)
        return [
            self._of_stored(model, item, *next(stored))
            if item.remember
            else self._prediction(model, None, item, _decide(model, item, next(unremembered)))
            for item in self._items
        ]

    def _of_stored(
        self, model: Model, item: PredictItem, decided: _Decided, outcome: Outcome
    ) -> Prediction | ServiceError:
        if outcome.status is Status.LABELLED:
            return IdConflict(f"The id {quoted(item.id)} is already labelled. Use a new id.")
        if outcome.status is Status.PENDING:
            first = decode_record(outcome.prediction, Served)
            rows = [first.row, first.other_row[1]] if first.other_row else [first.row]
            if item.row.to_dict() not in map(PackedRow.to_dict, rows):
                return IdConflict(f"The id {quoted(item.id)} has another instance. Use a new id.")
            decided = _decide(model, item, model.merges.served(first))
        return self._prediction(model, item.id, item, decided)

    def _prediction(
        self, model: Model, id: Id | None, item: PredictItem, decided: _Decided
    ) -> Prediction:
        served, (keys, values) = decided.served, (model.classes.keys, model.classes.values)
        if item.top_k:
            best = best_classes(served.probabilities, item.top_k)
            probabilities = {keys[number]: chance for number, chance in best}
        else:
            chances = zip(keys, served.probabilities, strict=False)  # a class may be newer
            probabilities = {key: chance for key, chance in chances if chance is not None}
        answer = values[served.answer]
        reply = Prediction(self.name, id, answer, served.score, probabilities, served.revision)
        if item.top_k:
            reply.top = [RankedClass(values[number], chance) for number, chance in best]
        if review := served.review:
            reply.review = review.is_wanted
            reply.flagged = UNSET if review.flagged is None else review.flagged
            reply.unsure = UNSET if review.unsure is None else review.unsure
        if decided.explanation:
            reply.explanation = decided.explanation
        return reply


class FeedbackCall(Call[Feedback]):
    def __init__(
        self, name: str, items: Sequence[FeedbackItem], style: Style, *, is_batch: bool
    ) -> None:
        super().__init__(name, items, style)
        self._items = items
        self._is_batch = is_batch

    def check(self, model: Model) -> None:
        super().check(model)
        amended = set[str]()
        for index, item in enumerate(self._items):
            try:
                model.classes.index(item.label)
                if item.weight and not item.is_from_archive:
                    model.spec.check_row_weight(item.weight)
                if item.amend:
                    _add_amended(item.id, amended)
            except InvalidInput as error:
                raise error.at(f"items[{index}]") if self._is_batch else error from None

    def _of_items(self, items: slice) -> "FeedbackCall":
        return FeedbackCall(self.name, self._items[items], self._style, is_batch=self._is_batch)

    def writes(self, model: Model, served: Sequence[Served]) -> list[Label]:
        items, index_of, keeps = self._items, model.classes.index, model.spec.max_examples > 0
        self.events = [
            Labelled(index_of(item.label), item.row, item.weight or 1.0, other_row)
            for item, other_row in zip(items, _other_rows(model, items), strict=True)
        ]
        return [
            Label(
                id := None if item.id is None else str(item.id),
                event.label,
                encode_record(event),
                item.row is None,
                item.amend,
                _note_of(id, item) if keeps else b"",
                item.is_from_archive,
                item.is_new_version,
            )
            for item, event in zip(items, self.events, strict=True)
        ]

    def answers(self, model: Model, result: CallResult) -> list[Feedback | ServiceError]:
        name, learned, pairs = (
            self.name,
            result.labels,
            zip(self._items, result.outcomes, strict=True),
        )
        return [
            Feedback(
                name, item.id, own.status, own.was_correct, at, own.nonzero_weights, own.drift_state
            )
            if (own := learned.get(at := outcome.position))
            else self._not_learned(model, item, outcome)
            for item, outcome in pairs
        ]

    def _not_learned(
        self, model: Model, item: FeedbackItem, outcome: Outcome
    ) -> Feedback | ServiceError:
        id = item.id
        status, merged = outcome.status, model.merges.label
        if status is Status.CONFLICT and merged(outcome.label) == merged(
            model.classes.index(item.label)
        ):
            status = Status.DUPLICATE
        match status:
            case Status.APPENDED:
                return UnknownId(
                    f"The prediction {quoted(id)} was damaged in the store, and its label was not "
                    "learned. Send the instance with the label, under a new id."
                )
            case Status.DUPLICATE:
                now = model.cursor.position, model.learner.nonzero_weights, model.drift_state
                return Feedback(self.name, id, "duplicate", None, *now)
            case Status.CONFLICT:
                return LabelConflict(
                    f"The id {quoted(id)} was already given another label. To change it, send "
                    '"amend": true.'
                )
            case _ if item.amend:
                return NotKept(
                    f"No example is kept under the id {quoted(id)}. To amend its label, send its "
                    "instance again."
                )
            case _:
                return _unknown(id, outcome.reach / 1e6, model.spec.label_ttl_seconds)


def _note_of(id: str | None, item: FeedbackItem) -> bytes:
    if item.row and not item.sent:
        return b""
    is_blank = item.row is not None and not item.row.values
    return encode_record(LabelNote(id, item.weight or 1.0, item.sent, is_blank, item.versions))


def _add_amended(id: Id | None, amended: set[str]) -> None:
    if str(id) in amended:  # a resend would learn both again
        raise InvalidInput(f"The id {quoted(id)} is amended twice. Send only the last.")
    amended.add(str(id))


def _unknown(id: Id | None, reach_seconds: float, ttl_seconds: float) -> UnknownId:
    reach = f"The model remembers those of the last {_span(reach_seconds)}"
    if reach_seconds < round(ttl_seconds, 6):
        reach += f", and not {_span(ttl_seconds)}, since older ones were evicted: see its events"
    return UnknownId(
        f"No prediction is waiting under the id {quoted(id)}. {reach}. Send the instance with the "
        "label."
    )


def _span(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "seconds")
    return f"{seconds / units.get(unit, 1):.4g} {unit}"
