"""BOA+'s leader: the point of the ball with the least loss on all the rows so far."""

import math
from array import array
from typing import Self

import numpy as np

from learners.boa import geometry, vectors
from learners.boa.base import logistic_slope
from learners.boa.vectors import Vectors
from learners.kernels.arrays import Codes, Floats, Integers, State
from learners.kernels.jit import kernel

_MOST_STEPS = 1000
_TOLERANCE = 1e-12  # on one step, as a share of the largest weight


class History:
    def __init__(self) -> None:
        # Unlike NumPy's arrays, these grow without a copy on every row.
        self._indptr, self._coordinates, self._values = array("q", [0]), array("q"), array("d")
        self._labels = array("b")

    @property
    def nbytes(self) -> int:
        return 16 * len(self._values) + 9 * len(self._labels)

    def has_room_for(self, xs: Vectors, most: int) -> bool:
        """Whether the history would stay within the limit on values and labels."""
        return len(self._values) + len(self._labels) + len(xs.values) + xs.size <= most

    def record(self, xs: Vectors, labels: Codes) -> None:
        self._indptr.frombytes((xs.indptr[1:] + len(self._values)).tobytes())
        self._coordinates.frombytes(xs.coordinates.tobytes())
        self._values.frombytes(xs.values.tobytes())
        self._labels.frombytes(labels.tobytes())

    def keeping(self, kept: Integers) -> Self:
        xs, labels = self._copy()
        return self.restored({"xs": xs.keeping(kept)._asdict(), "labels": labels}, len(kept))

    def leader(self, size: int, ridge: float, radius: float) -> Floats:
        """Find the leader by accelerated projected gradient, with backtracking and restarts."""
        xs, labels = self._copy()

        def gradient(theta: Floats) -> Floats:
            result = ridge * theta
            _add_mean_gradient(result, theta, xs, labels)
            return result

        theta = ahead = np.zeros(size)
        curvature, speed = ridge + 0.01, 0
        for _ in range(_MOST_STEPS):
            slope = gradient(ahead)
            while True:
                landing = geometry.projected(ahead - slope / curvature, radius)
                step = landing - ahead
                if np.abs(step).max(initial=0) <= _TOLERANCE * np.abs(landing).max(initial=0):
                    return landing
                if _dot(gradient(landing) - slope, step) <= curvature * _dot(step, step):
                    break
                curvature *= 2
            speed = 0 if _dot(step, landing - theta) < 0 else speed + 1
            theta, ahead = landing, landing + speed / (speed + 3) * (landing - theta)
            curvature = max(0.9 * curvature, 1e-9)
        return theta

    def state(self) -> State:
        xs, labels = self._copy()
        return {"xs": xs._asdict(), "labels": labels}

    @classmethod
    def restored(cls, state: State, dimension: int) -> Self:
        history, xs = cls(), Vectors.restored(state["xs"], dimension)
        history.record(xs, state["labels"].reshape(xs.size))
        return history

    def _copy(self) -> tuple[Vectors, Codes]:
        xs = Vectors(np.array(self._indptr), np.array(self._coordinates), np.array(self._values))
        return xs, np.array(self._labels)


def _dot(first: Floats, second: Floats) -> float:
    return math.fsum(first * second)


@kernel
def _add_mean_gradient(total: Floats, theta: Floats, xs: Vectors, labels: Codes) -> None:
    for t, y in enumerate(labels):
        vectors.add_to(total, logistic_slope(vectors.dot(xs, t, theta), y) / len(labels), xs, t)
