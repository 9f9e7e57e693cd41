"""A commit on Redis: its arguments, its reply, and its resend after a lost reply."""

import struct
from collections.abc import Sequence
from typing import Any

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
)
from app.store.redis.connection import ConnectionLost
from app.store.redis.scripts import Script
from app.store.used_ids import DIGEST_BYTES, digest

Writes = Sequence[Remember | Label]

_STATUSES = {status.encode(): status for status in Status}
_APPENDED = Status.APPENDED

# As commit.lua reads them.
_HEADER = struct.Struct(f">BH{DIGEST_BYTES}s")


async def commit(
    script: Script,
    name: str,
    cursor: Cursor,
    writes: Writes,
    token: str,
    max_lag: int,
    if_current: bool,
) -> Commit:
    ids = [write.id or "" for write in writes]
    contents = [w.prediction if isinstance(w, Remember) else w.event for w in writes]
    headers, notes = b"".join(map(_header_of, writes)), [write.note for write in writes]
    rest: list[Any] = [int(if_current), headers, *ids, *contents, *notes]
    try:
        reply = await script.run_once(name, *cursor, token, max_lag, *rest)
    except ConnectionLost:
        try:
            # The first call may have run, so this one must not answer "nothing was written".
            reply = await script.run_once(name, *cursor, token, ANY_LAG, *rest)
        except (StaleCursor, StoreFull) as error:
            # Both say that nothing was written. Only ids would make it safe to act on that.
            if isinstance(error, StoreFull) or not all(ids):
                raise StoreUnavailable("Redis was lost in the middle of a write.") from error
            raise
    entries, predictions, *written = reply
    if not written:
        return Commit(entries_of(entries), None, predictions)
    outcomes = [Outcome(_APPENDED, o) if type(o) is int else _outcome(o) for o in written[0]]
    return Commit(_with_own_events(entries, writes, outcomes), outcomes, predictions)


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
        case [b"conflict", label]:
            return Outcome(Status.CONFLICT, label=label)
        case [b"unknown", reach]:
            return Outcome(Status.UNKNOWN, reach=reach)
    return Outcome(_STATUSES[reply])


def _header_of(write: Remember | Label) -> bytes:
    if isinstance(write, Remember):
        return _HEADER.pack(32 * write.for_review, 0, digest(write.id))
    flags = 1 + 2 * write.needs_prediction
    if write.may_amend:
        flags += 4 + 8 * write.needs_example + 16 * write.is_new_version
    return _HEADER.pack(flags, write.label, digest(write.id) if write.id else b"")
