"""One run of a check or a look-up for all who want it at the same time."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class SharedCall:
    def __init__(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._work = work
        self._lock = asyncio.Lock()
        self._runs = 0
        self._failure: Exception | None = None

    async def __call__(self) -> None:
        runs_before = self._runs
        async with self._lock:
            if self._runs == runs_before:
                try:
                    await self._work()
                    self._failure = None
                except Exception as error:
                    self._failure = error
                self._runs += 1
            if self._failure:
                raise self._failure
