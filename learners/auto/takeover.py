"""Deciding when predictions use the fast weights instead of the slow ones.

The fast weights must first show that the stream is changing. They need a lead in log loss that ten
labels cannot produce, and labels of both classes (the witnesses) must arrive while it grows. From
then on, predictions use whichever weights have done better lately, until the lead wears off.
"""

import numpy as np

from learners.auto.trust import composure, fading
from learners.kernels.arithmetic import log, sigmoid
from learners.kernels.arrays import Record
from learners.kernels.jit import inline

_WRONG_LABELS = 0.05  # added to each probability, to bound a label's loss
_HANDICAP = 0.02  # for each tick
_WEAR = 0.04  # for each label while changing, so that 750 steady labels end that state
_ENDS_AT, _NOTICED_AT, _BEGINS_AT, _AT_BEGINNING, _MOST_LEAD = 1.0, 4.0, 10.0, 20.0, 30.0
_WITNESSES = 3  # of each class

# The recent lead sums the same gains within narrow bounds. The bonus lets it recover on a tie.
_BONUS = 0.02
_LEAST_RECENT, _ASTRAY, _MOST_RECENT = -6.0, -1.5, 2.0

TOTALS = {
    "lead": np.float64,
    "sudden_lead": np.float64,
    "recent_lead": np.float64,
    "negative_witnesses": np.int64,  # labels since the lead was noticed
    "positive_witnesses": np.int64,
    "is_changing": np.bool_,
}


@inline
def is_fast_ahead(totals: Record) -> bool:
    return bool(totals.is_changing and totals.recent_lead >= 0)


@inline
def soundness(totals: Record) -> float:
    """Return 1, or less while the fast weights are doing clearly worse than the slow ones."""
    return fading((_ASTRAY - totals.recent_lead) / 1.5)


@inline
def observe(
    totals: Record, fast: float, slow: float, label: float, tick: float, may_begin: bool
) -> None:
    """Update the leads. `fast` and `slow` are the row's scores from before the label."""
    y, c = np.sign(label), min(abs(label), 1.0)
    gain = log((_WRONG_LABELS + sigmoid(y * fast)) / (_WRONG_LABELS + sigmoid(y * slow)))
    gain = c * min(max(gain, -1.0), 1.0)
    # Gains during unusually high loss are summed separately. Otherwise a few wrong labels could
    # push an existing lead over the threshold.
    sudden = 0.0 if totals.is_changing else gain * (1 - composure(totals))
    handicap = _WEAR if totals.is_changing else _HANDICAP * tick
    totals.lead = _summed(totals.lead, gain - sudden - handicap)
    totals.sudden_lead = _summed(totals.sudden_lead, sudden - handicap)
    totals.recent_lead = min(max(totals.recent_lead + gain + _BONUS, _LEAST_RECENT), _MOST_RECENT)

    lead = max(totals.lead, totals.sudden_lead)
    if totals.is_changing or lead <= _NOTICED_AT:
        totals.is_changing = totals.is_changing and totals.lead > _ENDS_AT
        totals.negative_witnesses = totals.positive_witnesses = 0
        return
    totals.negative_witnesses += y < 0
    totals.positive_witnesses += y > 0
    fewer = min(totals.negative_witnesses, totals.positive_witnesses)
    if may_begin and fewer >= _WITNESSES and lead > _BEGINS_AT:
        _begin(totals)


@inline
def after_reversal(totals: Record) -> None:
    """Enter the changing state with the slow weights ahead.

    They have just been negated all at once, while the fast weights are still adapting.
    """
    _begin(totals)
    totals.recent_lead = _ASTRAY


@inline
def _begin(totals: Record) -> None:
    totals.is_changing, totals.lead = True, max(totals.lead, _AT_BEGINNING)
    totals.sudden_lead = 0.0


@inline
def _summed(lead: float, gain: float) -> float:
    return min(max(lead + gain, 0.0), _MOST_LEAD)
