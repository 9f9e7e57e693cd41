"""Sending commands to Redis, and what their failures mean."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from redis import exceptions

from app.errors import (
    DamagedData,
    NewerFormat,
    SlotMoving,
    StoreFull,
    StoreUnavailable,
    UnknownModel,
)
from app.store.breaker import Breaker
from app.store.protocol import FORMAT, StaleCursor
from app.store.redis.address import Address
from app.store.redis.holding import Holds
from app.store.redis.primaries import Primaries, Unwritable
from app.store.redis.replicas import Unconfirmed
from app.store.redis.server import Command, Info, parse_info
from app.store.redis.topologies import topology_at

_CONNECTIONS = 50  # to one place
_MOST_REDIRECTIONS = 5


class ConnectionLost(StoreUnavailable):
    """The command may have run, and sending it again at once may work."""


class StepsFirst(Exception):
    """A script did nothing, since another has steps left to take."""

    def __init__(self, operation: str) -> None:
        self.operation = operation


class UnknownScript(StoreUnavailable):
    pass


class Connection:
    def __init__(self, address: Address, wait_replicas: int) -> None:
        self.topology = topology_at(address)
        self._primaries = Primaries(self.topology, wait_replicas)
        self._holds = Holds()
        self._breakers = defaultdict[str, Breaker](Breaker)
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(_CONNECTIONS))

    async def send(
        self, key: str, command: Command, *, model: str = "", is_promise: bool = False
    ) -> Any:
        """A write that a client is told of `is_promise`, and must have reached the replicas."""
        self._primaries.watch()
        started = time.monotonic()
        while True:
            place = self.topology.place_of(key)
            try:
                async with self._slots[place]:
                    with self._guarded(place, model):
                        reply = await self._deliver(key, command, is_promise)
            except (SlotMoving, Unwritable) as error:  # the command has not run
                obstacle = key if isinstance(error, SlotMoving) else place
                if not await self._holds.pause(obstacle, started):
                    raise
            else:
                self._holds.lift(key)
                if is_promise:
                    self._holds.lift(place)
                return reply

    async def info(self, key: str, section: str) -> Info:
        """A section of INFO, from the primary that holds the key."""
        return parse_info(await self.send(key, ("INFO", section)))

    async def check_writable(self) -> None:
        """One shard is enough, or a load balancer would take its outage to all the others."""
        self._primaries.watch()
        with self._guarded("", ""):
            checks = map(self._primaries.check, await self.topology.primaries())
            failures = await asyncio.gather(*checks, return_exceptions=True)
            if None not in failures:
                raise cast(BaseException, failures[0])

    async def aclose(self) -> None:
        await self._primaries.aclose()
        await self.topology.aclose()

    async def _deliver(self, key: str, command: Command, is_promise: bool) -> Any:
        server, commands = await self.topology.primary_of(key), [command]
        for _ in range(_MOST_REDIRECTIONS):
            try:
                return await self._primaries.send(server, commands, is_promise=is_promise)
            except exceptions.AskError as redirection:
                server = self.topology.follow(redirection)
                has_moved = isinstance(redirection, exceptions.MovedError)
                commands = [command] if has_moved else [("ASKING",), command]
        raise exceptions.TryAgainError("the nodes disagree on a slot")

    @contextmanager
    def _guarded(self, place: str, model: str) -> Iterator[None]:
        self._breakers[place].check()
        with translated_errors(model):
            try:
                yield
            except exceptions.TimeoutError as error:
                raise self._breakers[place].trip(f"Redis does not answer: {error}") from error


@contextmanager
def translated_errors(model: str = "") -> Iterator[None]:
    try:
        yield
    except exceptions.OutOfMemoryError as error:
        raise StoreFull(
            "Redis has reached maxmemory, and nothing was stored. Give it more memory, "
            "or delete a model or some checkpoints."
        ) from error
    except exceptions.NoScriptError as error:
        raise UnknownScript("Redis has lost a script.") from error
    except exceptions.TryAgainError as error:
        raise SlotMoving(
            f"The Cluster is moving '{model}' to another shard, and has not finished."
        ) from error
    except Unconfirmed as error:
        raise ConnectionLost(
            f"The write reached Redis, but a failover could still lose it: {error}. "
            "Send it again; with an id, that is safe."
        ) from error
    except (exceptions.RedisError, OSError) as error:
        match str(error).split():
            case ["DRIFTLINE", "stale", *_]:
                raise StaleCursor from None
            case ["DRIFTLINE", "first", operation, *_]:
                raise StepsFirst(operation) from None
            case ["DRIFTLINE", "unknown", *_]:
                raise UnknownModel.named(model) from None
            case ["DRIFTLINE", "newer", found, *_]:
                raise NewerFormat.of(f"The model '{model}'", int(found), FORMAT) from None
            case ["WRONGTYPE", *_] if model:
                raise DamagedData(f"A Redis key of '{model}' has been overwritten.") from error
            case ["Error", "compiling", "script", *_]:
                raise StoreUnavailable("Driftline needs Redis 7.0 or later.") from error
        kind = ConnectionLost if isinstance(error, exceptions.ConnectionError) else StoreUnavailable
        raise kind(f"Redis is not available: {error}") from error
