"""The Store protocol on Redis 7.0 or later."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import msgspec

from app.store import protocol
from app.store.archive import ArchiveHead, KeptExample
from app.store.protocol import (
    ANY_FOOTPRINT,
    Checkpoint,
    Commit,
    Counts,
    Cursor,
    Entry,
    Footprint,
    Head,
    HeldLabel,
    Label,
    Limits,
    Moment,
    Queued,
    Remember,
    Replacement,
    ReviewPage,
    Shared,
    Snapshot,
    Space,
    UsedPage,
    Waiting,
    WaitingPage,
)
from app.store.redis import address
from app.store.redis.archive import RedisArchive
from app.store.redis.commit import commit, entries_of
from app.store.redis.connection import Connection, translated_errors
from app.store.redis.permissions import check_permissions
from app.store.redis.risks import risks_of
from app.store.redis.scripts import Script, key
from app.store.redis.scrubbing import Scrubber

# A sorted set of "name incarnation". It lives on another node of a cluster, so no script can touch
# it. A member is added before its model and removed after it, so no model is ever missing here.
_INDEX = "driftline:models"

_LIKELY_MACHINE_BYTES = 4 << 30


class RedisStore:
    def __init__(self, url: str, wait_replicas: int) -> None:
        where = address.parse(url)
        self._redis = redis = Connection(where, wait_replicas)
        self._scrubber = Scrubber(redis)
        self.archive = RedisArchive(redis, self._scrubber)
        self._head = Script(redis, "head")
        self._read = Script(redis, "read")
        self._waiting = Script(redis, "waiting")
        self._review_queue = Script(redis, "review_queue")
        self._used_ids = Script(redis, "used_ids")
        self._tidy = Script(redis, "tidy")
        self._read_shared = Script(redis, "read_shared")
        self._write_shared = Script(redis, "write_shared")
        self._read_tail = Script(redis, "read_tail")
        self._abandon = Script(redis, "abandon")
        self._write_chunk_if_room = Script(redis, "write_chunk")
        self._write_chunk = Script(redis, "write_chunk", flags="flags=allow-oom")
        self._create = Script(redis, "create", is_promise=True)
        self._delete = Script(redis, "delete", is_promise=True)
        self._commit = Script(redis, "commit", is_promise=True, flags="flags=allow-oom")
        self._commit_if_room = Script(redis, "commit", is_promise=True)
        self._configure = Script(redis, "configure", is_promise=True)
        self._confirm = Script(redis, "confirm", is_promise=True)
        self._erase = Script(redis, "erase", is_promise=True)
        self._take_back = Script(redis, "take_back", is_promise=True)
        self._replace = Script(redis, "replace", is_promise=True)
        self._set_checkpoints = Script(redis, "set_checkpoints", is_promise=True)

    async def ping(self) -> None:
        # Not PING: a Redis too old for scripts with flags should fail here, at the start.
        await self._redis.send(_INDEX, ("EVAL", "#!lua flags=no-writes\nreturn 1", 1, _INDEX))

    async def check_permissions(self) -> None:
        with translated_errors():
            await check_permissions(self._redis.topology)

    async def check_writable(self) -> None:
        await self.ping()
        await self._redis.check_writable()

    async def risks(self) -> list[str]:
        with translated_errors():
            return await risks_of(self._redis.topology)

    async def aclose(self) -> None:
        await self._scrubber.aclose()
        await self._redis.aclose()

    async def scrub(self) -> None:
        await self._scrubber.scrub()

    def place_of(self, name: str) -> str:
        return self._redis.topology.place_of(key(name, "head"))

    async def space(self, name: str) -> Space:
        info = await self._redis.info(key(name, "head"), "memory")
        used = int(info["used_memory"]) - int(info.get("mem_not_counted_for_evict", 0))
        if limit := int(info.get("maxmemory", 0)):
            return Space(limit, limit - used)
        # Other programs share the machine, and a rewrite may double what Redis takes of it.
        machine = max(int(info.get("total_system_memory", _LIKELY_MACHINE_BYTES)), 2 * used)
        return Space(machine, machine - used, most_for_ids=machine // 4)

    async def names(self, after: str, limit: int) -> list[str]:
        names: list[str] = []
        while len(names) < limit:
            # "!" sorts after the space in a member, and before every character of a name.
            start = f"({names[-1] if names else after}!"
            members = await self._on_index("ZRANGE", start, "+", "BYLEX", "LIMIT", 0, limit)
            names += dict.fromkeys(member.decode().split()[0] for member in members)
            if len(members) < limit:
                break
        return names[:limit]

    async def create(
        self, name: str, incarnation: str, origin: bytes, spec: bytes, limits: Limits
    ) -> Head:
        await self._on_index("ZADD", 0, f"{name} {incarnation}")
        await self._create.run(name, incarnation, origin, spec, *_words_of(limits))
        head = await self.head(name)
        if head.cursor.incarnation != incarnation:
            await self._on_index("ZREM", f"{name} {incarnation}")
        return head

    async def head(self, name: str) -> Head:
        reply = await self._head.run(name)
        cursor, origin, spec, counts, overdue, pointers, saving, summary = reply[:8]
        checkpoints, ids, log_bytes, time, archive = reply[8:]
        return Head(
            _cursor(*cursor),
            origin,
            spec,
            Counts(*counts),
            has_overdue=bool(overdue),
            snapshots=tuple(msgspec.json.decode(p, type=Snapshot) for p in pointers if p),
            saving=bool(saving),
            summary=summary or None,
            checkpoints=msgspec.json.decode(checkpoints, type=tuple[Checkpoint, ...]),
            footprint=Footprint.of(*ids),
            log_bytes=log_bytes,
            time=int(time),
            archive=ArchiveHead(*archive),
        )

    async def confirm(self, name: str) -> None:
        await self._confirm.run(name)

    async def delete(self, name: str, incarnation: str, *, if_blank: bool = False) -> None:
        async with self._scrubber.deleting():
            is_gone = await self._delete.run(name, incarnation, int(if_blank))
        if is_gone:
            await self._on_index("ZREM", f"{name} {incarnation}")

    async def read(self, name: str, cursor: Cursor, page_bytes: int) -> list[Entry]:
        return entries_of(await self._read.run(name, *cursor, page_bytes))

    async def commit(
        self,
        name: str,
        cursor: Cursor,
        writes: Sequence[Remember | Label],
        *,
        token: str,
        max_lag: int,
        if_current: bool,
        even_if_full: bool = False,
    ) -> Commit:
        may_refuse = protocol.needs_room(writes) and not even_if_full
        script = self._commit_if_room if may_refuse else self._commit
        return await commit(script, name, cursor, writes, token, max_lag, if_current)

    async def configure(self, name: str, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        return bool(await self._configure.run(name, *cursor, spec, *_words_of(limits)))

    async def tidy(
        self,
        name: str,
        cursor: Cursor,
        *,
        summary: bytes = b"",
        predictions: int = 0,
        within: Footprint = ANY_FOOTPRINT,
        scrubs: bool = False,
    ) -> bool:
        async with self._scrubber.deleting() if scrubs else nullcontext():
            has_more, examples = await self._tidy.run_once(
                name, *cursor, summary, predictions, *within
            )
        if examples > 0 and not scrubs:
            self._scrubber.owe()
        return bool(has_more)

    async def erase(self, name: str, id: str) -> bool:
        async with self._scrubber.deleting():
            return bool(await self._erase.run(name, id))

    async def review_queue(
        self, name: str, after: int | None, most: int, page_bytes: int, *, backwards: bool = False
    ) -> ReviewPage:
        page, is_last, total, incarnation = await self._review_queue.run(
            name, "" if after is None else after, most, page_bytes, int(backwards)
        )
        queued = [Queued(id.decode(), *rest) for id, *rest in page]
        return ReviewPage(queued, bool(is_last), total, incarnation.decode())

    async def take_back(
        self, name: str, incarnation: str, example: KeptExample, prediction: Remember | None
    ) -> bool:
        words: list[bytes | str | int] = [incarnation, example.key, example.position]
        if own := prediction:
            words += own.id, own.prediction, own.note, int(own.for_review)
        return bool(await self._take_back.run_once(name, *words))

    async def read_shared(self, name: str, part: str) -> Shared:
        version, value = await self._read_shared.run(name, part)
        return Shared(version.decode(), value)

    async def write_shared(
        self,
        name: str,
        incarnation: str,
        part: str,
        old_version: str,
        new: Shared,
        shifts: Sequence[str] = (),
    ) -> bool:
        change = old_version, new.version, new.value
        return bool(await self._write_shared.run(name, incarnation, part, *change, *shifts))

    async def write_chunk(
        self,
        name: str,
        incarnation: str,
        snapshot: Snapshot,
        index: int,
        data: bytes,
        *,
        needs_room: bool = False,
    ) -> bool:
        script = self._write_chunk_if_room if needs_room else self._write_chunk
        cursor = Cursor(incarnation, snapshot.position, snapshot.chain)
        return bool(await script.run(name, *cursor, msgspec.json.encode(snapshot), index, data))

    async def abandon(self, name: str, snapshot: Snapshot) -> None:
        await self._abandon.run(name, msgspec.json.encode(snapshot))

    async def read_chunk(self, name: str, snapshot: Snapshot, index: int) -> bytes | None:
        chunks = key(name, "chunks")
        chunk: bytes | None = await self._redis.send(
            chunks, ("HGET", chunks, f"{snapshot.id}:{index}")
        )
        return chunk

    async def read_tail(self, name: str, checkpoint: Checkpoint) -> list[Entry]:
        return entries_of(await self._read_tail.run(name, checkpoint.snapshot.id))

    async def replace(self, name: str, head: Head, new: Replacement) -> bool:
        undo: list[bytes] = []
        if new.undo:
            others = [kept for kept in head.checkpoints if kept.name != new.undo]
            own = Checkpoint(new.undo, head.time, head.snapshots[0], tail=-1)
            undo += map(msgspec.json.encode, (own.snapshot, head.checkpoints, [*others, own]))
        pointer = msgspec.json.encode(new.snapshot)
        counts = new.used_ids, new.counts.predictions, new.counts.expired, new.counts.evicted
        limits = _words_of(new.limits)
        kind = "rebuilt" if new.is_rebuilt else "continues" if new.continues else ""
        done = await self._replace.run(
            name, *head.cursor, pointer, kind, *counts, new.spec, *limits, *undo
        )
        return bool(done)

    async def set_checkpoints(self, name: str, head: Head, new: Sequence[Checkpoint]) -> bool:
        lists = map(msgspec.json.encode, (head.checkpoints, new))
        return bool(await self._set_checkpoints.run(name, head.cursor.incarnation, *lists))

    async def waiting(self, name: str, after: int, page_bytes: int) -> WaitingPage:
        reply = await self._waiting.run(name, after, page_bytes)
        page, reached, is_last, cursor, spec_position, counts, oldest, serial = reply
        return WaitingPage(
            [
                Waiting(id.decode(), since, prediction, HeldLabel(*held) if held else None)
                for id, since, prediction, *held in page
            ],
            reached,
            bool(is_last),
            Moment(_cursor(*cursor), spec_position, Counts(*counts), oldest, serial),
        )

    async def used_ids(self, name: str, incarnation: str, start: bytes) -> UsedPage:
        return UsedPage(*await self._used_ids.run(name, incarnation, start))

    async def _on_index(self, verb: str, *words: str | int) -> Any:
        return await self._redis.send(_INDEX, (verb, _INDEX, *words), is_promise=verb == "ZADD")


def _words_of(limits: Limits) -> list[int | bytes]:
    return [*map(int, limits[:-1]), limits.assumed_note]


def _cursor(incarnation: bytes, position: int, chain: bytes) -> Cursor:
    return Cursor(incarnation.decode(), position, chain.decode())
