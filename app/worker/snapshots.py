"""Writing a model to the store as a snapshot, and reading it back."""

import math
import secrets
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from itertools import chain
from typing import NamedTuple

from app.errors import DamagedData, ServiceError
from app.limits import MIB
from app.model.model import Model
from app.model.records import SavedState, StoredSpec, decode_record, encode_record
from app.store.protocol import (
    Checkpoint,
    Counts,
    Cursor,
    Footprint,
    Head,
    Replacement,
    Snapshot,
    Store,
)
from app.worker.heads import store_limits
from app.worker.precompiling import precompile_for
from app.worker.threads import offload

# Chunks are small, so that no single command blocks Redis for long.
_CHUNK_BYTES = MIB // 2

# A log below this size replays quickly, so it needs no snapshot, however small the model is.
_SHORT_LOG_BYTES = MIB // 4


class PagedIds(NamedTuple):
    """The ids of an imported model, split into pages for the store."""

    pages: list[bytes]
    used: int
    counts: Counts
    footprint: Footprint


NO_IDS = PagedIds([], 0, Counts(0, 0, 0, 0), Footprint(0, 0, 0))


def is_due(model: Model, head: Head, *, quiet: bool, closing: bool) -> bool:
    """Return whether the log has outgrown a snapshot, so that saving costs follow the traffic.

    Under traffic, only the log since the latest snapshot counts, and the part before it is kept
    for workers that lag. On a quiet model the whole log counts, or the last burst of labels would
    never be trimmed.
    """
    latest, fallback, *_ = [snapshot.log_bytes for snapshot in head.snapshots] + [0, 0]
    lacks_fallback = len(head.snapshots) == 1 and head.snapshots[0].replaces
    if (closing or lacks_fallback) and model.counters.log_bytes > latest:
        return True
    return model.counters.log_bytes - (fallback if quiet else latest) > _usual_log_bytes(head)


def overdue_log_bytes(head: Head) -> int:
    """Return the bytes by which the log exceeds the size that it is normally trimmed to."""
    trimmed = head.snapshots[1].log_bytes if head.snapshots[1:] else 0
    return max(head.log_bytes - trimmed - _usual_log_bytes(head), 0)


async def write(store: Store, name: str, saved: SavedState, cursor: Cursor, nbytes: int) -> None:
    data = await offload(nbytes, encode_record, saved)
    log_bytes = saved.parts["tally"]["log_bytes"]
    snapshot = Snapshot(
        secrets.token_hex(8), cursor.position, cursor.chain, *_measured(data), log_bytes
    )
    async with _or_abandon(store, name, snapshot):
        await _write_chunks(store, name, cursor.incarnation, snapshot, _chunks(data))


async def replace_with(
    store: Store,
    name: str,
    head: Head,
    model: Model,
    ids: PagedIds = NO_IDS,
    *,
    undo: str = "",
    continues: bool = False,
    needs_room: bool = False,
) -> bool:
    """Replace the stored state with `model`, at the model's position or a later one.

    Return False if the store refuses a chunk or the replacement. See `Store.replace`.
    """
    model.counters.log_bytes = 0
    data = await _encoded(model)
    id, incarnation = secrets.token_hex(8), head.cursor.incarnation
    snapshot = Snapshot(id, model.cursor.position, id, *_measured(data), 0, True, len(ids.pages))
    spec, limits = encode_record(StoredSpec.of(model.spec)), store_limits(model.spec)
    async with _or_abandon(store, name, snapshot):
        chunks = chain(_chunks(data), ids.pages)
        if not await _write_chunks(store, name, incarnation, snapshot, chunks, needs_room):
            return False
        new = Replacement(snapshot, spec, limits, undo, continues, ids.counts, ids.used)
        return await store.replace(name, head, new)


async def install_rebuilt(store: Store, name: str, head: Head, model: Model, undo: str) -> bool:
    """Put `model` in place of the state at its cursor. The log after that then applies to it."""
    data = await _encoded(model)
    (incarnation, position, hash), log_bytes = model.cursor, model.counters.log_bytes
    snapshot = Snapshot(
        secrets.token_hex(8), position, hash, *_measured(data), log_bytes, replaces=True
    )
    spec, limits = encode_record(StoredSpec.of(model.spec)), store_limits(model.spec)
    async with _or_abandon(store, name, snapshot):
        if not await _write_chunks(store, name, incarnation, snapshot, _chunks(data)):
            return False
        new = Replacement(snapshot, spec, limits, undo, is_rebuilt=True)
        return await store.replace(name, head._replace(cursor=model.cursor), new)


async def rewrite_checkpoint(
    store: Store, name: str, head: Head, checkpoint: Checkpoint, model: Model
) -> bool:
    """Make `model` the checkpoint's state. Refused if the checkpoints are no longer the head's."""
    data = await _encoded(model)
    id = secrets.token_hex(8)
    snapshot = Snapshot(id, checkpoint.position, id, *_measured(data), 0, replaces=True)
    rewritten = Checkpoint(checkpoint.name, checkpoint.time, snapshot)
    checkpoints = [rewritten if own == checkpoint else own for own in head.checkpoints]
    try:
        is_written = await _write_chunks(
            store, name, head.cursor.incarnation, snapshot, _chunks(data)
        )
        return is_written and await store.set_checkpoints(name, head, checkpoints)
    finally:
        await store.abandon(name, snapshot)  # which frees the lease, and leaves a checkpoint alone


async def read(
    store: Store, name: str, incarnation: str, snapshot: Snapshot, *, log_follows: bool = False
) -> Model:
    chunks = []
    for index in range(snapshot.chunks):
        if (chunk := await store.read_chunk(name, snapshot, index)) is None:
            raise DamagedData("Part of a snapshot is missing.")
        chunks.append(chunk)
    saved = await offload(
        snapshot.size, lambda: decode_record(b"".join(chunks), SavedState, log_follows=log_follows)
    )
    if saved.position != snapshot.position and not snapshot.replaces:
        raise DamagedData("A snapshot is not of the position that its pointer names.")
    await precompile_for(saved.spec.parse())
    cursor = Cursor(incarnation, snapshot.position, snapshot.chain)
    return await offload(snapshot.size, Model.restored, saved, cursor)


async def _encoded(model: Model) -> bytes:
    return await offload(model.nbytes, lambda: encode_record(model.save()))


async def _write_chunks(
    store: Store,
    name: str,
    incarnation: str,
    snapshot: Snapshot,
    chunks: Iterable[bytes],
    needs_room: bool = False,
) -> bool:
    for index, chunk in enumerate(chunks):
        if not await store.write_chunk(
            name, incarnation, snapshot, index, chunk, needs_room=needs_room
        ):
            return False
    return True


def _usual_log_bytes(head: Head) -> int:
    return max(head.snapshots[0].size if head.snapshots else 0, _SHORT_LOG_BYTES)


def _measured(data: bytes) -> tuple[int, int]:
    return math.ceil(len(data) / _CHUNK_BYTES), len(data)


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))


@asynccontextmanager
async def _or_abandon(store: Store, name: str, snapshot: Snapshot) -> AsyncIterator[None]:
    try:
        yield
    except Exception:
        with suppress(ServiceError):  # if this fails, the chunks go when the lease ends
            await store.abandon(name, snapshot)
        raise
