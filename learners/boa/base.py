"""The base class of the BOA family, whose weights lie in an ℓ1 ball.

These learners minimise the logistic loss on values clipped to [−1, 1], so no entry of the gradient
exceeds 1.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from learners.base import Algorithm, Footprint, Trace
from learners.boa.coordinates import Coordinates
from learners.boa.vectors import Vectors
from learners.kernels.arithmetic import sigmoid
from learners.kernels.arrays import Codes, Floats, Integers, State
from learners.kernels.jit import inline
from learners.parameters import SMALLEST_STEP, parameter
from learners.sparse.rows import Rows
from learners.sparse.weight_table import WeightTable

DIMENSION_DOC = "The most features d. Those that appear later are ignored."


@dataclass(kw_only=True, eq=False)
class BallLearner(Algorithm):
    """A subclass works on numbered coordinates, and gives `dimension` its default and range."""

    radius: float = parameter(
        10.0,
        "The radius U of the ℓ1 ball. Aim at twice the ℓ1 norm of a good model.",
        minimum=SMALLEST_STEP,
    )
    dimension: int

    takes_row_weights = False  # they would break the bound on the gradient

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coordinates = Coordinates()

    @abstractmethod
    def _theta(self) -> Floats:
        """θ̂, the mean of the mixture, on the coordinates in use."""

    @abstractmethod
    def _score(self, xs: Vectors) -> Floats: ...

    @abstractmethod
    def _run(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
        """Learn. Once row `t` has come, `sizes[t]` coordinates are in use."""

    @abstractmethod
    def _keep(self, kept: Integers) -> None:
        """Go on with these coordinates alone, as if the others had never been seen."""

    @property
    def has_long_rounds(self) -> bool:
        return True

    def weight_table(self) -> WeightTable:
        theta = self._theta()
        (support,) = theta.nonzero()
        return WeightTable(self._coordinates.names(support), theta[support], 1.0)

    def score_rows(self, rows: Rows) -> Floats:
        return self._score(self._coordinates.resolve(rows))

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        if (np.abs(labels) != 1).any():
            raise ValueError(f"{type(self).__name__} takes no weights on rows")
        trace, known = Trace.blank(len(rows)), len(self._coordinates)
        if len(rows):
            xs = self._coordinates.admit(rows, min(self.dimension, self.max_weights))
            sizes = np.maximum.accumulate(np.append(known, xs.coordinates + 1))[xs.indptr[1:]]
            self._run(xs, sizes, labels.astype(np.int8), trace)
        return trace

    def limit_weights(self, max_weights: int) -> None:
        self.max_weights = max_weights
        if len(self._coordinates) > max_weights:
            self._keep_only(np.sort(self._ranked(self._theta())[:max_weights]))

    def forget(self, rows: Rows) -> None:
        if len(gone := self._coordinates.resolve(rows).coordinates):
            self._keep_only(np.setdiff1d(np.arange(len(self._coordinates)), gone))

    def footprint(self) -> Footprint:
        coordinates = self._coordinates
        return Footprint(len(coordinates), coordinates.ignored, coordinates.nbytes)

    def state(self) -> State:
        return {"coordinates": self._coordinates.state()}

    def restore(self, state: State) -> None:
        self._coordinates = Coordinates.restored(state["coordinates"])

    def _keep_only(self, kept: Integers) -> None:
        self._keep(kept)
        self._coordinates = self._coordinates.keeping(kept)

    def _ranked(self, vector: Floats) -> Integers:
        """Return the vector's coordinates by falling magnitude, with ties ordered by name."""
        return WeightTable(self._coordinates.names(np.arange(len(vector))), vector, 1.0).ranked()


@inline
def logistic_slope(score: float, y: int) -> float:
    """The gradient of ln(1 + exp(−y·θ·x)) is this times x."""
    return -y * sigmoid(-y * score)
