"""Finding rows that would skew the scaler's statistics: complaints, and long runs of a class."""

import numpy as np
from numpy.typing import NDArray

from learners.base import classes_of
from learners.kernels.arrays import (
    Codes,
    Floats,
    Integers,
    Record,
    State,
    grown,
    new_record,
    record_state,
    struct,
)
from learners.kernels.jit import kernel
from learners.sparse.rows import Delivery, Rows

_MEMORY = 2000  # rows
_LONG_RUN = 5.0  # times the length that chance would give
_FEWEST_ROWS = 50  # until then, any statistics are better than none

_RUN = struct(label=np.int64, length=np.int64)


class OneSided:
    def __init__(self) -> None:
        self._run = new_record(_RUN)
        self._counts = np.zeros(2)  # by class, fading

    def observe(self, rows: Rows, labels: Floats) -> NDArray[np.bool_]:
        """Return which rows are one-sided. Beyond two classes, `labels` has a column per class."""
        if labels.ndim > 1 and labels.shape[1] > len(self._counts):
            self._counts = grown(self._counts, labels.shape[1])
        classes, deliveries = classes_of(labels), rows.all_deliveries()
        is_one_sided = np.empty(len(rows), np.bool_)
        _observe(self._run, self._counts, classes, deliveries, is_one_sided)
        return is_one_sided

    def state(self) -> State:
        return record_state(self._run) | {"counts": self._counts.copy()}

    def restore(self, state: State) -> None:
        self._run = new_record(_RUN, label=state["label"], length=state["length"])
        self._counts = grown(state["counts"], max(len(state["counts"]), 2))


@kernel
def _observe(
    run: Record, counts: Floats, classes: Integers, deliveries: Codes, found: NDArray[np.bool_]
) -> None:
    for t, label in enumerate(classes):
        run.length = run.length + 1 if label == run.label else 1
        run.label, total = label, 0.0
        for count in counts:
            total += count
        is_long = run.length * (total - counts[label]) > _LONG_RUN * total
        is_complaint = deliveries[t] == Delivery.COMPLAINT.value
        found[t] = total > _FEWEST_ROWS and (is_long or is_complaint)
        if not found[t]:
            for k in range(len(counts)):
                counts[k] = counts[k] * (1 - 1 / _MEMORY) + (k == label)
