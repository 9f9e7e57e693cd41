"""One round with many classes: score the row, judge the label, and move the contenders' weights.

As with two classes, a weight is a running average of the experts' mix, so one label sets that of a
rare pair and hardly moves that of a common one.
"""

from typing import NamedTuple

import numpy as np

from learners import row_weights
from learners.aggregation import stacking
from learners.aggregation.stacking import Stack
from learners.auto.many import contest as contests
from learners.auto.many import experts, judging
from learners.auto.many import pairs as blocks
from learners.auto.many.contest import MOST_CONTENDERS, Contest
from learners.auto.many.experts import BOLD, EXPERTS, Advice
from learners.auto.many.judging import ALL_CLASSES, NO_CLASS, Outcome
from learners.auto.many.pairs import ABSENT, Pairs
from learners.auto.rarity import rare_count, rarity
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
# With a smaller slope, a contender gets no new pair. Pairs for every weak rival would double
# the cost of a row, and crowd out better ones.
_LEAST_SLOPE, _LEAST_RIVAL_SLOPE = 0.05, 0.17
_AVERAGED_OVER = 8.0  # a weight's average covers the latest of so many parts of its touches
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
    contest: Contest  # the last two are scratch
    advice: Advice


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
        for at in range(feature.start, feature.start + feature.size):
            if pairs.classes[at] == k:
                terms[entry] = pairs.weights[at] * value


@kernel
def learn(model: Model, examples: Examples, start: int, max_weights: int, trace: Trace) -> int:
    """Learn rows until the cap is passed or the room runs out. Returns the first one left."""
    pairs = model.pairs
    for t in range(start, len(examples.labels)):
        x = row(examples.batch, t)
        needed = blocks.room_for(pairs, x, MOST_CONTENDERS)
        if pairs.header.size > max_weights or pairs.header.end + needed > len(pairs.weights):
            return t
        blocks.add_scores(pairs, x, trace.scores[t])
        _learn_row(model, x, examples.labels[t], examples.deliveries[t], trace, t)
        trace.nonzeros[t] = pairs.header.size
    return len(examples.labels)


@inline
def _learn_row(model: Model, x: Row, labels: Floats, delivery: int, trace: Trace, t: int) -> None:
    totals, contest, advice, scores = model.totals, model.contest, model.advice, trace.scores[t]
    contests.seat(contest, model.classes, scores, labels, int(totals.rows))
    contests.locate_all(contest, model.pairs, x)
    for c in range(contest.counts.seated):
        advice.shares[c] = judging.share(totals, model.classes, contest.classes[c])
    experts.consult(model.pairs, x, contest, advice)
    experts.plan_steps(contest, advice)
    label, contenders, others = contest.classes[0], contest.counts.contenders, contest.counts.others
    lesson, changed = _Lesson(1.0, 0.0, 0.0, False), NO_CLASS
    if delivery != Delivery.EARLY.value:
        weight = min(row_weights.effective_weight(model.moments, labels[label]), _HEAVIEST_LABEL)
        fitness = totals.rows >= _CALIBRATED_FROM and delivery != Delivery.SORTED.value
        in_order, composure, changed, trace.drift[t] = judging.judge(
            totals, model.classes, _outcome(scores, contest), weight, delivery
        )
        trace.fairness[t] = weight * (delivery != Delivery.COMPLAINT.value)
        trace.evidence[t] = weight * composure * in_order * fitness
        if model.classes[label].labels > 1:  # no mix could have answered a class's first label
            stacking.learn(model.stack, advice.scores, contenders + 1, 0, trace.evidence[t], others)
        wander = _WANDER_IF_CHANGING if totals.changing_for else _WANDER
        stacking.wander(model.stack, FIRST_COVARIANCE, wander)
        trust = max(composure, _LEAST_TRUST) * max(in_order, _LEAST_TRUST_IN_A_RUN)
        lesson = _Lesson(weight, trust, weight * composure, totals.sorted_share > _SOME_SORTED)
        totals.rows += 1
    _move_weights(model, x, lesson)
    if changed != NO_CLASS:
        _learn_anew(model, changed, contest.classes[min(contenders - 1, 1)])
    if totals.rows >= totals.remix_at:
        _remix(model)


@inline
def _outcome(scores: Floats, contest: Contest) -> Outcome:
    own = scores[contest.classes[0]]
    rival = scores[contest.classes[1]] if contest.counts.contenders > 1 else 0.0
    return Outcome(contest.classes[0], own <= rival, abs(own - rival))


@inline
def _move_weights(model: Model, x: Row, lesson: _Lesson) -> None:
    pairs, contest, rows = model.pairs, model.contest, model.totals.rows
    for k in range(len(x.columns)):
        slot, value, offsets = x.slots[x.columns[k]], x.values[k], contest.offsets[k]
        feature = pairs.features[slot]
        if value == 0:
            continue
        if feature.size != contest.sizes[k]:  # an earlier entry has added pairs to it
            contests.locate(contest, pairs, feature, k)
        if not feature.size:
            feature.count = 0.0
        weight = lesson.weight
        if lesson.trust < 1:
            hits = 0.0 if offsets[0] == ABSENT else pairs.beliefs[feature.start + offsets[0]].hits
            is_rare = rarity(feature.count - hits, rare_count(rows))
            weight *= lesson.trust + (1 - lesson.trust) * is_rare
        counted = max(weight, lesson.counted)
        feature.count, feature.seen_at = feature.count + counted, rows
        for c in range(contest.counts.contenders):
            if offsets[c] == ABSENT and _deserves_pair(model.advice, c, weight, lesson.is_sorted):
                offsets[c] = _add_pair(model, slot, c)
            if offsets[c] != ABSENT:
                _move_pair(model, feature, offsets[c], c, value, weight, counted * (c == 0))


@inline
def _deserves_pair(advice: Advice, c: int, weight: float, is_sorted: bool) -> bool:
    slope = weight * abs(advice.slopes[BOLD, c])
    return bool(slope >= _LEAST_RIVAL_SLOPE if c else slope >= _LEAST_SLOPE or is_sorted)


@inline
def _add_pair(model: Model, slot: int, c: int) -> int:
    pairs, contest, feature = model.pairs, model.contest, model.pairs.features[slot]
    if not feature.size:
        vector.assign(model.in_use, slot, 1.0)
    offset = blocks.append(pairs, feature, contest.classes[c], contest.counts.contenders)
    experts.begin(pairs.beliefs[feature.start + offset])
    return offset


@inline
def _move_pair(
    model: Model, feature: Record, offset: int, c: int, value: float, weight: float, hits: float
) -> None:
    pairs, at = model.pairs, np.uint64(feature.start + offset)
    belief = pairs.beliefs[at]
    experts.learn(belief, model.advice, c, value, weight)
    belief.hits += hits
    target = experts.mixed(belief, model.applied_mix, feature.count * model.advice.shares[c])
    pace = _AVERAGED_OVER / (_AVERAGED_OVER + belief.touches)
    pairs.weights[at] += pace * (target - pairs.weights[at])
    belief.touches += weight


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
