"""Judging a label among many classes: how far to trust it, and whether its class has changed."""

from typing import NamedTuple

import numpy as np

from learners.auto import trust
from learners.auto.trust import Trust
from learners.drift import misses
from learners.drift.base import DriftState
from learners.kernels.arrays import Record, Records, struct
from learners.kernels.jit import inline
from learners.sparse.rows import Delivery

ALL_CLASSES, NO_CLASS = -1, -2

_SHARE_MEMORY = 5000  # labels
_NEW_CLASS_LABELS = 20  # a class's first labels are not doubted, since it is still unknown
_LONG_RUN, _LENGTH_MEMORY = 3.0, 10.0  # times the usual length; runs
_WARNING, _CLASS_CHANGED, _ALL_CHANGED = 8.0, 11.0, 14.0
_CHANGING_FOR, _SETTLING_FOR = 100, 300  # labels

CLASS = struct(labels=np.float64, recent=np.float64, **misses.TOTALS)

TOTALS = {
    "recent": np.float64,  # a fading count of labels, as in a class
    "run_class": np.int64,
    "run_length": np.float64,
    "usual_run": np.float64,  # beyond one label
    "is_changing": np.bool_,
    "changing_for": np.int64,
    "settling_for": np.int64,  # one change reaches the classes in turn, and is reported once
    **misses.TOTALS,
    **trust.TOTALS,
}


class Judgement(NamedTuple):
    trusted: Trust
    changed: int  # the class that is to be learned anew, or ALL_CLASSES or NO_CLASS
    drift: int


@inline
def share(totals: Record, classes: Records, k: int) -> float:
    return float((classes[k].recent + 1) / (totals.recent + len(classes)))


@inline
def judge(
    totals: Record, classes: Records, label: int, c: float, margin: float, delivery: int
) -> Judgement:
    """`margin` is the lead that the label's class had over the best other one."""
    own, excess = classes[label], _run_excess(totals, classes, label)
    if delivery == Delivery.SORTED.value:  # so the mistakes come together
        totals.surprise = 0.0
    trusted = trust.assess(totals, c, margin, excess, delivery == Delivery.COMPLAINT.value)
    if margin > 0:
        trust.rest(totals)
    if own.labels < _NEW_CLASS_LABELS or totals.is_changing:
        trusted = Trust(trusted.as_sample, 1.0, trusted.as_sample)
    _count(totals, classes, label, c * trusted.as_sample)

    is_fair = not (totals.are_complaints or delivery == Delivery.SORTED.value)
    weight = c * trusted.as_sample * is_fair
    misses.observe(own, margin <= 0, weight)
    misses.observe(totals, margin <= 0, weight * (own.labels > _NEW_CLASS_LABELS))
    changed = NO_CLASS
    if totals.alarm > _ALL_CHANGED:
        changed = ALL_CLASSES
        misses.restart(totals)
        for other in classes:
            misses.restart(other)
    elif own.alarm > _CLASS_CHANGED:
        changed = label
        misses.restart(own)
    return Judgement(trusted, changed, _report(totals, max(totals.alarm, own.alarm), changed))


@inline
def _run_excess(totals: Record, classes: Records, label: int) -> float:
    """Return how far the current run of one class exceeds a long one, in usual lengths."""
    if label != totals.run_class and totals.run_length:
        by_chance = 1 / (1 - share(totals, classes, totals.run_class))
        length = min(totals.run_length / by_chance - 1, _LENGTH_MEMORY * (1 + totals.usual_run))
        totals.usual_run += (length - totals.usual_run) / _LENGTH_MEMORY
        totals.run_length = 0.0
    totals.run_class, totals.run_length = label, totals.run_length + 1
    usual = (1 + max(totals.usual_run, 0.0)) / (1 - share(totals, classes, label))
    return float(max(totals.run_length / usual - _LONG_RUN, 0.0))


@inline
def _count(totals: Record, classes: Records, label: int, weight: float) -> None:
    classes[label].labels += 1
    classes[label].recent += weight
    totals.recent += weight
    if totals.recent > 2 * _SHARE_MEMORY:  # in steps, so that a label does not visit every class
        totals.recent /= 2
        for own in classes:
            own.recent /= 2


@inline
def _report(totals: Record, alarm: float, changed: int) -> int:
    is_settling = totals.settling_for > 0
    totals.changing_for = _CHANGING_FOR if changed != NO_CLASS else max(totals.changing_for - 1, 0)
    totals.settling_for = _SETTLING_FOR if changed != NO_CLASS else max(totals.settling_for - 1, 0)
    totals.is_changing = totals.changing_for > 0
    if is_settling or (changed == NO_CLASS and alarm <= _WARNING):
        return DriftState.STABLE.value
    return DriftState.WARNING.value if changed == NO_CLASS else DriftState.DRIFT.value
