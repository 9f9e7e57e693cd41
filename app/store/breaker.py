"""Failing at once after a timeout, so that queued calls do not each wait for their own."""

import time

from app.errors import StoreUnavailable

_OPEN_SECONDS = 0.5


class Breaker:
    def __init__(self) -> None:
        self._open_until = 0.0
        self._cause = ""

    def check(self) -> None:
        if time.monotonic() < self._open_until:
            raise StoreUnavailable(self._cause)

    def trip(self, cause: str) -> StoreUnavailable:
        self._open_until, self._cause = time.monotonic() + _OPEN_SECONDS, cause
        return StoreUnavailable(cause)
