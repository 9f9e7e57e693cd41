"""Reporting drift when the mix of experts moves. The reports change no weights.

The settled mix is a slow average of the mix. A drift is reported when two CUSUM tests (Page's
cumulative sums) fire together. `harm` tests whether the settled mix does worse than it used to, and
`gain` tests whether the current mix does better than the settled one.
"""

import numpy as np

from learners.auto.experts import EXPERTS
from learners.drift.base import DriftState
from learners.kernels.arithmetic import log, sigmoid
from learners.kernels.arrays import Floats, Record
from learners.kernels.jit import inline

# Both tests sum log losses. Adding this to each probability caps one label's loss at about 3.
_NOISE = 0.05
_GAIN_HANDICAP, _HARM_HANDICAP = 0.02, 0.1  # for each tick
_QUIET, _WARNING, _DRIFT, _MOST = 3.0, 8.0, 14.0, 28.0
_MEMORY = 100.0  # ticks
_SETTLING_TICKS = 150.0  # the mix is expected to move at the start, and after a drift

TOTALS = {
    "usual_loss": np.float64,
    "gain": np.float64,
    "harm": np.float64,
    "moved_at": np.float64,
}


@inline
def watch(
    totals: Record, settled: Floats, mix: Floats, scores: Floats, label: float, tick: float
) -> None:
    """Update both tests. Call this before the mix learns the label."""
    c, loss = abs(label), _loss(settled, scores, label)
    gain, harm = c * (loss - _loss(mix, scores, label)), c * (loss - totals.usual_loss)
    totals.gain = min(max(totals.gain + gain - _GAIN_HANDICAP * tick, 0.0), _MOST)
    totals.harm = min(max(totals.harm + harm - _HARM_HANDICAP * tick, 0.0), _MOST)
    is_settling = _is_settling(totals)
    if is_settling:
        totals.gain = totals.harm = 0.0

    if min(totals.gain, totals.harm) < _QUIET:
        memory = _MEMORY / 2 if is_settling else 2 * _MEMORY
        totals.usual_loss += harm * tick / memory
        for e in range(EXPERTS):
            settled[e] += (mix[e] - settled[e]) * (1.0 if is_settling else tick / _MEMORY)


@inline
def report(totals: Record, is_changing: bool, is_reversed: bool) -> int:
    """Return a `DriftState`. Until a change or a reversal is confirmed, it is at most a warning."""
    evidence = min(totals.gain, totals.harm)
    if (is_reversed and not _is_settling(totals)) or (is_changing and evidence > _DRIFT):
        totals.gain = totals.harm = 0.0
        totals.moved_at = totals.clock
        return DriftState.DRIFT.value
    return DriftState.WARNING.value if evidence > _WARNING else DriftState.STABLE.value


@inline
def _is_settling(totals: Record) -> bool:
    return bool(totals.clock < totals.moved_at + _SETTLING_TICKS)


@inline
def _loss(mix: Floats, scores: Floats, label: float) -> float:
    score = 0.0
    for e in range(EXPERTS):
        score += mix[e] * scores[e]
    return -log(_NOISE + sigmoid(score if label > 0 else -score))
