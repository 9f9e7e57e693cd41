"""Telling labels that were sorted by class from those that come in runs by nature.

A learner leans towards the class that it has just been taught. If the next label is nearly always
of that class too, it seems to be right without knowing anything.
"""

import numpy as np

from learners.kernels.arrays import Integers

# These bound the changes of class, as a share of those that a shuffle would have. In windows of
# 1,000, sorted files have under 0.03, spam_corpus has 0.05 or more, and elec2 0.15 or more.
_SORTED, _SORTED_IF_RUNS_ARE_USUAL, _SORTED_IF_NO_RUN_IS_SHORT = 0.1, 0.02, 0.35
_IN_RUNS = 0.7

_LEAST_CHANGES = 15  # in a shuffle, for their absence to mean anything
_SHORT_RUN, _LONG_RUN = 2, 50
_MOST_MISSING = 40  # labels of other classes that a run's place would have held


def run_lengths(labels: Integers) -> Integers:
    starts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return np.diff(np.concatenate([[0], starts, [len(labels)]]))


def comes_in_runs(labels: Integers) -> bool:
    """Whether a stretch has runs as nature makes them: longer than by chance, but some short."""
    runs, shuffled = run_lengths(labels), _changes_if_shuffled(labels)
    return 3 <= len(runs) - 1 < _IN_RUNS * shuffled and _has_short_runs(runs)


def is_sorted(labels: Integers, *, runs_are_usual: bool) -> bool:
    runs, shuffled = run_lengths(labels), _changes_if_shuffled(labels)
    if shuffled < _LEAST_CHANGES:
        return False
    if runs_are_usual:
        bound = _SORTED_IF_RUNS_ARE_USUAL
    else:
        bound = _SORTED if _has_short_runs(runs) else _SORTED_IF_NO_RUN_IS_SHORT
    return len(runs) - 1 < bound * shuffled


def in_impossible_runs(labels: Integers, counts: list[int]) -> int:
    """How many labels lie in runs that the counts of all labels, by class, cannot explain."""
    runs, total, found = run_lengths(labels), sum(counts), 0
    is_long = runs >= _LONG_RUN
    classes = labels[runs.cumsum()[is_long] - 1]
    for length, label in zip(runs[is_long].tolist(), classes.tolist(), strict=True):
        if (others := total - length) >= _LONG_RUN:
            share = (max(counts[label] - length, 0) + 1) / (others + 2)
            found += length if length * (1 - share) > _MOST_MISSING else 0
    return found


def _changes_if_shuffled(labels: Integers) -> float:
    counts = np.bincount(labels)
    return len(labels) - int(counts @ counts) / max(len(labels), 1)


def _has_short_runs(runs: Integers) -> bool:
    whole = runs[1:-1]  # the others may be cut off
    return 10 * int(np.count_nonzero(whole <= _SHORT_RUN)) > len(whole)
