"""One round with many classes: score the row, judge the label, and move the contenders' weights.

As with two classes, a weight is a running average of the experts' mix, so one label sets that of a
rare pair and hardly moves that of a common one.
"""

import math
from typing import NamedTuple

import numpy as np

from learners import row_weights
from learners.aggregation import stacking
from learners.aggregation.stacking import Stack
from learners.auto.many import experts, judging
from learners.auto.many import pairs as blocks
from learners.auto.many.experts import BOLD, EXPERTS, MOST_CONTENDERS, Contest
from learners.auto.many.judging import ALL_CLASSES, NO_CLASS, Outcome
from learners.auto.many.pairs import Pairs
from learners.base import Trace
from learners.kernels.arrays import Codes, Floats, Record, Records, struct
from learners.kernels.jit import inline, kernel
from learners.sparse import vector
from learners.sparse.rows import Delivery
from learners.sparse.vector import Row, Vector
from learners.sparse.weights import Batch, row

FIRST_MIX = np.array([0.3, 0.3, 0.0, 0.1])
FIRST_COVARIANCE = 0.05 * np.eye(EXPERTS)

_WANDER, _WANDER_IF_CHANGING = 2e-5, 0.01  # for each label
_HEAVIEST_LABEL = 2.0
_CALIBRATED_FROM = 20  # labels
_FARTHEST_RIVAL = 7.0  # in score, behind the best class
_LEAST_SLOPE = 0.03  # with less, a contender gets no new pair
_AVERAGED_OVER = 8.0  # a weight's average covers the latest of so many parts of its touches
_RARE_COUNT, _RARE_SHARE = 4.0, 1e-3
_LEAST_TRUST, _LEAST_TRUST_IN_A_RUN = 0.1, 0.05  # or a weak model could stay so for ever
_AFTER_A_CHANGE = 0.1  # of each weight remains
# Labels that are sorted by class mislead all but the naive expert.
_SOME_SORTED, _SORTED_MIX = 0.3, np.array([0.05, 0.05, 0.0, 0.4])

TOTALS = struct(rows=np.float64, remix_at=np.float64, **judging.TOTALS)


class Model(NamedTuple):
    pairs: Pairs
    in_use: Vector  # 1 for each feature that has a pair
    classes: Records
    stack: Stack
    applied_mix: Floats  # the mix that the weights follow, which is the stack's of a while ago
    moments: Record
    totals: Record


class Examples(NamedTuple):
    batch: Batch
    labels: Floats  # by row and class: the row's weight, negated but for its own classes
    deliveries: Codes


class _Lesson(NamedTuple):
    weight: float
    trust: float  # what is not trusted moves only the features that other classes seldom have
    counted: float  # its weight for the naive expert, to which the order does not matter
    is_sorted: bool  # so every row is soon answered right, and must be counted all the same


@kernel
def score(pairs: Pairs, batch: Batch, scores: Floats) -> None:
    for t in range(len(scores)):
        blocks.add_scores(pairs, row(batch, t), scores[t])


@kernel
def terms(pairs: Pairs, batch: Batch, k: int, terms: Floats) -> None:
    """Set each entry's value times its weight for class `k`."""
    for entry, value in enumerate(batch.values):
        feature = pairs.features[batch.slots[batch.columns[entry]]]
        at = blocks.place_of(pairs, feature, k)
        if blocks.is_at(pairs, feature, k, at):
            terms[entry] = pairs.weights[at] * value


@kernel
def learn(
    model: Model, examples: Examples, start: int, max_weights: int, contest: Contest, trace: Trace
) -> int:
    """Learn rows until the cap is passed or the room runs out. Returns the first one left."""
    pairs = model.pairs
    for t in range(start, len(examples.labels)):
        x = row(examples.batch, t)
        needed = blocks.room_for(pairs, x, MOST_CONTENDERS)
        if pairs.header.size > max_weights or pairs.header.end + needed > len(pairs.weights):
            return t
        blocks.add_scores(pairs, x, trace.scores[t])
        _learn_row(model, x, examples.labels[t], examples.deliveries[t], contest, trace, t)
        trace.nonzeros[t] = pairs.header.size
    return len(examples.labels)


