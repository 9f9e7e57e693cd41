"""A model's ids: those that wait for a label, and what a label does to them."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from app.store import protocol
from app.store.archive import IS_AMENDMENT, IS_ASSUMED, IS_HELD, IS_MATURED, KeptExample
from app.store.protocol import (
    AMENDED,
    EVICTING,
    EXPIRED,
    HELD,
    HELD_AMENDED,
    MATURED,
    NO_LIMIT,
    PRUNE_AT_ONCE,
    RELABELLED,
    Counts,
    Cursor,
    Footprint,
    HeldLabel,
    Label,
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

_NOT_WAITING = 0, b"", b""


class Ids:
    def __init__(self, row: Row, log: Log, examples: Examples) -> None:
        self._examples = examples
        self.used = Used(row)
        self.held = HeldLabels(row)
        self._row = row
        self._log = log
        self._sql = row.sql
        self._overdue_until = row.now - row.ttl

    def overdue(self) -> int:
        query = "SELECT count(*) FROM pending WHERE model = ? AND since <= ?"
        return int(self._sql(query, self._overdue_until).get)

    def counts(self, overdue: int = 0) -> Counts:
        """With the `overdue` predictions as expired, but for those whose labels are held."""
        row = self._row
        expired = overdue and overdue - self.held.count_until(self._overdue_until)
        pending = row.pending - row.held - expired
        return Counts(row.predictions, pending, row.expired + expired, row.evicted, row.held)

    def remember(self, write: Remember, outdated: bool) -> Outcome:
        if self._label_of(write.id) is not None:
            return Outcome(Status.LABELLED)
        since, earlier, _ = self._find(write.id)
        if since > self._overdue_until:
            return Outcome(Status.PENDING, prediction=earlier)
        if outdated:
            return Outcome(Status.OUTDATED)
        if since:
            self._expire(write.id)
        self._add(write.id, self._row.next_time(), write.prediction, write.note)
        self._row.predictions += 1
        return Outcome(Status.REMEMBERED)

    def add_label(self, write: Label, token: str) -> Outcome:
        if (id := write.id) is None:
            return self._add_first_label(write, token)
        if (earlier := self._label_of(id)) == write.label:
            return Outcome(Status.DUPLICATE)
        if not write.may_amend:
            is_first = earlier is None
            return self._add_first_label(write, token) if is_first else Outcome(Status.CONFLICT)
        kept = self._examples.find(digest(id))
        if write.needs_example and not kept:
            return Outcome(Status.NOT_KEPT)
        if earlier is not None or (kept and not self._find(id)[0]):
            return self._amend(id, write, token, kept)
        return self._add_first_label(write, token)

    def drop_held(self, id_digest: bytes) -> None:
        """Remove a held label, if there is one, with its prediction."""
        if id := self.held.id_of(id_digest):
            self.held.remove(id)
            self._forget(id)

    def erase(self, id: str) -> bool:
        since, *_ = self._find(id)
        if self.held.find(id):
            self._mature(id)
        elif since:
            self._forget(id)
        return bool(since)

    def prune(self, within: Footprint, most: int) -> bool:
        """Returns whether more may remain."""
        has_more_used = self.used.forget_spare(within.used, most)
        for _ in range(most):
            id, since = self._oldest()
            is_overdue, cause = since <= self._overdue_until, self._cause_to_evict(within.waiting)
            if (is_overdue or cause) and self.held.find(id):
                self._mature(id)
            elif is_overdue:
                self._expire(id)
            elif cause:
                self._evict(id, since, cause)
            elif self.held.must_release:
                self._mature(self.held.oldest_id())
            else:
                return has_more_used
        return True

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
        for id, since, prediction, held in waiting:
            is_used = self._is_used(id)
            if (held or not is_used) and not self._find(id)[0]:
                self._add(id, since if since < row.now else row.next_time(), prediction)
            if held and not self.held.find(id):
                self.held.add(id, self._find(id)[0], held)
                if not is_used:
                    self.used.add(digest(id), held.label)

    def _add_first_label(self, write: Label, token: str) -> Outcome:
        row, id, flags = self._row, write.id, 0
        since, prediction, note = self._find(id) if id and row.pending else _NOT_WAITING
        if id and since > self._overdue_until and row.holds_labels:
            prediction, flags = HELD + self._hold(id, write), IS_HELD
        elif id and since > self._overdue_until:
            self._forget(id)
        elif write.needs_prediction:
            return Outcome(Status.UNKNOWN, reach=min(row.ttl, row.now - row.evicted_until))
        elif id and since:
            self._expire(id)
            prediction = note = b""
        if key := digest(id) if id else None:
            self.used.add(key, write.label)
        self._log.append(token, write.event, prediction)
        has_instance = write.note and (note or not write.needs_prediction)
        self._examples.keep(key, write.label, flags, (write.note, note) if has_instance else None)
        return Outcome(Status.APPENDED, row.position)

    def _amend(self, id: str, write: Label, token: str, kept: KeptExample | None) -> Outcome:
        if was_held := self.held.remove(id):
            mark = HELD_AMENDED + self._hold(id, write)
        elif write.needs_prediction:
            return Outcome(Status.NOT_KEPT)
        else:
            mark = RELABELLED + b"%d" % kept.position if kept else AMENDED
        self.used.amend(digest(id), write.label)
        self._log.append(token, write.event, mark)
        if kept:
            self._examples.relabel(kept, write.label, write.note)
        else:
            notes = (write.note, b"") if write.note and not was_held else None
            self._examples.keep(digest(id), write.label, IS_AMENDMENT, notes)
        return Outcome(Status.APPENDED, self._row.position)

    def _label_of(self, id: str) -> int | None:
        """A label may be held for longer than its id is among the used ones."""
        label = self.used.label_of(digest(id))
        return held.label if label is None and (held := self.held.find(id)) else label

    def _is_used(self, id: str) -> bool:
        return self.used.label_of(digest(id)) is not None

    def _find(self, id: str) -> tuple[int, bytes, bytes]:
        """The time of its prediction, or 0, the prediction, and its note."""
        query = "SELECT since, prediction, note FROM pending WHERE model = ? AND id = ?"
        return self._sql(query, id).get or _NOT_WAITING

    def _oldest(self) -> tuple[str, int]:
        query = "SELECT id, since FROM pending WHERE model = ? ORDER BY since LIMIT 1"
        return self._sql(query).get or ("", NO_LIMIT)

    def _add(self, id: str, since: int, prediction: bytes, note: bytes = b"") -> None:
        self._sql("INSERT INTO pending VALUES (?, ?, ?, ?, ?)", id, since, prediction, note)
        self._row.pending += 1
        self._row.id_bytes += len(id.encode())
        self._row.pending_bytes += len(prediction) + len(note)

    def _hold(self, id: str, write: Label) -> bytes:
        """Returns the prediction."""
        since, prediction, _ = self._find(id)
        self.held.add(id, since, HeldLabel(write.label, write.event))
        return prediction

    def _mature(self, id: str) -> None:
        if held := self.held.remove(id):
            self._log.append("", held.event, MATURED + self._forget(id)[0])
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
        row, (prediction, note) = self._row, self._forget(id)
        if row.logs_expiry and not self._is_used(id):  # an import may have brought its label
            self._log.append("", EXPIRED, prediction)
            notes = (row.assumed_note, note) if note else None
            self._examples.keep(digest(id), row.assumed_label, IS_ASSUMED, notes)

    def _forget(self, id: str) -> tuple[bytes, bytes]:
        """Returns the prediction and its note."""
        prediction, note = self._sql(
            "DELETE FROM pending WHERE model = ? AND id = ? RETURNING prediction, note", id
        ).get
        self._row.pending -= 1
        self._row.id_bytes -= len(id.encode())
        self._row.pending_bytes -= len(prediction) + len(note)
        return prediction, note
