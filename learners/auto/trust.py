"""Judging how far a label is correct, and a fair sample of the traffic.

Three signs lower the trust: an unusually long run of one class, far more loss than usual
(surprise), and complaints, which are labels sent only for the model's mistakes.
"""

from typing import NamedTuple

import numpy as np

from learners.kernels.arithmetic import exp, log, sigmoid
from learners.kernels.arrays import Record
from learners.kernels.jit import inline

# Surprise is a CUSUM (a cumulative sum with a floor at 0) of the log loss above its usual level.
_LARGEST_LOSS, _LOSS_SLACK = 3.0, 0.3
_USUAL_SURPRISE, _MOST_SURPRISE = 3.0, 12.0
# Wrong labels harm the fast weights for a while. So after a surprise that led to no change, caution
# keeps the slow weights averaging over more rows.
_CAUTION_MEMORY = 300.0  # labels
_LOSS_MEMORY, _ERROR_MEMORY = 200.0, 300.0  # labels

# Fairness is the log-likelihood ratio of a reversal against complaints. In both, every label
# contradicts the model, but complaints are mostly about rows on which the model was unsure.
_AGREEMENT, _LEAST_MISTAKE, _MOST_FAIRNESS = 2.5, -2.0, 10.0
_BLIND_MISTAKES = 0.25  # the share of mistakes that may fall on any row, however sure the model was
_UNFAIR, _UNFAIR_IF_CHANGING, _FAIR = -3.0, -8.0, 3.0
_FAIRNESS_AT_REST = 1.0

# A model that has had fewer fair labels has little to lose, and learns from complaints too.
_ENOUGH_LABELS = 50.0

# No label weighs more than _HEAVIEST times the usual weight of its class.
_HEAVIEST, _WEIGHT_MEMORY = 3.0, 200
_FIRST_ROWS = 100  # these are not capped, since one odd weight could set the cap

TOTALS = {
    "negative_log_weight": np.float64,  # running means
    "positive_log_weight": np.float64,
    "fair_labels": np.float64,  # all but complaints
    "fair_loss": np.float64,
    "error_rate": np.float64,
    "surprise": np.float64,
    "caution": np.float64,
    "fairness": np.float64,
    "are_complaints": np.bool_,
}


class Trust(NamedTuple):
    """How far a label counts as a fair sample, as correct, and overall, each from 0 to 1."""

    as_sample: float
    as_truth: float
    in_all: float


@inline
def assess(
    totals: Record, label: float, score: float, run_excess: float, is_complaint: bool
) -> Trust:
    """Update the tests with a label, and return the trust in it.

    `score` is the score that the model predicted. `is_complaint` says that the service has already
    recognised the label as a complaint.
    """
    margin, c = np.sign(label) * score, abs(label)
    _test_fairness(totals, margin)
    unfair = _UNFAIR_IF_CHANGING if totals.is_changing else _UNFAIR
    seem_complaints = totals.fairness < unfair and totals.fair_labels > _ENOUGH_LABELS
    totals.are_complaints = is_complaint or seem_complaints

    loss = min(-log(sigmoid(margin) + 1e-9), _LARGEST_LOSS)
    surprise = totals.surprise + max(c, 1.0) * (loss - totals.fair_loss) - _LOSS_SLACK
    totals.surprise = min(max(surprise, 0.0), _MOST_SURPRISE)
    if totals.are_complaints:
        little = fading(totals.fair_labels / _ENOUGH_LABELS)
        return Trust(little, 1.0, little)

    caution = max(totals.caution * (1 - 1 / _CAUTION_MEMORY), totals.surprise - _USUAL_SURPRISE)
    totals.caution = 0.0 if totals.is_changing else caution
    as_sample = fading(run_excess / 2)
    in_all = as_sample * composure(totals)
    totals.fair_labels += 1
    labels = totals.fair_labels
    totals.fair_loss += as_sample * (loss - totals.fair_loss) / min(labels, _LOSS_MEMORY)
    totals.error_rate += in_all * ((margin <= 0) - totals.error_rate) / min(labels, _ERROR_MEMORY)
    return Trust(as_sample, composure(totals), in_all)


@inline
def bounded_weight(totals: Record, label: float) -> float:
    """Return the label's weight, capped relative to the usual weight of its class.

    `one_class.observe` must have counted the label already.
    """
    weight = abs(label)
    usual = totals.positive_log_weight if label > 0 else totals.negative_log_weight
    labels = totals.positive_labels if label > 0 else totals.negative_labels
    if labels > 1 and totals.rows >= _FIRST_ROWS and log(weight) > usual:
        weight = min(weight, _HEAVIEST * exp(usual))
    usual += (log(weight) - usual) / min(labels, _WEIGHT_MEMORY)
    if label > 0:
        totals.positive_log_weight = usual
    else:
        totals.negative_log_weight = usual
    return weight


@inline
def composure(totals: Record) -> float:
    """Return 1, or less while the loss is unusually high."""
    return fading((totals.surprise - _USUAL_SURPRISE) / 1.5)


@inline
def are_fair(totals: Record) -> bool:
    """Whether the latest labels are clearly not just complaints."""
    return bool(totals.fairness > _FAIR)


@inline
def rest(totals: Record) -> None:
    """Cap the fairness while labels agree with the model, since complaints may still follow."""
    totals.fairness = min(totals.fairness, _FAIRNESS_AT_REST)


@inline
def excuse(totals: Record) -> None:
    """Discount the latest mistakes, which sorted labels explain."""
    totals.surprise = totals.caution = 0.0
    if totals.contradictions <= totals.run_length:  # so the run before this one agreed
        totals.fairness = max(totals.fairness, 0.0)


@inline
def fading(excess: float) -> float:
    """Return 1 up to an excess of 0, and then fall so fast that a series has a finite sum."""
    return 1 / (1 + max(excess, 0.0) ** 2)


@inline
def _test_fairness(totals: Record, margin: float) -> None:
    evidence = _AGREEMENT
    if margin <= 0:
        error_rate = totals.error_rate + 1 / (totals.fair_labels + 1)
        doubt = max(sigmoid(margin), _BLIND_MISTAKES * error_rate)
        evidence = max(log((1 - doubt) * error_rate / doubt), _LEAST_MISTAKE)
    totals.fairness = min(max(totals.fairness + evidence, -_MOST_FAIRNESS), _MOST_FAIRNESS)