@inline
def _learn_row(
    model: Model, x: Row, labels: Floats, delivery: int, contest: Contest, trace: Trace, t: int
) -> None:
    totals, scores = model.totals, trace.scores[t]
    contenders = _choose_contenders(model, scores, labels, contest)
    label = contest.classes[0]
    experts.consult(model.pairs, x, contest, contenders)
    experts.plan_steps(contest, contenders)
    lesson, changed = _Lesson(1.0, 0.0, 0.0, False), NO_CLASS
    if delivery != Delivery.EARLY.value:
        c = min(row_weights.effective_weight(model.moments, labels[label]), _HEAVIEST_LABEL)
        fitness = totals.rows >= _CALIBRATED_FROM and delivery != Delivery.SORTED.value
        in_order, composure, changed, trace.drift[t] = judging.judge(
            totals, model.classes, _outcome(scores, contest, contenders), c, delivery
        )
        trace.fairness[t] = c * (delivery != Delivery.COMPLAINT.value)
        trace.evidence[t] = c * composure * in_order * fitness
        stacking.learn(model.stack, contest.scores, contenders + 1, 0, trace.evidence[t])
        wander = _WANDER_IF_CHANGING if totals.changing_for else _WANDER
        stacking.wander(model.stack, FIRST_COVARIANCE, wander)
        trust = max(composure, _LEAST_TRUST) * max(in_order, _LEAST_TRUST_IN_A_RUN)
        lesson = _Lesson(c, trust, c * composure, totals.sorted_share > _SOME_SORTED)
        totals.rows += 1
    _move_weights(model, x, contest, contenders, lesson)
    if changed != NO_CLASS:
        _learn_anew(model, changed, contest.classes[min(contenders - 1, 1)])
    if totals.rows >= totals.remix_at:
        _remix(model)


@inline
def _outcome(scores: Floats, contest: Contest, contenders: int) -> Outcome:
    own = scores[contest.classes[0]]
    rival = scores[contest.classes[1]] if contenders > 1 else 0.0
    return Outcome(contest.classes[0], own <= rival, abs(own - rival))


@inline
def _choose_contenders(model: Model, scores: Floats, labels: Floats, contest: Contest) -> int:
    """List the label's class and then its best rivals, and return how many that makes.

    A label has several classes if they were merged, and then the best of those takes it.
    """
    chosen, label, best = contest.classes, -1, -math.inf
    for k in range(len(scores)):
        best = max(best, scores[k])
        if labels[k] > 0 and (label < 0 or scores[k] > scores[label]):
            label = k
    chosen[0], count = label, 1
    for k in range(len(scores)):
        is_full = count == MOST_CONTENDERS
        if (is_full and scores[k] <= scores[chosen[-1]]) or labels[k] > 0:
            continue
        if model.classes[k].labels:
            place, count = count - is_full, count + (not is_full)
            while place > 1 and scores[chosen[place - 1]] < scores[k]:
                chosen[place], place = chosen[place - 1], place - 1
            chosen[place] = k
    while count > 3 and scores[chosen[count - 1]] < best - _FARTHEST_RIVAL:
        count -= 1
    for c in range(count):
        contest.shares[c] = judging.share(model.totals, model.classes, chosen[c])
    return count


