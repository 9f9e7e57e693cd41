"""Admission control for large bodies, which take many times their size in memory once parsed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.errors import Overloaded
from app.limits import MIB

# Enough for two of the largest bodies, with room for smaller ones to overtake those that wait.
_WORKING_BYTES = 80 * MIB
_WAITING_BYTES = 256 * MIB


class Admission:
    def __init__(self) -> None:
        self._working = self._waiting = 0
        self._has_room = asyncio.Event()

    @asynccontextmanager
    async def turn(self, nbytes: int) -> AsyncIterator[None]:
        while self._working + nbytes > _WORKING_BYTES:
            await self._wait(nbytes)
        self._working += nbytes
        try:
            yield
        finally:
            self._working -= nbytes
            self._has_room.set()

    async def _wait(self, nbytes: int) -> None:
        if self._waiting + nbytes > _WAITING_BYTES:
            raise Overloaded("Too many large requests are waiting. Nothing was stored; retry.")
        self._waiting += nbytes
        self._has_room.clear()
        try:
            await self._has_room.wait()
        finally:
            self._waiting -= nbytes
