"""Loading and running the Lua scripts, and what their failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Any

from redis import exceptions
from redis.asyncio import Redis

from app.errors import NewerFormat, StoreFull, StoreUnavailable, UnknownModel
from app.store import protocol
from app.store.protocol import FORMAT, StaleCursor

_PARTS = ("head", "log", "pending", "pending-since", "labelled", "labelled-order", "chunks")
_CONSTANTS = ("FORMAT", "PRUNE_AT_ONCE", "SNAPSHOT_LEASE_SECONDS")


class ConnectionLost(StoreUnavailable):
    """The command may have run, and sending it again at once may work."""


def key(name: str, part: str) -> str:
    return f"driftline:{{{name}}}:{part}"


@contextmanager
def translated_errors(name: str = "") -> Iterator[None]:
    try:
        yield
    except exceptions.OutOfMemoryError as error:
        raise StoreFull(
            "Redis has reached maxmemory, and nothing was stored. Give it more memory, "
            "lower a model's max_pending, or delete a model."
        ) from error
    except (exceptions.RedisError, OSError) as error:
        match str(error).split():
            case ["DRIFTLINE", "stale", *_]:
                raise StaleCursor from None
            case ["DRIFTLINE", "unknown", *_]:
                raise UnknownModel.named(name) from None
            case ["DRIFTLINE", "newer", found, *_]:
                raise NewerFormat.of(f"The model '{name}'", int(found), FORMAT) from None
            case ["Error", "compiling", "script", *_]:
                raise StoreUnavailable("Driftline needs Redis 7.0 or later.") from error
        kind = ConnectionLost if isinstance(error, exceptions.ConnectionError) else StoreUnavailable
        raise kind(f"Redis is not available: {error}") from error


class Script:
    def __init__(self, redis: Redis, operation: str) -> None:
        folder = resources.files(__package__)
        flags, body = (folder / f"{operation}.lua").read_text("utf-8").split("\n", 1)
        constants = [f"local {name} = {getattr(protocol, name)}" for name in _CONSTANTS]
        constants.append(f"local AMENDED = '{protocol.AMENDED.decode()}'")
        prelude = (folder / "prelude.lua").read_text("utf-8")
        self._script = redis.register_script("\n".join([flags, *constants, prelude, body]))

    async def run_once(self, name: str, *arguments: bytes | str | int) -> Any:
        with translated_errors(name):
            return await self._script([key(name, part) for part in _PARTS], arguments)

    async def run(self, name: str, *arguments: bytes | str | int) -> Any:
        """For a script that is safe to repeat."""
        try:
            return await self.run_once(name, *arguments)
        except ConnectionLost:
            return await self.run_once(name, *arguments)
