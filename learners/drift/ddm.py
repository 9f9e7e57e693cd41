"""DDM: the drift detection method (Gama, Medas, Castillo and Rodrigues 2004)."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from learners.drift.base import Detector, DriftState
from learners.kernels.arrays import Codes, Record, State, new_record, record_state, struct
from learners.kernels.jit import kernel
from learners.parameters import LARGEST_COUNT, check_ranges, parameter

_COUNTS = struct(rounds=np.int64, errors=np.int64, p_min=np.float64, s_min=np.float64)


@dataclass(kw_only=True, eq=False)
class DDM(Detector):
    """Fires when the error rate rises well above the lowest that it has been.

    >>> detector = DDM(min_errors=5, drift_level=3)
    >>> states = [detector.update(error) for error in [False] * 40 + [True] * 10]
    >>> [state.name for state in states[-4:]]
    ['STABLE', 'WARNING', 'WARNING', 'DRIFT']
    """

    warm_up: int = parameter(
        30, "Rounds after a reset before any alarm.", minimum=1, maximum=LARGEST_COUNT
    )
    min_errors: int = parameter(
        20,
        "Errors after a reset before any alarm. With 0, as in the literature, the first error "
        "after a flawless start is a drift.",
        minimum=0,
        maximum=LARGEST_COUNT,
    )
    warning_level: float = parameter(2.0, "Standard deviations to a warning.", minimum=0)
    drift_level: float = parameter(
        3.5,
        "Standard deviations to a drift. The literature has 3, and many false alarms.",
        minimum=0,
    )

    def __post_init__(self) -> None:
        check_ranges(self)
        if self.warning_level > self.drift_level:
            raise ValueError(f"warning_level must not be above drift_level, {self.drift_level:g}")
        self._counts = new_record(_COUNTS, p_min=math.inf)

    def update_until_drift(self, errors: NDArray[np.bool_]) -> Codes:
        states = np.zeros(len(errors), np.int8)
        levels = self.warning_level, self.drift_level
        read = _update(self._counts, errors, self.warm_up, self.min_errors, *levels, states)
        return states[:read]

    def fresh(self) -> Self:
        return replace(self)

    def state(self) -> State:
        return record_state(self._counts)

    def restore(self, state: State) -> None:
        self._counts = new_record(_COUNTS, **state)


@kernel
def _update(
    counts: Record,
    errors: NDArray[np.bool_],
    warm_up: int,
    min_errors: int,
    warning_level: float,
    drift_level: float,
    states: Codes,
) -> int:
    for t in range(len(errors)):
        counts.rounds += 1
        counts.errors += errors[t]
        if counts.rounds < warm_up or counts.errors < min_errors:
            continue
        p = counts.errors / counts.rounds
        s = math.sqrt(p * (1 - p) / counts.rounds)
        if p + s <= counts.p_min + counts.s_min:
            counts.p_min, counts.s_min = p, s
        if p + s > counts.p_min + drift_level * counts.s_min:
            states[t] = DriftState.DRIFT.value
            counts.rounds, counts.errors, counts.p_min, counts.s_min = 0, 0, math.inf, 0.0
            return t + 1
        if p + s > counts.p_min + warning_level * counts.s_min:
            states[t] = DriftState.WARNING.value
    return len(errors)
