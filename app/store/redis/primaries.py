"""Writing to primaries that a failover may depose at any moment."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from redis import exceptions

from app.errors import StoreUnavailable
from app.store.background import start, stop
from app.store.redis.replicas import Replicas, Unconfirmed
from app.store.redis.server import Command, Line, Server, parse_info
from app.store.redis.topologies import Topology

logger = logging.getLogger("driftline")

_WATCH_SECONDS = 0.5

_REPLICATION = ("INFO", "replication")
# Redis refuses a script that may write before it runs, for any reason that it would refuse a label.
_EMPTY_WRITE = ("EVAL", "#!lua\nreturn 1", 0)


class Unwritable(StoreUnavailable):
    """The command has not run, and may soon."""


class Primaries:
    def __init__(self, topology: Topology, wait_replicas: int) -> None:
        self._topology = topology
        self._replicas = Replicas(topology, wait_replicas)
        self._doubted: set[Server] = set()
        self._watchers: list[asyncio.Task[None]] = []

    async def send(self, server: Server, commands: list[Command], *, is_promise: bool) -> Any:
        """The last command's reply. Raises `Unconfirmed` if it ran, and may yet be taken back."""
        async with server.line() as line:
            with self._doubting(server):
                if not is_promise:
                    return (await line.send(*commands))[-1]
                if server in self._doubted:  # or each refused label would be stored all the same
                    await self._check_replicas(server, line)
                *_, reply, info = await line.send(*commands, _REPLICATION)
                try:
                    await self._replicas.confirm(server, parse_info(info), line)
                except exceptions.ResponseError as error:  # as when it is demoted while we wait
                    raise Unconfirmed(str(error)) from error
                return reply

    async def check(self, server: Server) -> None:
        """Raise what a write would."""
        async with server.line() as line:
            with self._doubting(server):
                await line.send(_EMPTY_WRITE)
                await self._check_replicas(server, line)

    def watch(self) -> None:
        """From now on, notice a failover or a lost replica also while nothing is written."""
        looks = self._topology.refresh, self._look_at_replicas, self._replicas.probe_again
        self._watchers = self._watchers or [start(_keep_doing(look)) for look in looks]

    async def aclose(self) -> None:
        for watcher in self._watchers:
            await stop(watcher)

    async def _look_at_replicas(self) -> None:
        async def look(server: Server) -> None:
            async with server.line() as line:
                with self._doubting(server):
                    await self._check_replicas(server, line)

        await asyncio.gather(*map(look, await self._topology.primaries()), return_exceptions=True)

    async def _check_replicas(self, server: Server, line: Line) -> None:
        (info,) = await line.send(_REPLICATION)
        try:
            await self._replicas.count(server, parse_info(info))
        except Unconfirmed as error:
            raise Unwritable(f"A failover could lose what is written now: {error}.") from error
        self._doubted.discard(server)

    @contextmanager
    def _doubting(self, server: Server) -> Iterator[None]:
        try:
            yield
        except (Unconfirmed, Unwritable, exceptions.ReadOnlyError) as error:
            self._doubted.add(server)
            server.reconnect()  # an endpoint may lead to the new primary by now
            if isinstance(error, exceptions.ReadOnlyError):
                raise Unwritable(f"{server.name} is a replica, and not the primary.") from error
            raise


async def _keep_doing(look: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await look()
        except (exceptions.RedisError, OSError):
            pass  # requests meet it too, and report it
        except Exception:
            logger.exception("Watching Redis for a failover failed.")
        await asyncio.sleep(_WATCH_SECONDS)
