"""A hosted model without a store or HTTP, given the events that a store would give it."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import msgspec
import numpy as np

from app.features.json_rows import featurize_json
from app.model.events import Example
from app.model.model import Model
from app.model.records import Served
from app.schemas.spec import Spec
from app.store.protocol import Cursor, Entry
from learners.kernels.arrays import Floats, Integers
from learners.sparse.rows import PackedRow

Instance = dict[str, Any]

_as_json = msgspec.json.Encoder(enc_hook=np.generic.item).encode


class InProcess:
    """`fields` are those of a spec. Classes are numbered from 0, and 1 is the positive one."""

    def __init__(self, **fields: Any) -> None:
        self.model = Model(Spec.model_validate({"classes": [0, 1], **fields}), Cursor(""))
        self._predictions = 0
        self._rows: dict[int, tuple[Instance, PackedRow]] = {}

    def teach(self, instances: Sequence[Instance], labels: Integers, weight: float = 1) -> None:
        """Labels with their instances."""
        pairs = zip(self._rows_of(instances), labels.tolist(), strict=True)
        self._append(Example(0, row, label, weight, None) for row, label in pairs)

    def answers(self, instances: Sequence[Instance]) -> Integers:
        """Predictions that are not remembered."""
        return np.array([own.answer for own in self.model.predict(self._rows_of(instances))])

    def predict(self, instances: Sequence[Instance]) -> tuple[Integers, Floats, list[Served]]:
        """The answers, the last class's probabilities, and what a label by id refers to."""
        served = self.model.predict(self._rows_of(instances))
        for own in served:
            own.serial = self._predictions = self._predictions + 1
        chances = np.array([own.probabilities[-1] for own in served])
        return np.array([own.answer for own in served]), chances, served

    def report(self, served: Sequence[Served], labels: Integers) -> None:
        """Labels by id."""
        is_held = self.model.spec.holds_labels
        pairs = zip(served, labels.tolist(), strict=True)
        self._append(Example(0, own.row, y, 1, own, is_held=is_held) for own, y in pairs)

    def expire(self, served: Sequence[Served], held: Sequence[int | None]) -> None:
        """`held` has the label of each prediction that was reported."""
        self._append(
            Example(0, own.row, own.answer, 1, own, is_assumed=True)
            if label is None
            else Example(0, own.row, label, 1, own, is_matured=True)
            for own, label in zip(served, held, strict=True)
        )

    def twin(self) -> "InProcess":
        twin = InProcess()
        twin.model = self.model.copy()
        twin._predictions, twin._rows = self._predictions, self._rows
        return twin

    def _rows_of(self, instances: Sequence[Instance]) -> list[PackedRow]:
        """They are flattened from JSON, as in a request, but only the first time that they come."""
        if new := [x for x in instances if id(x) not in self._rows]:
            features = [
                msgspec.Raw(_as_json(x["features"]) if "features" in x else b"") for x in new
            ]
            rows = featurize_json(features, [x.get("text") for x in new], self.model.spec.style)
            self._rows |= {
                id(x): (x, cast(PackedRow, row)) for x, row in zip(new, rows, strict=True)
            }
        return [self._rows[id(x)][1] for x in instances]

    def _append(self, examples: Iterable[Example]) -> None:
        if events := list(examples):
            for position, event in enumerate(events, self.model.cursor.position + 1):
                event.position = position
            self.model.apply([Entry(events[-1].position, "", 0, b"", b"")], events)
