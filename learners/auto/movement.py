"""Noticing that the mix has moved, as to a younger expert. It only reports, and changes no weight.

The settled mix is its slow average. A drift needs two of Page's CUSUM tests at once: the settled
mix does worse than it used to, and moving away from it has paid.
"""

from learners.arithmetic import log, sigmoid
from learners.arrays import Floats, Record
from learners.auto.experts import EXPERTS
from learners.drift.base import DriftState
from learners.jit import inline

# Both tests sum log losses. With the noise, one label adds about 3 at most.
_NOISE = 0.05
_GAIN_HANDICAP, _HARM_HANDICAP = 0.02, 0.1  # for each tick
_QUIET, _WARNING, _DRIFT = 3.0, 8.0, 14.0
_MEMORY = 100.0  # ticks
_SETTLING_TICKS = 150.0  # the mix is expected to move at the start, and after a drift


@inline
def watch(
    totals: Record, settled: Floats, mix: Floats, scores: Floats, label: float, tick: float
) -> int:
    """Before the mix learns the label. Returns a `DriftState`."""
    c, loss = abs(label), _loss(settled, scores, label)
    gain, harm = c * (loss - _loss(mix, scores, label)), c * (loss - totals.usual_loss)
    totals.gain = max(totals.gain + gain - _GAIN_HANDICAP * tick, 0.0)
    totals.harm = max(totals.harm + harm - _HARM_HANDICAP * tick, 0.0)
    is_settling = totals.clock < totals.moved_at + _SETTLING_TICKS
    if is_settling:
        totals.gain = totals.harm = 0.0

    evidence = min(totals.gain, totals.harm)
    if evidence < _QUIET:
        memory = _MEMORY / 2 if is_settling else 2 * _MEMORY
        totals.usual_loss += harm * tick / memory
        for e in range(EXPERTS):
            settled[e] += (mix[e] - settled[e]) * (1.0 if is_settling else tick / _MEMORY)
    if evidence > _DRIFT:
        totals.moved_at = totals.clock
        return DriftState.DRIFT.value
    return DriftState.WARNING.value if evidence > _WARNING else DriftState.STABLE.value


@inline
def _loss(mix: Floats, scores: Floats, label: float) -> float:
    score = 0.0
    for e in range(EXPERTS):
        score += mix[e] * scores[e]
    return -log(_NOISE + sigmoid(score if label > 0 else -score))
