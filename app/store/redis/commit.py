"""A commit on Redis: its resend after a lost reply, and its slices.

A script keeps every other model waiting, so a large commit goes in slices if each write has an id.
Those make it safe to repeat a commit that was stored in part.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from app.errors import StoreFull, StoreUnavailable
from app.store.protocol import (
    ANY_LAG,
    Commit,
    Cursor,
    Entry,
    Label,
    Outcome,
    Remember,
    StaleCursor,
    Status,
    needs_room,
)
from app.store.redis.connection import Connection, ConnectionLost
from app.store.redis.scripts import Script
from app.store.used_ids import DIGEST_BYTES, digest

Writes = Sequence[Remember | Label]
Outdated = Literal["never", "if_behind", "always"]

_SLICE_WRITES, _SLICE_BYTES = 200, 500_000
_STATUSES = {status.encode(): status for status in Status}
_APPENDED = Status.APPENDED

# As commit.lua reads them.
_HEADER = struct.Struct(f">BH{DIGEST_BYTES}s")
_REMEMBER, _LABEL, _LABEL_OF_PENDING, _AMEND = range(4)


class Committer:
    def __init__(self, redis: Connection) -> None:
        self._if_room = Script(redis, "commit", is_promise=True)
        self._even_if_full = Script(redis, "commit", is_promise=True, flags="flags=allow-oom")

    async def commit(
        self, name: str, cursor: Cursor, writes: Writes, token: str, max_lag: int, if_current: bool
    ) -> Commit:
        entries: list[Entry] = []
        outcomes: list[Outcome] = []
        script = self._if_room if needs_room(writes) else self._even_if_full
        when: Outdated = "if_behind" if if_current else "never"
        for number, part in enumerate(_slices(writes)):
            reply = await _run(script, name, cursor, part, f"{token}{number or ''}", max_lag, when)
            if len(reply) == 2:
                return Commit(entries_of(reply[0]), None, reply[1])
            own = [Outcome(_APPENDED, o) if type(o) is int else _outcome(o) for o in reply[2]]
            entries += _with_own_events(reply[0], part, own)
            outcomes += own
            if entries:
                cursor = Cursor(cursor.incarnation, entries[-1].position, entries[-1].chain)
            script = self._even_if_full  # a commit is refused at its start, or not at all
            max_lag, when = ANY_LAG, "always" if reply[3] else "never"
        return Commit(entries, outcomes, reply[1])


def entries_of(reply: list[Any]) -> list[Entry]:
    return [
        Entry(position, chain.decode(), time, event, prediction)
        for position, chain, time, event, prediction in reply
    ]


def _with_own_events(reply: list[Any], writes: Writes, outcomes: list[Outcome]) -> list[Entry]:
    """Complete the entries of a commit's own labels, which `append_label` in log.lua abridges."""
    pairs = zip(writes, outcomes, strict=True)
    events = {outcome.position: write.event for write, outcome in pairs if type(write) is Label}
    entries, position, hash, time = [], 0, "", 0
    for item in reply:
        if type(item) is bytes:
            position += 1
            entries.append(Entry(position, f"{hash}{position}", time, events[position], item))
        else:
            position, chain, time, event, prediction = item
            chain = chain.decode()
            hash = chain.removesuffix(str(position))
            entries.append(Entry(position, chain, time, events.get(position, event), prediction))
    return entries


def _outcome(reply: Any) -> Outcome:
    match reply:
        case [b"pending", prediction]:
            return Outcome(Status.PENDING, prediction=prediction)
        case [b"unknown", reach]:
            return Outcome(Status.UNKNOWN, reach=reach)
    return Outcome(_STATUSES[reply])


def _slices(writes: Writes) -> Iterator[Writes]:
    start = size = 0
    if all(write.id is not None for write in writes):
        for stop, write in enumerate(writes):
            if stop - start == _SLICE_WRITES or size > _SLICE_BYTES:
                yield writes[start:stop]
                start, size = stop, 0
            size += len(write.prediction if isinstance(write, Remember) else write.event)
    yield writes[start:]


async def _run(
    script: Script,
    name: str,
    cursor: Cursor,
    writes: Writes,
    token: str,
    max_lag: int,
    when: Outdated,
) -> Any:
    ids = [write.id or "" for write in writes]
    contents = [w.prediction if isinstance(w, Remember) else w.event for w in writes]
    rest = [when, b"".join(map(_header_of, writes)), *ids, *contents]
    try:
        return await script.run_once(name, *cursor, token, max_lag, *rest)
    except ConnectionLost:
        try:
            # The first call may have run, so this one must not answer "nothing was written".
            return await script.run_once(name, *cursor, token, ANY_LAG, *rest)
        except (StaleCursor, StoreFull) as error:
            # Both say that nothing was written. Only ids would make it safe to act on that.
            if isinstance(error, StoreFull) or any(write.id is None for write in writes):
                raise StoreUnavailable("Redis was lost in the middle of a write.") from error
            raise


def _header_of(write: Remember | Label) -> bytes:
    if isinstance(write, Remember):
        return _HEADER.pack(_REMEMBER, 0, digest(write.id))
    kind = _LABEL_OF_PENDING if write.needs_prediction else _AMEND if write.may_amend else _LABEL
    return _HEADER.pack(kind, write.label, digest(write.id) if write.id else b"")
