"""A server's model in this process, with no store behind it."""

from collections.abc import Iterator, Sequence
from threading import Lock

import numpy as np

from app.model.events import Example
from app.model.model import Model
from app.model.records import SavedState, decode_record, encode_record
from app.schemas.spec import Spec
from app.store.protocol import Cursor
from learners.kernels.arrays import Floats, Integers
from learners.sparse.rows import PackedRow, Rows

_BATCH_ROWS = 500


class LocalModel:
    """Its classes are numbers from 0. It pickles as a snapshot, which later releases can read."""

    def __init__(self, spec: Spec) -> None:
        self._model = Model(spec, Cursor(""))
        self._lock = Lock()  # a model serves one thread at a time

    @property
    def spec(self) -> Spec:
        return self._model.spec

    def learn(self, rows: Sequence[PackedRow], labels: Integers, weights: Floats) -> None:
        with self._lock:
            done = self._model.cursor.position
            labelled = zip(rows, labels.tolist(), weights.tolist(), strict=True)
            examples = [Example(at, *own, None) for at, own in enumerate(labelled, done + 1)]
            for batch in _batches(len(examples)):
                self._model.apply_events(examples[batch])
            self._model.cursor = Cursor("", done + len(examples))

    def answers(self, rows: Sequence[PackedRow]) -> Integers:
        with self._lock:
            predict = self._model.predict
            return np.array([own.answer for b in _batches(len(rows)) for own in predict(rows[b])])

    def probabilities(self, rows: Sequence[PackedRow]) -> Floats:
        with self._lock:
            of = self._model.classifier.probabilities
            return np.vstack([of(Rows.from_packed(rows[b])) for b in _batches(len(rows))])

    def __getstate__(self) -> tuple[bytes, int]:
        with self._lock:
            return encode_record(self._model.save()), self._model.cursor.position

    def __setstate__(self, state: tuple[bytes, int]) -> None:
        snapshot, position = state
        self._model = Model.restored(decode_record(snapshot, SavedState), Cursor("", position))
        self._lock = Lock()


def _batches(length: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH_ROWS) for start in range(0, length, _BATCH_ROWS))
