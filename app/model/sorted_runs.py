"""Finding labels that came sorted by class, and the order in which they would have come unsorted.

A run of one class is sorted if chance cannot explain its length, and the stream does not have runs
by nature. To mix it in, its labels are spread back over as many earlier labels as would have held
that many of its class. For a new class that is all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from app.model.events import Example
from learners.kernels.arithmetic import log
from learners.kernels.arrays import State
from learners.sparse.rows import Delivery

_SHORTEST = 10
_LEAST_SURPRISE = 25.0  # the negative logarithm of the run's probability

# A stream has runs by nature if, outside its sorted runs, the class changes this much less often
# than it would in a shuffle.
_NATURAL_CHANGES, _LEAST_CHANGES = 0.7, 15.0


@dataclass
class _Totals:
    labels: int = 0  # before the current run
    run_class: int = 0
    run_length: int = 0
    is_sorted: int = 0
    changes: int = 0
    changes_by_chance: float = 0.0


@dataclass
class SortedRuns:
    _totals: _Totals = field(default_factory=_Totals)
    _counts: list[int] = field(default_factory=list)  # by class, before the current run

    def observe(self, label: int) -> bool:
        """Returns whether the label is in a run that is by now known to be sorted."""
        totals = self._totals
        if self.would_end(label):
            self._end_run()
        totals.run_class = label
        totals.run_length += 1
        if min(totals.run_length, totals.labels) >= _SHORTEST and not totals.is_sorted:
            surprise = (totals.run_length - 1) * -log(self.share)
            totals.is_sorted = int(surprise > _LEAST_SURPRISE and not self._has_natural_runs)
        return self.is_sorted

    def would_end(self, label: int) -> bool:
        return label != self._totals.run_class and self._totals.run_length > 0

    @property
    def is_sorted(self) -> bool:
        return bool(self._totals.is_sorted)

    @property
    def run_length(self) -> int:
        return self._totals.run_length

    @property
    def share(self) -> float:
        """That of the current run's class, among the labels before it."""
        label, counts = self._totals.run_class, self._counts
        own = counts[label] if label < len(counts) else 0
        return (own + 1) / (self._totals.labels + 1)

    def state(self) -> State:
        return vars(self._totals) | {"counts": np.array(self._counts, np.int64)}

    def restore(self, state: State) -> None:
        self._totals = _Totals(**{name: state[name] for name in vars(self._totals)})
        self._counts = state["counts"].tolist()

    @property
    def _has_natural_runs(self) -> bool:
        expected = self._totals.changes_by_chance
        return expected > _LEAST_CHANGES and self._totals.changes < _NATURAL_CHANGES * expected

    def _end_run(self) -> None:
        totals, counts = self._totals, self._counts
        if not totals.is_sorted:
            totals.changes += 1
            totals.changes_by_chance += totals.run_length * (1 - self.share)
        if totals.run_class >= len(counts):
            counts += [0] * (totals.run_class + 1 - len(counts))
        counts[totals.run_class] += totals.run_length
        totals.labels += totals.run_length
        totals.run_length = totals.is_sorted = 0


def has_its_place(example: Example, delivery: int) -> bool:
    """Whether a label's place in the order says how the classes come. A complaint's does not."""
    return not (example.amends or example.is_held) and delivery != Delivery.COMPLAINT


def mixed_order(labels: Sequence[int | None]) -> list[int]:
    """The indices of the labels, with each sorted run mixed into those before it.

    None stands for a label that is passed over in looking for runs.

    >>> "".join("ab"[i >= 30] for i in mixed_order([0] * 30 + [1] * 10))
    'aabaaabaaabaaabaaabaaabaaabaaabaaabaaaba'
    """
    runs, order, start = SortedRuns(), list[int](), 0

    def mix() -> None:
        reach = max(start - round(runs.run_length / runs.share), 0)
        order[reach:] = interleaved(order[reach:start], order[start:])

    for index, label in enumerate(labels):
        if label is not None:
            if runs.would_end(label):
                if runs.is_sorted:
                    mix()
                start = index
            runs.observe(label)
        order.append(index)
    if runs.is_sorted:
        mix()
    return order


def interleaved(first: Sequence[int], second: Sequence[int]) -> list[int]:
    """Both in their own order, and each spread evenly over the whole."""
    places = [(np.arange(len(own)) + 0.5) / max(len(own), 1) for own in (first, second)]
    order = np.argsort(np.concatenate(places), kind="stable")
    return list(np.array([*first, *second], np.int64)[order].tolist())
