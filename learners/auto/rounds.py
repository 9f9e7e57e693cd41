"""One round of `auto`: score the row, judge the label, and update the fast and slow weights."""

import math
from typing import NamedTuple

import numpy as np

from learners import row_weights
from learners.auto import (
    answers,
    blends,
    drift_report,
    experts,
    one_class,
    pruning,
    restarts,
    reversal,
    runs,
    slow_weights,
    takeover,
    trust,
)
from learners.auto.answers import Instances
from learners.auto.blends import Blends
from learners.auto.experts import Experts, Opinions
from learners.auto.trust import Trust
from learners.base import Trace
from learners.kernels.arrays import Codes, Floats, Record, Records, struct
from learners.kernels.jit import inline, kernel
from learners.kernels.memory_access import prefetch
from learners.sparse.rows import Delivery
from learners.sparse.vector import Row, Vector
from learners.sparse.weights import row

_BASE_RATE_MEMORY = 5000  # labels
_LEAST_BASE_RATE = 1e-4
_MOST_ROWS = 2.0**24  # where a count in single precision stops
_HEAVIEST_LABEL = 2.0
_NEW_CLASS_LABELS = 20  # a class's first labels are not doubted, since it is still unknown
_CALIBRATED_FROM = 10  # labels of each class

_SLOW_MEMORY, _SLOW_MEMORY_IF_OUTDONE = 600.0, 25.0  # ticks
_NUDGE, _EARLY_NUDGE = 0.4, 1.0

# Sorted labels and complaints mislead the blends. During those, the slow weights follow this mix of
# the steady and the drifting expert instead.
_WARY_MIX = np.array([0.4, 0.4, 0, 0, 0, 0, 0, 0])

# Time is measured in ticks of `clock`. One label is one tick while the classes are balanced. When
# one class is rare, a label carries less information, so the clock runs more slowly.
TOTALS = struct(
    clock=np.float64,
    rows=np.float64,
    positives=np.float64,
    negatives=np.float64,
    restarts=np.int64,
    **drift_report.TOTALS,
    **one_class.TOTALS,
    **reversal.TOTALS,
    **runs.TOTALS,
    **takeover.TOTALS,
    **trust.TOTALS,
)


class Model(NamedTuple):
    experts: Experts
    blends: Blends
    settled_mix: Floats
    habits: Records
    moments: Record
    totals: Record


class Examples(NamedTuple):
    instances: Instances
    labels: Floats
    deliveries: Codes


class _Scores(NamedTuple):
    fast: float
    slow: float
    answer: float


@kernel
def learn(
    w: Vector, model: Model, examples: Examples, max_weights: int, opinions: Opinions, trace: Trace
) -> None:
    ((batch, has_numbers, has_intercept), labels, deliveries), totals = examples, model.totals
    for t in range(len(labels)):
        x = row(batch, t)
        scores = _consult(model, x, has_intercept, has_numbers[t], opinions)
        _prefetch_row(w, model.experts, row(batch, min(t + 1, len(labels) - 1)))
        if deliveries[t] == Delivery.EARLY.value:
            one_class.observe(totals, model.experts, x, labels[t], has_intercept)
            size = math.copysign(_EARLY_NUDGE, labels[t])
            features = model.experts.features
            slow_weights.nudge(features, x, size, scores.slow, totals.rows, has_intercept)
        else:
            trace.evidence[t], trace.fairness[t], trace.is_reversal[t] = _learn_label(
                model, x, labels[t], deliveries[t], has_intercept, scores, opinions
            )
            trace.drift[t] = drift_report.report(totals, totals.is_changing, trace.is_reversal[t])
            trace.is_changing[t] = totals.is_changing
        is_news = pruning.is_news(totals, np.sign(labels[t]) * scores.answer, deliveries[t])
        pruning.renew(w, model.experts.features, x, is_news, max_weights)
        if totals.clock >= (totals.restarts + 1) * restarts.RESTART_EVERY:
            _restart_one(model)
        trace.scores[t], trace.nonzeros[t] = scores.answer, w.header.nonzeros


@inline
def _consult(
    model: Model, x: Row, has_intercept: bool, has_numbers: bool, opinions: Opinions
) -> _Scores:
    panel, totals = model.experts, model.totals
    fast, slow = experts.consult(panel, model.blends.mix, x, totals.clock, opinions)
    if one_class.only_class(totals):
        return _Scores(fast, slow, one_class.score(totals, panel, x, has_intercept, has_numbers))
    return _Scores(fast, slow, fast if answers.is_fast(totals) else slow)


