"""The base class of the learners that wrap another."""

from learners.base import Footprint, Learner, Member, MoreClasses, Terms
from learners.kernels.arrays import Floats
from learners.sparse.rows import Rows
from learners.sparse.weight_table import WeightTable


class Wrapper(Learner):
    """A learner that wraps another, and exposes that one's weights."""

    _main: Learner

    @property
    def nonzero_weights(self) -> int:
        return self._main.nonzero_weights

    @property
    def has_long_rounds(self) -> bool:
        return self._main.has_long_rounds

    def core(self) -> Learner:
        return self._main.core()

    def converted(self, change: MoreClasses) -> Learner:
        self._main = self._main.converted(change)
        return self

    def as_seen(self, rows: Rows) -> Rows:
        return self._main.as_seen(self._prepared(rows))

    def score_rows(self, rows: Rows) -> Floats:
        return self._main.score_rows(self._prepared(rows))

    def terms(self, row: Rows, answer: int) -> Terms:
        return self._main.terms(self._prepared(row), answer)

    def learn_early(self, rows: Rows, labels: Floats) -> None:
        self._main.learn_early(self._prepared(rows), labels)

    def weight_table(self) -> WeightTable:
        return self._main.weight_table()

    def frequencies(self, rows: Rows) -> Floats:
        return self._main.frequencies(rows)

    def erase(self, rows: Rows) -> None:
        self._main.erase(self._prepared(rows))

    def members(self) -> list[Member]:
        return self._main.members()

    def limit_weights(self, max_weights: int) -> None:
        self._main.limit_weights(max_weights)

    def forget(self, rows: Rows) -> None:
        self._main.forget(rows)

    def footprint(self) -> Footprint:
        return self._main.footprint()

    def _prepared(self, rows: Rows) -> Rows:
        """The rows as this wrapper passes them on, without learning from them."""
        return rows
