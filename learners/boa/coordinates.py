"""Features take the coordinates 0, 1, 2 and so on as they appear, until there are none left."""

from typing import Self

import numpy as np

from learners.boa.vectors import Vectors
from learners.kernels.arrays import Integers, State
from learners.kernels.jit import kernel
from learners.sparse import vocabulary
from learners.sparse.rows import Names, Rows
from learners.sparse.vocabulary import Vocabulary

_NONE = -1


class Coordinates:
    def __init__(self) -> None:
        self.ignored = 0  # values of features that came too late
        self._vocabulary = Vocabulary.empty()  # releases no slot, so a slot is its coordinate + 1

    def __setstate__(self, pickled: State) -> None:
        vars(self).update(pickled)
        self._vocabulary.hash_anew()

    def __len__(self) -> int:
        return int(self._vocabulary.header["size"])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._vocabulary)

    def names(self, coordinates: Integers) -> Names:
        return self._vocabulary.names((coordinates + 1).astype(np.uint32))

    def resolve(self, rows: Rows) -> Vectors:
        """The non-zero values that have a coordinate, clipped to [−1, 1]."""
        coordinates = self._find(rows)
        vectors = Vectors(rows.indptr, coordinates, rows.values.clip(-1, 1))
        return vectors.where((coordinates != _NONE) & (rows.values != 0))

    def admit(self, rows: Rows, capacity: int) -> Vectors:
        """Resolve the rows, after their new features have taken what room there is."""
        if len(self) < capacity:
            self._add(Names.from_encoded(self._newcomers(rows, capacity - len(self))))
        vectors = self.resolve(rows)
        self.ignored += int(np.count_nonzero(rows.values)) - len(vectors.values)
        return vectors

    def keeping(self, kept: Integers) -> Self:
        ignored = self.ignored + len(self) - len(kept)
        return self.restored({"names": self.names(kept).text, "ignored": ignored})

    def state(self) -> State:
        return {"names": self.names(np.arange(len(self))).text, "ignored": self.ignored}

    @classmethod
    def restored(cls, state: State) -> Self:
        coordinates = cls()
        coordinates._add(Names.from_text(state["names"]))
        coordinates.ignored = state["ignored"]
        return coordinates

    def _find(self, rows: Rows) -> Integers:
        slots = np.zeros(len(rows.names.starts) - 1, np.uint32)
        vocabulary.find_all(self._vocabulary, rows.names, rows.columns_in_use(), slots)
        return slots[rows.columns].astype(np.int64) - 1

    def _newcomers(self, rows: Rows, room: int) -> list[bytes]:
        """Return new names by row, and sorted within a row so that its order does not matter."""
        (entries,) = ((self._find(rows) == _NONE) & (rows.values != 0)).nonzero()
        columns, firsts = np.unique(rows.columns[entries], return_index=True)
        arrivals = np.searchsorted(rows.indptr, entries[firsts], side="right").tolist()
        names = rows.names.encoded(columns.astype(np.int64))
        ordered = sorted(zip(arrivals, map(len, names), names, strict=True))
        return list(dict.fromkeys(name for _, _, name in ordered))[:room]

    def _add(self, names: Names) -> None:
        self._vocabulary = self._vocabulary.with_room_for(len(names.starts) - 1, len(names.text))
        _add_all(self._vocabulary, names)


@kernel
def _add_all(known: Vocabulary, names: Names) -> None:
    for index in range(len(names.starts) - 1):
        vocabulary.find_or_add(known, names, index)
