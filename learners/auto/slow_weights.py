"""The slow weights: for each feature, a running average of its fast weight.

A feature's average reaches back over a share of its rows. So one label can settle a rare feature,
which few instances have, and hardly moves a common one, which all answers depend on.
"""

import math
from typing import NamedTuple

from learners.auto import experts
from learners.auto.experts import Experts
from learners.kernels.arithmetic import sigmoid
from learners.kernels.arrays import Floats, Records
from learners.kernels.jit import inline
from learners.sparse.vector import Row

# A feature is rare while it has been in so few rows, or in so small a share of them.
_RARE_COUNT, _RARE_SHARE = 4.0, 1e-3
_AVERAGED_FROM = 2.0  # times that count
_COMPENSATION = 0.75


class Pace(NamedTuple):
    trust: float
    rows: float  # so far
    row_worth: float  # below 1, averages reach back over more rows
    memory: float  # after so many ticks an average is half out of date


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
    """Move the row's weights towards the fast ones, after the experts have learned it.

    `absences` has, by entry, the ticks since the feature was seen before.
    """
    first = _AVERAGED_FROM * _rare_count(pace.rows) * pace.row_worth
    for k in range(len(x.columns)):
        feature = features[x.slots[x.columns[k]]]
        by_count = first / (first + max(feature.count - 1, 0.0))
        rate = pace.trust * max(
            by_count, absences[k] / (absences[k] + pace.memory / pace.row_worth)
        )
        feature.slow_weight += rate * (experts.mixed(feature, mix) - feature.slow_weight)


@inline
def nudge(
    features: Records, x: Row, label: float, score: float, rows: float, has_intercept: bool
) -> None:
    """Learn a label that is no fair sample, by a logistic step on the row's rare features alone.

    The label's magnitude is the step size. The intercept takes back what the step would add to the
    average instance's score, so that any number of such labels of one class leave the rest alone.
    """
    y, size, rare = math.copysign(1.0, label), abs(label), _rare_count(rows)
    length = 0.0
    for k in range(len(x.columns)):
        length += x.values[k] ** 2 * _rarity(features[x.slots[x.columns[k]]].count, rare)
    step, shift = y * size * sigmoid(-y * score) / math.sqrt(1 + 0.2 * size * length), 0.0
    for k in range(len(x.columns)):
        feature, value = features[x.slots[x.columns[k]]], x.values[k]
        change = step * value * _rarity(feature.count, rare)
        feature.slow_weight += change
        if feature.count < rows / 2:  # a commoner one may be a number, whose mean is 0
            shift += change * value * max(feature.count - 0.7, 0.3) / rows
    if has_intercept:
        features[x.slots[x.columns[-1]]].slow_weight -= _COMPENSATION * shift / x.values[-1]


@inline
def reverse(features: Records) -> None:
    for slot in range(len(features)):
        features[slot].slow_weight = -features[slot].slow_weight


@inline
def _rare_count(rows: float) -> float:
    return max(_RARE_COUNT, _RARE_SHARE * rows)


@inline
def _rarity(count: float, rare: float) -> float:
    return 1 / (1 + max(count - 1, 0.0) / rare) ** 3
