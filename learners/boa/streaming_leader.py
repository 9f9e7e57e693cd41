"""An estimate of BOA+'s leader without the history: AdaGrad's mean over the last epoch."""

import math
from typing import NamedTuple, Self

import numpy as np

from learners.boa import geometry, vectors
from learners.boa.base import logistic_slope
from learners.boa.vectors import Vectors
from learners.kernels.arrays import Codes, Floats, Integers, State, grown
from learners.kernels.jit import kernel

_STEP = 0.1


class StreamingLeader(NamedTuple):
    theta: Floats
    squares: Floats  # Σg², by coordinate
    total: Floats  # the sum of θ over this epoch

    @classmethod
    def start(cls) -> Self:
        return cls(np.zeros(0), np.zeros(0), np.zeros(0))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def after(self, xs: Vectors, sizes: Integers, labels: Codes, ridge: float) -> Self:
        leader = type(self)(*(grown(array, sizes[-1]) for array in self))
        _descend(leader, ridge, xs, sizes, labels, np.zeros(sizes[-1]))
        return leader

    def close_epoch(self, rounds: int, radius: float) -> Floats:
        mean = self.total / rounds
        self.total[:] = 0
        return geometry.projected(mean, radius)

    def keeping(self, kept: Integers) -> Self:
        return type(self)(*(array[kept] for array in self))

    def state(self) -> State:
        return {name: array.copy() for name, array in self._asdict().items()}

    @classmethod
    def restored(cls, state: State, dimension: int) -> Self:
        return cls(*(state[name].reshape(dimension).copy() for name in cls._fields))


@kernel
def _descend(
    leader: StreamingLeader,
    ridge: float,
    xs: Vectors,
    sizes: Integers,
    labels: Codes,
    gradient: Floats,
) -> None:
    theta, squares, total = leader
    for t, size in enumerate(sizes):
        for j in range(size):
            gradient[j] = ridge * theta[j]
        vectors.add_to(gradient, logistic_slope(vectors.dot(xs, t, theta), labels[t]), xs, t)
        for j in range(size):
            squares[j] += gradient[j] * gradient[j]
            if squares[j] > 0:
                theta[j] -= _STEP * (gradient[j] / math.sqrt(squares[j]))
            total[j] += theta[j]
