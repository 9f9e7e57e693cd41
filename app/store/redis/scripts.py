"""Loading and running the Lua scripts."""

import functools
import hashlib
from importlib import resources
from typing import Any

from app.store import archive, protocol, used_ids
from app.store.redis.connection import Connection, ConnectionLost, StepsFirst, UnknownScript

_PARTS = (
    "head", "log", "pending", "pending-since", "used", "chunks", "held", "held-since", "held-at",
    "examples", "example-index", "example-counts", "review",
)  # fmt: skip
_OLDER_PARTS = ("labelled", "labelled-order")
_PRELUDE = (
    "head", "log", "used", "examples", "review", "held", "waiting", "withdrawing", "snapshots",
)  # fmt: skip
_CONSTANTS = {
    protocol: "FORMAT PRUNE_AT_ONCE SNAPSHOT_LEASE_SECONDS NO_LIMIT WAITING_ID_BYTES USED_ID_BYTES"
    " HELD_LABEL_BYTES AMENDED HELD HELD_AMENDED MATURED EXPIRED EVICTING EVICTING_EVERY_SECONDS"
    " RELABELLED ERASING REBUILT SHIFTED QUEUED_BYTES",
    archive: "EXAMPLE_BYTES EVICTED_PART IS_ASSUMED IS_HELD IS_MATURED IS_AMENDMENT WAS_FROZEN",
    used_ids: "DIGEST_BYTES SERIALS RECORDS_OF_AN_ID CERTAIN_SHARE",
}


def key(name: str, part: str) -> str:
    return f"driftline:{{{name}}}:{part}"


@functools.lru_cache(1024)
def _keys_of(name: str, parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(key(name, part) for part in parts)


def _source_of(operation: str, flags: str) -> str:
    folder = resources.files(__package__)
    first_line, body = (folder / f"{operation}.lua").read_text("utf-8").split("\n", 1)
    constants = [
        f"local {name} = {repr(getattr(module, name)).removeprefix('b')}"
        for module, names in _CONSTANTS.items()
        for name in names.split()
    ]
    prelude = [(folder / "prelude" / f"{part}.lua").read_text("utf-8") for part in _PRELUDE]
    return "\n".join([f"{first_line} {flags}".strip(), *constants, *prelude, body])


class Script:
    def __init__(
        self, connection: Connection, operation: str, *, is_promise: bool = False, flags: str = ""
    ) -> None:
        self._source = _source_of(operation, flags).encode()
        self._parts = _PARTS + _OLDER_PARTS if operation in ("migrate", "delete") else _PARTS
        self._hash = hashlib.sha1(self._source).hexdigest()
        self._connection = connection
        self._is_promise = is_promise

    async def run_once(self, name: str, *arguments: bytes | str | int) -> Any:
        while True:
            try:
                return await self._send(name, *arguments)
            except StepsFirst as needed:
                step = Script(self._connection, needed.operation)
            while await step.run(name):
                pass

    async def run(self, name: str, *arguments: bytes | str | int) -> Any:
        """For a script that is safe to repeat."""
        try:
            return await self.run_once(name, *arguments)
        except ConnectionLost:
            return await self.run_once(name, *arguments)

    async def _send(self, name: str, *arguments: bytes | str | int) -> Any:
        keys = _keys_of(name, self._parts)

        async def send(*script: bytes | str) -> Any:
            command = (*script, len(keys), *keys, *arguments)
            return await self._connection.send(
                keys[0], command, model=name, is_promise=self._is_promise
            )

        try:
            return await send("EVALSHA", self._hash)
        except UnknownScript:
            return await send("EVAL", self._source)
