"""Noticing that a log has lost its end, as in a failover, while its examples were being read."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from app.errors import ServiceError
from app.store import background
from app.store.protocol import Cursor, StaleCursor, Store

# Well within the time for which a log keeps an entry, as a worker flushes once a second.
_FOLLOW_SECONDS = 0.1


class Trail:
    """The cursors at which things were read. The log is trimmed, so a later one stands for them."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._cursors = set[Cursor]()

    def add(self, cursor: Cursor) -> None:
        self._cursors.add(cursor)

    async def check(self) -> None:
        """Raises `StaleCursor` unless all are on the log, and then does so each time."""
        cursors = self._cursors.copy()
        end = (await self._store.head(self._name)).cursor
        for cursor in cursors - {end}:
            await self._store.read(self._name, cursor, 1)
        self._cursors = (self._cursors - cursors) | {end}

    @asynccontextmanager
    async def followed(self) -> AsyncIterator[None]:
        async def follow() -> None:
            while True:
                await asyncio.sleep(_FOLLOW_SECONDS)
                with suppress(ServiceError, StaleCursor):  # the next check meets it again
                    await self.check()

        following = background.start(follow())
        try:
            yield
        finally:
            await background.stop(following)
