"""How far one spec can lead another on the same rows by chance.

Neighbouring rows are alike, and so is a model from one row to the next. The unit of evidence is
therefore a long stretch of rows, and a lead is real if it holds in nearly every choice of
stretches. That is the paired test that flips the stretches' signs, turned into a bound (Hartigan's
subsample means). Unlike a t-test, it does not take a lead that shrinks as models learn for noise.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

import numpy as np

from app.cli.evaluation.criteria import Criterion
from app.cli.evaluation.outcomes import Outcomes
from learners.kernels.arrays import Floats, Integers

CONFIDENCE = 0.95
_FEWEST_STRETCHES, _MOST_STRETCHES = 10, 20
_CHOICES_IN_THE_TAIL = 4


class Estimate(NamedTuple):
    """One run's figure."""

    value: float
    deviations: Floats | None  # of each stretch from the whole; None if the rows are too few


def estimate(criterion: Criterion, outcomes: Outcomes, *, is_sorted: bool = False) -> Estimate:
    value = criterion.of(outcomes)
    if not criterion.has_enough_rows:
        return Estimate(value, None)
    count = _stretches(criterion.specs)
    stretches = _by_class(outcomes.labels, count) if is_sorted else _in_order(len(outcomes), count)
    # A stretch alone may lack a class, so it is judged by leaving it out (the jackknife).
    without = np.array([criterion.of(outcomes[stretches != own]) for own in range(count)])
    deviations = (count - 1) * (without.mean() - without)
    return Estimate(value, None if np.isnan(deviations).any() else deviations)


def margin(
    criterion: Criterion, first: Sequence[Estimate], second: Sequence[Estimate]
) -> float | None:
    """The largest lead of the first spec's mean that chance explains, run paired with run."""
    risk, margins, leads = _risk(criterion.specs), [], []
    for own, other in zip(first, second, strict=True):
        if own.deviations is None or other.deviations is None:
            return None
        means = _means_of_subsets(own.deviations - other.deviations)
        in_the_tail = max(int(risk * (len(means) + 1)), 1)
        margins.append(-float(np.partition(means, in_the_tail - 1)[in_the_tail - 1]))
        leads.append(own.value - other.value)
    error_of_runs = stdev(leads) / math.sqrt(len(leads)) if len(leads) > 1 else 0
    # Every run has the same rows, so more runs do not reduce the noise that comes from the rows.
    both = math.hypot(fmean(margins), NormalDist().inv_cdf(risk) * error_of_runs)
    return both + criterion.one_row  # a bound that rests on a single row is no bound


def _risk(specs: int) -> float:
    """Of a false lead. Any spec could have come out ahead of any other, so all pairs share it."""
    return (1 - CONFIDENCE) / max(math.perm(specs, 2), 1)


def _stretches(specs: int) -> int:
    """As few, and so as long, as can show so small a risk."""
    needed = math.ceil(math.log2(_CHOICES_IN_THE_TAIL / _risk(specs)))
    return min(max(needed, _FEWEST_STRETCHES), _MOST_STRETCHES)


def _in_order(rows: int, count: int) -> Integers:
    return np.arange(rows) * count // rows


def _by_class(labels: Integers, count: int) -> Integers:
    """Give each stretch a part of each class, or differences between classes would be noise."""
    stretches = np.empty_like(labels)
    for label, rows in zip(*np.unique(labels, return_counts=True), strict=True):
        # Classes start at different stretches, since a small one cannot fill them all.
        stretches[labels == label] = (_in_order(rows, count) + label) % count
    return stretches


def _means_of_subsets(values: Floats) -> Floats:
    sums, sizes = np.zeros(1), np.zeros(1)
    for value in values:
        sums, sizes = np.append(sums, sums + value), np.append(sizes, sizes + 1)
    return sums[1:] / sizes[1:]
