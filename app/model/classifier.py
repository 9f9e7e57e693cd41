"""From a learner's scores to a model's classes: answers, probabilities and weights by class."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple, cast

import msgspec
import numpy as np

from app.model.assembly import new_learner
from app.model.chances import Chances, Offer
from app.schemas.classes import Classes
from app.schemas.spec import Spec
from learners import Auto, Learner
from learners.auto.many.learner import ManyAuto
from learners.base import ManyClassLearner, MoreClasses, Trace
from learners.calibration.binary import Calibrator, LogOddsCalibrator
from learners.calibration.softmax import Softmax
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Codes, Flags, Floats, Integers, State, record_state
from learners.multiclass.one_vs_rest import OneVsRest
from learners.row_weights import effective_weights, new_moments
from learners.sparse.rows import Rows
from learners.sparse.weight_table import WeightTable

_BLANKS_FOR_A_NEW_CLASS = 200
_MOST_REPEATS = 8
_NO_CLASSES = np.zeros(0, np.int64)


class Labels(NamedTuple):
    classes: Integers
    weights: Floats  # without the class weights
    deliveries: Codes


class Verdict(msgspec.Struct, gc=False):
    answer: int
    score: float
    probabilities: Chances


class Classifier(ABC):
    """Classes are numbered as in the spec, and keep their numbers."""

    _calibrator: Calibrator | Softmax
    _shifts: Floats | None  # by class

    def __init__(self, spec: Spec, learner: Learner) -> None:
        self.learner = learner
        self._moments = new_moments()
        self._configure(spec)

    @staticmethod
    def of(spec: Spec) -> "Classifier":
        kind = TwoClasses if len(spec.classes) == 2 else ManyClasses
        return kind(spec, new_learner(spec))

    def decide(self, rows: Rows) -> list[Verdict]:
        return self._decide(self.learner.score_rows(rows))

    def probabilities(self, rows: Rows) -> Floats:
        """By row and class. A verdict keeps only those of the likeliest classes."""
        return np.array([verdict.probabilities for verdict in self.decide(rows)])

    def learn(self, rows: Rows, labels: Labels) -> tuple[list[Verdict], Trace]:
        """Returns the verdict on each row from just before it was learned."""
        (classes, weights, deliveries), algorithm = labels, self.spec.algorithm
        by_class = self._class_weights[classes]
        if not algorithm.takes_row_weights:  # they were sent for the other contender
            weights = np.ones(len(weights))
        elif self._shifts is None:
            weights = by_class * weights
        rows = replace(rows, deliveries=deliveries)
        trace = self.learner.learn_rows(rows, self._signed(classes, weights))
        evidence = trace.evidence
        if not algorithm.is_guarded:
            evidence = effective_weights(self._moments, weights)
        elif self._shifts is not None:
            evidence = evidence * np.minimum(effective_weights(self._moments, by_class), 1)
        return self._calibrate(trace.scores, classes, evidence), trace

    def learn_early(self, rows: Rows, classes: Integers) -> None:
        """Take a hint from labels that are held."""
        if self.spec.algorithm.is_guarded:
            self.learner.learn_early(rows, self._signed(classes, np.ones(len(classes))))

    def insist(self, row: Rows, label: int) -> None:
        """Repeat a corrected label until it is the answer, since the wrong one is still learned."""
        signed = self._signed(np.array([label]), np.ones(1))
        for _ in range(_MOST_REPEATS):
            if self.decide(row)[0].answer == label:
                break
            if self.spec.algorithm.is_guarded:
                self.learner.learn_early(row, signed)
            else:  # past the scaler and the detector, for which it is no new row
                self.learner.core().learn_rows(self.learner.as_seen(row), signed)

    def hold_back(self, first_class: int | None) -> None:  # noqa: B027
        """Answer no class from this one on. With None, answer all again."""

    def weigh_rows_by_class(self) -> None:
        """Until the spec next changes, class weights weigh the rows and shift no score."""
        self._shifts = None

    def _configure(self, spec: Spec) -> None:
        """The best log-odds for a weighted loss are the plain ones, shifted by the weights' logs.

        `auto` takes class weights in that way, since labels that count for a hundredth would teach
        it next to nothing. Without preprocessing it has no intercept, and so nothing to shift.
        """
        weights = [spec.class_weights.get(key, 1.0) for key in Classes(spec.classes).keys]
        self.spec, self._class_weights, self._shifts = spec, np.array(weights), None
        if spec.class_weights and spec.algorithm.is_guarded and spec.preprocess == "auto":
            self._shifts = np.array([log(weight) for weight in weights])

    @abstractmethod
    def _decide(self, scores: Floats) -> list[Verdict]:
        """From the learner's scores."""

    @abstractmethod
    def _signed(self, classes: Integers, weights: Floats) -> Floats:
        """The labels as the learner takes them."""

    @abstractmethod
    def _calibrate(self, scores: Floats, classes: Integers, evidence: Floats) -> list[Verdict]:
        """Teach the calibrator. Returns each row's verdict from before its label."""

    @abstractmethod
    def weight_table(self, class_index: int) -> WeightTable:
        """The weights that speak for a class."""

    @abstractmethod
    def changed_to(self, spec: Spec) -> "Classifier":
        """This one or its successor, with all that it has learned."""

    def contributions(self, row: Rows, answer: int, limit: int) -> dict[str, float]:
        """The largest terms of one row's score."""
        return self.learner.terms(row, answer).largest(limit)

    def state(self) -> State:
        return {
            "learner": self.learner.state(),
            "calibrator": self._calibrator.state(),
            "moments": record_state(self._moments),
        }

    def restore(self, state: State) -> None:
        self.learner.restore(state["learner"])
        self._calibrator.restore(state["calibrator"])
        self._moments = new_moments(**state["moments"])


