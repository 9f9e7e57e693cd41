"""The part that all learners with one sparse weight vector share."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

from learners.arrays import Codes, Floats, State
from learners.base import Footprint, Learner, Trace
from learners.parameters import LARGEST_COUNT, check_ranges
from learners.rows import Rows
from learners.table import WeightTable
from learners.vector import Vector
from learners.weights import Batch, Weights

DEFAULT_MAX_WEIGHTS = 2_000_000

# A batch's features all hold slots until it ends, and arrays do not shrink.
_FEATURES_AT_ONCE = 100_000


@dataclass(kw_only=True, eq=False)
class SparseLearner(Learner):
    """A subclass declares its parameters as fields, and runs its kernel in `_run`."""

    max_weights: int = field(
        default=DEFAULT_MAX_WEIGHTS, metadata={"minimum": 1, "maximum": LARGEST_COUNT}
    )

    def __post_init__(self) -> None:
        check_ranges(self)
        self._weights = Weights()
        self._rounds = 0

    @abstractmethod
    def _run(self, w: Vector, batch: Batch, labels: Codes, trace: Trace) -> None: ...

    @property
    def nonzero_weights(self) -> int:
        return self._weights.nonzeros

    def weight_table(self) -> WeightTable:
        return self._weights.table()

    def score_rows(self, rows: Rows) -> Floats:
        return self._weights.scores(rows)

    def learn_rows(self, rows: Rows, labels: Codes) -> Trace:
        if len(rows) > 1 and len(rows.columns_in_use()) > _FEATURES_AT_ONCE:
            half = len(rows) // 2
            first = self.learn_rows(rows.between(0, half), labels[:half])
            second = self.learn_rows(rows.between(half, len(rows)), labels[half:])
            return Trace.joined([first, second])
        trace = Trace.blank(len(rows))
        batch = self._weights.admit(rows)
        self._run(self._weights.vector, batch, labels, trace)
        self._weights.settle(self.max_weights)
        self._rounds += len(rows)
        return trace

    def fresh(self) -> Self:
        return replace(self)

    def limit_weights(self, max_weights: int) -> None:
        self.max_weights = max_weights
        if self._weights.nonzeros > max_weights:
            self._weights.settle(max_weights)
            self._weights = Weights.restored(self._weights.state())  # in smaller arrays

    def footprint(self) -> Footprint:
        return Footprint(self._weights.stored, self._weights.capped, self._weights.nbytes)

    def state(self) -> State:
        return {"weights": self._weights.state(), "rounds": self._rounds}

    def restore(self, state: State) -> None:
        self._weights = Weights.restored(state["weights"])
        self._rounds = state["rounds"]
