"""The base class of the BOA learners that update every expert's weight on every round."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learners.base import Footprint, Trace
from learners.boa import experts, vectors
from learners.boa.base import DIMENSION_DOC, BallLearner
from learners.boa.experts import Experts
from learners.boa.vectors import Vectors
from learners.kernels.arrays import Codes, Floats, Integers, State
from learners.kernels.jit import kernel
from learners.parameters import parameter


@dataclass(kw_only=True, eq=False)
class MixingLearner(BallLearner):
    """A subclass says in `_new_experts` which points are mixed, and how."""

    dimension: int = parameter(10_000, DIMENSION_DOC, minimum=1, maximum=100_000)

    @cached_property
    def _experts(self) -> Experts:
        """Built lazily, since a grid is slow to build and the constructor also validates specs."""
        return self._new_experts()

    @abstractmethod
    def _new_experts(self) -> Experts: ...

    @property
    def nonzero_weights(self) -> int:
        return int(np.count_nonzero(self._experts.theta))

    def footprint(self) -> Footprint:
        return super().footprint().plus(self._experts.nbytes)

    def state(self) -> State:
        mixture = self._experts.mixture
        return super().state() | {
            "regret": mixture.regret.copy(),
            "variance": mixture.variance.copy(),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        size = len(self._coordinates)
        self._experts = self._new_experts().with_records(size, state["regret"], state["variance"])

    def _theta(self) -> Floats:
        return self._experts.theta

    def _score(self, xs: Vectors) -> Floats:
        scores = np.empty(xs.size)
        _score(self._experts.theta, xs, scores)
        return scores

    def _run(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
        self._play(xs, sizes, labels, trace)

    def _play(
        self,
        xs: Vectors,
        sizes: Integers,
        labels: Codes,
        trace: Trace,
        *,
        ridge: float = 0.0,
        played: Floats | None = None,
    ) -> None:
        """Learn the rows, and add the weights θ̂ used on each round to `played`."""
        known, size = len(self._experts.theta), int(sizes[-1])
        self._experts = self._experts.with_room_for(size)
        gradient = np.zeros(self.dimension)  # a grid's points also have the unused coordinates
        played = np.zeros(size) if played is None else played
        experts.learn(self._experts, known, ridge, xs, sizes, labels, gradient, played, trace)

    def _keep(self, kept: Integers) -> None:
        corners = self._experts.first_corner + 2 * kept[:, None] + [0, 1]
        heirs = np.concatenate([[experts.POOL], 1 + self._points_after(kept), corners.ravel()])
        mixture = self._experts.mixture
        records = mixture.regret[heirs], mixture.variance[heirs]
        self._experts = self._new_experts().with_records(len(kept), *records)

    def _points_after(self, kept: Integers) -> Integers:
        """For each point, the one whose record it takes when only the coordinates `kept` stay."""
        return np.arange(self._experts.points.size)


@kernel
def _score(theta: Floats, xs: Vectors, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = vectors.dot(xs, i, theta)
