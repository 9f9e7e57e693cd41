"""Writing a model to the store as a snapshot, and reading it back."""

import secrets

from app.errors import DamagedData
from app.models.limits import MIB
from app.models.model import Model
from app.models.offload import offload
from app.models.records import SavedState, seal, unseal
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
    if closing and model.tally.log_bytes > latest:
        return True
    size = head.snapshots[0].size if head.snapshots else 0
    return model.tally.log_bytes - (fallback if quiet else latest) > max(size, _SHORT_LOG_BYTES)


async def write(store: Store, name: str, saved: SavedState, cursor: Cursor, nbytes: int) -> None:
    data = await offload(nbytes, seal, saved)
    starts = range(0, len(data), _CHUNK_BYTES)
    log_bytes = saved.parts["tally"]["log_bytes"]
    snapshot = Snapshot(
        secrets.token_hex(8), cursor.position, cursor.chain, len(starts), len(data), log_bytes
    )
    for index, start in enumerate(starts):
        chunk = data[start : start + _CHUNK_BYTES]
        if not await store.write_chunk(name, cursor.incarnation, snapshot, index, chunk):
            return


async def read(store: Store, name: str, incarnation: str, snapshot: Snapshot) -> Model:
    chunks = []
    for index in range(snapshot.chunks):
        if (chunk := await store.read_chunk(name, snapshot, index)) is None:
            raise DamagedData("Part of a snapshot is missing.")
        chunks.append(chunk)
    cursor = Cursor(incarnation, snapshot.position, snapshot.chain)
    return await offload(
        snapshot.size, lambda: Model.restored(unseal(b"".join(chunks), SavedState), cursor)
    )
