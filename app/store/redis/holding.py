"""Holding requests back while a failover or a migration passes."""

import asyncio
import time

HOLD_SECONDS = 5.0

_PAUSE_SECONDS = 0.05


class Holds:
    """The time runs from an obstacle's first request, so that later ones do not each wait anew."""

    def __init__(self) -> None:
        self._met: dict[str, tuple[float, float]] = {}  # when first and last

    async def pause(self, obstacle: str, since: float) -> bool:
        """Before another try of a request made `since`. False if either has lasted too long."""
        now = time.monotonic()
        self._met = {name: at for name, at in self._met.items() if now - at[1] < HOLD_SECONDS}
        first, _ = self._met.get(obstacle, (now, now))
        self._met[obstacle] = first, now
        if now - min(first, since) > HOLD_SECONDS:
            return False
        await asyncio.sleep(_PAUSE_SECONDS)
        return True

    def lift(self, obstacle: str) -> None:
        self._met.pop(obstacle, None)
