"""When a shift begins and ends, and when it is worth an event.

A gauge has shifted when its mean is unusual in two windows in a row, on the same side. A worker may
bring its samples late, so a pair of windows counts only for a gauge that knows of no later one.
"""

import numpy as np

from app.model.watching.gauges import Gauges, Window
from learners.kernels.arrays import Flags

_BACK_TO_USUAL = 0.6  # of the excess that begins a shift, so that a doubtful one does not flicker
_RELAPSE_WITHIN = 600 * 10**6  # microseconds after a shift; it is then the same episode
_MOST_REPORTS = 3  # of one episode
_MOST_EPISODES = 3  # of a gauge in a period; what comes more often is a cycle


def judge(gauges: Gauges, older: Window, newer: Window) -> Flags:
    """Begin and end shifts, and return those to report."""
    own, first, second = gauges.records, gauges.excess(older), gauges.excess(newer)
    is_suspect = (abs(second) >= 1) & own["is_named"] & ~own["is_exempt"]
    is_suspect &= older.start > own["learns_after"]
    is_unusual, was_shifted = is_suspect & (first * np.sign(second) >= 1), own["since"] > 0
    if not (is_unusual | was_shifted).any():
        return np.zeros(len(own), np.bool_)

    is_calm = np.maximum(abs(first), abs(second)) < _BACK_TO_USUAL
    is_calm &= gauges.can_judge(newer) | (older.readings + newer.readings == 0)
    ends = was_shifted & is_calm & (older.start > own["shifted_at"])
    own["since"][ends], own["learns_after"][ends] = 0, newer.start

    is_of_field, begins = gauges.rule["is_of_field"], is_unusual & ~was_shifted
    if (is_of_field & is_suspect & ~is_unusual & ~was_shifted).any():
        begins &= is_of_field  # an effect can show a little sooner than its cause, so it waits
    begins = _begin(gauges, begins, older, newer)

    is_latest = is_unusual & (own["since"] > 0) & (newer.start >= own["shifted_at"])
    own["shifted_at"][is_latest] = newer.start
    own["level"][is_latest], own["excess"][is_latest] = newer.mean[is_latest], second[is_latest]

    is_news = is_of_field | ~(was_shifted & ~ends).any()  # and not just one more effect
    return np.asarray(begins & is_news & (own["reports"] <= _MOST_REPORTS))


def _begin(gauges: Gauges, chosen: Flags, older: Window, newer: Window) -> Flags:
    """Return the shifts that did begin. Those that prove to be cycles become usual instead."""
    own = gauges.records
    is_new_episode = chosen & (older.start - own["shifted_at"] > _RELAPSE_WITHIN)
    is_cycle = is_new_episode & (own["episodes"] >= _MOST_EPISODES)
    gauges.widen(is_cycle, newer.mean)
    begins = chosen & ~is_cycle
    own["episodes"] += is_new_episode
    own["reports"] = np.where(is_new_episode, 0, own["reports"]) + begins
    own["since"][begins], own["shifted_windows"][begins] = older.start, 0
    return np.asarray(begins)
