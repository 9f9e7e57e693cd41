"""The owner of a weight vector: it sizes the arrays, names the slots, saves and restores."""

from typing import NamedTuple, Self

import numpy as np

from learners.kernels.arrays import Floats, Indices, Integers, State, grown, new_record
from learners.kernels.jit import inline, kernel
from learners.sparse import heap, vector, vocabulary
from learners.sparse.rows import Names, Rows
from learners.sparse.vector import Row, Vector
from learners.sparse.vocabulary import NO_SLOT, Vocabulary
from learners.sparse.weight_table import WeightTable

# A batch may repeat its names, so room is made for only so many of them at a time.
_ROOM_AT_ONCE = 32_768


class Batch(NamedTuple):
    """Rows whose features have slots in one vector."""

    indptr: Integers
    columns: Indices
    values: Floats
    slots: Indices  # by column

    @classmethod
    def unresolved(cls, rows: Rows) -> Self:
        slots = np.zeros(len(rows.names.starts) - 1, np.uint32)
        return cls(rows.indptr, rows.columns, rows.values, slots)


@inline
def row(batch: Batch, index: int) -> Row:
    start, stop = batch.indptr[index], batch.indptr[index + 1]
    return Row(batch.columns[start:stop], batch.values[start:stop], batch.slots)


@inline
def margin(label: float, score: float) -> float:
    """y·w·x. A label is y times the row's weight, so a step along it is a weighted one."""
    return score if label > 0 else -score


class Weights:
    def __init__(self) -> None:
        self.vector = Vector(
            new_record(vector.HEADER, scale=1.0, ceiling=vector.LOWEST_CEILING),
            np.zeros(1),
            np.zeros(1, heap.NODE),
            np.zeros(1, np.uint32),
            Vocabulary.empty(),
        )

    def __setstate__(self, pickled: State) -> None:
        vars(self).update(pickled)
        self.vector.names.hash_anew()

    @property
    def nonzeros(self) -> int:
        return int(self.vector.header["nonzeros"])

    @property
    def stored(self) -> int:
        return int(self.vector.names.header["size"])

    @property
    def capped(self) -> int:
        return int(self.vector.header["capped"])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.vector[:-1], *self.vector.names))

    def is_oversized(self, spare: int) -> bool:
        """Whether its slots or its names have more room than growth alone would give them."""
        names, slots = self.vector.names, 2 * self.stored + spare
        text = 4 * int(names.header["text_in_use"]) + 16 * slots
        return len(self.vector.raw) > slots or len(names.text) > text

    def scores(self, rows: Rows) -> Floats:
        scores = np.empty(len(rows))
        _score(self.vector, rows.names, rows.columns_in_use(), Batch.unresolved(rows), scores)
        return scores

    def find(self, rows: Rows) -> Batch:
        """The rows with the slots that their features have; the others get NO_SLOT."""
        batch = Batch.unresolved(rows)
        vocabulary.find_all(self.vector.names, rows.names, rows.columns_in_use(), batch.slots)
        return batch

    def admit(self, rows: Rows) -> Batch:
        """Give every feature of `rows` a slot, until the next call of `settle`."""
        batch, columns, starts = self.find(rows), rows.columns_in_use(), rows.names.starts
        while len(columns := columns[_admit(self.vector, rows.names, columns, batch.slots) :]):
            next_length = int(starts[columns[0] + 1] - starts[columns[0]])
            self._make_room(min(len(columns), _ROOM_AT_ONCE), next_length)
        return batch

    def settle(self, max_weights: int) -> None:
        """Apply the cap, and forget the features that have no weight."""
        _settle(self.vector, max_weights)

    def forget(self, rows: Rows) -> None:
        self.clear(self.find(rows).slots)
        self.settle(self.nonzeros)

    def clear(self, slots: Indices) -> None:
        """Zero some weights. Their features keep the slots until the next call of `settle`."""
        _clear(self.vector, slots)

    def table(self) -> WeightTable:
        return self.table_of(self.vector.raw, float(self.vector.header["scale"]))

    def table_of(self, by_slot: Floats, scale: float = 1.0) -> WeightTable:
        """For a learner whose weights follow from the vector."""
        slots = by_slot.nonzero()[0].astype(np.uint32)
        return WeightTable(self.vector.names.names(slots), by_slot[slots], scale)

    def state(self) -> State:
        names, raw, scale = self.table()
        return {"names": names.text, "raw": raw, "scale": scale, "capped": self.capped}

    @classmethod
    def restored(cls, state: State) -> "Weights":
        """The saved weights take the slots 1, 2, 3 and so on."""
        names, raw = Names.from_text(state["names"]), state["raw"]
        if len(names.starts) != len(raw) + 1 or not np.isfinite(raw).all():
            raise ValueError("a saved vector must have one finite weight for each name")
        weights = cls()
        weights._make_room(len(raw), len(names.text))
        weights.vector.header["scale"] = state["scale"]
        weights.vector.header["capped"] = state["capped"]
        _fill(weights.vector, names, np.arange(len(raw), dtype=np.uint32), raw)
        if weights.nonzeros != len(raw):
            raise ValueError("a saved vector must not repeat a name, or hold a 0")
        return weights

    def _make_room(self, count: int, text_length: int) -> None:
        header, raw, nodes, vacancies, names = self.vector
        names = names.with_room_for(count, text_length)
        if (slots := len(names.entries)) > len(raw):
            raw, nodes, vacancies = grown(raw, slots), grown(nodes, slots), grown(vacancies, slots)
        self.vector = Vector(header, raw, nodes, vacancies, names)


@kernel
def _score(w: Vector, names: Names, columns: Indices, batch: Batch, scores: Floats) -> None:
    vocabulary.find_all(w.names, names, columns, batch.slots)
    for i in range(len(scores)):
        scores[i] = vector.dot(w, row(batch, i))


@kernel
def _admit(w: Vector, names: Names, columns: Indices, slots: Indices) -> int:
    """Give slots to the columns that have none, and return where the room ran out."""
    for k, column in enumerate(columns):
        if slots[column] == NO_SLOT:
            slot = slots[column] = vocabulary.find_or_add(w.names, names, column)
            if slot == NO_SLOT:
                return k
            vector.mark_vacant(w, slot)
            w.nodes[slot].rank = vocabulary.rank(w.names, slot)
    return len(columns)


@kernel
def _settle(w: Vector, max_weights: int) -> None:
    vector.cap(w, max_weights)
    slot, w.header.first_vacant = w.header.first_vacant, NO_SLOT
    while slot != NO_SLOT:
        following, w.vacancies[slot] = w.vacancies[slot], NO_SLOT
        if w.raw[slot] == 0:
            vocabulary.release(w.names, slot)
        slot = NO_SLOT if following == slot else following


@kernel
def _clear(w: Vector, slots: Indices) -> None:
    for slot in slots:
        if w.raw[slot] != 0:
            vector.assign(w, slot, 0.0)


@kernel
def _fill(w: Vector, names: Names, columns: Indices, raw: Floats) -> None:
    for column in columns:
        slot = vocabulary.find_or_add(w.names, names, column)
        w.nodes[slot].rank = vocabulary.rank(w.names, slot)
        vector.assign(w, slot, raw[column])
