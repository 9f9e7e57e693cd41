"""`Ensemble`, the wrapper that gives `auto` its other members."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from learners.base import Footprint, Learner, Member, MoreClasses, Terms, Trace, classes_of
from learners.ensemble import meaning
from learners.ensemble.blend import (
    BOOSTING,
    FOREST,
    MEANING,
    MEMBERS,
    WEIGHTS,
    WITH_MEANING,
    WITH_TREES,
    Blend,
    Lessons,
    Opinions,
)
from learners.ensemble.hints import Hints
from learners.ensemble.meaning import Discriminant
from learners.kernels.arrays import Floats, Integers, State
from learners.sparse.rows import Delivery, Names, Rows
from learners.trees.fields import digests_of, fields_of
from learners.trees.learner import Trees, Votes
from learners.trees.table import Labels
from learners.wrapper import Wrapper

_TEXT = Names.from_encoded([b"text"])  # the field that an encoder reads
_QUICK_TREES = 500  # rows; on more, fitting one takes a large part of a millisecond
# In rows: while the labels may be complaints, while other members have opinions, and otherwise.
_SHORT_STRETCH, _USUAL_STRETCH, _LONG_STRETCH = 8, 32, 256


@dataclass
class _Review:
    """The weights cannot tell complaints by their own scores, if others decide the answer."""

    rows_left: int = _LONG_STRETCH
    had_opinion: bool = False
    are_complaints: bool = False


class Ensemble(Wrapper):
    """It takes scaled rows. The learner inside says how far each label is to be trusted.

    If the classes 0 and 1 swap places, the members go on calling each by its old number.
    """

    _classes: int
    _is_swapped: bool
    _review: _Review
    _trees: Trees
    _hints: Hints

    def __init__(self, learner: Learner, classes: int, max_weights: int) -> None:
        self._main, self._max_weights = learner, max_weights
        self._start(classes)

    @property
    def has_long_rounds(self) -> bool:
        is_slow = self._trees.rows > _QUICK_TREES or self._discriminant.rows > 0
        return is_slow or self._main.has_long_rounds

    def score_rows(self, rows: Rows) -> Floats:
        scores = self._main.score_rows(rows)
        opinions = self._opinions(scores, *self._votes(rows))
        return self._as_scores(self._blend.scores(opinions)) if opinions else scores

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        """Learn in stretches, after each of which the blend says whether labels are complaints."""
        parts, start, review = list[Trace](), 0, self._review
        while start < len(rows) or not parts:
            stop = min(start + review.rows_left, len(rows))
            parts.append(self._learn_stretch(rows.between(start, stop), labels[start:stop]))
            review.rows_left, start = review.rows_left - (stop - start), stop
            if not review.rows_left:
                self._review = review = self._next_review()
        return Trace.joined(parts)

    def learn_early(self, rows: Rows, labels: Floats) -> None:
        if not (rows.meanings or fields_of(rows)):
            return self._main.learn_early(rows, labels)
        for t, k in enumerate(self._renumbered(classes_of(labels)).tolist()):
            row, label = rows.between(t, t + 1), labels[t : t + 1]
            own, before = fields_of(row), self._main.score_rows(row)
            self._main.learn_early(row, label)
            gain = (self._main.score_rows(row) - before)[_own_scores(label)].item()
            is_first = bool(own or any(row.meanings)) and self._hints.note(row, gain)
            if own and is_first:
                self._trees.table.hold(own, k)
        return None

    def terms(self, row: Rows, answer: int) -> Terms:
        """Each member's part of the score goes to the fields that it read."""
        names, columns, values = terms = self._main.terms(row, answer)
        opinions = self._opinions(self._main.score_rows(row), *self._votes(row))
        if not (opinions and (combination := int(opinions.combinations[0]))):
            return terms
        coefficients, by_class = (
            self._blend.coefficients(combination),
            self._as_scores(opinions.scores[0]),
        )
        scores = by_class[:, answer] if self._classes > 2 else by_class
        text = np.array([len(names.starts) - 1])
        parts = [
            (columns, values * coefficients[WEIGHTS]),
            (text, (coefficients * scores)[[MEANING]]),
        ]
        if combination & WITH_TREES and (own := fields_of(row)):
            k = self._renumbered(np.array(answer if self._classes > 2 else 1)).item()
            entries, deep, boosted = self._trees.terms(own, k, scores[FOREST])
            by_entry = coefficients[FOREST] * deep + coefficients[BOOSTING] * boosted
            parts.append((row.columns[entries], by_entry))
        return Terms(names.followed_by(_TEXT), *map(np.concatenate, zip(*parts, strict=True)))

    def members(self) -> list[Member]:
        weights, trees, reader = (
            self._blend.coefficients().tolist(),
            self._trees,
            self._discriminant,
        )
        of_trees = weights[FOREST] + weights[BOOSTING] * (self._classes == 2)
        members = [
            Member("sparse", weights[WEIGHTS], None, None),
            Member("trees", of_trees, trees.rows, trees.bytes_in_use),
            Member("encoder", weights[MEANING], reader.rows, reader.nbytes),
        ]
        return [member for member in members if member.rows != 0]

    def converted(self, change: MoreClasses) -> Learner:
        self._classes = change.classes
        self._is_swapped ^= change.positive == 0
        for member in (self._trees, self._discriminant, self._blend):
            member.add_classes(change.classes)
        return super().converted(change)

    def fresh(self) -> Self:
        return type(self)(self._main.fresh(), self._classes, self._max_weights)

    def limit_weights(self, max_weights: int) -> None:
        self._max_weights = max_weights
        self._main.limit_weights(max_weights)
        self._trees.table.limit_categories(max_weights)

    def forget(self, rows: Rows) -> None:
        self._main.forget(rows)
        self._trees.table.forget(rows)

    def erase(self, rows: Rows) -> None:
        self._trees.erase(digests_of(rows))

    def footprint(self) -> Footprint:
        return self._main.footprint().plus(self._trees.nbytes + self._discriminant.nbytes)

    def state(self) -> State:
        """A member that has learned nothing has no state."""
        has_learned = {"trees": self._trees.table.has_learned, "encoder": self._discriminant.rows}
        return {
            "main": self._main.state(),
            "trees": self._trees.state() if has_learned["trees"] else None,
            "discriminant": self._discriminant.state() if has_learned["encoder"] else None,
            "blend": self._blend.state() if any(has_learned.values()) else None,
            "hints": self._hints.state(),
            "is_swapped": self._is_swapped,
            "review": dict(vars(self._review)),
        }

    def restore(self, state: State) -> None:
        self._main.restore(state["main"])
        self._start(self._classes)
        self._is_swapped = bool(state["is_swapped"])
        self._hints.restore(state["hints"])
        self._review = _Review(**state["review"])
        if self._review.rows_left not in range(1, _LONG_STRETCH + 1):
            raise ValueError("the next review is out of range")
        self._review.rows_left = int(self._review.rows_left)
        for name in ("trees", "discriminant", "blend"):
            if state[name] is not None:
                getattr(self, f"_{name}").restore(state[name])

    def _start(self, classes: int) -> None:
        self._classes, self._is_swapped, self._review = classes, False, _Review()
        self._trees, self._hints = Trees(classes, self._max_weights), Hints()
        self._discriminant, self._blend = Discriminant(classes), Blend(classes)

    def _next_review(self) -> _Review:
        if not self._review.had_opinion:
            return _Review()
        rows = _SHORT_STRETCH if self._blend.suspects_complaints else _USUAL_STRETCH
        return _Review(rows, are_complaints=self._blend.hears_complaints)

    def _learn_stretch(self, rows: Rows, labels: Floats) -> Trace:
        if self._review.are_complaints:
            rows = replace(rows, deliveries=np.full(len(rows), Delivery.COMPLAINT, np.int8))
        trace = self._main.learn_rows(rows, labels)
        if not trace.is_reversal.any():
            self._teach_members(rows, labels, trace)
            return trace
        for start, stop in pairwise([0, *(trace.is_reversal.nonzero()[0] + 1).tolist(), len(rows)]):
            rounds = slice(start, stop)
            self._teach_members(rows.between(start, stop), labels[rounds], trace.part(rounds))
            if trace.is_reversal[rounds].any():
                self._is_swapped = not self._is_swapped
                self._trees.excuse()
        return trace

    def _votes(self, rows: Rows) -> tuple[Votes | None, meaning.Votes | None]:
        """None from a member that has nothing to read in the rows."""
        own = fields_of(rows) if self._trees.rows and not self._trees.table.is_asleep else None
        of_trees = self._trees.vote(own) if own else None
        return of_trees, self._discriminant.vote(rows.meanings) if rows.meanings else None

    def _teach_members(self, rows: Rows, labels: Floats, trace: Trace) -> None:
        """Also replaces the trace's scores with the blended ones."""
        if not ((own := fields_of(rows)) or rows.meanings):
            return
        classes, gains = self._renumbered(classes_of(labels)), self._hints.take(rows)
        if (were_held := ~np.isnan(gains)).any():
            trace.scores[_own_scores(labels)] -= np.nan_to_num(gains)
        is_sorted = (trace.evidence == 0) & (trace.fairness > 0)  # or else among the very first
        of_trees = of_meanings = None
        if own:
            lessons = Labels(classes, trace.fairness, is_sorted, digests_of(rows), were_held)
            of_trees = self._trees.learn(own, lessons)
        if rows.meanings:
            of_meanings = self._discriminant.learn(rows.meanings, classes, trace.fairness)
        if opinions := self._opinions(trace.scores, of_trees, of_meanings):
            evidence = np.where(trace.is_changing, trace.fairness, trace.evidence)
            blended = self._blend.learn(
                opinions, Lessons(classes, evidence, is_sorted, trace.is_changing)
            )
            trace.scores[:] = self._as_scores(blended)
            self._review.had_opinion |= bool(opinions.combinations.any())

    def _opinions(
        self, scores: Floats, of_trees: Votes | None, of_meanings: meaning.Votes | None
    ) -> Opinions | None:
        if not (of_trees or of_meanings):
            return None
        by_member = np.zeros((len(scores), MEMBERS, self._classes))
        if self._classes > 2:
            by_member[:, WEIGHTS] = self._as_scores(scores)  # swapping undoes itself
        else:
            by_member[:, WEIGHTS, int(not self._is_swapped)] = scores
        combinations = np.zeros(len(scores), np.int8)
        if of_trees:
            by_member[:, FOREST], by_member[:, BOOSTING], has_opinion = of_trees
            combinations[has_opinion] += WITH_TREES
        if of_meanings:
            by_member[:, MEANING], has_opinion = of_meanings
            combinations[has_opinion] += WITH_MEANING
        return Opinions(by_member, combinations)

    def _as_scores(self, by_class: Floats) -> Floats:
        """From the members' numbering. With two classes, a score is the lead of class 1."""
        if self._is_swapped:
            by_class = by_class[:, self._renumbered(np.arange(self._classes))]
        return by_class if self._classes > 2 else by_class[:, 1] - by_class[:, 0]

    def _renumbered(self, classes: Integers) -> Integers:
        return classes ^ (classes < 2) if self._is_swapped else classes


def _own_scores(labels: Floats) -> tuple[Integers, ...]:
    """An index of each row's score for its label."""
    rows = np.arange(len(labels))
    return (rows,) if labels.ndim == 1 else (rows, classes_of(labels))
