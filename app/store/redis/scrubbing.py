"""When Redis's files are rewritten after a deletion, and by which worker."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import resources
from typing import Any

from app.errors import Unavailable
from app.store.background import start, stop
from app.store.redis.connection import Connection, ConnectionLost, translated_errors
from app.store.redis.rewriting import rewrite_everywhere

logger = logging.getLogger("driftline")

DELAY_SECONDS = 10.0  # after a note, by when its deletion has been made
REST_SECONDS = 60.0  # between two rounds, since each forks every server
LEASE_SECONDS = 30.0
ROUTINE_SECONDS = 86_400.0  # between rounds for examples that expire, which some do all the time

_STATE = "driftline:scrub"


class Scrubber:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis
        self._script = (resources.files(__package__) / "scrub.lua").read_bytes()
        self._worker = secrets.token_hex(8)
        self._round: asyncio.Task[None] | None = None
        self._told: set[str] = set()
        self._is_owed, self._routine_at = False, -math.inf

    @asynccontextmanager
    async def deleting(self) -> AsyncIterator[None]:
        """Noted before, since this worker may die, and after, since it may have been slow."""
        await self._note()
        yield
        with suppress(Unavailable):
            await self._note()

    def owe(self) -> None:
        """Something was deleted that need not leave the disk at once."""
        self._is_owed = True

    async def scrub(self) -> None:
        """Start a round if one is due and no other worker has, or keep the turn for one."""
        if self._is_owed and time.monotonic() - self._routine_at >= ROUTINE_SECONDS:
            await self._note()
            self._is_owed, self._routine_at = False, time.monotonic()
        if await self._redis.send(_STATE, ("HEXISTS", _STATE, "due")):
            is_renewal = self._round is not None and not self._round.done()
            now = await self._step("claim", LEASE_SECONDS, self._worker)
            if now and not is_renewal:
                self._round = start(self._make_a_round(now))

    async def aclose(self) -> None:
        if self._is_owed:
            with suppress(Unavailable):
                await self._note()
        if self._round:
            await stop(self._round)  # another worker starts anew when the lease has run out

    async def _make_a_round(self, started: int) -> None:
        covers_until = 0
        try:
            with translated_errors():
                for gap in await rewrite_everywhere(self._redis.topology):
                    self._tell_once(f"Deleted words stay in the files of {gap}")
            covers_until = started
        except Unavailable as error:
            logger.warning("Taking deleted words off Redis's disk is put off: %s", error)
        with suppress(Unavailable):
            await self._step("finish", REST_SECONDS, covers_until)

    async def _note(self) -> None:
        try:
            await self._step("note", DELAY_SECONDS, is_promise=True)
        except ConnectionLost:
            await self._step("note", DELAY_SECONDS, is_promise=True)

    async def _step(
        self, step: str, seconds: float, *own: str | int, is_promise: bool = False
    ) -> Any:
        command = "EVAL", self._script, 1, _STATE, step, round(1000 * seconds), *own
        return await self._redis.send(_STATE, command, is_promise=is_promise)

    def _tell_once(self, warning: str) -> None:
        if warning not in self._told:
            self._told.add(warning)
            logger.warning(warning)
