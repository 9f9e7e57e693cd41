"""The class `Trees`, which owns the kept rows, the forest and the boosted trees."""

from typing import NamedTuple, cast

import numpy as np

from learners.kernels.arrays import Flags, Floats, Indices, Integers, State, grown
from learners.kernels.jit import inline, kernel
from learners.sparse.rows import Rows
from learners.trees import boosting, forest
from learners.trees import grove as groves
from learners.trees import memory as memories
from learners.trees.columns import MOST_COLUMNS
from learners.trees.fields import Fields, fields_of
from learners.trees.grove import Grove
from learners.trees.memory import LEAST_FAIRNESS, MOST_ROWS, NOT_KEPT, Memory
from learners.trees.table import Cells, Labels, Table
from learners.trees.tree import NODE, Workshop

_FITS_AS_ROWS_DOUBLE, _FITS_AS_A_CLASS_GROWS, _FEW_CLASSES = 110.0, 8.0, 8
# A visit is one look at a cell. Wide or sparse tables would need many times as many as others.
_VISITS_A_LABEL, _VISITS_A_KEPT_ROW = 16_000, 10
_LEAST_ROWS, _LEAST_OF_OTHER_CLASSES = 30, 3
_LEAST_TREES = 8  # for an opinion


class Votes(NamedTuple):
    """Both are log-odds by row and class that leave out the prior, or 0 without an opinion."""

    of_forest: Floats
    of_boosting: Floats
    has_opinion: Flags


class _Model(NamedTuple):
    memory: Memory
    forest: Grove
    boosted: Grove


class Trees:
    def __init__(self, classes: int, max_categories: int) -> None:
        self.table = Table(classes, max_categories)
        self._model = _with_room(Memory.empty(classes), *_empty_groves())

    @classmethod
    def compile(cls) -> None:
        trees, fields = cls(2, 1), cast(Fields, fields_of(Rows.from_dicts([{"a": 1}])))
        zero, one = np.zeros(1, np.int64), np.ones(1)
        for _ in range(2):  # the first only gives the field a column
            trees.learn(fields, Labels(zero, one, one < 0, one.astype(np.uint32), one > 0))
        trees.table.hold(fields, 0)
        trees.vote(fields)
        trees.terms(fields, 0, 0.0)

    @property
    def rows(self) -> int:
        return self._model.memory.rows

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + sum(array.nbytes for part in self._model for array in part)

    @property
    def bytes_in_use(self) -> int:
        """Unlike `nbytes`, it is the same in every copy of a model."""
        memory, deep, boosted = self._model
        nodes = int(deep.sizes.sum() + boosted.sizes.sum())
        return self.table.bytes_in_use + memory.bytes_in_use + nodes * NODE.itemsize

    def add_classes(self, classes: int) -> None:
        """The boosted trees are only for two."""
        memory, deep, _ = self._model
        memory = memory._replace(class_counts=grown(memory.class_counts, classes))
        self._model = _with_room(memory, deep, Grove.empty(boosting.TREES))

    def vote(self, fields: Fields) -> Votes:
        cells = self.table.describe(fields)
        _vote_on_all(self._model, cells, votes := self._blank_votes(cells))
        return votes

    def learn(self, fields: Fields, labels: Labels) -> Votes | None:
        """Returns the votes on each row from just before it was learned, if any is of a table."""
        cells = self.table.describe_and_learn(fields, labels)
        if not cells.widths.any():
            return None
        memory, *both = self._model
        memory = memory.with_room_for(
            self.rows + len(cells.widths), int(cells.widths.max(initial=0))
        )
        self._model = _with_room(memory, *both)
        sizes = len(memory.cells), forest.MOST_NODES, MOST_COLUMNS, len(memory.class_counts)
        votes = self._blank_votes(cells)
        _learn(self._model, cells, labels, Workshop.for_fitting(*sizes), votes)
        return votes

    def terms(self, fields: Fields, k: int, vote: float) -> tuple[Integers, Floats, Floats]:
        """One row's entries, and what each adds to either vote for class `k` (Saabas 2014).

        The forest's `vote` is a logarithm, so its shifts of a probability are scaled to fit.
        """
        cells, (_, deep, boosted) = self.table.describe(fields), self._model
        x, is_present = cells.values[0], cells.origins >= 0
        shifts = deep.shifts(x, k)
        # Where the shifts nearly cancel, fitting them to their sum would make them huge.
        shifts *= abs(vote) / max(abs(shifts.sum()), np.abs(shifts).sum() / 3, 1e-9)
        steps = boosting.STEP * (boosted.shifts(x, k) - boosted.shifts(x, int(not k)))
        return cells.origins[is_present], shifts[is_present], steps[is_present]

    def excuse(self) -> None:
        self._model.memory.excuse()

    def erase(self, digests: Indices) -> None:
        self._model.memory.erase(digests)

    def state(self) -> State:
        parts = self._model._asdict() | {"table": self.table}
        return {name: part.state() for name, part in parts.items()}

    def restore(self, state: State) -> None:
        classes = len(self._model.memory.class_counts)
        self.table.restore(state["table"])
        self._model = _with_room(Memory.restored(state["memory"], classes), *_empty_groves())
        width = self._model.memory.cells.shape[1]
        for name in ("forest", "boosted"):
            getattr(self._model, name).restore(state[name], width, classes)

    def _blank_votes(self, cells: Cells) -> Votes:
        rows, classes = len(cells.widths), len(self._model.memory.class_counts)
        return Votes(np.zeros((rows, classes)), np.zeros((rows, classes)), np.zeros(rows, np.bool_))


