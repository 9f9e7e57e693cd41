"""The Archive protocol on Redis."""

import struct
from collections.abc import Sequence
from typing import Any

from app.store.archive import ExamplePage, KeptExample
from app.store.cursor import Cursor
from app.store.redis.connection import Connection
from app.store.redis.scripts import Script
from app.store.redis.scrubbing import Scrubber
from app.store.used_ids import digest

_HEADER = struct.Struct(">QQHIQBI")  # the tag and the body of prelude/examples.lua


class RedisArchive:
    def __init__(self, redis: Connection, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._page = Script(redis, "examples")
        self._find = Script(redis, "find_examples")
        self._claim_rebuild = Script(redis, "claim_rebuild")
        self._withdraw = Script(redis, "withdraw", is_promise=True)
        self._purge = Script(redis, "purge", is_promise=True)

    async def page(
        self, name: str, after: int, most: int, page_bytes: int, *, withdrawn: bool = False
    ) -> ExamplePage:
        which = "withdrawn" if withdrawn else "kept"
        return _page(await self._page.run(name, which, after, most, page_bytes))

    async def latest(self, name: str, before: int, most: int, page_bytes: int) -> ExamplePage:
        return _page(await self._page.run(name, "latest", before, most, page_bytes))

    async def find(self, name: str, ids: Sequence[str]) -> list[KeptExample | None]:
        keys = list(map(digest, ids))
        pairs = zip(keys, await self._find.run(name, *keys), strict=True)
        return [_example(key, record) if record else None for key, record in pairs]

    async def withdraw(self, name: str, incarnation: str, examples: Sequence[KeptExample]) -> int:
        keys = {example.key for example in examples}
        return int(await self._withdraw.run_once(name, incarnation, *keys))

    async def purge(self, name: str, cursor: Cursor, examples: Sequence[KeptExample]) -> bool:
        latest = max((own.changed_at for own in examples), default=0)
        keys = [own.key for own in examples]
        async with self._scrubber.deleting():
            return bool(await self._purge.run(name, *cursor, latest, *keys))

    async def claim_rebuild(self, name: str, holder: str, progress: bytes, seconds: float) -> bool:
        return bool(await self._claim_rebuild.run(name, holder, progress, round(1e6 * seconds)))


def _page(reply: list[Any]) -> ExamplePage:
    found, is_last, (incarnation, position, chain), *rest = reply
    cursor = Cursor(incarnation.decode(), position, chain.decode())
    return ExamplePage([_example(*pair) for pair in found], bool(is_last), cursor, *rest)


def _example(key: bytes, record: bytes) -> KeptExample:
    position, time, label, _, changed_at, flags, note_bytes = _HEADER.unpack_from(record)
    cut = _HEADER.size + note_bytes
    notes = record[_HEADER.size : cut], record[cut:]
    return KeptExample(key, position, time, label, changed_at, flags, *notes)
