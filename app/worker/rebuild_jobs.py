"""The tasks in which a worker rebuilds models, one for each model at most."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from app.store import background

# Each holds its model's examples in memory. With one, a slow learner would hold up every erasure.
_AT_ONCE = 2


class Job(NamedTuple):
    task: asyncio.Task[None]
    is_awaited: asyncio.Event  # by a request, so it does not wait for more corrections to share it


class RebuildJobs:
    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(_AT_ONCE)
        self._jobs: dict[str, Job] = {}

    def start(self, name: str, work: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> Job:
        """Unless the model has a job already."""

        async def run() -> None:
            try:
                await work(is_awaited)
            finally:
                del self._jobs[name]

        if name not in self._jobs:
            is_awaited = asyncio.Event()
            self._jobs[name] = Job(background.start(run()), is_awaited)
        return self._jobs[name]

    async def aclose(self) -> None:
        """Another worker takes them up, or this one after its next start."""
        for job in list(self._jobs.values()):
            await background.stop(job.task)
