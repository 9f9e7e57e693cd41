"""Loading and running the Lua scripts."""

import functools
import hashlib
from importlib import resources
from typing import Any

from app.store import protocol
from app.store.redis.connection import Connection, ConnectionLost, UnknownScript

_PARTS = ("head", "log", "pending", "pending-since", "labelled", "labelled-order", "chunks")
_NUMBERS = ("FORMAT", "PRUNE_AT_ONCE", "SNAPSHOT_LEASE_SECONDS")
_MARKS = ("AMENDED", "EXPIRED")


def key(name: str, part: str) -> str:
    return f"driftline:{{{name}}}:{part}"


@functools.lru_cache(1024)
def _keys_of(name: str) -> tuple[str, ...]:
    return tuple(key(name, part) for part in _PARTS)


class Script:
    def __init__(
        self, connection: Connection, operation: str, *, is_promise: bool = False, flags: str = ""
    ) -> None:
        folder = resources.files(__package__)
        first_line, body = (folder / f"{operation}.lua").read_text("utf-8").split("\n", 1)
        constants = [f"local {name} = {getattr(protocol, name)}" for name in _NUMBERS]
        constants += [f"local {name} = '{getattr(protocol, name).decode()}'" for name in _MARKS]
        prelude = (folder / "prelude.lua").read_text("utf-8")
        self._source = "\n".join(
            [f"{first_line} {flags}".strip(), *constants, prelude, body]
        ).encode()
        self._hash = hashlib.sha1(self._source).hexdigest()
        self._connection = connection
        self._is_promise = is_promise

    async def run_once(self, name: str, *arguments: bytes | str | int) -> Any:
        keys = _keys_of(name)

        async def send(*script: bytes | str) -> Any:
            command = (*script, len(keys), *keys, *arguments)
            return await self._connection.send(
                keys[0], command, model=name, is_promise=self._is_promise
            )

        try:
            return await send("EVALSHA", self._hash)
        except UnknownScript:
            return await send("EVAL", self._source)

    async def run(self, name: str, *arguments: bytes | str | int) -> Any:
        """For a script that is safe to repeat."""
        try:
            return await self.run_once(name, *arguments)
        except ConnectionLost:
            return await self.run_once(name, *arguments)