@inline
def _learn_label(
    model: Model,
    x: Row,
    label: float,
    delivery: int,
    has_intercept: bool,
    scores: _Scores,
    opinions: Opinions,
) -> tuple[float, float, bool]:
    """Learn one label. Returns its `evidence`, `fairness` and `is_reversal`, as in `Trace`."""
    panel, totals, y = model.experts, model.totals, np.sign(label)
    # Take this before judging the label. Otherwise mistakes would weigh less than correct answers
    # in the calibrator, and its probabilities would become overconfident.
    fewer_labels = min(totals.negative_labels, totals.positive_labels)
    fitness = trust.composure(totals) if fewer_labels >= _CALIBRATED_FROM else 0.0
    one_class.observe(totals, panel, x, label, has_intercept)
    weight = trust.bounded_weight(totals, label)
    c = min(row_weights.effective_weight(model.moments, weight), _HEAVIEST_LABEL)
    trusted = _judge(model, y * c, delivery, scores)
    # The fast weights take any label but a complaint in full, since a change may be starting.
    assured = 0.0 if totals.are_complaints else min(c, 1.0)
    fair_c = assured + (c - assured) * trusted.in_all

    base_rate = _count(totals, y * fair_c)
    experts.learn(panel, x, y * fair_c, base_rate, trusted.as_truth, opinions)
    if not totals.are_complaints:
        _learn_blends(model, y * fair_c, base_rate, scores, opinions)
    _learn_slowly(model, x, trusted, opinions)
    if trusted.as_sample < 1:
        size = y * _NUDGE * min(c, 1.0) * (1 - trusted.as_sample)
        slow_weights.nudge(panel.features, x, size, scores.slow, totals.rows, has_intercept)

    is_reversed = False
    if delivery != Delivery.COMPLAINT.value:
        is_reversed = _test_for_reversal(model, y * c, base_rate, scores)
    fairness = c * trusted.as_sample
    return c * fitness * trusted.as_sample * (not totals.is_burst), fairness, is_reversed


@inline
def _judge(model: Model, label: float, delivery: int, scores: _Scores) -> Trust:
    totals, y = model.totals, np.sign(label)
    runs.observe(totals, model.habits, int(y > 0), delivery == Delivery.LATE.value)
    is_complaint = delivery == Delivery.COMPLAINT.value
    excess = runs.excess(totals, model.habits)
    if delivery == Delivery.SORTED.value:
        runs.begin_burst(totals)
        if y < 0 or totals.positive_labels == totals.run_length:  # such long runs are expected
            excess = 0.0
    if totals.is_burst and excess == 0:  # sorted as usual, so the mistakes come together
        trust.excuse(totals)
    trusted = trust.assess(totals, label, scores.answer, excess, is_complaint)
    if not totals.positive_labels and not totals.are_complaints:  # nothing is flagged yet
        return Trust(1.0, 1.0, 1.0)
    if (totals.positive_labels if y > 0 else totals.negative_labels) <= _NEW_CLASS_LABELS:
        return Trust(trusted.as_sample, 1.0, trusted.as_sample)
    return trusted


@inline
def _count(totals: Record, label: float) -> float:
    """Count the label, and return the base rate: the recent share of positives."""
    kept = 1.0 if totals.are_complaints else 1 - 1 / _BASE_RATE_MEMORY
    totals.positives = totals.positives * kept + max(label, 0.0)
    totals.negatives = totals.negatives * kept + max(-label, 0.0)
    totals.rows = min(totals.rows + 1, _MOST_ROWS)
    share = (totals.positives + 1) / (totals.positives + totals.negatives + 2)
    return float(min(max(share, _LEAST_BASE_RATE), 1 - _LEAST_BASE_RATE))


@inline
def _learn_blends(
    model: Model, label: float, base_rate: float, scores: _Scores, opinions: Opinions
) -> None:
    totals = model.totals
    tick = 4 * base_rate * (1 - base_rate) * row_weights.mean_effective_weight(model.moments)
    if not totals.is_burst:
        drift_report.watch(
            totals, model.settled_mix, model.blends.mix, opinions.scores, label, tick
        )
        may_begin = trust.are_fair(totals) and runs.excess(totals, model.habits) == 0
        takeover.observe(totals, scores.fast, scores.slow, label, tick, may_begin)
    blends.learn(model.blends, opinions.scores, label, tick, opinions.scratch)
    totals.clock += tick


@inline
def _learn_slowly(model: Model, x: Row, trusted: Trust, opinions: Opinions) -> None:
    totals, memory, c = model.totals, _SLOW_MEMORY, trusted.in_all
    if not answers.is_wary(totals):
        c *= takeover.soundness(totals)
        memory = _SLOW_MEMORY_IF_OUTDONE if takeover.is_fast_ahead(totals) else _SLOW_MEMORY
    worth = math.sqrt(row_weights.mean_effective_weight(model.moments)) / (1 + totals.caution)
    pace = slow_weights.Pace(c, totals.rows, worth, memory)
    mix = _WARY_MIX if answers.is_wary(totals) else model.blends.mix
    slow_weights.follow(model.experts.features, mix, x, opinions.absences, pace)


@inline
def _test_for_reversal(model: Model, label: float, base_rate: float, scores: _Scores) -> bool:
    """Return whether the classes have swapped, and if so, negate the slow weights."""
    totals = model.totals
    is_reversed = reversal.observe(totals, scores.slow, label, base_rate) and trust.are_fair(totals)
    if totals.contradictions == 0:
        trust.rest(totals)
    if is_reversed:
        slow_weights.reverse(model.experts.features)
        reversal.forget(totals)
        runs.reverse(totals, model.habits)
        takeover.after_reversal(totals)
        totals.positives, totals.negatives = totals.negatives, totals.positives
        totals.surprise = 0.0
    return is_reversed


@inline
def _prefetch_row(w: Vector, panel: Experts, x: Row) -> None:
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        prefetch(panel.features, slot)
        prefetch(panel.features, slot + 1)  # a record can reach into the next cache line
        prefetch(w.raw, slot)


@inline
def _restart_one(model: Model) -> None:
    (_, _, born_at), mix, totals = model.experts, model.blends.mix, model.totals
    expert = restarts.most_dispensable(born_at, mix, totals.clock)
    blends.forget(model.blends, expert, model.settled_mix)
    born_at[expert] = totals.clock
    totals.restarts += 1
