"""A model's snapshots, and the checkpoints among them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from app.store import protocol
from app.store.protocol import (
    NO_LIMIT,
    REBUILT,
    Checkpoint,
    Cursor,
    Entry,
    Head,
    Replacement,
    Snapshot,
)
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
            self._log.read_to_write(Cursor(incarnation, snapshot.position, snapshot.chain), 1)
        row.check(incarnation)
        if row.snapshot == pointer:  # this call has run before
            return True
        if row.draft != pointer:
            superseded = any(kept.position > snapshot.position for kept in self.latest_two())
            if index > 0 or row.lease_end > row.now or (superseded and not snapshot.replaces):
                return False

        if index < snapshot.chunks:
            self._put(snapshot.id, index, data)
        else:
            self._put(f"{snapshot.id}-ids", index - snapshot.chunks, data)
        with self._pointing():
            row.draft, row.lease_end = pointer, row.now + protocol.SNAPSHOT_LEASE_SECONDS * 10**6
            if index == snapshot.chunks - 1 and not snapshot.replaces:
                row.snapshot, row.fallback = pointer, row.snapshot
                row.draft, row.lease_end = None, 0
        return True

    def trim_some(self) -> bool:
        """Delete the oldest entries before the fallback. Returns whether more may remain."""
        fallbacks = _decoded(self._row.fallback)
        return any(self._log.trim_some(fallback.position) for fallback in fallbacks)

    def has_dead_draft(self) -> bool:
        return self._row.draft is not None and self._row.lease_end <= self._row.now

    def end_draft(self) -> None:
        with self._pointing():
            self._row.draft, self._row.lease_end = None, 0

    def abandon(self, snapshot: Snapshot) -> None:
        if self._row.draft == msgspec.json.encode(snapshot):
            self.end_draft()

    def read_tail(self, checkpoint: Checkpoint) -> list[Entry]:
        query = "SELECT data FROM chunks WHERE model = ? AND snapshot = ?"
        tail = self._row.sql(query, f"{checkpoint.snapshot.id}-tail").get
        return msgspec.msgpack.decode(tail, type=list[Entry]) if tail else []

    def replace(self, head: Head, new: Replacement) -> bool:
        row, snapshot = self._row, new.snapshot
        row.check(head.cursor.incarnation)
        if row.draft != msgspec.json.encode(snapshot):
            return snapshot.id in self._held()
        if new.is_rebuilt:
            self._log.read_to_write(head.cursor, 1)
        with self._pointing():
            row.draft, row.lease_end = None, 0
            if not self._may_replace(head, new):
                return False
            if new.undo:
                self._keep_undo(head, new.undo)
            if new.is_rebuilt:
                self._log.append("", REBUILT, b"")
                row.rebuilt_at = row.position
            else:
                snapshot = self._start_anew(new)
            row.set_spec(new.spec, new.limits)
            row.snapshot, row.fallback = msgspec.json.encode(snapshot), None
        self._log.trim(snapshot.position)
        return True

    def _start_anew(self, new: Replacement) -> Snapshot:
        """Move the log's end to the snapshot. Returns its pointer, with that position."""
        row, snapshot = self._row, new.snapshot
        row.arriving, row.arriving_pages = f"{snapshot.id}-ids", snapshot.id_pages
        row.arriving_serial = row.serial - row.used
        row.predictions = max(row.predictions, new.counts.predictions)
        row.expired = max(row.expired, new.counts.expired)
        row.evicted = max(row.evicted, new.counts.evicted)
        row.position = max(row.position + (not new.continues), snapshot.position)
        row.chain, row.log_bytes = snapshot.chain, snapshot.log_bytes
        return msgspec.structs.replace(snapshot, position=row.position)

    def take_id_page(self) -> bytes:
        """One of those that came with a snapshot, the last first."""
        self._row.arriving_pages -= 1
        page: bytes = self._row.sql(
            "DELETE FROM chunks WHERE model = ? AND snapshot = ? AND part = ? RETURNING data",
            *(self._row.arriving, self._row.arriving_pages),
        ).get
        return page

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

    def _may_replace(self, head: Head, new: Replacement) -> bool:
        if self._row.spec_position > head.cursor.position:
            return False
        if new.undo:
            return self.checkpoints() == head.checkpoints and head.snapshots[0] in self.latest_two()
        return not new.continues or self._row.chain == head.cursor.chain

    def _keep_undo(self, head: Head, title: str) -> None:
        base = head.snapshots[0]
        tail, _ = self._log.read(Cursor(self._row.incarnation, base.position, base.chain), NO_LIMIT)
        if tail:
            self._put(f"{base.id}-tail", 0, msgspec.msgpack.encode(tail))
        others = [kept for kept in head.checkpoints if kept.name != title]
        own = Checkpoint(title, head.time, base, len(tail))
        self._row.checkpoints = msgspec.json.encode([*others, own])

    def _put(self, name: str, index: int, data: bytes) -> None:
        self._row.sql("REPLACE INTO chunks VALUES (?, ?, ?, ?)", name, index, data)

    def _held(self) -> set[str]:
        """The names of the chunks that the row points to."""
        checkpoints, drafts = self.checkpoints(), _decoded(self._row.draft)
        pinned = (checkpoint.snapshot for checkpoint in checkpoints)
        return {
            *(kept.id for kept in (*self.latest_two(), *drafts, *pinned)),
            *(f"{kept.snapshot.id}-tail" for kept in checkpoints if kept.tail),
            *(f"{draft.id}-ids" for draft in drafts),
            self._row.arriving,
        }

    @contextmanager
    def _pointing(self) -> Iterator[None]:
        """Afterwards, remove the chunks that nothing points to any longer."""
        before = self._held()
        yield
        for id in before - self._held():
            self._row.sql("DELETE FROM chunks WHERE model = ? AND snapshot = ?", id)


def _decoded(*pointers: bytes | None) -> tuple[Snapshot, ...]:
    return tuple(msgspec.json.decode(pointer, type=Snapshot) for pointer in pointers if pointer)
