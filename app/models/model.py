"""A model in memory: a deterministic function of its spec and its events. It does no I/O."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self, cast

import msgspec
import numpy as np

from app.errors import DamagedData, InvalidInput, NewerFormat
from app.models.answers import (
    DRIFT_NAMES,
    Contribution,
    DriftName,
    DriftStats,
    Explanation,
    FeedbackStatus,
    Stats,
    moment,
)
from app.models.classes import Classes
from app.models.classifier import Classifier, Labels, Verdict
from app.models.contest import Contest
from app.models.deliveries import Deliveries
from app.models.events import Change, Decoded, Eviction, Example, decode
from app.models.history import History
from app.models.records import SavedState, Served, StoredSpec
from app.models.scoring.scoreboard import Scoreboard
from app.models.spec import Spec
from app.store.protocol import Cursor, Entry
from learners import DriftState, Learner
from learners.base import Trace
from learners.rows import PackedRow, Rows
from learners.table import WeightTable

logger = logging.getLogger("driftline")

# The Python objects of a loaded model, beside its arrays.
_FIXED_BYTES = 16_000

# What a call of a kernel costs, in the bytes of rows that would cost as much.
_CALL_BYTES = 2000

_FEATURES_EXPLAINED = 10


class Lesson(msgspec.Struct, gc=False):
    """What learning one label did."""

    status: FeedbackStatus
    was_correct: bool | None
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
        self._classifier = Classifier.of(spec)
        self.forget_the_past()

    def forget_the_past(self) -> None:
        """All but what the learner has learned."""
        self.tally, self.history = Tally(), History()
        self._scoreboard = Scoreboard(self.spec)
        self._deliveries = Deliveries()
        self._contest = Contest(self.spec) if self.spec.challenger else None

    @property
    def learner(self) -> Learner:
        return self._classifier.learner

    @property
    def contenders(self) -> list[Classifier]:
        return [self._classifier, self._contest.challenger] if self._contest else [self._classifier]

    @property
    def has_long_rounds(self) -> bool:
        return any(classifier.learner.has_long_rounds for classifier in self.contenders)

    def predict(self, rows: Sequence[PackedRow]) -> list[Served]:
        verdicts = self._classifier.decide(Rows.from_packed(rows)) if rows else []
        revision = self.cursor.position
        return [
            Served(row, verdict.answer, verdict.score, verdict.probabilities, revision)
            for row, verdict in zip(rows, verdicts, strict=True)
        ]

    def explain(self, served: Served) -> Explanation:
        row = Rows.from_packed([served.row])
        terms = self._classifier.contributions(row, served.answer, _FEATURES_EXPLAINED)
        features = [Contribution(*term) for term in terms.items()]
        return Explanation(features, served.score - sum(terms.values()))

    def weight_table(self, class_key: str | None) -> WeightTable:
        """By default, the positive class's."""
        if class_key is not None:
            return self._classifier.weight_table(self.classes.index_of_key(class_key))
        if (positive := self.spec.positive_index()) is None:
            raise InvalidInput(f"Each class has its own weights. Name one of {self.classes}.")
        return self._classifier.weight_table(positive)

    def decode(self, entries: Sequence[Entry]) -> list[Decoded]:
        """The events of entries, without those that are damaged."""
        events = []
        for entry in entries:
            try:
                events.append(decode(entry))
            except DamagedData as error:
                self._skip(entry.position, error)
        return events

    def apply(self, entries: Sequence[Entry], events: Sequence[Decoded]) -> dict[int, Lesson]:
        """Apply the log's next entries, as decoded, and return what each label did, by position."""
        lessons = self.apply_events(events)
        self.cursor = Cursor(self.cursor.incarnation, entries[-1].position, entries[-1].chain)
        self.tally.log_bytes += size_of(entries)
        return lessons

    def apply_events(self, events: Iterable[Decoded]) -> dict[int, Lesson]:
        """The same, without moving the cursor."""
        lessons: dict[int, Lesson] = {}
        for kind, run in groupby(events, type):
            if kind is Example:
                examples = self._with_assumptions(cast(Iterable[Example], run))
                for is_held, alike in groupby(examples, lambda example: example.is_held):
                    lessons |= (self._hold if is_held else self._learn)(list(alike))
            elif kind is Eviction:
                for position, cause, time in cast(Iterable[Eviction], run):
                    self.history.note(position, time, "eviction", cause)
            else:
                for change in cast(Iterable[Change], run):
                    self._change(change)
        return lessons

    @property
    def drift_state(self) -> DriftName | None:
        return DRIFT_NAMES[self.tally.drift_state] if self.spec.detector else None

    @property
    def _vectors(self) -> int:
        return 1 if len(self.spec.classes) == 2 else len(self.spec.classes)

    def work_on(self, nbytes: int) -> int:
        """The work of scoring or learning so many bytes of rows, as an amount of data."""
        return self._vectors * (_CALL_BYTES + nbytes)

    @property
    def stats_bytes(self) -> int:
        """The work of `stats`, as an amount of data."""
        return 24 * min(self.spec.window, self._scoreboard.scored) + 80 * self._vectors**2

    @property
    def nbytes(self) -> int:
        fixed = len(self.contenders) * self._vectors * _FIXED_BYTES
        contest = self._contest.nbytes if self._contest else 0
        return (
            fixed
            + self.learner.footprint().nbytes
            + self._scoreboard.nbytes
            + self.history.nbytes
            + contest
        )

    def stats(self, name: str) -> Stats:
        """All but what rests on the store's counts and clock, which `with_traffic` adds."""
        counts, tally, footprint = self._scoreboard.counts, self.tally, self.learner.footprint()
        figures, problems = self._scoreboard.report()
        evicted_at = self.history.time_of_latest("eviction")
        return Stats(
            model=name,
            revision=self.cursor.position,
            labels=counts.labels,
            unlearned_labels=counts.unlearned_labels,
            amended_labels=counts.amended_labels,
            assumed_labels=counts.assumed_labels,
            reported_mistakes=counts.reported_mistakes,
            scored_predictions=self._scoreboard.scored_predictions,
            accuracy=figures.accuracy,
            nonzero_weights=self.learner.nonzero_weights,
            stored_features=footprint.stored_features,
            capped_weights=footprint.capped_weights,
            positive_class=self.spec.positive_class,
            last_eviction=None if evicted_at is None else moment(evicted_at),
            skipped_events=tally.skipped_events,
            window=figures.window,
            baselines=figures.baselines,
            drift=DriftStats(self.spec.detector, self.drift_state, tally.drifts, tally.last_drift),
            contest=self._contest.stats(self._classifier) if self._contest else None,
            problems=problems,
        )

    def save(self) -> SavedState:
        parts: dict[str, Any] = self._classifier.state() | {
            "scoreboard": self._scoreboard.state(),
            "deliveries": dict(vars(self._deliveries)),
            "tally": dict(vars(self.tally)),
            "contest": self._contest.state() if self._contest else None,
        }
        return SavedState(
            StoredSpec.of(self.spec), self.cursor.position, parts, self.history.copy()
        )

    @classmethod
    def restored(cls, saved: SavedState, cursor: Cursor) -> Self:
        model = cls(saved.spec.parse(), cursor)
        model.history = saved.history.placed_at(cursor.position)
        try:
            model._classifier.restore(saved.parts)
            model._scoreboard.restore(saved.parts["scoreboard"])
            model._deliveries = Deliveries(**saved.parts["deliveries"])
            model.tally = Tally(**saved.parts["tally"])
            if model._contest:
                model._contest.restore(saved.parts["contest"])
        except (LookupError, TypeError, ValueError) as error:
            raise NewerFormat.unknown("A snapshot", repr(error)) from error
        return model

    def configure(self, spec: Spec) -> None:
        """Change the live settings."""
        before, self.spec, self.classes = self.spec, spec, Classes(spec.classes)
        self._scoreboard.configure(spec)
        self._classifier = self._classifier.changed_to(spec)
        if self._contest and spec.as_dict()["challenger"] == before.as_dict()["challenger"]:
            self._contest.configure(spec)
        else:
            self._contest = Contest(spec) if spec.challenger else None

    def _change(self, change: Change) -> None:
        if change.promotes:
            if not self._contest:
                return self._skip(change.position, DamagedData("A challenger is missing."))
            self._classifier, self.tally.drift_state = self._contest.challenger, DriftState.STABLE
            self.history.note(change.position, change.time, "promotion", change.spec.learner.kind)
        return self.configure(change.spec)

    def _with_assumptions(self, examples: Iterable[Example]) -> list[Example]:
        if not (rule := self.spec.on_expiry):
            return [example for example in examples if not example.is_assumed]
        assumed: dict[str, Any] = {"weight": rule.weight}
        if rule.label is not None:
            assumed["label"] = self.classes.index(rule.label)
        return [msgspec.structs.replace(e, **assumed) if e.is_assumed else e for e in examples]

    def _skip(self, position: int, error: Exception) -> None:
        logger.error("Skipped event %d: %s", position, error)
        self.tally.skipped_events += 1

    def _hold(self, examples: list[Example]) -> dict[int, Lesson]:
        if not self.spec.frozen and (first := [e for e in examples if not e.amends]):
            rows = Rows.from_packed([example.row for example in first])
            classes = np.array([example.label for example in first])
            for classifier in self.contenders:
                classifier.learn_early(rows, classes)
        state = self.learner.nonzero_weights, self.drift_state
        return {e.position: Lesson("held", self._scoreboard.hold(e), *state) for e in examples}

    def _learn(self, examples: list[Example]) -> dict[int, Lesson]:
        if not examples:
            return {}
        try:
            rows = Rows.from_packed([example.row for example in examples])
        except ValueError as error:
            raise NewerFormat.unknown("A label's instance", error) from error
        # As when the event that added the class was damaged.
        if not all(0 <= example.label < len(self.classes.values) for example in examples):
            if len(examples) > 1:
                return {p: lesson for e in examples for p, lesson in self._learn([e]).items()}
            self._skip(examples[0].position, DamagedData("A label is of an unknown class."))
            return {}

        classes = np.array([example.label for example in examples])
        weights = np.array([example.weight for example in examples], np.float64)
        labels = Labels(classes, weights, self._deliveries.of(examples, len(self.spec.classes)))
        if self.spec.frozen:
            verdicts = self._classifier.decide(rows)
            lessons = self._only_score(examples, verdicts)
        else:
            verdicts, trace = self._classifier.learn(rows, labels)
            lessons = self._lessons(examples, verdicts, trace)
        if self._contest:
            self._contest.follow(examples, rows, labels, verdicts)
        return lessons

    def _only_score(self, examples: list[Example], verdicts: list[Verdict]) -> dict[int, Lesson]:
        lessons, nonzeros = {}, self.learner.nonzero_weights
        for example, verdict in zip(examples, verdicts, strict=True):
            was_correct = self._scoreboard.score(example, verdict, self.history, nonzeros, drift=0)
            lesson = Lesson("not_learned", was_correct, nonzeros, self.drift_state)
            lessons[example.position] = lesson
        return lessons

    def _lessons(
        self, examples: list[Example], verdicts: list[Verdict], trace: Trace
    ) -> dict[int, Lesson]:
        lessons, detector, tally = {}, self.spec.detector, self.tally
        rounds = verdicts, trace.nonzeros.tolist(), trace.drift.tolist()
        for example, verdict, nonzeros, drift in zip(examples, *rounds, strict=True):
            tally.drift_state = drift
            if drift == DriftState.DRIFT:
                tally.drifts += 1
                tally.last_drift = example.position
                self.history.note(example.position, example.time, "drift", detector or "")
            was_correct = self._scoreboard.score(example, verdict, self.history, nonzeros, drift)
            state = DRIFT_NAMES[drift] if detector else None
            lessons[example.position] = Lesson("learned", was_correct, nonzeros, state)
        return lessons


def size_of(entries: Sequence[Entry]) -> int:
    return sum(entry.nbytes for entry in entries)
