"""How far two specs' figures on the same rows can differ by chance.

Neighbouring rows are alike, and so is a model from one row to the next. The unit of evidence is
therefore a long stretch of rows. Each figure is computed again without each stretch (the block
jackknife), and the noise follows from how much the difference between two specs then moves.
"""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np

from app.cli.evaluation.criteria import Criterion
from app.cli.evaluation.outcomes import Outcomes
from learners.kernels.arrays import Floats, Integers

CONFIDENCE = 0.95
STRETCHES = 10  # an even number, for `_share_within`
_HALVINGS = 50


class Estimate(NamedTuple):
    """One run's figure."""

    value: float
    without_each_stretch: Floats | None  # None if the rows are too few


def estimate(criterion: Criterion, outcomes: Outcomes, *, is_sorted: bool = False) -> Estimate:
    value = criterion.of(outcomes)
    if not criterion.has_enough_rows:
        return Estimate(value, None)
    stretches = _by_class(outcomes.labels) if is_sorted else _in_order(len(outcomes))
    others = np.array([criterion.of(outcomes[stretches != own]) for own in range(STRETCHES)])
    return Estimate(value, None if np.isnan(others).any() else others)


def _in_order(rows: int) -> Integers:
    return np.arange(rows) * STRETCHES // rows


def _by_class(labels: Integers) -> Integers:
    """Give each stretch a part of each class, or differences between classes would be noise."""
    stretches = np.empty_like(labels)
    for label, rows in zip(*np.unique(labels, return_counts=True), strict=True):
        # Classes start at different stretches, since a small one cannot fill them all.
        stretches[labels == label] = (_in_order(rows) + label) % STRETCHES
    return stretches


def margin(
    criterion: Criterion, first: Sequence[Estimate], second: Sequence[Estimate], specs: int
) -> float | None:
    """The largest difference between two specs' means that chance explains, run paired with run.

    It holds for all pairs among `specs` at once (Bonferroni), so also for a pair that was picked
    for its difference.
    """
    variances, differences = [], []
    for (own, own_parts), (other, other_parts) in zip(first, second, strict=True):
        if own_parts is None or other_parts is None:
            return None
        variances.append((STRETCHES - 1) * float(np.var(own_parts - other_parts)))
        differences.append(own - other)
    # Every run has the same rows, so more runs do not reduce the noise that comes from the rows.
    of_runs = variance(differences) / len(differences) if len(differences) > 1 else 0
    error = math.sqrt(fmean(variances) + of_runs)
    # Without the one row, a few lucky rows in different stretches would pass for a steady lead.
    return student_t(1 - (1 - CONFIDENCE) / math.comb(specs, 2)) * error + criterion.one_row


@cache
def student_t(confidence: float) -> float:
    """The t within ± which this share of Student's distribution lies, for `STRETCHES` values."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _share_within(middle) < confidence else (low, middle)
    return math.sqrt(STRETCHES - 1) * math.tan(high)


def _share_within(angle: float) -> float:
    """Within ±√n·tan(angle), for n degrees of freedom. It is a finite sum, here for odd n."""
    total, term = 0.0, math.cos(angle)
    for power in range(1, STRETCHES - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) / (math.pi / 2)
