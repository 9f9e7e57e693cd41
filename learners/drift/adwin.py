"""ADWIN: adaptive windowing (Bifet and Gavaldà 2007), made to fire only on a rising error."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from learners.drift.base import Detector, DriftState
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Codes, Integers, Record, State, new_record, record_state, struct
from learners.kernels.jit import inline, kernel
from learners.parameters import LARGEST_COUNT, SMALLEST_STEP, check_ranges, parameter

# The window is a row of buckets, the oldest first. Their sizes are falling powers of two.
_BUCKETS_OF_A_SIZE = 5
_MOST_BUCKETS = 63 * _BUCKETS_OF_A_SIZE + 1
_SHORTEST_PART = 5

_WINDOW = struct(buckets=np.int64, since_check=np.int64, state=np.int64)


@dataclass(kw_only=True, eq=False)
class ADWIN(Detector):
    """Fires when the newer part of a window has more errors than chance allows, given the older.

    When the newer part has fewer, the older one is forgotten without an alarm.

    >>> detector = ADWIN()
    >>> states = [detector.update(error) for error in [True] * 200 + [False] * 200 + [True] * 40]
    >>> states.index(DriftState.DRIFT)
    411
    """

    delta: float = parameter(
        0.002, "The confidence δ of a drift. Smaller fires later.", minimum=SMALLEST_STEP, maximum=1
    )
    warning_delta: float = parameter(
        0.5, "The confidence of a warning, at least delta.", minimum=SMALLEST_STEP, maximum=1
    )
    clock: int = parameter(
        4, "Rounds from one look at the window to the next.", minimum=1, maximum=LARGEST_COUNT
    )

    def __post_init__(self) -> None:
        check_ranges(self)
        if self.warning_delta < self.delta:
            raise ValueError(f"warning_delta must not be below delta, {self.delta:g}")
        self._window = new_record(_WINDOW)
        self._sizes = np.zeros(_MOST_BUCKETS, np.int64)
        self._errors = np.zeros(_MOST_BUCKETS, np.int64)

    def update_until_drift(self, errors: NDArray[np.bool_]) -> Codes:
        states = np.zeros(len(errors), np.int8)
        deltas = self.delta, self.warning_delta
        read = _update(self._window, self._sizes, self._errors, errors, *deltas, self.clock, states)
        return states[:read]

    def fresh(self) -> Self:
        return replace(self)

    def state(self) -> State:
        used = slice(self._window["buckets"])
        buckets = {"sizes": self._sizes[used].copy(), "errors": self._errors[used].copy()}
        return {"window": record_state(self._window), **buckets}

    def restore(self, state: State) -> None:
        self._window = new_record(_WINDOW, **state["window"])
        sizes = state["sizes"].reshape(self._window["buckets"])
        is_falling = (np.diff(sizes) <= 0).all() and (np.bitwise_count(sizes) == 1).all()
        if not is_falling or (sizes[_BUCKETS_OF_A_SIZE:] == sizes[:-_BUCKETS_OF_A_SIZE]).any():
            raise ValueError("saved buckets must be few of a size, in falling powers of two")
        self._sizes[: len(sizes)], self._errors[: len(sizes)] = sizes, state["errors"]


@kernel
def _update(
    window: Record,
    sizes: Integers,
    errors: Integers,
    bits: NDArray[np.bool_],
    delta: float,
    warning_delta: float,
    clock: int,
    states: Codes,
) -> int:
    for t in range(len(bits)):
        _append(window, sizes, errors, int(bits[t]))
        window.since_check += 1
        if window.since_check == clock:
            window.since_check = 0
            if _has_cut(sizes[: window.buckets], errors, +1, delta):
                states[t] = DriftState.DRIFT.value
                window.buckets, window.state = 0, DriftState.STABLE.value
                return t + 1
            while _has_cut(sizes[: window.buckets], errors, -1, delta):
                _remove(window, sizes, errors, 0)
            warns = _has_cut(sizes[: window.buckets], errors, +1, warning_delta)
            window.state = DriftState.WARNING.value if warns else DriftState.STABLE.value
        states[t] = window.state
    return len(bits)


@inline
def _has_cut(sizes: Integers, errors: Integers, direction: int, delta: float) -> bool:
    """Whether, at some border between buckets, the error moves in `direction` by over ε_cut."""
    n = wrong = 0
    for bucket in range(len(sizes)):
        n, wrong = n + sizes[bucket], wrong + errors[bucket]
    if n < 2 * _SHORTEST_PART:
        return False
    variance = wrong / n * (1 - wrong / n)
    surprise = log(2 * log(float(n)) / delta)

    older = older_wrong = 0
    for bucket in range(len(sizes)):
        older, older_wrong = older + sizes[bucket], older_wrong + errors[bucket]
        newer = n - older
        if min(older, newer) >= _SHORTEST_PART:
            m = 1 / (1 / older + 1 / newer)
            epsilon_cut = math.sqrt(2 / m * variance * surprise) + 2 / (3 * m) * surprise
            if direction * ((wrong - older_wrong) / newer - older_wrong / older) > epsilon_cut:
                return True
    return False


@inline
def _append(window: Record, sizes: Integers, errors: Integers, bit: int) -> None:
    """Add a bucket of one. Where a size then has a bucket too many, its two oldest merge."""
    sizes[window.buckets], errors[window.buckets] = 1, bit
    window.buckets += 1
    for oldest in range(window.buckets - 1 - _BUCKETS_OF_A_SIZE, -1, -_BUCKETS_OF_A_SIZE):
        if sizes[oldest] != sizes[oldest + _BUCKETS_OF_A_SIZE]:
            break
        sizes[oldest] *= 2
        errors[oldest] += errors[oldest + 1]
        _remove(window, sizes, errors, oldest + 1)


@inline
def _remove(window: Record, sizes: Integers, errors: Integers, bucket: int) -> None:
    window.buckets -= 1
    for later in range(bucket, window.buckets):
        sizes[later], errors[later] = sizes[later + 1], errors[later + 1]