@inline
def _move_weights(model: Model, x: Row, contest: Contest, contenders: int, lesson: _Lesson) -> None:
    pairs, rows = model.pairs, model.totals.rows
    rare = max(_RARE_COUNT, _RARE_SHARE * rows)
    for k in range(len(x.columns)):
        slot, value = x.slots[x.columns[k]], x.values[k]
        feature, weight = pairs.features[slot], lesson.weight
        if value == 0:
            continue
        if not feature.size:
            feature.count = 0.0
        if lesson.trust < 1:
            rarity = 1 / (1 + _rows_of_others(pairs, feature, contest.classes[0]) / rare) ** 3
            weight *= lesson.trust + (1 - lesson.trust) * rarity
        counted = max(weight, lesson.counted)
        feature.count, feature.seen_at = feature.count + counted, rows
        for own in range(contenders):
            at = blocks.place_of(pairs, feature, contest.classes[own])
            if not blocks.is_at(pairs, feature, contest.classes[own], at):
                is_news = weight * abs(contest.slopes[BOLD, own]) >= _LEAST_SLOPE
                if not (is_news or (own == 0 and lesson.is_sorted)):
                    continue
                at = blocks.insert(pairs, feature, contest.classes[own], at, contenders)
                experts.begin(pairs.beliefs[at])
                if feature.size == 1:
                    vector.assign(model.in_use, slot, 1.0)
            belief = pairs.beliefs[at]
            experts.learn(belief, contest, own, value, weight)
            belief.hits += counted * (own == 0)
            target = experts.mixed(belief, model.applied_mix, feature.count * contest.shares[own])
            pace = _AVERAGED_OVER / (_AVERAGED_OVER + belief.touches)
            pairs.weights[at] += pace * (target - pairs.weights[at])
            belief.touches += weight


@inline
def _rows_of_others(pairs: Pairs, feature: Record, label: int) -> float:
    at = blocks.place_of(pairs, feature, label)
    hits = pairs.beliefs[at].hits if blocks.is_at(pairs, feature, label, at) else 0.0
    return float(max(feature.count - hits, 0.0))


@inline
def _learn_anew(model: Model, changed: int, rival: int) -> None:
    """Weaken what a class, or every class, has learned, and let new labels move it far.

    Its rival may have lost those rows for good, and must be free to move too.
    """
    pairs = model.pairs
    for feature in pairs.features:
        for at in range(feature.start, feature.start + feature.size):
            belief, k = pairs.beliefs[at], np.int64(pairs.classes[at])
            if changed in (ALL_CLASSES, k) or k == rival:
                experts.open_up(belief)
                belief.touches = 1.0
            if changed in (ALL_CLASSES, k):
                for e in range(len(belief.means)):
                    belief.means[e] *= _AFTER_A_CHANGE
                pairs.weights[at] *= _AFTER_A_CHANGE
                belief.hits *= _AFTER_A_CHANGE
        if changed == ALL_CLASSES:
            feature.count *= _AFTER_A_CHANGE
    model.totals.remix_at = model.totals.rows + 10


@inline
def _remix(model: Model) -> None:
    """Let every weight follow the stack's mix. Otherwise a rare pair would keep an outdated one."""
    pairs, totals, change = model.pairs, model.totals, model.stack.scratch[0]
    sorting = min(max(totals.sorted_share / _SOME_SORTED - 1, 0.0), 1.0)
    for e in range(EXPERTS):
        mix = (1 - sorting) * model.stack.coefficients[e] + sorting * _SORTED_MIX[e]
        change[e], model.applied_mix[e] = mix - model.applied_mix[e], mix
    for feature in pairs.features:
        for at in range(feature.start, feature.start + feature.size):
            belief, k = pairs.beliefs[at], pairs.classes[at]
            expected_hits = feature.count * judging.share(totals, model.classes, k)
            pairs.weights[at] += experts.mixed(belief, change, expected_hits)
            if sorting:  # the classes' shares move with every run
                target = experts.mixed(belief, model.applied_mix, expected_hits)
                pairs.weights[at] += sorting * (target - pairs.weights[at])
    wait = totals.rows / (40 if sorting else 8) + 10
    totals.remix_at = totals.rows + (25 if totals.changing_for else min(wait, 2000))
