"""Sparse vectors over numbered coordinates: instances, and points of the ball."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from learners.kernels.arrays import Floats, Integers, State
from learners.kernels.jit import inline


class Vectors(NamedTuple):
    """Vector `i` has `values[k]` at `coordinates[k]`, for `indptr[i] <= k < indptr[i + 1]`."""

    indptr: Integers
    coordinates: Integers
    values: Floats

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(1, np.int64), np.zeros(0, np.int64), np.zeros(0))

    @classmethod
    def from_dense(cls, vectors: Floats | Sequence[Floats]) -> Self:
        dense = np.asarray(vectors)
        owners, coordinates = dense.nonzero()
        indptr = np.searchsorted(owners, np.arange(len(dense) + 1))
        return cls(indptr, coordinates.copy(), dense[owners, coordinates])

    @classmethod
    def restored(cls, state: State, dimension: int) -> Self:
        """Rebuild saved vectors and validate their indices, since kernels check no bounds."""
        indptr, coordinates, values = restored = cls(**state)
        if not (
            indptr[0] == 0
            and (np.diff(indptr) >= 0).all()
            and indptr[-1] == len(coordinates) == len(values)
            and ((coordinates >= 0) & (coordinates < dimension)).all()
        ):
            raise ValueError("saved vectors have indices outside their shape")
        return restored

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def between(self, start: int, stop: int) -> Self:
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return type(self)(indptr - indptr[0], self.coordinates[entries], self.values[entries])

    def where(self, wanted: np.ndarray) -> Self:
        """The same vectors with only the wanted entries."""
        (entries,) = wanted.nonzero()
        indptr = np.searchsorted(entries, self.indptr)
        return type(self)(indptr, self.coordinates[entries], self.values[entries])

    def keeping(self, kept: Integers) -> Self:
        """Only the coordinates `kept`, which are sorted, and become 0, 1, 2 and so on."""
        rest = self.where(np.isin(self.coordinates, kept))
        return rest._replace(coordinates=np.searchsorted(kept, rest.coordinates))


@inline
def dot(vectors: Vectors, i: int, dense: Floats) -> float:
    total = 0.0
    for k in range(vectors.indptr[i], vectors.indptr[i + 1]):
        total += vectors.values[k] * dense[vectors.coordinates[k]]
    return total


@inline
def add_to(dense: Floats, factor: float, vectors: Vectors, i: int) -> None:
    for k in range(vectors.indptr[i], vectors.indptr[i + 1]):
        dense[vectors.coordinates[k]] += factor * vectors.values[k]
