"""One-vs-rest classification: a binary learner for each of more than two classes."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from learners.base import Footprint, Learner, ManyClassLearner, Terms, Trace
from learners.kernels.arrays import Floats, State
from learners.sparse.rows import Rows
from learners.sparse.weight_table import WeightTable

# Every member gives a slot to each feature of a batch, whatever its cap. Together they keep only so
# many for the next batch, so a wide one takes the memory of one member and not of all.
_SPARE_SLOTS = 200_000


class OneVsRest(ManyClassLearner):
    """The classes share the cap equally."""

    def __init__(self, members: Sequence[Learner], max_weights: int) -> None:
        self._members = list(members)
        self._signs = np.ones(len(members))  # −1 for a member that stands for the rest
        self.limit_weights(max_weights)

    @classmethod
    def of_two(cls, learner: Learner, positive: int, max_weights: int) -> Self:
        """Continue from a binary learner. The other class gets a copy with its scores negated."""
        copy = learner.fresh()
        copy.restore(learner.state())
        both = cls([learner, copy], max_weights)
        both._signs[1 - positive] = -1
        return both

    def with_classes(self, classes: int, blanks: Rows) -> Self:
        """Add classes. Each learns `blanks` as negatives, or it would claim every row."""
        for _ in range(classes - len(self._members)):
            self._members.append(self._members[0].fresh())
            self._members[-1].learn_rows(blanks, np.full(len(blanks), -1.0))
            self._signs = np.append(self._signs, 1)
        self.limit_weights(self._max_weights)
        return self

    def terms(self, row: Rows, answer: int) -> Terms:
        terms = self._members[answer].terms(row, answer)
        return terms._replace(values=self._signs[answer] * terms.values)

    def weight_table_of(self, index: int) -> WeightTable:
        table = self._members[index].weight_table()
        return table._replace(scale=float(self._signs[index] * table.scale))

    @property
    def nonzero_weights(self) -> int:
        return sum(member.nonzero_weights for member in self._members)

    @property
    def has_long_rounds(self) -> bool:
        return self._members[0].has_long_rounds

    def score_rows(self, rows: Rows) -> Floats:
        scores: Floats = np.stack([member.score_rows(rows) for member in self._members], 1)
        return scores * self._signs + 0.0  # not −0

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        traces = [member.learn_rows(rows, column) for member, column in self._in_turn(labels)]
        return Trace.blank(len(rows))._replace(
            scores=np.stack([own.scores for own in traces], 1) * self._signs + 0.0,
            nonzeros=np.sum([own.nonzeros for own in traces], axis=0),
        )

    def _in_turn(self, labels: Floats) -> Iterator[tuple[Learner, Floats]]:
        """Yield each member with its labels, and free its spare slots before the next learns."""
        columns = np.ascontiguousarray((labels * self._signs).T)
        for member, column in zip(self._members, columns, strict=True):
            yield member, column
            member.release_room(_SPARE_SLOTS // len(self._members))

    def fresh(self) -> Self:
        return type(self)([member.fresh() for member in self._members], self._max_weights)

    def limit_weights(self, max_weights: int) -> None:
        self._max_weights = max_weights
        for member in self._members:
            member.limit_weights(max(max_weights // len(self._members), 1))

    def forget(self, rows: Rows) -> None:
        for member in self._members:
            member.forget(rows)

    def footprint(self) -> Footprint:
        return Footprint(*map(sum, zip(*(m.footprint() for m in self._members), strict=True)))

    def state(self) -> State:
        members = [member.state() for member in self._members]
        return {"members": members, "signs": self._signs.copy()}

    def restore(self, state: State) -> None:
        for member, own in zip(self._members, state["members"], strict=True):
            member.restore(own)
        self._signs[:] = state["signs"]
