"""The base class of the learners that keep one sparse weight vector."""

from typing import Any, ClassVar

import numpy as np

from learners.base import Algorithm, Footprint, Trace, learn_in_parts
from learners.kernels.arrays import Floats, State, new_record, record_state, struct
from learners.sparse.rows import Rows
from learners.sparse.vector import Vector
from learners.sparse.weight_table import WeightTable
from learners.sparse.weights import Batch, Weights


class SparseLearner(Algorithm):
    """A subclass runs its kernel in `_run`, or in `_run_rows` if it needs more of the rows."""

    # The numbers that the kernel keeps in `_totals` from one round to the next.
    _TOTALS: ClassVar[np.dtype[Any]] = struct()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._weights = Weights()
        self._totals = new_record(self._TOTALS)
        self._rounds = 0

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        raise NotImplementedError

    def _run_rows(self, rows: Rows, batch: Batch, labels: Floats, trace: Trace) -> None:
        self._run(self._weights.vector, batch, labels, trace)

    def _recount(self) -> None:
        """Bring the totals up to date, after weights were removed from outside a round."""

    @property
    def nonzero_weights(self) -> int:
        return self._weights.nonzeros

    def weight_table(self) -> WeightTable:
        return self._weights.table()

    def score_rows(self, rows: Rows) -> Floats:
        return self._weights.scores(rows)

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        return learn_in_parts(self._learn_part, rows, labels.astype(np.float64, copy=False))

    def _learn_part(self, rows: Rows, labels: Floats) -> Trace:
        trace = Trace.blank(len(rows))
        self._run_rows(rows, self._weights.admit(rows), labels, trace)
        self._weights.settle(self.max_weights)
        self._rounds += len(rows)
        return trace

    def limit_weights(self, max_weights: int) -> None:
        is_lower, self.max_weights = max_weights < self.max_weights, max_weights
        if is_lower:
            self._weights.settle(max_weights)
            self._recount()
            self.restore(self.state())  # in smaller arrays

    def forget(self, rows: Rows) -> None:
        before = self._weights.stored
        self._weights.forget(rows)
        if self._weights.stored < before:
            self._recount()

    def release_room(self, spare: int) -> None:
        if self._weights.is_oversized(spare):
            self.restore(self.state())

    def footprint(self) -> Footprint:
        return Footprint(self._weights.stored, self._weights.capped, self._weights.nbytes)

    def state(self) -> State:
        return {"weights": self._weights.state(), "rounds": self._rounds} | record_state(
            self._totals
        )

    def restore(self, state: State) -> None:
        self._weights = Weights.restored(state["weights"])
        self._rounds = state["rounds"]
        for name in self._totals.dtype.names:
            self._totals[name] = state[name]
