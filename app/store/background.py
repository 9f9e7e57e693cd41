"""Tasks that talk to the store beside the requests."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context
from typing import Any


def start(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """In a context of its own, or its log lines would carry a request's id."""
    return asyncio.create_task(work, context=Context())


async def stop(task: asyncio.Task[None]) -> None:
    """Redis's library sends under `wait_for`, which in Python 3.11 can swallow a cancellation."""
    while task.cancel():
        await asyncio.wait([task], timeout=0.1)
