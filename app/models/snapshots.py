"""Writing a model to the store as a snapshot, and reading it back."""

import math
import secrets

from app.errors import DamagedData
from app.models.limits import MIB
from app.models.model import Model
from app.models.offload import offload
from app.models.records import SavedState, StoredSpec, seal, unseal
from app.models.warm_up import warm_up_for
from app.store.protocol import Cursor, Head, Snapshot, Store

# Small enough that no single command holds Redis up.
_CHUNK_BYTES = MIB // 2

# A shorter log replays at once, however small the model.
_SHORT_LOG_BYTES = MIB // 4


def is_due(model: Model, head: Head, *, quiet: bool, closing: bool) -> bool:
    """When the log has outgrown a snapshot, so that their cost follows the traffic.

    Under traffic that is the log since the latest, and the part before it is left to the workers
    that lag. When quiet it is all the log that is kept, or the last burst would stay for ever.
    """
    latest, fallback, *_ = [snapshot.log_bytes for snapshot in head.snapshots] + [0, 0]
    lacks_fallback = len(head.snapshots) == 1 and head.snapshots[0].replaces
    if (closing or lacks_fallback) and model.tally.log_bytes > latest:
        return True
    size = head.snapshots[0].size if head.snapshots else 0
    return model.tally.log_bytes - (fallback if quiet else latest) > max(size, _SHORT_LOG_BYTES)


async def write(store: Store, name: str, saved: SavedState, cursor: Cursor, nbytes: int) -> None:
    data = await offload(nbytes, seal, saved)
    log_bytes = saved.parts["tally"]["log_bytes"]
    snapshot = Snapshot(
        secrets.token_hex(8), cursor.position, cursor.chain, *_measured(data), log_bytes
    )
    await _write_chunks(store, name, cursor.incarnation, snapshot, data)


async def replace_with(store: Store, name: str, cursor: Cursor, model: Model) -> bool:
    """Make the stored model this one, at its position or later. Refused as `Store.replace` is."""
    model.tally.log_bytes = 0
    data = await offload(model.nbytes, lambda: seal(model.save()))
    id = secrets.token_hex(8)
    snapshot = Snapshot(id, model.cursor.position, id, *_measured(data), 0, replaces=True)
    spec, limits = seal(StoredSpec.of(model.spec)), model.spec.store_limits()
    is_written = await _write_chunks(store, name, cursor.incarnation, snapshot, data)
    return is_written and await store.replace(name, cursor, snapshot, spec, limits)


async def read(store: Store, name: str, incarnation: str, snapshot: Snapshot) -> Model:
    chunks = []
    for index in range(snapshot.chunks):
        if (chunk := await store.read_chunk(name, snapshot, index)) is None:
            raise DamagedData("Part of a snapshot is missing.")
        chunks.append(chunk)
    saved = await offload(snapshot.size, lambda: unseal(b"".join(chunks), SavedState))
    if saved.position != snapshot.position and not snapshot.replaces:
        raise DamagedData("A snapshot is not of the position that its pointer names.")
    await warm_up_for(saved.spec.parse())
    cursor = Cursor(incarnation, snapshot.position, snapshot.chain)
    return await offload(snapshot.size, Model.restored, saved, cursor)


def _measured(data: bytes) -> tuple[int, int]:
    return math.ceil(len(data) / _CHUNK_BYTES), len(data)


async def _write_chunks(
    store: Store, name: str, incarnation: str, snapshot: Snapshot, data: bytes
) -> bool:
    for index in range(snapshot.chunks):
        chunk = data[index * _CHUNK_BYTES : (index + 1) * _CHUNK_BYTES]
        if not await store.write_chunk(name, incarnation, snapshot, index, chunk):
            return False
    return True
