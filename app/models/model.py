"""A model in memory: a deterministic function of its spec and its events. It does no I/O."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self, cast

import numpy as np

from app.errors import DamagedData
from app.models.answers import Baselines, DriftName, DriftStats, Stats, WindowStats
from app.models.classes import Class, Classes
from app.models.records import Event, Labelled, SavedState, Served, StoredSpec, unseal
from app.models.spec import Spec
from app.store.protocol import Cursor, Entry
from learners import DriftState
from learners.calibration import Calibrator
from learners.metrics import Metrics, ratio
from learners.rows import PackedRow, Rows

logger = logging.getLogger("driftline")

_DRIFT_NAMES: tuple[DriftName, ...] = ("stable", "warning", "drift")

# The Python objects of a loaded model, beside its arrays.
_FIXED_BYTES = 16_000


class Example(NamedTuple):
    position: int
    row: PackedRow
    label: int
    served_answer: int | None


class Lesson(NamedTuple):
    """What learning one label did."""

    was_correct: bool
    nonzero_weights: int
    drift_state: DriftName | None


@dataclass
class Tally:
    log_bytes: int = 0
    skipped_events: int = 0
    drift_state: int = DriftState.STABLE
    drifts: int = 0
    last_drift: int | None = None


class Model:
    def __init__(self, spec: Spec, cursor: Cursor) -> None:
        self.spec = spec
        self.cursor = cursor
        self.classes = Classes(spec.classes)
        self.positive = self.classes.index(cast(Class, spec.positive_class))
        self.learner = spec.new_learner()
        self.tally = Tally()
        self._calibrator = Calibrator()
        self._metrics = Metrics(len(spec.classes), spec.window)

    def predict(self, rows: Sequence[PackedRow]) -> list[Served]:
        if not rows:
            return []
        scores = self.learner.score_rows(Rows.from_packed(rows))
        probabilities = self._calibrator.probabilities(scores).tolist()
        return [
            Served(row, self._answer(score), score, probability, self.cursor.position)
            for row, score, probability in zip(rows, scores.tolist(), probabilities, strict=True)
        ]

    def decode(self, entries: Sequence[Entry]) -> list[Example | Spec]:
        """The events of entries, without those that cannot be read."""
        events = []
        for entry in entries:
            try:
                events.append(self._decode(entry))
            except DamagedData as error:
                self._skip(entry.position, error)
        return events

    def apply(
        self, entries: Sequence[Entry], events: Sequence[Example | Spec]
    ) -> dict[int, Lesson]:
        """Apply the log's next entries, as decoded, and return what each label did, by position."""
        lessons: dict[int, Lesson] = {}
        for kind, run in groupby(events, type):
            if kind is Example:
                lessons |= self._learn(cast(list[Example], list(run)))
            else:
                for spec in run:
                    self._configure(cast(Spec, spec))
        self.cursor = Cursor(self.cursor.incarnation, entries[-1].position, entries[-1].chain)
        self.tally.log_bytes += size_of(entries)
        return lessons

    @property
    def drift_state(self) -> DriftName | None:
        return _DRIFT_NAMES[self.tally.drift_state] if self.spec.drift else None

    @property
    def nbytes(self) -> int:
        return _FIXED_BYTES + self.learner.footprint().nbytes + self._metrics.nbytes

    def stats(self, name: str) -> Stats:
        """All but the counts of predictions, which only the store knows."""
        metrics, tally, footprint = self._metrics, self.tally, self.learner.footprint()
        detector = self.spec.drift.kind if self.spec.drift else None
        return Stats(
            model=name,
            revision=self.cursor.position,
            labels=metrics.labels,
            accuracy=metrics.accuracy,
            nonzero_weights=self.learner.nonzero_weights,
            stored_features=footprint.stored_features,
            capped_weights=footprint.capped_weights,
            positive_class=self.classes.values[self.positive],
            skipped_events=tally.skipped_events,
            window=_window_stats(metrics.confusion, self.classes.keys, self.positive),
            baselines=Baselines(metrics.majority_accuracy, metrics.last_label_accuracy),
            drift=DriftStats(detector, self.drift_state, tally.drifts, tally.last_drift),
        )

    def save(self) -> SavedState:
        parts: dict[str, Any] = {
            "learner": self.learner.state(),
            "calibrator": self._calibrator.state(),
            "metrics": self._metrics.state(),
            "tally": dict(vars(self.tally)),
        }
        return SavedState(StoredSpec.of(self.spec), self.cursor.position, parts)

    @classmethod
    def restored(cls, saved: SavedState, cursor: Cursor) -> Self:
        if saved.position != cursor.position:
            raise DamagedData("A snapshot is not of the position that its pointer names.")
        model = cls(saved.spec.parse(), cursor)
        try:
            model.learner.restore(saved.parts["learner"])
            model._calibrator.restore(saved.parts["calibrator"])
            model._metrics.restore(saved.parts["metrics"])
            model.tally = Tally(**saved.parts["tally"])
        except (LookupError, TypeError, ValueError) as error:
            raise DamagedData(f"A snapshot does not fit its spec: {error!r}.") from error
        return model

    def _decode(self, entry: Entry) -> Example | Spec:
        event = unseal(entry.event, cast(type[Event], Event))
        if not isinstance(event, Labelled):
            return event.parse()
        row, answer = event.row, None
        with suppress(DamagedData):  # the label may have an instance of its own
            if entry.prediction:
                served = unseal(entry.prediction, Served)
                answer = served.answer
                # An empty instance beside an id is a serialiser's blank field, not a correction.
                row = row if row and row.values else served.row
        if row is None or not 0 <= event.label < len(self.classes.values):
            raise DamagedData("A label has no instance or no class.")
        return Example(entry.position, row, event.label, answer)

    def _skip(self, position: int, error: Exception) -> None:
        logger.error("Skipped event %d: %s", position, error)
        self.tally.skipped_events += 1

    def _learn(self, examples: list[Example]) -> dict[int, Lesson]:
        try:
            rows = Rows.from_packed([example.row for example in examples])
        except ValueError:
            if len(examples) > 1:
                return {p: lesson for e in examples for p, lesson in self._learn([e]).items()}
            self._skip(examples[0].position, DamagedData("A label's instance is malformed."))
            return {}
        signs = np.array([1 if e.label == self.positive else -1 for e in examples], np.int8)
        trace = self.learner.learn_rows(rows, signs)
        self._calibrator.learn(trace.scores, signs)

        lessons = {}
        rounds = trace.scores.tolist(), trace.nonzeros.tolist(), trace.drift.tolist()
        for (position, _, label, served), score, nonzeros, drift in zip(
            examples, *rounds, strict=True
        ):
            answer = self._answer(score) if served is None else served
            self._metrics.record(label, answer)
            self.tally.drift_state = drift
            if drift == DriftState.DRIFT:
                self.tally.drifts += 1
                self.tally.last_drift = position
            lessons[position] = Lesson(answer == label, nonzeros, self.drift_state)
        return lessons

    def _configure(self, spec: Spec) -> None:
        self.spec = spec
        self.learner.limit_weights(spec.max_weights)
        self._metrics.resize_window(spec.window)

    def _answer(self, score: float) -> int:
        return self.positive if score > 0 else 1 - self.positive


def size_of(entries: Sequence[Entry]) -> int:
    return sum(entry.nbytes for entry in entries)


def _window_stats(confusion: list[list[int]], keys: list[str], positive: int) -> WindowStats:
    size, hits = sum(map(sum, confusion)), confusion[positive][positive]
    actual, claimed = sum(confusion[positive]), sum(row[positive] for row in confusion)
    return WindowStats(
        size=size,
        accuracy=ratio(sum(row[label] for label, row in enumerate(confusion)), size),
        precision=ratio(hits, claimed),
        recall=ratio(hits, actual),
        f1=ratio(2 * hits, actual + claimed),
        confusion={
            key: dict(zip(keys, row, strict=True)) for key, row in zip(keys, confusion, strict=True)
        },
    )
