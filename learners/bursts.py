"""Telling when labels come sorted by class, as when a week's chargebacks arrive together.

A learner that follows drift quickly takes such a run for a change in the world, and answers that
class to everything. This is Page's CUSUM test for labels that repeat more than is usual. Runs are
usual, and worth following, only in a stream whose labels have been coming promptly and in runs.
"""

import numpy as np
from numpy.typing import NDArray

from learners.arithmetic import log
from learners.arrays import Floats, Integers, Record, State, new_record, record_state, struct
from learners.jit import kernel

_STICKINESS = 0.8  # the share of labels that, in a burst, just repeat the one before
_BEGINS_IF_LATE, _BEGINS_IF_PROMPT = 10.0, 20.0
_ENDS_AT, _MOST_EVIDENCE = 3.0, 25.0
_MEMORY = 5000  # labels of a class

_TEST = struct(evidence=np.float64, previous=np.int64, is_burst=np.bool_)


class Bursts:
    def __init__(self, classes: int) -> None:
        self._test = new_record(_TEST, previous=-1)
        self._shares = np.ones(classes)
        self._repeats = np.ones(classes)  # by class, how often it came again at once
        self._changes = np.ones(classes)  # and how often another did

    @property
    def is_burst(self) -> bool:
        return bool(self._test["is_burst"])

    def observe(self, labels: Integers, is_late: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether a burst was on when each label came."""
        during = np.empty(len(labels), np.bool_)
        _observe(self._test, self._shares, self._repeats, self._changes, labels, is_late, during)
        return during

    def add_classes(self, added: int) -> None:
        # A new class is not expected to repeat, so that its first examples count as a burst.
        self._shares = np.append(self._shares, np.ones(added))
        self._repeats = np.append(self._repeats, np.ones(added))
        self._changes = np.append(self._changes, np.full(added, self._changes.mean()))

    def state(self) -> State:
        counts = np.concatenate([self._shares, self._repeats, self._changes])
        return {"test": record_state(self._test), "counts": counts}

    def restore(self, state: State) -> None:
        self._test = new_record(_TEST, **state["test"])
        if self._test["previous"] >= len(self._shares):
            raise ValueError("the saved previous label must be one of the classes")
        self._shares[:], self._repeats[:], self._changes[:] = state["counts"].reshape(3, -1)


@kernel
def _observe(
    test: Record,
    shares: Floats,
    repeats: Floats,
    changes: Floats,
    labels: Integers,
    is_late: NDArray[np.bool_],
    during: NDArray[np.bool_],
) -> None:
    for t, label in enumerate(labels):
        during[t], previous, test.previous = test.is_burst, test.previous, label
        total = 0.0
        for k in range(len(shares)):
            shares[k] = shares[k] * (1 - 1 / _MEMORY) + (k == label)
            total += shares[k]
        if previous < 0:
            continue

        usual = repeats[previous] / (repeats[previous] + changes[previous])
        if is_late[t]:
            usual = shares[previous] / total
        else:
            repeats[previous] = repeats[previous] * (1 - 1 / _MEMORY) + (label == previous)
            changes[previous] = changes[previous] * (1 - 1 / _MEMORY) + (label != previous)
        ratio = 1 - _STICKINESS + (_STICKINESS / max(usual, 1e-9) if label == previous else 0.0)
        test.evidence = min(max(test.evidence + log(ratio), 0.0), _MOST_EVIDENCE)
        begins_at = _BEGINS_IF_LATE if is_late[t] else _BEGINS_IF_PROMPT
        test.is_burst = test.evidence > (_ENDS_AT if test.is_burst else begins_at)
