"""Replacing a learner when a detector finds drift (Zhai et al. 2019, section V-E)."""

from typing import Self

from learners.base import Footprint, Learner, MoreClasses, Trace
from learners.drift.base import Detector, DriftState
from learners.kernels.arrays import Floats, State
from learners.sparse.rows import Rows
from learners.wrapper import Wrapper

# The most rounds by which the model runs ahead of the detector, and so the most a drift wastes.
_RUN_AHEAD = 1024


class Retraining(Wrapper):
    """A learner that is replaced when its detector finds a drift.

    While the detector warns, a shadow model learns beside the main one. A drift makes the shadow
    the main model, and a return to stable drops it.

    >>> from learners import DDM, SALC
    >>> learner = Retraining(SALC(), DDM(min_errors=1))
    >>> _ = learner.learn_many([{"offer": 1}] * 200, [+1] * 195 + [-1] * 5)
    >>> learner.drifts, learner.predict_one({"offer": 1})
    (1, -1)
    """

    def __init__(self, learner: Learner, detector: Detector) -> None:
        self._main = learner
        self._shadow: Learner | None = None
        self._detector = detector
        self._drifts = 0

    @property
    def drifts(self) -> int:
        """How many times the model has been replaced."""
        return self._drifts

    def converted(self, change: MoreClasses) -> Learner:
        self._shadow, self._detector = None, self._detector.fresh()
        return super().converted(change)

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        if not len(rows):
            return self._main.learn_rows(rows, labels)
        parts, start = [], 0
        while start < len(rows):
            stop = start + _RUN_AHEAD
            parts.append(self._learn_until_drift(rows.between(start, stop), labels[start:stop]))
            start += len(parts[-1].scores)
        return Trace.joined(parts)

    def _learn_until_drift(self, rows: Rows, labels: Floats) -> Trace:
        # The main model may run past a drift, since it is then thrown away. That lets any learner
        # and any detector work together, each in its own kernel.
        trace = self._main.learn_rows(rows, labels)
        states = self._detector.update_until_drift(self._main.mistakes(trace.scores, labels))
        stop = len(states)

        # Only the last unbroken run of alarms matters: a stable round drops the shadow.
        stable = (states == DriftState.STABLE).nonzero()[0]
        start = int(stable[-1]) + 1 if len(stable) else 0
        if start > 0:
            self._shadow = None
        if start < stop:
            self._shadow = self._shadow or self._main.fresh()
            self._shadow.learn_rows(rows.between(start, stop), labels[start:stop])
            if states[-1] == DriftState.DRIFT:
                self._main, self._shadow = self._shadow, None
                self._drifts += 1
                trace.nonzeros[stop - 1] = self._main.nonzero_weights
        return trace.part(slice(stop))._replace(drift=states)

    def fresh(self) -> Self:
        return type(self)(self._main.fresh(), self._detector.fresh())

    def limit_weights(self, max_weights: int) -> None:
        self._main.limit_weights(max_weights)
        if self._shadow:
            self._shadow.limit_weights(max_weights)

    def forget(self, rows: Rows) -> None:
        self._main.forget(rows)
        if self._shadow:
            self._shadow.forget(rows)

    def footprint(self) -> Footprint:
        return self._main.footprint().plus(self._shadow.footprint().nbytes if self._shadow else 0)

    def state(self) -> State:
        return {
            "main": self._main.state(),
            "shadow": self._shadow.state() if self._shadow else None,
            "detector": self._detector.state(),
            "drifts": self._drifts,
        }

    def restore(self, state: State) -> None:
        self._main.restore(state["main"])
        self._shadow = None
        if state["shadow"] is not None:
            self._shadow = self._main.fresh()
            self._shadow.restore(state["shadow"])
        self._detector.restore(state["detector"])
        self._drifts = state["drifts"]
