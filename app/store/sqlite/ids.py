"""A model's ids: the predictions that wait for a label, and how they expire or are evicted."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from app.store import protocol
from app.store.archive import IS_ASSUMED, IS_MATURED
from app.store.protocol import (
    EVICTING,
    EXPIRED,
    MATURED,
    NO_LIMIT,
    PRUNE_AT_ONCE,
    Counts,
    Cursor,
    Footprint,
    HeldLabel,
    Moment,
    Outcome,
    Remember,
    Status,
    Waiting,
    WaitingPage,
)
from app.store.sqlite.examples import Examples
from app.store.sqlite.held import HeldLabels
from app.store.sqlite.log import Log
from app.store.sqlite.review import ReviewQueue
from app.store.sqlite.row import Row
from app.store.sqlite.used import Used
from app.store.used_ids import digest

# After a time: each prediction that was made, and each that was given a held label.
_CHANGES = """
    SELECT since AS time, id, since, prediction, NULL, NULL FROM pending
    WHERE model = ?1 AND since > ?2
    UNION ALL
    SELECT at, id, held.since, prediction, label, event
    FROM held CROSS JOIN pending USING (model, id) WHERE held.model = ?1 AND at > ?2
    ORDER BY time
"""

NOT_WAITING = 0, b"", b""


class Ids:
    def __init__(self, row: Row, log: Log, examples: Examples) -> None:
        self._examples = examples
        self.used = Used(row)
        self.review = ReviewQueue(row)
        self.held = HeldLabels(row, self.review)
        self._row = row
        self._log = log
        self._sql = row.sql
        self.overdue_until = row.now - row.ttl

    def overdue(self) -> int:
        query = "SELECT count(*) FROM pending WHERE model = ? AND since <= ?"
        return int(self._sql(query, self.overdue_until).get)

    def counts(self, overdue: int = 0) -> Counts:
        """With the `overdue` predictions as expired, but for those whose labels are held."""
        row = self._row
        expired = overdue and overdue - self.held.count_until(self.overdue_until)
        pending = row.pending - row.held - expired
        return Counts(row.predictions, pending, row.expired + expired, row.evicted, row.held)

    def remember(self, write: Remember, outdated: bool) -> Outcome:
        if self.label_of(write.id) is not None:
            return Outcome(Status.LABELLED)
        since, earlier, _ = self.find(write.id)
        if since > self.overdue_until:
            return Outcome(Status.PENDING, prediction=earlier)
        if outdated:
            return Outcome(Status.OUTDATED)
        if since:
            self.expire(write.id)
        self._add(write, self._row.next_time())
        self._row.predictions += 1
        return Outcome(Status.REMEMBERED)

    def reopen(self, id_digest: bytes, prediction: Remember | None) -> None:
        """Make it as if an id had had no label."""
        self.used.remove(id_digest)
        if prediction and not self.find(prediction.id)[0]:
            self._add(prediction, self._row.next_time())

    def drop_held(self, id_digest: bytes) -> None:
        """Remove a held label, if there is one, with its prediction."""
        if id := self.held.id_of(id_digest):
            self.held.remove(id)
            self.forget(id)

    def erase(self, id: str) -> bool:
        since, *_ = self.find(id)
        if self.held.find(id):
            self._mature(id)
        elif since:
            self.forget(id)
        return bool(since)

    def prune(self, within: Footprint, most: int) -> bool:
        """Returns whether more may remain."""
        has_more_used = self.used.forget_spare(within.used, most)
        for _ in range(most):
            id, since = self._oldest()
            is_overdue, cause = since <= self.overdue_until, self._cause_to_evict(within.waiting)
            if (is_overdue or cause) and self.held.find(id):
                self._mature(id)
            elif is_overdue:
                self.expire(id)
            elif cause:
                self._evict(id, since, cause)
            elif self.held.must_release:
                self._mature(self.held.oldest_id())
            else:
                return has_more_used
        return True

    def drop_notes(self, room: int, most: int) -> bool:
        """Those of the oldest, until they fit beside the examples. Returns whether more must go."""
        row = self._row
        allowed = max(room - row.example_bytes, 0) if row.max_examples else 0
        if row.note_bytes <= allowed:
            return False
        after, later = row.noted_since, "model = ? AND since > ?"
        query = f"SELECT since, length(note) FROM pending WHERE {later} ORDER BY since LIMIT ?"
        for since, nbytes in self._sql(query, after, most).fetchall():
            if row.note_bytes > allowed:
                row.noted_since, row.note_bytes = since, row.note_bytes - nbytes
        self._sql(
            f"UPDATE pending SET note = x'' WHERE {later} AND since <= ?", after, row.noted_since
        )
        return row.note_bytes > allowed and row.noted_since > after

    def waiting(self, after: int, page_bytes: int) -> WaitingPage:
        row, page, nbytes, is_last = self._row, list[Waiting](), 0, True
        reached = after
        with closing(self._sql(_CHANGES, after)) as found:
            for time, id, since, prediction, label, event in found:
                if nbytes >= page_bytes or len(page) == PRUNE_AT_ONCE:
                    is_last = False
                    break
                held = None if event is None else HeldLabel(label, event)
                page.append(Waiting(id, since, prediction, held))
                reached, nbytes = time, nbytes + page[-1].nbytes
        cursor = Cursor(row.incarnation, row.position, row.chain)
        moment = Moment(cursor, row.spec_position, self.counts(), self._oldest()[1], row.serial)
        return WaitingPage(page, reached, is_last, moment)

    def take_in_used(self, aged: Sequence[tuple[bytes, int, int]]) -> None:
        self.used.take_in(aged)
        for id_digest, _, label in aged:
            if self.held.has(id_digest, label):  # the new state has learned it
                self.drop_held(id_digest)

    def take_in_waiting(self, waiting: Iterable[Waiting]) -> None:
        row = self._row
        for id, since, prediction, held, for_review in waiting:
            is_used = self._is_used(id)
            if (held or not is_used) and not self.find(id)[0]:
                write = Remember(id, prediction, b"", for_review)
                self._add(write, since if since < row.now else row.next_time())
            if held and not self.held.find(id):
                self.held.add(id, self.find(id)[0], held)
                if not is_used:
                    self.used.add(digest(id), held.label)

    def label_of(self, id: str) -> int | None:
        """A label may be held for longer than its id is among the used ones."""
        label = self.used.label_of(digest(id))
        return held.label if label is None and (held := self.held.find(id)) else label

    def _is_used(self, id: str) -> bool:
        return self.used.label_of(digest(id)) is not None

    def find(self, id: str) -> tuple[int, bytes, bytes]:
        """The time of its prediction, or 0, the prediction, and its note."""
        query = "SELECT since, prediction, note FROM pending WHERE model = ? AND id = ?"
        return self._sql(query, id).get or NOT_WAITING

    def _oldest(self) -> tuple[str, int]:
        query = "SELECT id, since FROM pending WHERE model = ? ORDER BY since LIMIT 1"
        return self._sql(query).get or ("", NO_LIMIT)

    def _add(self, write: Remember, since: int) -> None:
        id, prediction, note = write.id, write.prediction, write.note
        self._sql("INSERT INTO pending VALUES (?, ?, ?, ?, ?)", id, since, prediction, note)
        self._row.pending += 1
        self._row.id_bytes += len(id.encode())
        self._row.pending_bytes += len(prediction)
        self._row.note_bytes += len(note)
        if write.for_review:
            self.review.add(id, since)

    def _mature(self, id: str) -> None:
        if held := self.held.remove(id):
            self._log.append("", held.event, MATURED + self.forget(id)[0])
            kept = self._examples.find(digest(id))
            notes = (kept.label_note, kept.prediction_note) if kept else None
            self._examples.keep(digest(id), held.label, IS_MATURED, notes)

    def _cause_to_evict(self, room: int) -> bytes | None:
        row = self._row
        if row.pending > row.max_pending:
            return b"max_pending"
        if row.pending_bytes > row.max_pending_bytes:
            return b"max_pending_bytes"
        return b"room" if row.footprint.waiting > room else None

    def expire(self, id: str) -> None:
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
        row, (prediction, note) = self._row, self.forget(id)
        if row.logs_expiry and not self._is_used(id):  # an import may have brought its label
            self._log.append("", EXPIRED, prediction)
            notes = (row.assumed_note, note) if note else None
            self._examples.keep(digest(id), row.assumed_label, IS_ASSUMED, notes)

    def forget(self, id: str) -> tuple[bytes, bytes]:
        """Returns the prediction and its note."""
        since, prediction, note = self._sql(
            "DELETE FROM pending WHERE model = ? AND id = ? RETURNING since, prediction, note", id
        ).get
        self.review.discard(id, since)
        self._row.pending -= 1
        self._row.id_bytes -= len(id.encode())
        self._row.pending_bytes -= len(prediction)
        self._row.note_bytes -= len(note)
        return prediction, note
