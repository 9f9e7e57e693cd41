"""Judging a label among many classes: how far to trust it, and whether its class has changed.

When nearly every label is missed, the labels may be wrong, or be complaints, or the classes may
have changed. Learning is wary until the rows tell which: complaints are mostly about narrow
misses, whereas a change also contradicts the model's sure answers.
"""

from typing import NamedTuple

import numpy as np

from learners.auto.trust import fading
from learners.drift import misses
from learners.drift.base import DriftState
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Record, Records, struct
from learners.kernels.jit import inline
from learners.sparse.rows import Delivery

ALL_CLASSES, NO_CLASS = -1, -2

_SHARE_MEMORY, _LEAD_MEMORY = 5000, 50.0  # labels
_LONG_RUN, _SORTED_RUN = 3.0, 12.0  # times the length that chance gives
_SEVERITY, _OFTEN_MISSED = 0.85, 0.25
_USUAL_ALARM, _WARNING, _CHANGED, _MOST_ALARM = 3.0, 8.0, 10.5, 16.0
# The log-likelihood ratio of a change against complaints that confirms it. One class needs less if
# other labels still agree with the model, since those are no complaints.
_PROVEN, _PROVEN_FOR_ONE, _MOST_PROOF_A_LABEL = 10.0, 2.0, 3.0
_SURE_IF_CHANGED = 0.65  # the share of misses that then have more than the median gap
_CHANGING_FOR, _SETTLING_FOR = 100, 300  # labels

_TEST = {"proof": np.float64, **misses.TOTALS}

CLASS = struct(labels=np.float64, recent=np.float64, **_TEST)

TOTALS = {
    "recent": np.float64,  # a fading count of labels, as in a class
    "seen_classes": np.int64,
    "run_class": np.int64,
    "run_length": np.float64,
    "sorted_share": np.float64,  # of the recent labels, those in very long runs
    "usual_lead": np.float64,  # the median gap
    "misses": np.float64,  # fading counts
    "sure_misses": np.float64,
    "changing_for": np.int64,
    "settling_for": np.int64,  # one change reaches the classes in turn, and is reported once
    **_TEST,
}


class Outcome(NamedTuple):
    label: int
    is_miss: bool
    gap: float  # between the label's class and the best other one


class Judgement(NamedTuple):
    """The first two are from 0 to 1."""

    in_order: float  # less in a long run of one class
    composure: float  # less among complaints, and while far more labels than usual are missed
    changed: int  # the class that is to be learned anew, or ALL_CLASSES or NO_CLASS
    drift: int


@inline
def share(totals: Record, classes: Records, k: int) -> float:
    return float((classes[k].recent + 1) / (totals.recent + totals.seen_classes + 1))


@inline
def judge(totals: Record, classes: Records, outcome: Outcome, c: float, delivery: int) -> Judgement:
    own, in_order = classes[outcome.label], _follow_run(totals, classes, outcome.label)
    if delivery == Delivery.COMPLAINT.value:
        _count(totals, classes, outcome.label, 0.0)
        return Judgement(1.0, 0.0, NO_CLASS, _report(totals, 0.0, NO_CLASS))
    # Sorted labels bring their misses together.
    weight = c * in_order * (delivery != Delivery.SORTED.value)
    _test(totals, own, outcome, weight)
    alarm = max(totals.alarm, own.alarm)
    # The labels of a class that is often missed are not doubted, or it would be missed ever more.
    doubt = alarm if own.usual_misses < _OFTEN_MISSED else totals.alarm
    composure = fading((doubt - _USUAL_ALARM) / 1.5)
    _count(totals, classes, outcome.label, c * composure)
    changed = _conclude(totals, classes, outcome.label)
    return Judgement(in_order, composure, changed, _report(totals, alarm, changed))


@inline
def _follow_run(totals: Record, classes: Records, label: int) -> float:
    totals.run_length = totals.run_length + 1 if label == totals.run_class else 1.0
    totals.run_class, others = label, max(1 - share(totals, classes, label), 0.02)
    # A long run raises its own class's share, so take the share from before it.
    others = min(
        others * (totals.recent + 1) / max(totals.recent + 1 - totals.run_length, 1.0), 1.0
    )
    length, memory = totals.run_length * others, min(totals.recent + 1, _SHARE_MEMORY)
    totals.sorted_share += ((length > _SORTED_RUN) - totals.sorted_share) / memory
    return fading((length - _LONG_RUN) / 2)


@inline
def _test(totals: Record, own: Record, outcome: Outcome, weight: float) -> None:
    is_sure, proof = outcome.gap > totals.usual_lead, 0.0
    if outcome.is_miss:
        usual = min((totals.sure_misses + 1) / (totals.misses + 4), 0.5)
        ratio = _SURE_IF_CHANGED / usual if is_sure else (1 - _SURE_IF_CHANGED) / (1 - usual)
        proof = min(log(ratio), _MOST_PROOF_A_LABEL)
    _update(totals, outcome.is_miss, weight, proof)
    _update(own, outcome.is_miss, weight, proof)
    if max(totals.alarm, own.alarm) < _USUAL_ALARM:
        step = min(weight, 1.0) / _LEAD_MEMORY
        totals.usual_lead += step * (2 * is_sure - 1) * (totals.usual_lead + 0.5)
        if outcome.is_miss:
            totals.misses += step * (_LEAD_MEMORY - totals.misses / 4)
            totals.sure_misses += step * (_LEAD_MEMORY * is_sure - totals.sure_misses / 4)


@inline
def _update(test: Record, is_miss: bool, weight: float, proof: float) -> None:
    misses.observe(test, is_miss, weight, _SEVERITY)
    test.alarm = min(test.alarm, _MOST_ALARM)
    test.proof = max(test.proof + min(weight, 1.0) * proof, 0.0) if test.alarm else 0.0


@inline
def _conclude(totals: Record, classes: Records, label: int) -> int:
    own = classes[label]
    if totals.alarm > _CHANGED and totals.proof > _PROVEN:
        for test in classes:
            misses.restart(test)
        misses.restart(totals)
        return ALL_CLASSES
    if own.alarm > _CHANGED and own.proof > (
        _PROVEN if totals.alarm > _WARNING else _PROVEN_FOR_ONE
    ):
        misses.restart(own)
        return label
    return NO_CLASS


@inline
def _count(totals: Record, classes: Records, label: int, weight: float) -> None:
    totals.seen_classes += classes[label].labels == 0
    classes[label].labels += 1
    classes[label].recent += weight
    totals.recent += weight
    if totals.recent > 2 * _SHARE_MEMORY:  # in steps, so that a label does not visit every class
        totals.recent /= 2
        for own in classes:
            own.recent /= 2


@inline
def _report(totals: Record, alarm: float, changed: int) -> int:
    is_settling, has_changed = totals.settling_for > 0, changed != NO_CLASS
    totals.changing_for = _CHANGING_FOR if has_changed else max(totals.changing_for - 1, 0)
    totals.settling_for = _SETTLING_FOR if has_changed else max(totals.settling_for - 1, 0)
    if is_settling or not (has_changed or alarm > _WARNING):
        return DriftState.STABLE.value
    return DriftState.DRIFT.value if has_changed else DriftState.WARNING.value
