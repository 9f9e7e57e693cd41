"""A model in memory: a deterministic function of its spec and its events. It does no I/O."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, repeat, starmap
from typing import Any, Self, cast

import msgspec
import numpy as np

from app.errors import DamagedData, InvalidInput, NewerFormat
from app.model.challenger import Contest
from app.model.classifier import Classifier, Labels, Verdict
from app.model.events import Change, Decoded, Eviction, Example, OwnEvents, decode
from app.model.history import History
from app.model.label_arrival import ArrivalTracker
from app.model.records import SavedState, Served, StoredSpec
from app.model.scoring.scoreboard import Scoreboard
from app.schemas.classes import Classes
from app.schemas.replies import (
    DRIFT_NAMES,
    Contribution,
    DriftName,
    Explanation,
    FeedbackStatus,
)
from app.schemas.spec import Spec
from app.store.protocol import Cursor, Entry
from learners import DriftState, Learner
from learners.sparse.rows import PackedRow, Rows
from learners.sparse.weight_table import WeightTable

logger = logging.getLogger("driftline")

# The Python objects of a loaded model, beside its arrays.
_FIXED_BYTES = 16_000

_FEATURES_EXPLAINED = 10


class LabelResult(msgspec.Struct, gc=False):
    """What learning one label did."""

    status: FeedbackStatus
    was_correct: bool | None
    nonzero_weights: int
    drift_state: DriftName | None


@dataclass
class Counters:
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
        self.classifier = Classifier.of(spec)
        self.reset_stats()

    def reset_stats(self) -> None:
        """All but what the learner has learned."""
        self.counters, self.history = Counters(), History()
        self.scoreboard = Scoreboard(self.spec)
        self._deliveries = ArrivalTracker()
        self.contest = Contest(self.spec) if self.spec.challenger else None

    @property
    def learner(self) -> Learner:
        return self.classifier.learner

    @property
    def contenders(self) -> list[Classifier]:
        return [self.classifier, self.contest.challenger] if self.contest else [self.classifier]

    @property
    def has_long_rounds(self) -> bool:
        return any(classifier.learner.has_long_rounds for classifier in self.contenders)

    def predict(self, rows: Sequence[PackedRow]) -> list[Served]:
        verdicts = self.classifier.decide(Rows.from_packed(rows)) if rows else []
        revision = self.cursor.position
        return [
            Served(row, verdict.answer, verdict.score, verdict.probabilities, revision)
            for row, verdict in zip(rows, verdicts, strict=True)
        ]

    def explain(self, served: Served) -> Explanation:
        row = Rows.from_packed([served.row])
        terms = self.classifier.contributions(row, served.answer, _FEATURES_EXPLAINED)
        features = [Contribution(*term) for term in terms.items()]
        return Explanation(features, served.score - sum(terms.values()))

    def weight_table(self, class_key: str | None) -> WeightTable:
        """By default, the positive class's."""
        if class_key is not None:
            return self.classifier.weight_table(self.classes.index_of_key(class_key))
        if (positive := self.spec.positive_index()) is None:
            raise InvalidInput(f"Each class has its own weights. Name one of {self.classes}.")
        return self.classifier.weight_table(positive)

    def decode(self, entries: Sequence[Entry], own: OwnEvents | None = None) -> list[Decoded]:
        """The events of entries, without those that are damaged."""
        events = []
        for entry in entries:
            try:
                events.append(decode(entry, own.get(entry.position) if own else None))
            except DamagedData as error:
                self._skip(entry.position, error)
        return events

    def apply(self, entries: Sequence[Entry], events: Sequence[Decoded]) -> dict[int, LabelResult]:
        """Apply the log's next entries, as decoded, and return what each label did, by position."""
        results = self.apply_events(events)
        self.cursor = Cursor(self.cursor.incarnation, entries[-1].position, entries[-1].chain)
        self.counters.log_bytes += size_of(entries)
        return results

    def apply_events(self, events: Iterable[Decoded]) -> dict[int, LabelResult]:
        """The same, without moving the cursor."""
        results: dict[int, LabelResult] = {}
        for kind, run in groupby(events, type):
            if kind is Example:
                examples = self._with_assumptions(cast(Iterable[Example], run))
                for is_held, alike in groupby(examples, lambda example: example.is_held):
                    results |= (self._hold if is_held else self._learn)(list(alike))
            elif kind is Eviction:
                for position, cause, time in cast(Iterable[Eviction], run):
                    self.history.note(position, time, "eviction", cause)
            else:
                for change in cast(Iterable[Change], run):
                    self._change(change)
        return results

    @property
    def drift_state(self) -> DriftName | None:
        return DRIFT_NAMES[self.counters.drift_state] if self.spec.detector else None

    @property
    def vectors(self) -> int:
        return 1 if len(self.spec.classes) == 2 else len(self.spec.classes)

    @property
    def nbytes(self) -> int:
        fixed = len(self.contenders) * self.vectors * _FIXED_BYTES
        contest = self.contest.nbytes if self.contest else 0
        return (
            fixed
            + self.learner.footprint().nbytes
            + self.scoreboard.nbytes
            + self.history.nbytes
            + contest
        )

    def save(self) -> SavedState:
        parts: dict[str, Any] = self.classifier.state() | {
            "scoreboard": self.scoreboard.state(),
            "deliveries": dict(vars(self._deliveries)),
            "tally": dict(vars(self.counters)),
            "contest": self.contest.state() if self.contest else None,
        }
        return SavedState(
            StoredSpec.of(self.spec), self.cursor.position, parts, self.history.copy()
        )

    @classmethod
    def restored(cls, saved: SavedState, cursor: Cursor) -> Self:
        model = cls(saved.spec.parse(), cursor)
        model.history = saved.history.placed_at(cursor.position)
        try:
            model.classifier.restore(saved.parts)
            model.scoreboard.restore(saved.parts["scoreboard"])
            model._deliveries = ArrivalTracker(**saved.parts["deliveries"])
            model.counters = Counters(**saved.parts["tally"])
            if model.contest:
                model.contest.restore(saved.parts["contest"])
        except (LookupError, TypeError, ValueError) as error:
            raise NewerFormat.unknown("A snapshot", repr(error)) from error
        return model

    def configure(self, spec: Spec) -> None:
        """Change the live settings."""
        before, self.spec, self.classes = self.spec, spec, Classes(spec.classes)
        self.scoreboard.configure(spec)
        self.classifier = self.classifier.changed_to(spec)
        if self.contest and spec.as_dict()["challenger"] == before.as_dict()["challenger"]:
            self.contest.configure(spec)
        else:
            self.contest = Contest(spec) if spec.challenger else None

    def _change(self, change: Change) -> None:
        if change.promotes:
            if not self.contest:
                return self._skip(change.position, DamagedData("A challenger is missing."))
            self.classifier, self.counters.drift_state = self.contest.challenger, DriftState.STABLE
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
        self.counters.skipped_events += 1

    def _hold(self, examples: list[Example]) -> dict[int, LabelResult]:
        if not self.spec.frozen and (first := [e for e in examples if not e.amends]):
            rows = Rows.from_packed([example.row for example in first])
            classes = np.array([example.label for example in first])
            for classifier in self.contenders:
                classifier.learn_early(rows, classes)
        state = self.learner.nonzero_weights, self.drift_state
        return {e.position: LabelResult("held", self.scoreboard.hold(e), *state) for e in examples}

    def _learn(self, examples: list[Example]) -> dict[int, LabelResult]:
        if not examples:
            return {}
        try:
            rows = Rows.from_packed([example.row for example in examples])
        except ValueError as error:
            raise NewerFormat.unknown("A label's instance", error) from error
        # As when the event that added the class was damaged.
        if not all(0 <= example.label < len(self.classes.values) for example in examples):
            if len(examples) > 1:
                return {p: result for e in examples for p, result in self._learn([e]).items()}
            self._skip(examples[0].position, DamagedData("A label is of an unknown class."))
            return {}

        classes = np.array([example.label for example in examples])
        weights = np.array([example.weight for example in examples], np.float64)
        labels = Labels(classes, weights, self._deliveries.of(examples, len(self.spec.classes)))
        status: FeedbackStatus
        if self.spec.frozen:
            status, verdicts = "not_learned", self.classifier.decide(rows)
            nonzeros, drift = [self.learner.nonzero_weights] * len(rows), [0] * len(rows)
            states = [self.drift_state] * len(rows)
        else:
            status, (verdicts, trace) = "learned", self.classifier.learn(rows, labels)
            nonzeros, drift = trace.nonzeros.tolist(), trace.drift.tolist()
            self.counters.drift_state, detector = drift[-1], self.spec.detector
            states = [DRIFT_NAMES[state] if detector else None for state in drift]
        outcomes = self._score(examples, verdicts, nonzeros, drift)
        if self.contest:
            self.contest.follow(examples, rows, labels, verdicts)
        results = map(LabelResult, repeat(status), outcomes, nonzeros, states)
        return dict(zip([example.position for example in examples], results, strict=True))

    def _score(
        self,
        examples: list[Example],
        verdicts: list[Verdict],
        nonzeros: list[int],
        drift: list[int],
    ) -> list[bool | None]:
        """The labels are cut at each drift, so that the history is the same for any blocks."""
        counters, outcomes, drifting = self.counters, [], int(DriftState.DRIFT)
        cuts = [index for index, state in enumerate(drift) if state == drifting or not index]
        for block in starmap(slice, pairwise([*cuts, len(drift)])):
            if drift[block.start] == drifting:
                first = examples[block.start]
                counters.drifts, counters.last_drift = counters.drifts + 1, first.position
                self.history.note(first.position, first.time, "drift", self.spec.detector or "")
            outcomes += self.scoreboard.score(
                examples[block], verdicts[block], nonzeros[block], drift[block], self.history
            )
        return outcomes


def size_of(entries: Sequence[Entry]) -> int:
    return sum(entry.nbytes for entry in entries)
