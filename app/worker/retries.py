"""Retrying a change while another worker is writing a snapshot of the same model."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from app.errors import Unavailable
from app.store.protocol import SNAPSHOT_LEASE_SECONDS, StaleCursor

Result = TypeVar("Result")

_ATTEMPTS = 100
_PAUSE_SECONDS = 0.05


async def retry_while_saving(name: str, attempt: Callable[[], Awaitable[Result | None]]) -> Result:
    """Repeat `attempt` while it returns None or raises `StaleCursor`.

    Raises `Unavailable` after about five seconds of pauses.
    """
    for _ in range(_ATTEMPTS):
        with suppress(StaleCursor):
            if (result := await attempt()) is not None:
                return result
        await asyncio.sleep(_PAUSE_SECONDS)
    raise Unavailable(
        f"Another worker is saving '{name}'. Try again; if that worker has died, in "
        f"{SNAPSHOT_LEASE_SECONDS} seconds."
    )
