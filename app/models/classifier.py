"""From a learner's scores to a model's classes: answers, probabilities and weights by class."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from app.models.spec import Spec
from learners import Learner
from learners.arrays import Floats, Integers, State, record_state
from learners.base import Trace
from learners.bursts import Bursts
from learners.calibration import Calibrator, LogOddsCalibrator
from learners.one_vs_rest import OneVsRest
from learners.row_weights import effective_weights, new_moments
from learners.rows import Rows
from learners.softmax import Softmax
from learners.table import WeightTable

# A label is late if so many others were learned since its prediction.
LATE = 10

_BLANKS_FOR_A_NEW_CLASS = 200
_BURST_EVIDENCE = 1e-3  # or the calibrator, too, would follow the run


class Labels(NamedTuple):
    classes: Integers
    weights: Floats
    is_late: NDArray[np.bool_]


class Verdict(msgspec.Struct, gc=False):
    answer: int
    score: float
    probabilities: list[float | None]  # None for a retired class


class Classifier(ABC):
    """Classes are numbered as in the spec, and keep their numbers."""

    _calibrator: Calibrator | Softmax

    def __init__(self, spec: Spec, learner: Learner) -> None:
        self.spec = spec
        self.learner = learner
        self._moments = new_moments()
        self._bursts = Bursts(len(spec.classes))

    @staticmethod
    def of(spec: Spec) -> "Classifier":
        kind = TwoClasses if len(spec.classes) == 2 else ManyClasses
        return kind(spec, spec.new_learner())

    @abstractmethod
    def decide(self, rows: Rows) -> list[Verdict]: ...

    def learn(self, rows: Rows, labels: Labels) -> tuple[list[Verdict], Trace]:
        """Returns the verdict on each row from just before it was learned."""
        classes, weights, is_late = labels
        if not self.spec.algorithm.takes_row_weights:  # they were sent for the other contender
            weights = np.ones(len(weights))
        evidence = effective_weights(self._moments, weights)
        if not self.spec.algorithm.fears_bursts:
            return self._learn(rows, classes, weights, evidence)

        is_burst = self._bursts.observe(classes, is_late)
        evidence[is_burst] *= _BURST_EVIDENCE
        verdicts, traces = [], []
        borders = (is_burst[1:] != is_burst[:-1]).nonzero()[0] + 1
        for start, stop in pairwise([0, *borders, len(rows)]):
            self.learner.set_wary(bool(is_burst[start]))
            part, own_rows = slice(start, stop), rows.between(start, stop)
            own, trace = self._learn(own_rows, classes[part], weights[part], evidence[part])
            verdicts += own
            traces.append(trace)
        self.learner.set_wary(self._bursts.is_burst)
        return verdicts, Trace.joined(traces)

    @abstractmethod
    def _learn(
        self, rows: Rows, classes: Integers, weights: Floats, evidence: Floats
    ) -> tuple[list[Verdict], Trace]:
        """The learner gets the weights, and the calibrator the evidence."""

    @abstractmethod
    def weight_table(self, class_index: int) -> WeightTable:
        """The weights that speak for a class."""

    @abstractmethod
    def changed_to(self, spec: Spec) -> "Classifier":
        """This one or its successor, with all that it has learned."""

    @abstractmethod
    def _score(self, seen: Rows, answer: int) -> Floats:
        """The score that goes with an answer, of rows that are already scaled."""

    def contributions(self, row: Rows, answer: int, limit: int) -> dict[str, float]:
        """The largest terms of one row's score."""
        seen = self.learner.as_seen(row)
        terms = self._score(seen.entry_by_entry(), answer)
        by_column = np.bincount(seen.columns, terms, len(seen.names.starts) - 1)
        largest = WeightTable(seen.names, by_column.astype(np.float64), 1.0).largest(limit)
        return {name: term for name, term in largest.items() if term}

    def state(self) -> State:
        return {
            "learner": self.learner.state(),
            "calibrator": self._calibrator.state(),
            "moments": record_state(self._moments),
            "bursts": self._bursts.state(),
        }

    def restore(self, state: State) -> None:
        self.learner.restore(state["learner"])
        self._calibrator.restore(state["calibrator"])
        self._moments = new_moments(**state["moments"])
        self._bursts.restore(state["bursts"])
        self.learner.set_wary(self._bursts.is_burst)


