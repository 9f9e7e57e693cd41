"""What every learner offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from learners.arrays import Codes, Floats, Integers, State
from learners.parameters import LARGEST_COUNT, check_ranges
from learners.rows import Rows
from learners.table import WeightTable

DEFAULT_MAX_WEIGHTS = 2_000_000

Instance: TypeAlias = Mapping[str, float]
Instances: TypeAlias = Iterable[Instance] | Any  # or a SciPy sparse matrix, which has no types


class Trace(NamedTuple):
    """What happened on each round of a batch."""

    scores: Floats  # w·x before learning
    nonzeros: Integers  # ‖w‖₀ after learning
    drift: Codes  # the detector's DriftState; stable where there is none

    @classmethod
    def blank(cls, rounds: int) -> Self:
        return cls(np.zeros(rounds), np.zeros(rounds, np.int64), np.zeros(rounds, np.int8))

    @classmethod
    def joined(cls, parts: Sequence["Trace"]) -> Self:
        scores, nonzeros, drift = zip(*parts, strict=True)
        return cls(np.concatenate(scores), np.concatenate(nonzeros), np.concatenate(drift))

    def part(self, rounds: slice) -> Self:
        """A view, through which they can be written."""
        return type(self)(self.scores[rounds], self.nonzeros[rounds], self.drift[rounds])


class Footprint(NamedTuple):
    stored_features: int
    capped_weights: int  # weights of the current model that a cap removed or kept out
    nbytes: int

    def plus(self, nbytes: int) -> Self:
        return self._replace(nbytes=self.nbytes + nbytes)


class Learner(ABC):
    """An online linear classifier for the labels -1 and +1. Not safe to share between threads.

    An instance is a dict from feature names to numbers. Many instances are an iterable of such
    dicts or a SciPy sparse matrix, whose column 7 is the feature named "7".
    """

    def score_one(self, x: Instance) -> float:
        """w·x."""
        return float(self.score_many([x])[0])

    def predict_one(self, x: Instance) -> int:
        """+1 if the score is above 0, otherwise -1."""
        return int(self.predict_many([x])[0])

    def learn_one(self, x: Instance, y: int) -> float:
        """Learn one round, and return the score from just before."""
        return float(self.learn_many([x], [y])[0])

    def score_many(self, xs: Instances) -> Floats:
        return self.score_rows(_as_rows(xs))

    def predict_many(self, xs: Instances) -> Integers:
        return np.where(self.score_many(xs) > 0, 1, -1)

    def learn_many(self, xs: Instances, ys: ArrayLike) -> Floats:
        """Learn the rows in order, and return the score of each from just before it was learned."""
        rows, labels = _as_rows(xs), np.asarray(ys)
        if labels.shape != (len(rows),):
            raise ValueError(f"expected {len(rows)} labels, one a row, not shape {labels.shape}")
        if (invalid := labels[(labels != 1) & (labels != -1)]).size:
            raise ValueError(f"labels must be -1 or +1, not {invalid.tolist()[0]!r}")
        return self.learn_rows(rows, labels.astype(np.int8)).scores

    @property
    @abstractmethod
    def nonzero_weights(self) -> int:
        """‖w‖₀."""

    def weights(self, limit: int | None = None) -> dict[str, float]:
        """The non-zero weights, largest magnitude first."""
        return self.weight_table().largest(limit)

    # The rest is the interface to wrappers and to the service, and is not public.

    @property
    def has_long_rounds(self) -> bool:
        """Whether learning a row can take far longer than its size suggests."""
        return False

    @abstractmethod
    def weight_table(self) -> WeightTable: ...

    @abstractmethod
    def score_rows(self, rows: Rows) -> Floats: ...

    @abstractmethod
    def learn_rows(self, rows: Rows, labels: Codes) -> Trace:
        """Learn in order. The result does not depend on how rows are split into calls."""

    @abstractmethod
    def fresh(self) -> Self:
        """A learner with the same parameters that has learned nothing."""

    @abstractmethod
    def limit_weights(self, max_weights: int) -> None:
        """Change the cap, and meet it at once."""

    @abstractmethod
    def footprint(self) -> Footprint: ...

    @abstractmethod
    def state(self) -> State:
        """A copy of all that was learned, without the parameters."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Continue, bit for bit, from the state of a learner with the same parameters."""


@dataclass(kw_only=True, eq=False)
class Algorithm(Learner):
    """A learner that a spec can name. A subclass declares its parameters as fields."""

    max_weights: int = field(
        default=DEFAULT_MAX_WEIGHTS, metadata={"minimum": 1, "maximum": LARGEST_COUNT}
    )

    def __post_init__(self) -> None:
        check_ranges(self)

    @classmethod
    def compile(cls) -> None:
        """Compile or load every kernel that it can need."""
        cls()._exercise()

    def fresh(self) -> Self:
        return replace(self)

    def _exercise(self) -> None:
        self.learn_many([{"a": 1, "b": 1}] * 2, [1, 1])
        self.score_one({"a": 1})
        self.weights()
        self.limit_weights(1)


def _as_rows(xs: Instances) -> Rows:
    if hasattr(xs, "tocsr"):
        return Rows.from_sparse(xs)
    if isinstance(xs, Mapping | np.ndarray):
        raise TypeError(
            f"expected a list of dicts or a SciPy sparse matrix, not {type(xs).__name__}"
        )
    return Rows.from_dicts(xs)
