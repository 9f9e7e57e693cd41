"""What BOA+ and SABOA share: BOA, restarted on new points whenever the rounds have doubled.

Epoch i has the rounds from 2ⁱ up to 2ⁱ⁺¹. Half the prior is the corners', and half the points'.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from learners.aggregation.mixture import Rule
from learners.base import Trace
from learners.boa import geometry
from learners.boa.coordinates import Coordinates
from learners.boa.experts import Experts
from learners.boa.mixing import MixingLearner
from learners.boa.vectors import Vectors
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Codes, Floats, Integers, State


class EpochLearner(MixingLearner):
    """A subclass plays an epoch's rounds in `_run_in_epoch`, and then gives `_next_points`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._rounds = 0
        self._points = Vectors.from_dense([np.zeros(0)])  # the origin

    @abstractmethod
    def _run_in_epoch(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None: ...

    @abstractmethod
    def _next_points(self) -> Iterable[Floats]:
        """The points of the epoch that is about to begin."""

    @property
    def _epoch(self) -> int:
        """The epoch of the next round."""
        return (self._rounds + 1).bit_length() - 1

    def state(self) -> State:
        return super().state() | {"rounds": self._rounds, "points": self._points._asdict()}

    def restore(self, state: State) -> None:
        size = len(Coordinates.restored(state["coordinates"]))
        self._rounds, self._points = state["rounds"], Vectors.restored(state["points"], size)
        super().restore(state)

    def _run(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
        start = 0
        while start < len(labels):
            epoch = self._epoch
            stop = min(len(labels), start + 2 ** (epoch + 1) - 1 - self._rounds)
            part = slice(start, stop)
            self._run_in_epoch(xs.between(start, stop), sizes[part], labels[part], trace.part(part))
            self._rounds += stop - start
            if self._epoch > epoch:
                self._restart(int(sizes[stop - 1]))
                trace.nonzeros[stop - 1] = self.nonzero_weights
            start = stop

    def _restart(self, size: int) -> None:
        # Adding 0 turns −0 into 0, so that equal points have equal bytes.
        distinct = {(point + 0.0).tobytes(): point for point in self._next_points()}
        self._points = Vectors.from_dense(list(distinct.values()))
        self._experts = self._new_experts().with_records(size, 0, 0)

    def _keep(self, kept: Integers) -> None:
        self._points = self._points.keeping(kept)
        super()._keep(kept)

    def _corners_and_points(self, rule: Rule, *, reach: float, steepest: float) -> Experts:
        """`steepest` is G, which no entry of a gradient exceeds."""
        return Experts.start(
            rule,
            bound=2 * reach * steepest,
            horizon=2**self._epoch,
            dimension=self.dimension,
            reach=reach,
            corner_share=0.5,
            points=self._points,
            log_point_prior=np.full(self._points.size, log(0.5 / self._points.size)),
        )

    def _truncations(self, vector: Floats) -> Iterator[Floats]:
        """Yield the vector cut to its k largest entries, for k = 0, 1, 2, 4 and so on up to d."""
        ranked = self._ranked(vector)
        for k in [0, *geometry.doublings(self.dimension)]:
            yield geometry.truncated(vector, ranked[:k])
