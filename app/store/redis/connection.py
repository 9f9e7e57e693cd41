"""Sending commands to Redis, and what their failures mean."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import exceptions

from app.errors import NewerFormat, StoreFull, StoreUnavailable, UnknownModel
from app.store.breaker import Breaker
from app.store.protocol import FORMAT, StaleCursor
from app.store.redis.address import Address
from app.store.redis.topologies import Command, topology_at

_CONNECTIONS = 50  # to one place
_REPLICAS_WAIT_MILLISECONDS = 1000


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
        self._wait_replicas = wait_replicas
        self._breakers = defaultdict[str, Breaker](Breaker)
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(_CONNECTIONS))

    async def send(
        self, key: str, command: Command, *, model: str = "", is_promise: bool = False
    ) -> Any:
        """A write that a client is told of `is_promise`, and must have reached the replicas."""
        place = self.topology.place_of(key)
        async with self._slots[place]:
            self._breakers[place].check()
            with translated_errors(model):
                try:
                    if is_promise and self._wait_replicas:
                        return await self._send_and_wait(key, command)
                    return await self.topology.send(key, command)
                except exceptions.TimeoutError as error:
                    raise self._breakers[place].trip(f"Redis does not answer: {error}") from error

    async def info(self, key: str, section: str) -> dict[str, str]:
        """A section of INFO, from the primary that holds the key."""
        with translated_errors():
            (found,) = await self.topology.send_together(key, ("INFO", section))
        return {name: str(value) for name, value in found.items()}

    async def _send_and_wait(self, key: str, command: Command) -> Any:
        wait = "WAIT", self._wait_replicas, _REPLICAS_WAIT_MILLISECONDS
        reply, replicas = await self.topology.send_together(key, command, wait)
        if replicas < self._wait_replicas:
            raise StoreUnavailable(
                f"The write reached Redis, but only {replicas} of the {self._wait_replicas} "
                "replicas that must have it. Send it again; with an id, that is safe."
            )
        return reply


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
    except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
        match str(error).split():
            case ["DRIFTLINE", "stale", *_]:
                raise StaleCursor from None
            case ["DRIFTLINE", "first", operation, *_]:
                raise StepsFirst(operation) from None
            case ["DRIFTLINE", "unknown", *_]:
                raise UnknownModel.named(model) from None
            case ["DRIFTLINE", "newer", found, *_]:
                raise NewerFormat.of(f"The model '{model}'", int(found), FORMAT) from None
            case ["Error", "compiling", "script", *_]:
                raise StoreUnavailable("Driftline needs Redis 7.0 or later.") from error
        if isinstance(error, exceptions.MovedError):
            raise StoreUnavailable(
                "This Redis is part of a cluster. Use redis+cluster://."
            ) from None
        kind = ConnectionLost if isinstance(error, exceptions.ConnectionError) else StoreUnavailable
        raise kind(f"Redis is not available: {error}") from error
