"""A model's ids: those that wait for a label, and those that have had one."""

from collections.abc import Sequence
from contextlib import closing

from app.store.protocol import (
    AMENDED,
    EXPIRED,
    PRUNE_AT_ONCE,
    Counts,
    Label,
    Outcome,
    Remember,
    Status,
    UsedId,
    Waiting,
)
from app.store.sqlite.log import Log
from app.store.sqlite.row import Row


class Ids:
    def __init__(self, row: Row, log: Log) -> None:
        self._row = row
        self._log = log
        self._sql = row.sql
        self._overdue_until = row.now - row.ttl

    def overdue(self) -> int:
        query = "SELECT count(*) FROM pending WHERE model = ? AND since <= ?"
        return int(self._sql(query, self._overdue_until).get)

    def remember(self, write: Remember, outdated: bool) -> Outcome:
        if self._label_of(write.id) is not None:
            return Outcome(Status.LABELLED)
        if earlier := self._prediction_of(write.id):
            return Outcome(Status.PENDING, prediction=earlier)
        if outdated:
            return Outcome(Status.OUTDATED)
        self._add_waiting(write.id, self._row.next_time(), write.prediction)
        self._row.predictions += 1
        return Outcome(Status.REMEMBERED)

    def add_label(self, write: Label, token: str) -> Outcome:
        prediction = b""
        if write.id is not None and (earlier := self._label_of(write.id)) is not None:
            if earlier == write.label or not write.may_amend:
                return Outcome(Status.DUPLICATE if earlier == write.label else Status.CONFLICT)
            self._sql(
                "UPDATE labelled SET label = ?3 WHERE model = ?1 AND id = ?2", write.id, write.label
            )
            prediction = AMENDED
        elif write.id is not None:
            if prediction := self._prediction_of(write.id):
                self._forget(write.id)
            elif write.needs_prediction:
                return Outcome(Status.UNKNOWN)
            self._add_used(write.id, self._row.position + 1, write.label)
        self._log.append(token, write.event, prediction)
        return Outcome(Status.APPENDED, self._row.position)

    def erase(self, id: str) -> bool:
        if is_there := self._is_pending(id):
            self._forget(id)
        return is_there

    def prune(self, most: int) -> bool:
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
            if oldest and oldest[1] <= self._overdue_until:
                self._expire(oldest[0])
            elif row.pending > row.max_pending or row.pending_bytes > row.max_pending_bytes:
                row.evicted += 1
                self._forget(oldest[0])
            else:
                return surplus > most
        return True

    def waiting(self, after: int, page_bytes: int) -> list[Waiting]:
        page, nbytes = [], 0
        query = (
            "SELECT id, since, prediction FROM pending"
            " WHERE model = ? AND since > ? ORDER BY since LIMIT ?"
        )
        with closing(self._sql(query, after, PRUNE_AT_ONCE)) as found:
            for fields in found:
                page.append(waiting := Waiting(*fields))
                if (nbytes := nbytes + len(waiting.prediction)) >= page_bytes:
                    break
        return page

    def used(self, skip: int, limit: int) -> list[UsedId]:
        query = "SELECT id, label FROM labelled WHERE model = ? ORDER BY position DESC LIMIT ?, ?"
        return [UsedId(*fields) for fields in self._sql(query, skip, limit)]

    def adopt(
        self, incarnation: str, waiting: Sequence[Waiting], used: Sequence[UsedId], counts: Counts
    ) -> None:
        row = self._row
        row.check(incarnation)
        row.predictions = max(row.predictions, counts.predictions)
        row.expired, row.evicted = (
            max(row.expired, counts.expired),
            max(row.evicted, counts.evicted),
        )
        for id, since, prediction in waiting:
            if self._is_new(id):
                self._add_waiting(id, since, prediction)
        oldest = self._sql("SELECT min(position) FROM labelled WHERE model = ?").get or 0
        for age, (id, label) in enumerate(used, 1):
            if self._is_new(id):
                self._add_used(id, oldest - age, label)

    def _add_waiting(self, id: str, since: int, prediction: bytes) -> None:
        self._sql("INSERT INTO pending VALUES (?, ?, ?, ?)", id, since, prediction)
        self._row.pending += 1
        self._row.pending_bytes += len(prediction)

    def _add_used(self, id: str, position: int, label: str) -> None:
        self._sql("INSERT INTO labelled VALUES (?, ?, ?, ?)", id, position, label)
        self._row.labelled += 1

    def _is_new(self, id: str) -> bool:
        return self._label_of(id) is None and not self._is_pending(id)

    def _is_pending(self, id: str) -> bool:
        return bool(self._sql("SELECT 1 FROM pending WHERE model = ? AND id = ?", id).get)

    def _label_of(self, id: str) -> str | None:
        label: str | None = self._sql(
            "SELECT label FROM labelled WHERE model = ? AND id = ?", id
        ).get
        return label

    def _prediction_of(self, id: str) -> bytes:
        found = self._sql("SELECT since, prediction FROM pending WHERE model = ? AND id = ?", id)
        for since, prediction in found.fetchall():
            if since > self._overdue_until:
                return bytes(prediction)
            self._expire(id)
        return b""

    def _expire(self, id: str) -> None:
        self._row.expired += 1
        prediction = self._forget(id)
        if self._row.logs_expiry:
            self._log.append("", EXPIRED, prediction)

    def _forget(self, id: str) -> bytes:
        prediction: bytes = self._sql(
            "DELETE FROM pending WHERE model = ? AND id = ? RETURNING prediction", id
        ).get
        self._row.pending -= 1
        self._row.pending_bytes -= len(prediction)
        return prediction
