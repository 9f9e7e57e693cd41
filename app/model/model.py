"""A model in memory: a deterministic function of its spec and its events. It does no I/O."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, pairwise, repeat, starmap
from typing import Any, Self, cast

import msgspec
import numpy as np

from app.errors import DamagedData, InvalidInput, NewerFormat
from app.model.challenger import Contest
from app.model.classifier import Classifier, Labels, Verdict
from app.model.events import Change, Decoded, Example, Notice, OwnEvents, decode, rows_of
from app.model.history import History
from app.model.label_arrival import ArrivalTracker
from app.model.lineage import Lineage, Need
from app.model.merges import Merges
from app.model.records import SavedState, Served, StoredSpec
from app.model.scoring.scoreboard import Scoreboard
from app.model.sorted_runs import SortedRuns, has_its_place
from app.model.spec_effects import needs_after, renamings
from app.schemas.classes import Classes
from app.schemas.replies import (
    DRIFT_NAMES,
    Contribution,
    DriftName,
    Explanation,
    FeedbackStatus,
)
from app.schemas.spec import Spec
from app.store.protocol import ERASING, EVICTING, SHIFTED, Cursor, Entry, StaleCursor
from learners import DriftState, Learner
from learners.kernels.arrays import Codes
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
        self.classes, self.merges = Classes(spec.classes, spec.former_classes), Merges(spec)
        self.classifier = Classifier.of(spec)
        self.lineage = Lineage()
        self.reset_stats()

    def reset_stats(self) -> None:
        """All but what the learner has learned."""
        self.counters, self.history = Counters(), History()
        self.scoreboard = Scoreboard(self.spec)
        self._deliveries, self._runs = ArrivalTracker(), SortedRuns()
        self.contest = Contest(self.spec) if self.spec.challenger else None

    def take_stats_of(self, other: "Model") -> None:
        """Of its own learner, and not of the contest."""
        self.scoreboard, self._deliveries, self._runs = (
            other.scoreboard,
            other._deliveries,
            other._runs,
        )
        self.counters = replace(other.counters, log_bytes=self.counters.log_bytes)
        self.history = self.history.with_figures_of(other.history)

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
            return self.classifier.weight_table(
                self.merges.label(self.classes.index_of_key(class_key))
            )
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
                if self.merges:
                    examples = list(map(self.merges.example, examples))
                for (is_held, _), alike in groupby(examples, _block_of):
                    results |= (self._hold if is_held else self._learn)(list(alike))
            elif kind is Notice:
                for notice in cast(Iterable[Notice], run):
                    self._take_notice(notice)
            else:
                for change in cast(Iterable[Change], run):
                    self._change(change)
        return results

    @property
    def drift_state(self) -> DriftName | None:
        return DRIFT_NAMES[self.counters.drift_state] if self.spec.detector else None

    @property
    def vectors(self) -> int:
        """The most learners that go through a row for one contender."""
        is_auto = all(classifier.spec.algorithm.is_guarded for classifier in self.contenders)
        return 1 if is_auto or len(self.spec.classes) == 2 else len(self.spec.classes)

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
            "runs": self._runs.state(),
            "tally": dict(vars(self.counters)),
            "contest": self.contest.state() if self.contest else None,
        }
        return SavedState(
            StoredSpec.of(self.spec),
            self.cursor.position,
            parts,
            self.history.copy(),
            self.lineage.copy(),
        )

    @classmethod
    def restored(cls, saved: SavedState, cursor: Cursor) -> Self:
        model = cls(saved.spec.parse(), cursor)
        model.history = saved.history.placed_at(cursor.position)
        model.lineage = saved.lineage.placed_at(cursor.position)
        try:
            model.classifier.restore(saved.parts)
            model.scoreboard.restore(saved.parts["scoreboard"])
            model._deliveries = ArrivalTracker(**saved.parts["deliveries"])
            model._runs.restore(saved.parts["runs"])
            model.counters = Counters(**saved.parts["tally"])
            if model.contest:
                model.contest.restore(saved.parts["contest"])
        except (LookupError, TypeError, ValueError) as error:
            raise NewerFormat.unknown("A snapshot", repr(error)) from error
        model.classifier.hold_back(model.lineage.first_cold_class)
        return model

    def copy(self) -> Self:
        return self.restored(self.save(), self.cursor)

    def configure(self, spec: Spec) -> None:
        """Change the live settings."""
        before, self.spec = self.spec, spec
        self.classes, self.merges = Classes(spec.classes, spec.former_classes), Merges(spec)
        self.scoreboard.configure(spec)
        self.classifier = self.classifier.changed_to(spec)
        if self.contest and spec.challenger == before.challenger:
            self.contest.configure(spec)
        else:
            self.contest = Contest(spec) if spec.challenger else None

    def _change(self, change: Change) -> None:
        if change.promotes:
            if not self.contest:
                return self._skip(change.position, DamagedData("A challenger is missing."))
            self.classifier, self.counters.drift_state = self.contest.challenger, DriftState.STABLE
            self.history.note(change.position, change.time, "promotion", change.spec.learner.kind)
            self.lineage.supersede(0, change.position)
        for detail in renamings(self.spec, change.spec):
            self.history.note(change.position, change.time, "rename", detail)
        for need in needs_after(self.spec, change, has_labels=self.scoreboard.has_labels):
            self.lineage.add(need)
        self.configure(change.spec)
        return self.classifier.hold_back(self.lineage.first_cold_class)

    def _take_notice(self, notice: Notice) -> None:
        position, kind, detail, time = notice
        if kind == EVICTING:
            self.history.note(position, time, "eviction", detail)
        elif kind == SHIFTED:
            self.history.note(position, time, "shift", detail)
        elif kind == ERASING:
            self.lineage.add(Need("erasure", position))
        elif self.lineage.is_being_installed:
            done = self.lineage.note_installed(position)
            self.history.note(
                position, time, "rebuild", f"{done.method}: {', '.join(done.reasons)}"
            )
        else:  # this copy is from before the rebuild
            raise StaleCursor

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
            classes = np.array([example.label for example in first])
            for classifier in self.contenders:
                classifier.learn_early(rows_of(first, classifier.spec.style), classes)
        state = self.learner.nonzero_weights, self.drift_state
        return {e.position: LabelResult("held", self.scoreboard.hold(e), *state) for e in examples}

    def _learn(self, examples: list[Example]) -> dict[int, LabelResult]:
        if not examples:
            return {}
        try:
            rows = rows_of(examples, self.spec.style)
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
        if not self.spec.frozen:
            self._note_needs(examples, labels.deliveries)
        results = map(LabelResult, repeat(status), outcomes, nonzeros, states)
        return dict(zip([example.position for example in examples], results, strict=True))

    def _note_needs(self, examples: list[Example], deliveries: Codes) -> None:
        """Of a block that was just learned."""
        if (first := examples[0]).relabels:
            self.lineage.add(Need("relabel", first.position, first.relabels))
            for classifier in self.contenders:
                classifier.insist(rows_of(examples, classifier.spec.style), first.label)
        elif self.spec.algorithm.is_guarded:  # a named algorithm takes labels in their order
            placed = compress(examples, map(has_its_place, examples, deliveries.tolist()))
            in_runs = [e.position for e in placed if self._runs.observe(e.label)]
            if in_runs and self.spec.max_examples:
                self.lineage.add(Need("sorted_labels", in_runs[-1]))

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


def _block_of(example: Example) -> tuple[bool, int]:
    """Equal for neighbours that are learned together. A relabelling is learned alone."""
    return example.is_held, example.relabels and example.position


def size_of(entries: Sequence[Entry]) -> int:
    return sum(entry.nbytes for entry in entries)
