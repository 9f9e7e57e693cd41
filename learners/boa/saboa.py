"""SABOA: sparse accelerated BOA (Gaillard and Wintenberger 2018), for i.i.d. streams."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from learners.aggregation.mixture import Rule
from learners.base import Trace
from learners.boa import geometry
from learners.boa.epochs import EpochLearner
from learners.boa.experts import Experts
from learners.boa.vectors import Vectors
from learners.kernels.arrays import Codes, Floats, Integers, State, grown
from learners.parameters import parameter


@dataclass(kw_only=True, eq=False)
class SABOA(EpochLearner):
    """BOA, restarted on sparse copies of its own average. Dense, and O(features) a round.

    >>> learner = SABOA(dimension=2)
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 50, [+1, -1] * 50)
    >>> learner.predict_one({"cheap": 1}), learner.predict_one({"lunch": 1})
    (1, -1)
    """

    average: Literal["previous_epoch", "all_rounds"] = parameter(
        "previous_epoch", "The rounds over which the weights are averaged. The poster has all."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._played = np.zeros(0)  # the sum of θ̂ over the rounds that count

    def state(self) -> State:
        return super().state() | {"played": self._played.copy()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._played = state["played"].reshape(len(self._coordinates)).copy()

    def _new_experts(self) -> Experts:
        return self._corners_and_points(Rule.GRID, reach=self.radius, steepest=1)

    def _run_in_epoch(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
        self._played = grown(self._played, sizes[-1])
        self._play(xs, sizes, labels, trace, played=self._played)

    def _next_points(self) -> Iterable[Floats]:
        if self.average == "all_rounds":
            average = self._played / self._rounds
        else:
            average = self._played / 2 ** (self._epoch - 1)
            self._played = np.zeros_like(average)
        dilations = (
            geometry.dilated_soft(average, self.radius / 2**j, sparsity, self.radius)
            for j in range(self._epoch + 1)
            for sparsity in geometry.doublings(self.dimension)
        )
        return itertools.chain(self._truncations(average), dilations)

    def _keep(self, kept: Integers) -> None:
        super()._keep(kept)
        self._played = self._played[kept]
