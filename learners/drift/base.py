"""The interface of every drift detector."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from learners.kernels.arrays import Codes, State


class DriftState(IntEnum):
    STABLE = 0
    WARNING = 1
    DRIFT = 2


class Detector(ABC):
    def update(self, error: bool) -> DriftState:
        """Take in whether the latest prediction was wrong."""
        return DriftState(self.update_until_drift(np.array([error], np.bool_))[0])

    # The rest is the interface to the wrapper, and is not public.

    @abstractmethod
    def update_until_drift(self, errors: NDArray[np.bool_]) -> Codes:
        """Return the state after each error bit, stopping after the first drift."""

    @abstractmethod
    def fresh(self) -> Self: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...
