"""The interface of every learner, and the base class of algorithms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from learners.kernels.arrays import Codes, Flags, Floats, Indices, Integers, State
from learners.parameters import LARGEST_COUNT, check_ranges
from learners.sparse.rows import Names, Rows
from learners.sparse.weight_table import WeightTable

DEFAULT_MAX_WEIGHTS = 2_000_000
LIGHTEST_ROW, HEAVIEST_ROW = 1e-6, 1e6

# A batch's features all hold slots until it ends, and arrays do not shrink by themselves.
_FEATURES_AT_ONCE = 100_000

Instance: TypeAlias = Mapping[str, float]
Instances: TypeAlias = Iterable[Instance] | Any  # or a SciPy sparse matrix, which has no types


class Trace(NamedTuple):
    """What happened on each round of a batch."""

    scores: Floats  # w·x before learning
    nonzeros: Integers  # ‖w‖₀ after learning
    drift: Codes  # the detector's DriftState; stable where there is none
    evidence: Floats  # the round's weight for a calibrator, if the learner `is_guarded`
    fairness: Floats  # likewise: its weight, less where it is no fair sample of the traffic
    is_reversal: Flags  # whether the two classes were found to have swapped places
    is_changing: Flags  # with two classes: whether the stream had proved to be changing

    @classmethod
    def blank(cls, rounds: int) -> Self:
        nonzeros, drift = np.zeros(rounds, np.int64), np.zeros(rounds, np.int8)
        weights, flags = np.ones((2, rounds)), np.zeros((2, rounds), np.bool_)
        return cls(np.zeros(rounds), nonzeros, drift, *weights, *flags)

    @classmethod
    def joined(cls, parts: Sequence["Trace"]) -> Self:
        if len(parts) == 1:
            return cls(*parts[0])
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def part(self, rounds: slice) -> Self:
        """Return a writable view of some rounds."""
        return type(self)._make(column[rounds] for column in self)


class Terms(NamedTuple):
    """The terms of one row's score. Several may have the same name."""

    names: Names
    columns: Indices  # into `names`
    values: Floats

    def largest(self, limit: int) -> dict[str, float]:
        """Summed by name, the largest magnitude first."""
        sums: dict[bytes, float] = {}
        names = self.names.encoded(self.columns.astype(np.int64))
        for name, value in zip(names, self.values.tolist(), strict=True):
            sums[name] = sums.get(name, 0.0) + value
        table = WeightTable(Names.from_encoded(sums), np.fromiter(sums.values(), float), 1.0)
        return {name: term for name, term in table.largest(limit).items() if term}


class Footprint(NamedTuple):
    stored_features: int
    capped_weights: int  # weights of the current model that a cap removed or kept out
    nbytes: int

    def plus(self, nbytes: int) -> Self:
        return self._replace(nbytes=self.nbytes + nbytes)


class Member(NamedTuple):
    """One of the models whose scores are blended."""

    kind: str
    weight: float
    rows: int | None  # that it rests on
    bytes: int | None


class MoreClasses(NamedTuple):
    classes: int
    convert: Callable[["Learner"], "Learner"]  # gives the core's successor
    positive: int = 1  # if there were two: the number of the class whose label was +1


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

    def learn_one(self, x: Instance, y: int, weight: float = 1.0) -> float:
        """Learn one round, and return the score from just before. `weight` multiplies its loss."""
        return float(self.learn_many([x], [y], [weight])[0])

    def score_many(self, xs: Instances) -> Floats:
        return self.score_rows(_as_rows(xs))

    def predict_many(self, xs: Instances) -> Integers:
        return np.where(self.score_many(xs) > 0, 1, -1)

    def learn_many(self, xs: Instances, ys: ArrayLike, weights: ArrayLike | None = None) -> Floats:
        """Learn the rows in order, and return the score of each from just before it was learned."""
        rows, labels = _as_rows(xs), np.asarray(ys)
        if labels.shape != (len(rows),):
            raise ValueError(f"expected {len(rows)} labels, one a row, not shape {labels.shape}")
        if (invalid := labels[(labels != 1) & (labels != -1)]).size:
            raise ValueError(f"labels must be -1 or +1, not {invalid.tolist()[0]!r}")
        factors = 1.0 if weights is None else _as_row_weights(weights, len(rows))
        return self.learn_rows(rows, labels.astype(np.float64) * factors).scores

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

    def core(self) -> "Learner":
        """The learner inside all wrappers."""
        return self

    def converted(self, change: MoreClasses) -> "Learner":
        """Go on with more classes, inside the same wrappers. Detectors are reset."""
        return change.convert(self)

    def as_seen(self, rows: Rows) -> Rows:
        """The rows as they reach the core."""
        return rows

    def terms(self, row: Rows, answer: int) -> Terms:
        """Those of one row's score: with more than two classes, of its score for `answer`."""
        return Terms(row.names, row.columns, self.score_rows(row.entry_by_entry()))

    def learn_early(self, rows: Rows, labels: Floats) -> None:  # noqa: B027
        """Take a hint from held labels, which are learned in full later. Only `auto` does."""

    def frequencies(self, rows: Rows) -> Floats:
        """For each entry, how many of the recent rows had its feature, if that is counted."""
        return np.zeros(len(rows.values))

    def erase(self, rows: Rows) -> None:  # noqa: B027
        """Drop any copy that it keeps of the rows themselves."""

    def members(self) -> list[Member]:
        """What it blends with its weights."""
        return []

    def release_room(self, spare: int) -> None:  # noqa: B027
        """Shrink arrays that a wide batch has left with far more than `spare` free slots."""

    def mistakes(self, scores: Floats, labels: Floats) -> Flags:
        return np.logical_xor(scores > 0, labels > 0)

    @abstractmethod
    def weight_table(self) -> WeightTable: ...

    @abstractmethod
    def score_rows(self, rows: Rows) -> Floats: ...

    @abstractmethod
    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        """Learn in order. The result does not depend on how rows are split into calls.

        A label's sign is the class, and its magnitude is the row's weight.
        """

    @abstractmethod
    def fresh(self) -> Self:
        """A learner with the same parameters that has learned nothing."""

    @abstractmethod
    def limit_weights(self, max_weights: int) -> None:
        """Change the cap, and meet it at once."""

    @abstractmethod
    def forget(self, rows: Rows) -> None:
        """Drop all that is stored of the rows' features, their names included."""

    @abstractmethod
    def footprint(self) -> Footprint: ...

    @abstractmethod
    def state(self) -> State:
        """A copy of all that was learned, without the parameters."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Continue, bit for bit, from the state of a learner with the same parameters."""


