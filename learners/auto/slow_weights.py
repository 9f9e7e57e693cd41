"""The slow weights: for each feature, a running average of its fast weight.

The more rows a feature has been in, the more of them its average covers. So one label can set the
weight of a rare feature, but hardly moves a common one, on which every prediction depends.
"""

import math
from typing import NamedTuple

from learners.auto import experts
from learners.auto.experts import Experts
from learners.auto.rarity import rare_count, rarity
from learners.kernels.arithmetic import sigmoid
from learners.kernels.arrays import Floats, Records
from learners.kernels.jit import inline
from learners.sparse.vector import Row

_AVERAGED_FROM = 2.0  # times the count of a rare feature
_COMPENSATION = 0.75


class Pace(NamedTuple):
    trust: float
    rows: float  # so far
    row_worth: float  # below 1, averages reach back over more rows
    memory: float  # after an absence of this many ticks, the old average counts half


@inline
def weight(panel: Experts, slot: int) -> float:
    return float(panel.features[slot].slow_weight) if panel.standing[slot] != 0 else 0.0


@inline
def dot(panel: Experts, x: Row) -> float:
    total = 0.0
    for k in range(len(x.columns)):
        total += weight(panel, x.slots[x.columns[k]]) * x.values[k]
    return total


@inline
def follow(features: Records, mix: Floats, x: Row, absences: Floats, pace: Pace) -> None:
    """Move the row's slow weights towards the fast ones, after the experts have learned it.

    `absences` has, for each entry, the ticks since its feature was last seen.
    """
    first = _AVERAGED_FROM * rare_count(pace.rows) * pace.row_worth
    for k in range(len(x.columns)):
        feature = features[x.slots[x.columns[k]]]
        # The first label alone is no past to average over: it would outweigh the second.
        by_count = first / (first + max(feature.count - 1, 0.0)) if pace.rows > 2 else 1.0
        rate = pace.trust * max(
            by_count, absences[k] / (absences[k] + pace.memory / pace.row_worth)
        )
        feature.slow_weight += rate * (experts.mixed(feature, mix) - feature.slow_weight)


@inline
def nudge(
    features: Records, x: Row, label: float, score: float, rows: float, has_intercept: bool
) -> None:
    """Learn a label that is not a fair sample, by a logistic step on the row's rare features.

    The label's magnitude is the step size. The intercept offsets what the step would add to the
    average score, so that many such labels of one class leave other instances' scores alone.
    """
    y, size, rare = math.copysign(1.0, label), abs(label), rare_count(rows)
    length = 0.0
    for k in range(len(x.columns)):
        length += x.values[k] ** 2 * rarity(features[x.slots[x.columns[k]]].count - 1, rare)
    step, shift = y * size * sigmoid(-y * score) / math.sqrt(1 + 0.2 * size * length), 0.0
    for k in range(len(x.columns)):
        feature, value = features[x.slots[x.columns[k]]], x.values[k]
        change = step * value * rarity(feature.count - 1, rare)
        feature.slow_weight += change
        if feature.count < rows / 2:  # a commoner one may be a number, whose mean is 0
            shift += change * value * max(feature.count - 0.7, 0.3) / rows
    if has_intercept:
        features[x.slots[x.columns[-1]]].slow_weight -= _COMPENSATION * shift / x.values[-1]


@inline
def reverse(features: Records) -> None:
    for slot in range(len(features)):
        features[slot].slow_weight = -features[slot].slow_weight
