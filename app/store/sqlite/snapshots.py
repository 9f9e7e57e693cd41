"""A model's snapshots, and the checkpoints among them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from app.store import protocol
from app.store.protocol import Checkpoint, Cursor, Head, Limits, Snapshot
from app.store.sqlite.log import Log
from app.store.sqlite.row import Row


class Snapshots:
    def __init__(self, row: Row, log: Log) -> None:
        self._row = row
        self._log = log

    def latest_two(self) -> tuple[Snapshot, ...]:
        return _decoded(self._row.snapshot, self._row.fallback)

    def checkpoints(self) -> tuple[Checkpoint, ...]:
        return msgspec.json.decode(self._row.checkpoints or b"[]", type=tuple[Checkpoint, ...])

    def write_chunk(self, incarnation: str, snapshot: Snapshot, index: int, data: bytes) -> bool:
        row, pointer = self._row, msgspec.json.encode(snapshot)
        if not snapshot.replaces:
            self._log.read(Cursor(incarnation, snapshot.position, snapshot.chain), 1)
        row.check(incarnation)
        if row.snapshot == pointer:  # this call has run before
            return True
        if row.draft != pointer:
            superseded = any(kept.position > snapshot.position for kept in self.latest_two())
            if index > 0 or row.lease_end > row.now or (superseded and not snapshot.replaces):
                return False

        row.sql("REPLACE INTO chunks VALUES (?, ?, ?, ?)", snapshot.id, index, data)
        with self._pointing():
            row.draft, row.lease_end = pointer, row.now + protocol.SNAPSHOT_LEASE_SECONDS * 10**6
            if index == snapshot.chunks - 1 and not snapshot.replaces:
                row.snapshot, row.fallback = pointer, row.snapshot
                row.draft, row.lease_end = None, 0
                for fallback in _decoded(row.fallback):
                    self._log.trim(fallback.position)
        return True

    def replace(self, cursor: Cursor, snapshot: Snapshot, spec: bytes, limits: Limits) -> bool:
        row = self._row
        row.check(cursor.incarnation)
        if row.draft != msgspec.json.encode(snapshot):
            return snapshot.id in self._held()
        with self._pointing():
            row.draft, row.lease_end = None, 0
            if row.spec_position > cursor.position:
                return False
            row.position, row.chain = max(row.position + 1, snapshot.position), snapshot.chain
            row.set_spec(spec, limits)
            placed = msgspec.structs.replace(snapshot, position=row.position)
            row.snapshot, row.fallback = msgspec.json.encode(placed), None
        self._log.trim(row.position)
        return True

    def set_checkpoints(self, head: Head, new: Sequence[Checkpoint]) -> bool:
        if (
            head.cursor.incarnation != self._row.incarnation
            or self.checkpoints() not in (head.checkpoints, tuple(new))
            or not {checkpoint.snapshot.id for checkpoint in new} <= self._held()
        ):
            return False
        with self._pointing():
            self._row.checkpoints = msgspec.json.encode(new)
        return True

    def _held(self) -> set[str]:
        pinned = (checkpoint.snapshot for checkpoint in self.checkpoints())
        return {kept.id for kept in (*self.latest_two(), *_decoded(self._row.draft), *pinned)}

    @contextmanager
    def _pointing(self) -> Iterator[None]:
        """Afterwards, remove the chunks that nothing points to any longer."""
        before = self._held()
        yield
        for id in before - self._held():
            self._row.sql("DELETE FROM chunks WHERE model = ? AND snapshot = ?", id)


def _decoded(*pointers: bytes | None) -> tuple[Snapshot, ...]:
    return tuple(msgspec.json.decode(pointer, type=Snapshot) for pointer in pointers if pointer)
