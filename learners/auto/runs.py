"""Detecting bursts: labels that arrive sorted by class, as when a week's chargebacks come together.

A learner that adapts quickly would mistake such a run for drift, and predict that class for
everything. A CUSUM test (Page's cumulative sum) finds a burst when labels repeat more than
expected. Some streams have natural runs, which are worth following. So while labels arrive promptly
and runs are short, the test expects the stream's usual rate of repeats. Otherwise it expects a
random order.
"""

import numpy as np

from learners.kernels.arithmetic import log
from learners.kernels.arrays import Record, Records, struct
from learners.kernels.jit import inline

_STICKINESS = 0.8  # the share of labels that, in a burst, just repeat the one before
_BEGINS_IF_LATE, _BEGINS_IF_PROMPT = 10.0, 20.0
_ENDS_AT, _MOST_EVIDENCE = 3.0, 25.0
_MEMORY = 5000  # labels of a class
_SORTED_LENGTH = 20.0  # if both classes usually have longer runs, the labels are sorted
_LONG_RUN = 3.0  # times the usual length
_LENGTH_MEMORY = 10.0  # runs

TOTALS = {
    "run_class": np.int64,
    "run_length": np.float64,
    "burst_evidence": np.float64,
    "is_burst": np.bool_,
}

# The statistics of one class's runs. The first three fields are decaying counts.
HABITS = struct(
    labels=np.float64,
    repeats=np.float64,
    changes=np.float64,
    runs=np.float64,
    usual_length=np.float64,
)


def first_habits() -> Records:
    return np.ones(2, HABITS)


def check(totals: Record, habits: Records) -> None:
    """Validate a restored state, because the kernels index with it and check no bounds."""
    if totals["run_class"] not in (0, 1) or (habits.view(np.float64) <= 0).any():
        raise ValueError("the runs are out of range")


@inline
def observe(totals: Record, habits: Records, label_class: int, is_late: bool) -> None:
    for k in range(2):
        habits[k].labels = habits[k].labels * (1 - 1 / _MEMORY) + (k == label_class)
    is_repeat = label_class == totals.run_class
    if totals.run_length:
        is_sorted = min(habits[0].usual_length, habits[1].usual_length) > _SORTED_LENGTH
        _test_for_burst(totals, habits, is_repeat, is_late or is_sorted)
        if not is_repeat:
            own = habits[totals.run_class]
            length = totals.run_length
            if own.runs >= _LENGTH_MEMORY:  # one huge run must not make such runs usual
                length = min(length, _LENGTH_MEMORY * own.usual_length)
            own.usual_length += (length - own.usual_length) / own.runs
            own.runs = min(own.runs + 1, _LENGTH_MEMORY)
    totals.run_class = label_class
    totals.run_length = totals.run_length + 1 if is_repeat else 1


@inline
def begin_burst(totals: Record) -> None:
    totals.burst_evidence, totals.is_burst = _BEGINS_IF_LATE, True


@inline
def excess(totals: Record, habits: Records) -> float:
    """Return how far the current run exceeds a long one, in units of the usual run length."""
    return float(max(totals.run_length / habits[totals.run_class].usual_length - _LONG_RUN, 0.0))


@inline
def reverse(totals: Record, habits: Records) -> None:
    """Swap the two classes' statistics after a reversal."""
    first, second = habits[0], habits[1]
    first.labels, second.labels = second.labels, first.labels
    first.repeats, second.repeats = second.repeats, first.repeats
    first.changes, second.changes = second.changes, first.changes
    first.usual_length, second.usual_length = second.usual_length, first.usual_length
    totals.burst_evidence, totals.is_burst = 0.0, False


@inline
def _test_for_burst(totals: Record, habits: Records, is_repeat: bool, is_late: bool) -> None:
    own = habits[totals.run_class]
    if is_late:
        usual = own.labels / (habits[0].labels + habits[1].labels)
    else:
        usual = own.repeats / (own.repeats + own.changes)
        own.repeats = own.repeats * (1 - 1 / _MEMORY) + is_repeat
        own.changes = own.changes * (1 - 1 / _MEMORY) + (not is_repeat)
    ratio = 1 - _STICKINESS + (_STICKINESS / max(usual, 1e-9) if is_repeat else 0.0)
    totals.burst_evidence = min(max(totals.burst_evidence + log(ratio), 0.0), _MOST_EVIDENCE)
    begins_at = _BEGINS_IF_LATE if is_late else _BEGINS_IF_PROMPT
    totals.is_burst = totals.burst_evidence > (_ENDS_AT if totals.is_burst else begins_at)