def _empty_groves() -> tuple[Grove, Grove]:
    return Grove.empty(forest.TREES), Grove.empty(boosting.TREES)


def _with_room(memory: Memory, deep: Grove, boosted: Grove) -> _Model:
    """A leaf has two rows or more, so a tree has fewer nodes than rows."""
    rows = len(memory.cells)
    deep = deep.with_room_for(min(rows, forest.MOST_NODES))
    return _Model(memory, deep, boosted.with_room_for(min(rows, boosting.MOST_NODES)))


@kernel
def _vote_on_all(model: _Model, cells: Cells, votes: Votes) -> None:
    for t in range(len(cells.widths)):
        if cells.widths[t]:
            _vote(model, cells, t, votes)


@kernel
def _vote(model: _Model, cells: Cells, t: int, votes: Votes) -> int:
    """Returns the forest's answer, if it has an opinion."""
    votes.of_boosting[t, 1] = boosting.margin(model.boosted, cells.values[t])
    votes.has_opinion[t] = cells.is_filled[t] and groves.count(model.forest) >= _LEAST_TREES
    if not votes.has_opinion[t]:
        return 0
    return forest.vote(model.forest, model.memory, cells.values[t], votes.of_forest[t])


@kernel
def _learn(model: _Model, cells: Cells, labels: Labels, shop: Workshop, votes: Votes) -> None:
    memory, (classes, fairness, is_sorted, digests, _) = model.memory, labels
    for t in range(len(cells.widths)):
        if not cells.widths[t]:
            continue
        answer = _vote(model, cells, t, votes)
        if is_sorted[t]:  # so the misses come together, and are no sign of a change
            memories.calm_down(memory)
        elif votes.has_opinion[t]:
            memories.watch(memory, answer != classes[t], fairness[t])
        if fairness[t] >= LEAST_FAIRNESS:
            memory.totals.width = max(memory.totals.width, cells.widths[t])
            row = memories.keep(memory, cells.values[t], classes[t], fairness[t])
            if row != NOT_KEPT:
                memory.margins[row], memory.digests[row] = votes.of_boosting[t, 1], digests[t]
            _fit_if_due(model, classes[t], shop)


@inline
def _fit_if_due(model: _Model, label: int, shop: Workshop) -> None:
    """A tree costs as much as its rows, so trees are fitted more seldom as those grow.

    A class with few labels hastens that, since no tree that lacks it can vote for it.
    """
    memory, deep, boosted = model
    totals, commonest, classes = memory.totals, 0.0, 0
    for count in memory.class_counts:
        commonest, classes = max(commonest, count), classes + (count > 0)
    due = _FITS_AS_ROWS_DOUBLE / (totals.usable_rows + 1)
    due += (
        _FITS_AS_A_CLASS_GROWS / max(classes / _FEW_CLASSES, 1.0) / (memory.class_counts[label] + 1)
    )
    totals.credit = min(totals.credit + min(due, _VISITS_A_LABEL / (totals.visits + 1)), 2.0)
    has_enough = totals.rows >= _LEAST_ROWS and totals.labels - commonest >= _LEAST_OF_OTHER_CLASSES
    if totals.credit < 1 or not has_enough:
        return
    totals.credit -= 1
    totals.visits = _VISITS_A_KEPT_ROW * min(totals.rows, MOST_ROWS)
    chosen = shop.chosen[: memories.choose(memory, shop.chosen)]
    if len(chosen):
        forest.replace_oldest(deep, memory, chosen, shop)
        if len(memory.class_counts) == 2:
            boosting.replace_oldest(boosted, memory, chosen, shop)
