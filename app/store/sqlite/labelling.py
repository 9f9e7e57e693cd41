"""What a label does to a model's log, its ids and its archive."""

from app.store.archive import IS_AMENDMENT, IS_HELD, KeptExample
from app.store.protocol import (
    AMENDED,
    HELD,
    HELD_AMENDED,
    RELABELLED,
    HeldLabel,
    Label,
    Outcome,
    Status,
)
from app.store.sqlite.examples import Examples
from app.store.sqlite.ids import NOT_WAITING, Ids
from app.store.sqlite.log import Log
from app.store.sqlite.row import Row
from app.store.used_ids import digest


class Labelling:
    def __init__(self, row: Row, log: Log, ids: Ids, examples: Examples) -> None:
        self._row = row
        self._log = log
        self._ids = ids
        self._examples = examples

    def add(self, write: Label, token: str) -> Outcome:
        if (id := write.id) is None:
            return self._add_first(write, token)
        earlier = self._ids.label_of(id)
        kept = self._examples.find(digest(id)) if write.may_amend else None
        is_new_version = write.is_new_version and kept and kept.label_note != write.note
        if earlier == write.label and not is_new_version:
            return Outcome(Status.DUPLICATE)
        if earlier is not None and not write.may_amend:
            return Outcome(Status.CONFLICT, label=earlier)
        if write.needs_example and not kept:
            return Outcome(Status.NOT_KEPT)
        if earlier is not None or (kept and not self._ids.find(id)[0]):
            return self._amend(id, write, token, kept)
        return self._add_first(write, token)

    def _add_first(self, write: Label, token: str) -> Outcome:
        row, id, flags = self._row, write.id, 0
        since, prediction, note = self._ids.find(id) if id and row.pending else NOT_WAITING
        if id and since > self._ids.overdue_until and row.holds_labels:
            prediction, flags = HELD + self._hold(id, write), IS_HELD
        elif id and since > self._ids.overdue_until:
            self._ids.forget(id)
        elif write.needs_prediction:
            return Outcome(Status.UNKNOWN, reach=min(row.ttl, row.now - row.evicted_until))
        elif id and since:
            self._ids.expire(id)
            prediction = note = b""
        if key := digest(id) if id else None:
            self._ids.used.add(key, write.label)
        self._log.append(token, write.event, prediction)
        has_instance = write.note and (note or not write.needs_prediction)
        self._examples.keep(key, write.label, flags, (write.note, note) if has_instance else None)
        return Outcome(Status.APPENDED, row.position)

    def _amend(self, id: str, write: Label, token: str, kept: KeptExample | None) -> Outcome:
        if was_held := self._ids.held.remove(id):
            mark = HELD_AMENDED + self._hold(id, write)
        elif write.needs_prediction:
            return Outcome(Status.NOT_KEPT)
        else:
            mark = RELABELLED + b"%d" % kept.position if kept else AMENDED
        self._ids.used.amend(digest(id), write.label)
        self._log.append(token, write.event, mark)
        if kept:
            self._examples.relabel(kept, write.label, write.note)
        else:
            notes = (write.note, b"") if write.note and not was_held else None
            self._examples.keep(digest(id), write.label, IS_AMENDMENT, notes)
        return Outcome(Status.APPENDED, self._row.position)

    def _hold(self, id: str, write: Label) -> bytes:
        """Returns the prediction."""
        since, prediction, _ = self._ids.find(id)
        self._ids.held.add(id, since, HeldLabel(write.label, write.event))
        return prediction