class ManyClassLearner(Learner):
    """A learner whose labels and scores have a column for each class."""

    @abstractmethod
    def weight_table_of(self, index: int) -> WeightTable: ...

    @abstractmethod
    def with_classes(self, classes: int, blanks: Rows) -> Self:
        """Add classes. `blanks` are rows without a feature, as they reach the learner."""

    def weight_table(self) -> WeightTable:
        raise TypeError("each class has weights of its own")

    def mistakes(self, scores: Floats, labels: Floats) -> Flags:
        return np.asarray(scores.argmax(axis=1) != labels.argmax(axis=1))


def cap_parameter(default: int) -> int:
    return field(default=default, metadata={"minimum": 1, "maximum": LARGEST_COUNT})


@dataclass(kw_only=True, eq=False)
class Algorithm(Learner):
    """A learner that a spec can name. A subclass declares its parameters as fields."""

    max_weights: int = cap_parameter(DEFAULT_MAX_WEIGHTS)

    scores_are_log_odds: ClassVar[bool] = False
    reports_drift: ClassVar[bool] = False
    is_guarded: ClassVar[bool] = False  # against labels that are wrong, sorted or one-sided
    takes_row_weights: ClassVar[bool] = True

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
        self.forget(Rows.from_dicts([{"c": 1}]))
        self.limit_weights(1)


def learn_in_parts(learn: Callable[[Rows, Floats], Trace], rows: Rows, labels: Floats) -> Trace:
    """Learn the rows in parts, each with few enough features that all can have slots."""
    if len(rows) <= 1 or len(rows.columns_in_use()) <= _FEATURES_AT_ONCE:
        return learn(rows, labels)
    half = len(rows) // 2
    first = learn_in_parts(learn, rows.between(0, half), labels[:half])
    second = learn_in_parts(learn, rows.between(half, len(rows)), labels[half:])
    return Trace.joined([first, second])


def classes_of(labels: Floats) -> Integers:
    """Each label's class by number. Beyond two classes, `labels` has a column for each."""
    return (labels > 0).astype(np.int64) if labels.ndim == 1 else labels.argmax(1)


def _as_row_weights(weights: ArrayLike, rows: int) -> Floats:
    factors = np.asarray(weights, np.float64)
    if factors.shape != (rows,):
        raise ValueError(f"expected {rows} weights, one a row, not shape {factors.shape}")
    if (invalid := factors[~((factors >= LIGHTEST_ROW) & (factors <= HEAVIEST_ROW))]).size:
        span = f"from {LIGHTEST_ROW:g} to {HEAVIEST_ROW:g}"
        raise ValueError(f"a row's weight must be {span}, not {invalid[0]}")
    return factors


def _as_rows(xs: Instances) -> Rows:
    if hasattr(xs, "tocsr"):
        return Rows.from_sparse(xs)
    if isinstance(xs, Mapping | np.ndarray):
        raise TypeError(
            f"expected a list of dicts or a SciPy sparse matrix, not {type(xs).__name__}"
        )
    return Rows.from_dicts(xs)
