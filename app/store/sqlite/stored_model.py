"""One model's rows, for the length of a transaction. It mirrors the Redis store's scripts."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import closing
from types import SimpleNamespace
from typing import Any

import apsw
import msgspec

from app.errors import NewerFormat, UnknownModel
from app.store import protocol
from app.store.protocol import (
    AMENDED,
    FORMAT,
    PRUNE_AT_ONCE,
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


class StoredModel:
    def __init__(self, db: apsw.Connection, name: str) -> None:
        self._db = db
        self._now = time.time_ns() // 1000
        found = db.execute("SELECT * FROM models WHERE name = ?", (name,))
        try:
            columns = [column for column, _ in found.get_description()]
        except apsw.ExecutionCompleteError:
            raise UnknownModel.named(name) from None
        self._as_read: dict[str, Any] = dict(zip(columns, found.get, strict=True))
        self._row = SimpleNamespace(**self._as_read)
        if self._row.format > FORMAT:
            raise NewerFormat.of(f"The model '{name}'", self._row.format, FORMAT)

    def save(self) -> None:
        changed = {c: value for c, value in vars(self._row).items() if value != self._as_read[c]}
        if changed:
            assignments = ", ".join(f"{column} = ?" for column in changed)
            self._db.execute(
                f"UPDATE models SET {assignments} WHERE key = ?", (*changed.values(), self._row.key)
            )

    def head(self) -> Head:
        row = self._row
        overdue = self._sql(
            "SELECT count(*) FROM pending WHERE model = ? AND since <= ?", self._now - row.ttl
        ).get
        return Head(
            Cursor(row.incarnation, row.position, row.chain),
            row.origin,
            row.spec,
            Counts(row.predictions, row.pending - overdue, row.expired + overdue, row.evicted),
            has_overdue=overdue > 0,
            snapshots=tuple(_snapshot(p) for p in (row.snapshot, row.fallback) if p),
            saving=row.lease_end > self._now,
            summary=row.summary if row.summary_chain == row.chain else None,
        )

    def delete(self, incarnation: str) -> None:
        self._sql("DELETE FROM models WHERE key = ? AND incarnation = ?", incarnation)

    def read_log(self, cursor: Cursor, page_bytes: int) -> tuple[list[Entry], dict[str, int]]:
        """A page of the entries after the cursor, and their positions by token."""
        if cursor.incarnation != self._row.incarnation:
            raise StaleCursor
        if (cursor.position, cursor.chain) == (self._row.position, self._row.chain):
            return [], {}
        entries: list[Entry] = []
        positions, nbytes = {}, 0
        query = (
            "SELECT parent, token, position, chain, time, event, prediction FROM log"
            " WHERE model = ? AND position > ? ORDER BY position"
        )
        with closing(self._sql(query, cursor.position)) as found:
            for parent, token, *fields in found:
                if nbytes >= page_bytes or (not entries and parent != cursor.chain):
                    break
                entries.append(entry := Entry(*fields))
                positions[token] = entry.position
                nbytes += entry.nbytes
        if not entries:
            raise StaleCursor
        return entries, positions

    def commit(
        self,
        cursor: Cursor,
        writes: Sequence[Remember | Label],
        token: str,
        max_lag: int,
        if_current: bool,
    ) -> Commit:
        entries, positions_by_token = self.read_log(cursor, max_lag)
        if cursor.position + len(entries) < self._row.position:
            return Commit(entries, None)
        outdated = if_current and bool(entries)

        outcomes = []
        for index, write in enumerate(writes):
            if isinstance(write, Remember):
                outcomes.append(self._remember(write, outdated))
            elif position := positions_by_token.get(f"{token}:{index}"):
                outcomes.append(Outcome(Status.APPENDED, position))
            else:
                outcomes.append(self._add_label(write, f"{token}:{index}", entries))
        self._prune(len(writes) + PRUNE_AT_ONCE)
        return Commit(entries, outcomes)

    def configure(self, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        row = self._row
        self.read_log(cursor, 1)
        if row.spec_position > cursor.position:
            return False
        row.spec, row.spec_position = spec, self._append("", spec, b"").position
        row.ttl, row.max_pending, row.max_pending_bytes, row.max_labelled = limits
        return True

    def tidy(self, cursor: Cursor, summary: bytes, predictions: int) -> bool:
        row = self._row
        if cursor.incarnation != row.incarnation:
            return False
        if summary and cursor.chain == row.chain:
            row.summary, row.summary_chain = summary, row.chain
        row.predictions += predictions
        return self._prune(PRUNE_AT_ONCE)

    def erase(self, id: str) -> bool:
        if is_there := self._sql("SELECT 1 FROM pending WHERE model = ? AND id = ?", id).get:
            self._forget(id)
        return bool(is_there)

    def write_chunk(self, incarnation: str, snapshot: Snapshot, index: int, data: bytes) -> bool:
        row, pointer = self._row, msgspec.json.encode(snapshot)
        self.read_log(Cursor(incarnation, snapshot.position, snapshot.chain), 1)
        if row.draft != pointer:
            superseded = row.snapshot and _snapshot(row.snapshot).position > snapshot.position
            if index > 0 or row.lease_end > self._now or superseded:
                return False
            self._discard(row.draft)

        self._sql("REPLACE INTO chunks VALUES (?, ?, ?, ?)", snapshot.id, index, data)
        row.draft, row.lease_end = pointer, self._now + protocol.SNAPSHOT_LEASE_SECONDS * 10**6

        if index == snapshot.chunks - 1:
            self._discard(row.fallback)
            row.snapshot, row.fallback, row.draft, row.lease_end = pointer, row.snapshot, None, 0
            if row.fallback:
                covered = _snapshot(row.fallback).position
                self._sql("DELETE FROM log WHERE model = ? AND position <= ?", covered)
        return True

    def _remember(self, write: Remember, outdated: bool) -> Outcome:
        if self._label_of(write.id) is not None:
            return Outcome(Status.LABELLED)
        if earlier := self._waiting(write.id):
            return Outcome(Status.PENDING, prediction=earlier)
        if outdated:
            return Outcome(Status.OUTDATED)
        since = self._next_time()
        self._sql("INSERT INTO pending VALUES (?, ?, ?, ?)", write.id, since, write.prediction)
        self._row.pending += 1
        self._row.pending_bytes += len(write.prediction)
        self._row.predictions += 1
        return Outcome(Status.REMEMBERED)

    def _add_label(self, write: Label, token: str, entries: list[Entry]) -> Outcome:
        prediction = b""
        if write.id is not None and (earlier := self._label_of(write.id)) is not None:
            if earlier == write.label or not write.may_amend:
                return Outcome(Status.DUPLICATE if earlier == write.label else Status.CONFLICT)
            self._sql(
                "UPDATE labelled SET label = ?3 WHERE model = ?1 AND id = ?2", write.id, write.label
            )
            prediction = AMENDED
        elif write.id is not None:
            if prediction := self._waiting(write.id):
                self._forget(write.id)
            elif write.needs_prediction:
                return Outcome(Status.UNKNOWN)
            position = self._row.position + 1
            self._sql("INSERT INTO labelled VALUES (?, ?, ?, ?)", write.id, position, write.label)
            self._row.labelled += 1
        entries.append(self._append(token, write.event, prediction))
        return Outcome(Status.APPENDED, self._row.position)

    def _append(self, token: str, event: bytes, prediction: bytes) -> Entry:
        row, parent, at = self._row, self._row.chain, self._next_time()
        row.position += 1
        row.chain = hashlib.sha1(f"{parent}{at}{token}".encode() + event).hexdigest()[:20]
        self._sql(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(row.position, parent, row.chain, at, token, event, prediction),
        )
        return Entry(row.position, row.chain, at, event, prediction)

    def _label_of(self, id: str) -> str | None:
        label: str | None = self._sql(
            "SELECT label FROM labelled WHERE model = ? AND id = ?", id
        ).get
        return label

    def _waiting(self, id: str) -> bytes:
        found = self._sql("SELECT since, prediction FROM pending WHERE model = ? AND id = ?", id)
        for since, prediction in found.fetchall():
            if not self._is_overdue(since):
                return bytes(prediction)
            self._row.expired += 1
            self._forget(id)
        return b""

    def _forget(self, id: str) -> None:
        self._row.pending -= 1
        self._row.pending_bytes -= self._sql(
            "DELETE FROM pending WHERE model = ? AND id = ? RETURNING length(prediction)", id
        ).get

    def _prune(self, most: int) -> bool:
        """Returns whether more may remain."""
        row = self._row
        if (surplus := row.labelled - row.max_labelled) > 0:
            self._sql(
                "DELETE FROM labelled WHERE model = ?1 AND id IN"
                " (SELECT id FROM labelled WHERE model = ?1 ORDER BY position LIMIT ?2)",
                min(surplus, most),
            )
            row.labelled -= min(surplus, most)
        for _ in range(most):
            oldest = self._sql(
                "SELECT id, since FROM pending WHERE model = ? ORDER BY since LIMIT 1"
            ).get
            if oldest and self._is_overdue(oldest[1]):
                row.expired += 1
            elif row.pending > row.max_pending or row.pending_bytes > row.max_pending_bytes:
                row.evicted += 1
            else:
                return bool(surplus > most)
            self._forget(oldest[0])
        return True

    def _discard(self, pointer: bytes | None) -> None:
        if pointer:
            self._sql("DELETE FROM chunks WHERE model = ? AND snapshot = ?", _snapshot(pointer).id)

    def _is_overdue(self, since: int) -> bool:
        return bool(since <= self._now - self._row.ttl)

    def _next_time(self) -> int:
        """Distinct and rising, even if the clock is set back."""
        self._row.clock = max(self._now, self._row.clock + 1)
        return int(self._row.clock)

    def _sql(self, statement: str, *values: int | str | bytes) -> Any:
        """Run a statement whose first parameter is this model's key."""
        return self._db.execute(statement, (self._row.key, *values))


def _snapshot(pointer: bytes) -> Snapshot:
    return msgspec.json.decode(pointer, type=Snapshot)
