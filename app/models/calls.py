"""Calls of predict and feedback: what each writes to the store, and how it reads the outcome."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from app.errors import (
    IdConflict,
    InvalidInput,
    LabelConflict,
    ServiceError,
    UnknownId,
    quoted,
)
from app.models.answers import Feedback, Id, Prediction
from app.models.classes import Spelling
from app.models.model import Lesson, Model
from app.models.records import Labelled, Served, seal, unseal
from app.store.protocol import Label, Outcome, Remember, Status
from learners.rows import PackedRow

Answer = TypeVar("Answer")

# What an item costs beside its instance, in the bytes of an instance that would cost as much.
_ITEM_BYTES = 200


class PredictItem(NamedTuple):
    id: Id | None
    row: PackedRow
    remember: bool = True


class FeedbackItem(NamedTuple):
    id: Id | None
    row: PackedRow | None
    label: Spelling


class Call(ABC, Generic[Answer]):
    """One request. Its items succeed or fail one by one, unless the whole call is refused."""

    def __init__(self, name: str, rows: Sequence[PackedRow | None]) -> None:
        self.name = name
        self.nbytes = sum(_ITEM_BYTES + (row.nbytes if row else 0) for row in rows)
        self.reply: asyncio.Future[list[Answer | ServiceError]] = asyncio.Future()

    @abstractmethod
    def writes(self, model: Model) -> Sequence[Remember | Label]:
        """What to store. This may be asked again, of a later model. Raises `InvalidInput`."""

    @abstractmethod
    def answers(
        self, model: Model, outcomes: Sequence[Outcome], lessons: dict[int, Lesson]
    ) -> list[Answer | ServiceError]:
        """Given the outcome of each write, and the model as the commit left it."""


AnyCall = Call[Any]


class PredictCall(Call[Prediction]):
    def __init__(self, name: str, items: Sequence[PredictItem]) -> None:
        super().__init__(name, [item.row for item in items])
        self._items = [
            item._replace(id=secrets.token_hex(16)) if item.remember and item.id is None else item
            for item in items
        ]
        self._remembered = [item for item in self._items if item.remember]
        self._served: list[Served] = []

    def writes(self, model: Model) -> list[Remember]:
        self._served = model.predict([item.row for item in self._remembered])
        return [
            Remember(str(item.id), seal(served))
            for item, served in zip(self._remembered, self._served, strict=True)
        ]

    def answers(
        self, model: Model, outcomes: Sequence[Outcome], lessons: dict[int, Lesson]
    ) -> list[Prediction | ServiceError]:
        stored = zip(self._served, outcomes, strict=True)
        # What is not stored is scored only now, when the model is known to be current.
        passing = iter(model.predict([item.row for item in self._items if not item.remember]))
        return [
            self._of_stored(model, item, *next(stored))
            if item.remember
            else self._prediction(model, None, next(passing))
            for item in self._items
        ]

    def _of_stored(
        self, model: Model, item: PredictItem, served: Served, outcome: Outcome
    ) -> Prediction | ServiceError:
        if outcome.status is Status.LABELLED:
            return IdConflict(f"The id {quoted(item.id)} is already labelled. Use a new id.")
        if outcome.status is Status.PENDING:
            served = unseal(outcome.prediction, Served)
            if served.row.to_dict() != item.row.to_dict():
                return IdConflict(f"The id {quoted(item.id)} has another instance. Use a new id.")
        return self._prediction(model, item.id, served)

    def _prediction(self, model: Model, id: Id | None, served: Served) -> Prediction:
        probabilities = {
            key: served.probability if index == model.positive else 1 - served.probability
            for index, key in enumerate(model.classes.keys)
        }
        answer = model.classes.values[served.answer]
        return Prediction(self.name, id, answer, served.score, probabilities, served.revision)


class FeedbackCall(Call[Feedback]):
    def __init__(self, name: str, items: Sequence[FeedbackItem], *, is_batch: bool) -> None:
        super().__init__(name, [item.row for item in items])
        self._items = items
        self._is_batch = is_batch

    def writes(self, model: Model) -> list[Label]:
        labels = []
        for index, (id, row, spelling) in enumerate(self._items):
            try:
                label = model.classes.index(spelling)
            except InvalidInput as error:
                raise error.at(f"items[{index}]") if self._is_batch else error from None
            key = None if id is None else str(id)
            labels.append(Label(key, str(label), seal(Labelled(label, row)), row is None))
        return labels

    def answers(
        self, model: Model, outcomes: Sequence[Outcome], lessons: dict[int, Lesson]
    ) -> list[Feedback | ServiceError]:
        return [
            self._feedback(model, item.id, outcome, lessons)
            for item, outcome in zip(self._items, outcomes, strict=True)
        ]

    def _feedback(
        self, model: Model, id: Id | None, outcome: Outcome, lessons: dict[int, Lesson]
    ) -> Feedback | ServiceError:
        match outcome.status:
            case Status.APPENDED if outcome.position in lessons:
                correct, nonzeros, drift = lessons[outcome.position]
                return Feedback(
                    self.name, id, "learned", correct, outcome.position, nonzeros, drift
                )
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
                    f"The id {quoted(id)} was already given another label. To teach this one too, "
                    "send the instance under a new id."
                )
            case _:
                return UnknownId(
                    f"No prediction is waiting under the id {quoted(id)}: it is unknown, expired "
                    "or was evicted. Send the instance with the label."
                )
