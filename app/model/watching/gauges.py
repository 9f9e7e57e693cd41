"""A gauge follows the mean of one measure, such as a field's presence, and knows its usual range.

All gauges of a model are one array of records, so that judging them takes a few NumPy calls.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from learners.kernels.arrays import Flags, Floats, Integers, Records, struct

WINDOW = 40  # samples, over which a mean is taken

_LEAST_READINGS = 8  # in a window
_LEAST_WINDOWS = 2  # that are learned before any is judged
_MEMORY = 100 * WINDOW  # readings, of the usual mean
_STANDARD_ERRORS = 4.0


class Measure(IntEnum):
    PRESENCE = 0  # of a field: 1 for a row that has it
    SIZE = 1  # of a number that is not 0, as a power of 2
    LENGTH = 2  # of a text in distinct words, likewise
    UNKNOWN = 3  # the share of a field's words or categories that the model has not learned
    ALL_UNKNOWN = 4  # that share of a whole row
    ANSWER = 5  # of a class: 1 for a row that got it
    CONFIDENCE = 6  # the odds of the likeliest class, as a power of 2


class _Rule(NamedTuple):
    """Distances are in powers of 2, or for a share in the arcsine of its root."""

    least_change: float  # from the usual mean
    margin: float  # beyond the usual range
    is_of_field: bool = False  # so it can be a cause, where the others are effects
    is_share: bool = False
    counts_rows: bool = False  # a row without a reading counts as 0
    only_rises: bool = False
    follows_model: bool = False  # it moves when the model changes


_OF_UNKNOWN = _Rule(0.4, 0.25, is_share=True, only_rises=True, follows_model=True)
_RULES = {
    Measure.PRESENCE: _Rule(0.45, 0.15, is_of_field=True, is_share=True, counts_rows=True),
    Measure.SIZE: _Rule(2, 1.5, is_of_field=True),
    Measure.LENGTH: _Rule(2, 1.5, is_of_field=True),
    Measure.UNKNOWN: _OF_UNKNOWN._replace(is_of_field=True),
    Measure.ALL_UNKNOWN: _OF_UNKNOWN,
    Measure.ANSWER: _Rule(0.3, 0.15, is_share=True, counts_rows=True, follows_model=True),
    Measure.CONFIDENCE: _Rule(2, 1, follows_model=True),
}
_BY_MEASURE = np.array([_RULES[own] for own in Measure], struct(**_Rule.__annotations__))

GAUGE = struct(
    key=np.int64,  # see `key_of`
    seen_at=np.int64,  # times are in microseconds since 1970
    learns_after=np.int64,  # earlier samples were shifted, or answered by another model
    since=np.int64,  # of its shift, or 0
    shifted_at=np.int64,  # when it was last found to be shifted
    shifted_windows=np.int32,
    episodes=np.int32,  # of shifts, in this period
    reports=np.int32,  # in the latest episode
    windows=np.int32,  # that it has learned
    readings=np.float32,
    mean=np.float32,
    variance=np.float32,  # within a window
    low=np.float32,  # of the windows' means in this period
    high=np.float32,
    former_low=np.float32,  # and in the one before
    former_high=np.float32,
    level=np.float32,  # the latest mean, during a shift
    excess=np.float32,  # of that mean
    form=np.int8,
    is_named=np.bool_,
    is_exempt=np.bool_,  # a flag or an hour, which jumps as a matter of course
)


def key_of(subjects: Integers, measure: Measure) -> Integers:
    """A subject is the hash of a field or a class."""
    return subjects << 3 | measure


def subjects_of(keys: Integers) -> Integers:
    return keys >> 3


def measures_of(keys: Integers) -> Integers:
    return keys & 7


class Window(NamedTuple):
    """Some samples that followed each other. The arrays are by gauge."""

    start: int
    first_revision: int
    last_revision: int
    readings: Floats
    mean: Floats
    variance: Floats


class Gauges:
    """A view of the records, which it changes in place."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.rule: Records = _BY_MEASURE[measures_of(records["key"])]

    def window(self, blocks: Records, sums: Floats) -> Window:
        """`sums` has each gauge's number of readings, their sum, and that of their squares."""
        readings = np.where(self.rule["counts_rows"], blocks["samples"].sum(), sums[0])
        mean, square = sums[1:] / np.maximum(readings, 1)
        revisions, variance = blocks["revision"].tolist(), np.maximum(square - mean * mean, 0)
        start = int(blocks["start"][0])
        return Window(start, min(revisions), max(revisions), readings, mean, variance)

    def can_judge(self, window: Window) -> Flags:
        has_learned = self.records["windows"] >= _LEAST_WINDOWS
        return np.asarray(has_learned & (window.readings >= _LEAST_READINGS))

    def excess(self, window: Window) -> Floats:
        """How far each mean is above or below the usual: 1 or -1 is just enough for a shift."""
        own, rule, readings = self.records, self.rule, np.maximum(window.readings, 1)
        level, usual, low, high = self._spread(
            np.array([window.mean, own["mean"], *self._range()]), readings
        )
        variance = np.where(rule["is_share"], 0.25, np.maximum(own["variance"], window.variance))
        noise = np.sqrt(variance * (1 / readings + 1 / np.maximum(own["readings"], 1)))
        reach = np.where(level > usual, high - usual, usual - low) + rule["margin"]
        needed = np.maximum(np.maximum(rule["least_change"], _STANDARD_ERRORS * noise), reach)
        is_judged = self.can_judge(window) & ((level > usual) | ~rule["only_rises"])
        return np.where(is_judged, (level - usual) / needed, 0)

    def learn(self, window: Window) -> None:
        """Take a window as usual. A stray one widens the range only by a little."""
        own = self.records
        learns = (window.readings >= _LEAST_READINGS) & (own["since"] == 0)
        learns &= window.start > own["learns_after"]
        step = (window.mean - own["mean"]) / np.maximum(np.abs(self.excess(window)), 1)
        level = own["mean"] + step
        for end, sign in (("low", -1), ("high", 1)):
            beyond = learns * np.maximum(sign * (level - own[end]), 0)
            own[end] += sign * np.where(own["windows"] < _LEAST_WINDOWS, beyond, beyond / 2)
        if (is_first := learns & (own["windows"] == 0)).any():
            for end in ("low", "high", "former_low", "former_high"):
                own[end][is_first] = level[is_first]
        own["windows"] += learns
        own["readings"] = np.minimum(own["readings"] + learns * window.readings, _MEMORY)
        weight = learns * np.minimum(window.readings / np.maximum(own["readings"], 1), 1)
        own["mean"] += weight * step
        own["variance"] += weight * (window.variance - own["variance"])

    def widen(self, chosen: Flags, levels: Floats) -> None:
        own = self.records
        own["low"][chosen] = np.minimum(own["low"], levels)[chosen]
        own["high"][chosen] = np.maximum(own["high"], levels)[chosen]

    def restart(self, chosen: Flags, now: int) -> None:
        """Forget what was usual, and learn it from the samples after `now`."""
        for column in ("since", "windows", "readings"):
            self.records[column][chosen] = 0
        self.records["learns_after"][chosen] = now

    def start_period(self) -> None:
        own = self.records
        own["former_low"], own["former_high"] = own["low"], own["high"]
        own["low"] = own["high"] = own["mean"]
        own["episodes"] = 0

    def _range(self) -> tuple[Floats, Floats]:
        own = self.records
        low, high = (own["low"], own["former_low"]), (own["high"], own["former_high"])
        return np.minimum(*low), np.maximum(*high)

    def _spread(self, means: Floats, readings: Floats) -> Floats:
        """Anscombe's transform gives a share the same noise near 0 and 1 as in the middle."""
        shares = (np.minimum(np.abs(means), 1) * readings + 3 / 8) / (readings + 3 / 4)
        return np.where(self.rule["is_share"], np.arcsin(np.sqrt(shares)), means)
