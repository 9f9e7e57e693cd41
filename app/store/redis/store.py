"""The Store protocol on Redis 7.0 or later."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from app.errors import InvalidInput, StoreFull, StoreUnavailable
from app.store.protocol import (
    ANY_LAG,
    Commit,
    Counts,
    Cursor,
    Entry,
    Head,
    Label,
    Limits,
    Outcome,
    Remember,
    Snapshot,
    StaleCursor,
    Status,
)
from app.store.redis.risks import risks_of
from app.store.redis.scripts import ConnectionLost, Script, key, translated_errors

# A sorted set of "name incarnation". It lives on another node of a cluster, so no script can touch
# it. A member is added before its model and removed after it, so no model is ever missing here.
_INDEX = "driftline:models"

_TIMEOUT_SECONDS = 5


class RedisStore:
    def __init__(self, url: str) -> None:
        self._redis = redis = Redis.from_pool(_pool(url))
        self._create = Script(redis, "create")
        self._head = Script(redis, "head")
        self._delete = Script(redis, "delete")
        self._read = Script(redis, "read")
        self._commit = Script(redis, "commit")
        self._configure = Script(redis, "configure")
        self._tidy = Script(redis, "tidy")
        self._erase = Script(redis, "erase")
        self._write_chunk = Script(redis, "write_chunk")

    async def ping(self) -> None:
        # Not PING: a Redis too old for scripts with flags should fail here, at the start.
        await self._command("EVAL", "#!lua flags=no-writes\nreturn 1", 0)

    async def risks(self) -> list[str]:
        with translated_errors():
            return await risks_of(self._redis)

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def names(self, after: str, limit: int) -> list[str]:
        names: list[str] = []
        while len(names) < limit:
            # "!" sorts after the space in a member, and before every character of a name.
            start = f"({names[-1] if names else after}!"
            members = await self._command("ZRANGE", _INDEX, start, "+", "BYLEX", "LIMIT", 0, limit)
            names += dict.fromkeys(member.decode().split()[0] for member in members)
            if len(members) < limit:
                break
        return names[:limit]

    async def create(
        self, name: str, incarnation: str, origin: bytes, spec: bytes, limits: Limits
    ) -> Head:
        await self._command("ZADD", _INDEX, 0, f"{name} {incarnation}")
        await self._create.run(name, incarnation, origin, spec, *limits)
        head = await self.head(name)
        if head.cursor.incarnation != incarnation:
            await self._command("ZREM", _INDEX, f"{name} {incarnation}")
        return head

    async def head(self, name: str) -> Head:
        reply = await self._head.run(name)
        (incarnation, position, chain), origin, spec, counts, overdue, pointers, saving, summary = (
            reply
        )
        return Head(
            Cursor(incarnation.decode(), position, chain.decode()),
            origin,
            spec,
            Counts(*counts),
            has_overdue=overdue > 0,
            snapshots=tuple(msgspec.json.decode(p, type=Snapshot) for p in pointers if p),
            saving=bool(saving),
            summary=summary or None,
        )

    async def delete(self, name: str, incarnation: str) -> None:
        await self._delete.run(name, incarnation)
        await self._command("ZREM", _INDEX, f"{name} {incarnation}")

    async def read(self, name: str, cursor: Cursor, page_bytes: int) -> list[Entry]:
        return _entries(await self._read.run(name, *cursor, page_bytes), {})

    async def commit(
        self,
        name: str,
        cursor: Cursor,
        writes: Sequence[Remember | Label],
        *,
        token: str,
        max_lag: int,
        if_current: bool,
    ) -> Commit:
        rest = [int(if_current), *(field for write in writes for field in _fields(write))]
        try:
            reply = await self._commit.run_once(name, *cursor, token, max_lag, *rest)
        except ConnectionLost:
            try:
                # The first call may have run, so this one must not answer "nothing was written".
                reply = await self._commit.run_once(name, *cursor, token, ANY_LAG, *rest)
            except (StaleCursor, StoreFull) as error:
                # Both say that nothing was written. Only ids would make it safe to act on that.
                anonymous = any(isinstance(write, Label) and write.id is None for write in writes)
                if anonymous or isinstance(error, StoreFull):
                    raise StoreUnavailable("Redis was lost in the middle of a write.") from error
                raise
        if len(reply) == 1:
            return Commit(_entries(reply[0], {}), None)
        outcomes = [Outcome(Status(status.decode()), *more) for status, *more in reply[1]]
        own_events = {
            outcome.position: write.event
            for write, outcome in zip(writes, outcomes, strict=True)
            if isinstance(write, Label)
        }
        return Commit(_entries(reply[0], own_events), outcomes)

    async def configure(self, name: str, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        return bool(await self._configure.run(name, *cursor, spec, *limits))

    async def tidy(
        self, name: str, cursor: Cursor, *, summary: bytes = b"", predictions: int = 0
    ) -> bool:
        return bool(await self._tidy.run_once(name, *cursor, summary, predictions))

    async def erase(self, name: str, id: str) -> bool:
        return bool(await self._erase.run(name, id))

    async def write_chunk(
        self, name: str, incarnation: str, snapshot: Snapshot, index: int, data: bytes
    ) -> bool:
        cursor = Cursor(incarnation, snapshot.position, snapshot.chain)
        pointer = msgspec.json.encode(snapshot)
        return bool(await self._write_chunk.run(name, *cursor, pointer, index, data))

    async def read_chunk(self, name: str, snapshot: Snapshot, index: int) -> bytes | None:
        chunk: bytes | None = await self._command(
            "HGET", key(name, "chunks"), f"{snapshot.id}:{index}"
        )
        return chunk

    async def _command(self, *words: str | int) -> Any:
        with translated_errors():
            return await self._redis.execute_command(*words)  # type: ignore[no-untyped-call]


def _pool(url: str) -> BlockingConnectionPool:
    # The library's own messages can quote a password.
    refusal = InvalidInput(
        "The store's URL must be redis://host:port/N, with a number for the database, known "
        "options only, and any special characters of the password percent-encoded."
    )
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),  # only we know what is safe to send twice
        )
        pool.connection_class(**pool.connection_kwargs)  # tries the options, and does not connect
    except (ValueError, TypeError):
        raise refusal from None
    if not re.fullmatch(r"/?[0-9]*", urlsplit(url).path):  # the library would take database 0
        raise refusal
    return pool


def _fields(write: Remember | Label) -> tuple[str, str, str, bytes]:
    if isinstance(write, Remember):
        return "remember", write.id, "", write.prediction
    kind = "label_pending" if write.needs_prediction else "amend" if write.may_amend else "label"
    return kind, write.id or "", write.label, write.event


def _entries(reply: list[Any], own_events: dict[int, bytes]) -> list[Entry]:
    return [
        Entry(position, chain.decode(), int(time), own_events.get(position, event), prediction)
        for position, chain, time, event, prediction in reply
    ]