class TwoClasses(Classifier):
    _calibrator: Calibrator

    def __init__(self, spec: Spec, learner: Learner) -> None:
        super().__init__(spec, learner)
        self._positive = cast(int, spec.positive_index())
        self._calibrator = (
            LogOddsCalibrator() if spec.algorithm.scores_are_log_odds else Calibrator()
        )
        self._label_counts = np.zeros(2, np.int64)  # for a successor with more classes

    def state(self) -> State:
        return super().state() | {"label_counts": self._label_counts.copy()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._label_counts[:] = state["label_counts"]

    def decide(self, rows: Rows) -> list[Verdict]:
        scores = self.learner.score_rows(rows)
        return self._verdicts(scores, self._calibrator.probabilities(scores))

    def _learn(
        self, rows: Rows, classes: Integers, weights: Floats, evidence: Floats
    ) -> tuple[list[Verdict], Trace]:
        self._label_counts += np.bincount(classes, minlength=2)
        signs = np.where(classes == self._positive, 1.0, -1.0)
        trace = self.learner.learn_rows(rows, signs * weights)
        chances = self._calibrator.learn(trace.scores, signs * evidence)
        return self._verdicts(trace.scores, chances), trace

    def weight_table(self, class_index: int) -> WeightTable:
        table = self.learner.weight_table()
        return table if class_index == self._positive else table._replace(scale=-table.scale)

    def changed_to(self, spec: Spec) -> Classifier:
        if len(spec.classes) == 2:
            self.spec = spec
            self.learner.limit_weights(spec.max_weights)
            return self
        learner = self.learner.converted(
            lambda core: OneVsRest.of_two(core, self._positive, spec.max_weights)
        )
        successor = ManyClasses(self.spec, learner)
        successor._moments, successor._bursts = self._moments, self._bursts
        successor._calibrator.count_labels(self._label_counts)
        return successor.changed_to(spec)

    def _score(self, seen: Rows, answer: int) -> Floats:
        return self.learner.core().score_rows(seen)

    def _verdicts(self, scores: Floats, chances: Floats) -> list[Verdict]:
        positive, threshold = self._positive, self.spec.probability_threshold
        verdicts = []
        for score, p in zip(scores.tolist(), chances.tolist(), strict=True):
            is_positive = score > 0 if threshold is None else p >= threshold
            answer = positive if is_positive else 1 - positive
            verdicts.append(Verdict(answer, score, [1 - p, p] if positive else [p, 1 - p]))
        return verdicts


class ManyClasses(Classifier):
    _calibrator: Softmax

    def __init__(self, spec: Spec, learner: Learner) -> None:
        super().__init__(spec, learner)
        self._is_retired = spec.retirements()
        of_log_odds = spec.algorithm.scores_are_log_odds
        self._calibrator = Softmax(self._is_retired, of_log_odds=of_log_odds)

    def decide(self, rows: Rows) -> list[Verdict]:
        scores = self.learner.score_rows(rows)
        return self._verdicts(scores, *self._calibrator.choose(scores))

    def _learn(
        self, rows: Rows, classes: Integers, weights: Floats, evidence: Floats
    ) -> tuple[list[Verdict], Trace]:
        signs = np.where(classes[:, None] == np.arange(len(self._is_retired)), 1.0, -1.0)
        trace = self.learner.learn_rows(rows, signs * weights[:, None])
        choices = self._calibrator.learn(trace.scores, classes, evidence)
        return self._verdicts(trace.scores, *choices), trace

    def weight_table(self, class_index: int) -> WeightTable:
        return cast(OneVsRest, self.learner.core()).weight_table_of(class_index)

    def changed_to(self, spec: Spec) -> Classifier:
        if added := len(spec.classes) - len(self.spec.classes):
            blanks = self.learner.as_seen(Rows.from_dicts([{}] * _BLANKS_FOR_A_NEW_CLASS))
            self.learner.converted(
                lambda core: cast(OneVsRest, core).with_classes(len(spec.classes), blanks)
            )
            self.learner.set_wary(self._bursts.is_burst)
            self._bursts.add_classes(added)
        self.spec, self._is_retired = spec, spec.retirements()
        self._calibrator.set_classes(self._is_retired)
        self.learner.limit_weights(spec.max_weights)
        return self

    def _score(self, seen: Rows, answer: int) -> Floats:
        return cast(OneVsRest, self.learner.core()).scores_of(answer, seen)

    def _verdicts(self, scores: Floats, answers: Integers, chances: Floats) -> list[Verdict]:
        winning = scores[np.arange(len(scores)), answers].tolist()
        shown = chances.astype(object)
        shown[:, self._is_retired] = None
        return list(map(Verdict, answers.tolist(), winning, shown.tolist()))