class TwoClasses(Classifier):
    _calibrator: Calibrator

    def __init__(self, spec: Spec, learner: Learner) -> None:
        super().__init__(spec, learner)
        self._positive = cast(int, spec.positive_index())
        self._calibrator = (
            LogOddsCalibrator() if spec.algorithm.scores_are_log_odds else Calibrator()
        )
        self._label_counts = np.zeros(2, np.int64)

    def state(self) -> State:
        return super().state() | {"label_counts": self._label_counts.copy()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._label_counts[:] = state["label_counts"]

    def _decide(self, scores: Floats) -> list[Verdict]:
        scores, may_flag = self._shifted(scores, _NO_CLASSES)
        return self._verdicts(scores, self._calibrator.probabilities(scores), may_flag)

    def _signed(self, classes: Integers, weights: Floats) -> Floats:
        return np.where(classes == self._positive, weights, -weights)

    def _calibrate(self, scores: Floats, classes: Integers, evidence: Floats) -> list[Verdict]:
        scores, may_flag = self._shifted(scores, classes)
        chances = self._calibrator.learn(scores, self._signed(classes, evidence))
        self._label_counts += np.bincount(classes, minlength=2)
        return self._verdicts(scores, chances, may_flag)

    def weight_table(self, class_index: int) -> WeightTable:
        table = self.learner.weight_table()
        return table if class_index == self._positive else table._replace(scale=-table.scale)

    def changed_to(self, spec: Spec) -> Classifier:
        if len(spec.classes) == 2:
            self._configure(spec)
            self.learner.limit_weights(spec.max_weights)
            return self

        def for_many(core: Learner) -> Learner:
            if isinstance(core, Auto):
                return ManyAuto.of_two(core, self._positive, self._label_counts)
            return OneVsRest.of_two(core, self._positive, spec.max_weights)

        change = MoreClasses(len(spec.classes), for_many, self._positive)
        successor = ManyClasses(self.spec, self.learner.converted(change))
        successor._moments = self._moments
        successor._calibrator.count_labels(self._label_counts)
        return successor.changed_to(spec)

    def _shifted(self, scores: Floats, classes: Integers) -> tuple[Floats, Flags]:
        """Also which rows may be flagged. `classes` are their own labels, if they have any.

        Where `auto` has no evidence, neither a class weight nor a low threshold flags a row.
        """
        positive, may_flag = self._positive, np.ones(len(scores), np.bool_)
        if self._shifts is None and self.spec.probability_threshold is None:
            return scores, may_flag
        if self.spec.algorithm.is_guarded:
            positives = np.full(len(scores), self._label_counts[positive])
            if len(classes):
                positives[1:] += np.cumsum(classes[:-1] == positive)
            may_flag = (scores > 0) | ((scores < 0) & (positives > 0))
        if self._shifts is not None:
            scores = scores + may_flag * (self._shifts[positive] - self._shifts[1 - positive])
        return scores, may_flag

    def _verdicts(self, scores: Floats, chances: Floats, may_flag: Flags) -> list[Verdict]:
        positive, threshold, verdicts = self._positive, self.spec.probability_threshold, []
        flags = (scores > 0 if threshold is None else may_flag & (chances >= threshold)).tolist()
        for score, p, is_positive in zip(scores.tolist(), chances.tolist(), flags, strict=True):
            answer = positive if is_positive else 1 - positive
            verdicts.append(Verdict(answer, score, [1 - p, p] if positive else [p, 1 - p]))
        return verdicts


class ManyClasses(Classifier):
    _calibrator: Softmax

    def __init__(self, spec: Spec, learner: Learner) -> None:
        super().__init__(spec, learner)
        self._is_retired, self._merges = spec.retirements(), spec.merges()
        self._offer = Offer(self._is_retired)
        self._first_held_back: int | None = None
        of_log_odds = spec.algorithm.scores_are_log_odds
        self._calibrator = Softmax(self._is_retired, of_log_odds=of_log_odds)

    def probabilities(self, rows: Rows) -> Floats:
        return self._calibrator.choose(self._shifted(self.learner.score_rows(rows))).probabilities

    def _decide(self, scores: Floats) -> list[Verdict]:
        scores = self._shifted(scores)
        return self._verdicts(scores, *self._calibrator.choose(scores))

    def _signed(self, classes: Integers, weights: Floats) -> Floats:
        is_own = classes[:, None] == np.arange(len(self._is_retired))
        for merged, into in self._merges_in_use():
            is_own[:, merged] = is_own[:, into]
        return np.where(is_own, weights[:, None], -weights[:, None])

    def _calibrate(self, scores: Floats, classes: Integers, evidence: Floats) -> list[Verdict]:
        scores = self._shifted(scores)
        return self._verdicts(scores, *self._calibrator.learn(scores, classes, evidence))

    def _shifted(self, scores: Floats) -> Floats:
        for merged, into in self._merges_in_use():
            scores[:, into] = np.maximum(scores[:, into], scores[:, merged])
        if self._shifts is not None:
            scores = scores + self._shifts
        if self._first_held_back:
            scores[:, self._first_held_back :] = scores.min(axis=1, keepdims=True)
        return scores

    def _merges_in_use(self) -> list[tuple[int, int]]:
        """A class that had labels before its merge goes on learning, as a twin of the other."""
        return [pair for pair in self._merges.items() if self._calibrator.label_counts[pair[0]]]

    def hold_back(self, first_class: int | None) -> None:
        self._first_held_back = first_class

    def weight_table(self, class_index: int) -> WeightTable:
        return cast(ManyClassLearner, self.learner.core()).weight_table_of(class_index)

    def changed_to(self, spec: Spec) -> Classifier:
        if (classes := len(spec.classes)) > len(self.spec.classes):
            blanks = self.learner.as_seen(Rows.from_dicts([{}] * _BLANKS_FOR_A_NEW_CLASS))

            def with_more(core: Learner) -> Learner:
                return cast(ManyClassLearner, core).with_classes(classes, blanks)

            self.learner.converted(MoreClasses(classes, with_more))
        self._configure(spec)
        self._is_retired, self._merges = spec.retirements(), spec.merges()
        self._offer = Offer(self._is_retired)
        self._calibrator.set_classes(self._is_retired)
        for _, into in self._merges_in_use():  # a class without a label would never be the answer
            self._calibrator.label_counts[into] = max(self._calibrator.label_counts[into], 1)
        self.learner.limit_weights(spec.max_weights)
        return self

    def _verdicts(self, scores: Floats, answers: Integers, chances: Floats) -> list[Verdict]:
        winning = scores[np.arange(len(scores)), answers].tolist()
        return list(map(Verdict, answers.tolist(), winning, self._offer.chances(answers, chances)))
