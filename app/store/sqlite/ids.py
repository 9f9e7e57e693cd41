"""A model's ids: those that wait for a label, and what a label does to them."""

from collections.abc import Iterable
from contextlib import closing

from app.store import protocol
from app.store.protocol import (
    AMENDED,
    EVICTING,
    EXPIRED,
    NO_LIMIT,
    PRUNE_AT_ONCE,
    Counts,
    Cursor,
    Footprint,
    Label,
    Moment,
    Outcome,
    Remember,
    Status,
    Waiting,
    WaitingPage,
)
from app.store.sqlite.log import Log
from app.store.sqlite.row import Row
from app.store.sqlite.used import Used
from app.store.used_ids import digest


class Ids:
    def __init__(self, row: Row, log: Log) -> None:
        self.used = Used(row)
        self._row = row
        self._log = log
        self._sql = row.sql
        self._overdue_until = row.now - row.ttl

    def overdue(self) -> int:
        query = "SELECT count(*) FROM pending WHERE model = ? AND since <= ?"
        return int(self._sql(query, self._overdue_until).get)

    def remember(self, write: Remember, outdated: bool) -> Outcome:
        if self._is_used(write.id):
            return Outcome(Status.LABELLED)
        since, earlier = self._find(write.id)
        if since > self._overdue_until:
            return Outcome(Status.PENDING, prediction=earlier)
        if outdated:
            return Outcome(Status.OUTDATED)
        if since:
            self._expire(write.id)
        self._add(write.id, self._row.next_time(), write.prediction)
        self._row.predictions += 1
        return Outcome(Status.REMEMBERED)

    def add_label(self, write: Label, token: str) -> Outcome:
        row, prediction = self._row, b""
        if write.id is None:
            pass
        elif (earlier := self.used.label_of(own := digest(write.id))) is not None:
            if earlier == write.label or not write.may_amend:
                return Outcome(Status.DUPLICATE if earlier == write.label else Status.CONFLICT)
            self.used.amend(own, write.label)
            prediction = AMENDED
        else:
            since, _ = self._find(write.id)
            if since > self._overdue_until:
                prediction = self._forget(write.id)
            elif write.needs_prediction:
                return Outcome(Status.UNKNOWN, reach=min(row.ttl, row.now - row.evicted_until))
            elif since:
                self._expire(write.id)
            self.used.add(own, write.label)
        self._log.append(token, write.event, prediction)
        return Outcome(Status.APPENDED, row.position)

    def erase(self, id: str) -> bool:
        since, _ = self._find(id)
        if since:
            self._forget(id)
        return bool(since)

    def prune(self, within: Footprint, most: int) -> bool:
        """Returns whether more may remain."""
        has_more_used = self.used.forget_spare(within.used, most)
        for _ in range(most):
            id, since = self._oldest()
            if since <= self._overdue_until:
                self._expire(id)
            elif cause := self._cause_to_evict(within.waiting):
                self._evict(id, since, cause)
            else:
                return has_more_used
        return True

    def waiting(self, after: int, page_bytes: int) -> WaitingPage:
        row, page, nbytes, is_last = self._row, list[Waiting](), 0, True
        query = "SELECT id, since, prediction FROM pending WHERE model = ? AND since > ?"
        with closing(self._sql(f"{query} ORDER BY since", after)) as found:
            for fields in found:
                if nbytes >= page_bytes or len(page) == PRUNE_AT_ONCE:
                    is_last = False
                    break
                page.append(Waiting(*fields))
                nbytes += len(page[-1].prediction)
        cursor = Cursor(row.incarnation, row.position, row.chain)
        counts = Counts(row.predictions, row.pending, row.expired, row.evicted)
        moment = Moment(cursor, row.spec_position, counts, self._oldest()[1], row.serial)
        return WaitingPage(page, is_last, moment)

    def take_in(self, waiting: Iterable[Waiting]) -> None:
        row = self._row
        for id, since, prediction in waiting:
            if not (self._is_used(id) or self._find(id)[0]):
                self._add(id, since if since < row.now else row.next_time(), prediction)

    def _is_used(self, id: str) -> bool:
        return self.used.label_of(digest(id)) is not None

    def _find(self, id: str) -> tuple[int, bytes]:
        """The time of its prediction, or 0, and the prediction."""
        query = "SELECT since, prediction FROM pending WHERE model = ? AND id = ?"
        return self._sql(query, id).get or (0, b"")

    def _oldest(self) -> tuple[str, int]:
        query = "SELECT id, since FROM pending WHERE model = ? ORDER BY since LIMIT 1"
        return self._sql(query).get or ("", NO_LIMIT)

    def _add(self, id: str, since: int, prediction: bytes) -> None:
        self._sql("INSERT INTO pending VALUES (?, ?, ?, ?)", id, since, prediction)
        self._row.pending += 1
        self._row.id_bytes += len(id.encode())
        self._row.pending_bytes += len(prediction)

    def _cause_to_evict(self, room: int) -> bytes | None:
        row = self._row
        if row.pending > row.max_pending:
            return b"max_pending"
        if row.pending_bytes > row.max_pending_bytes:
            return b"max_pending_bytes"
        return b"room" if row.footprint.waiting > room else None

    def _expire(self, id: str) -> None:
        self._row.expired += 1
        self._give_up(id)

    def _evict(self, id: str, since: int, cause: bytes) -> None:
        row = self._row
        if row.now - row.eviction_logged >= protocol.EVICTING_EVERY_SECONDS * 10**6:
            row.eviction_logged = row.now
            self._log.append("", EVICTING, cause)
        row.evicted, row.evicted_until = row.evicted + 1, since
        self._give_up(id)

    def _give_up(self, id: str) -> None:
        prediction = self._forget(id)
        if self._row.logs_expiry and not self._is_used(id):  # an import may have brought its label
            self._log.append("", EXPIRED, prediction)

    def _forget(self, id: str) -> bytes:
        prediction: bytes = self._sql(
            "DELETE FROM pending WHERE model = ? AND id = ? RETURNING prediction", id
        ).get
        self._row.pending -= 1
        self._row.id_bytes -= len(id.encode())
        self._row.pending_bytes -= len(prediction)
        return prediction
