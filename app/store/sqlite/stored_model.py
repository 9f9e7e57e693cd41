"""One model's rows, for the length of a transaction. It mirrors the Redis store's scripts."""

from collections.abc import Iterable, Sequence

import apsw

from app.store import id_pages
from app.store.archive import KeptExample
from app.store.protocol import (
    ANY_FOOTPRINT,
    ERASING,
    PRUNE_AT_ONCE,
    SHIFTED,
    Commit,
    Cursor,
    Footprint,
    Head,
    Label,
    Limits,
    Outcome,
    Remember,
    Shared,
    Status,
)
from app.store.sqlite.examples import Examples
from app.store.sqlite.ids import Ids
from app.store.sqlite.labelling import Labelling
from app.store.sqlite.log import Log
from app.store.sqlite.row import Row
from app.store.sqlite.snapshots import Snapshots


class StoredModel:
    def __init__(self, db: apsw.Connection, name: str) -> None:
        self.row = Row(db, name)
        self.log = Log(self.row)
        self.examples = Examples(self.row)
        self.ids = Ids(self.row, self.log, self.examples)
        self.snapshots = Snapshots(self.row, self.log)

    def save(self) -> None:
        self.examples.save()
        self.row.save()

    def head(self) -> Head:
        row, overdue = self.row, self.ids.overdue()
        is_untidy = overdue > 0 or self.ids.held.must_release or row.arriving_pages > 0
        return Head(
            Cursor(row.incarnation, row.position, row.chain),
            row.origin,
            row.spec,
            self.ids.counts(overdue),
            has_overdue=is_untidy or self.examples.are_untidy() or self.snapshots.has_dead_draft(),
            snapshots=self.snapshots.latest_two(),
            saving=row.lease_end > row.now,
            summary=row.summary if row.summary_chain == row.chain else None,
            checkpoints=self.snapshots.checkpoints(),
            footprint=row.footprint,
            log_bytes=row.log_bytes,
            time=row.now,
            archive=self.examples.head(),
        )

    def take_in_ids(self) -> None:
        page = self.snapshots.take_id_page()
        self.ids.take_in_used(id_pages.used_in(page))
        self.ids.take_in_waiting(id_pages.waiting_in(page))

    def commit(
        self,
        cursor: Cursor,
        writes: Sequence[Remember | Label],
        token: str,
        max_lag: int,
        if_current: bool,
    ) -> Commit:
        entries, positions_by_token = self.log.read_to_write(cursor, max_lag)
        has_run = any(own.startswith(f"{token}:") for own in positions_by_token)
        is_for_another_spec = self.row.spec_position > cursor.position and not has_run
        if is_for_another_spec or cursor.position + len(entries) < self.row.position:
            return Commit(entries, None, self.row.predictions)
        outdated = if_current and bool(entries)

        outcomes, labelling = [], Labelling(self.row, self.log, self.ids, self.examples)
        for index, write in enumerate(writes):
            if isinstance(write, Remember):
                outcomes.append(self.ids.remember(write, outdated))
            elif position := positions_by_token.get(f"{token}:{index}"):
                outcomes.append(Outcome(Status.APPENDED, position))
            else:
                outcomes.append(labelling.add(write, f"{token}:{index}"))
        self.ids.prune(ANY_FOOTPRINT, most := len(writes) + PRUNE_AT_ONCE)
        self.examples.prune(ANY_FOOTPRINT.examples, 2 * most)
        return Commit(entries + self.log.appended, outcomes, self.row.predictions)

    def configure(self, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        self.log.read(cursor, 1)
        if self.row.spec_position > cursor.position:
            return False
        self.log.append("", spec, b"")
        self.row.set_spec(spec, limits)
        return True

    def tidy(self, cursor: Cursor, summary: bytes, predictions: int, within: Footprint) -> bool:
        row = self.row
        if cursor.incarnation != row.incarnation:
            return False
        if summary and cursor.chain == row.chain:
            row.summary, row.summary_chain = summary, row.chain
        if self.snapshots.has_dead_draft():
            self.snapshots.end_draft()
        row.predictions += predictions
        more_ids = self.ids.prune(within, PRUNE_AT_ONCE)
        more_notes = self.ids.drop_notes(within.examples, PRUNE_AT_ONCE)
        more_examples = self.examples.prune(within.examples, PRUNE_AT_ONCE)
        return self.examples.expire(PRUNE_AT_ONCE) or more_ids or more_notes or more_examples

    def read_shared(self, part: str) -> Shared:
        query = "SELECT version, value FROM shared WHERE model = ? AND part = ?"
        return Shared(*self.row.sql(query, part).get or ())

    def write_shared(
        self, incarnation: str, part: str, old_version: str, new: Shared, shifts: Sequence[str]
    ) -> bool:
        self.row.check(incarnation)
        if (version := self.read_shared(part).version) != old_version:
            return version == new.version
        self.row.sql("INSERT OR REPLACE INTO shared VALUES (?, ?, ?, ?)", part, *new)
        for shift in shifts:
            self.log.append("", SHIFTED, shift.encode())
        return True

    def withdraw(self, incarnation: str, keys: Iterable[bytes]) -> int:
        self.row.check(incarnation)
        if found := [example for key in keys if (example := self.examples.find(key))]:
            self.log.append("", ERASING, b"")
        for example in found:
            self.ids.drop_held(example.key)
            self.examples.withdraw(example)
        return len(found)

    def take_back(
        self, incarnation: str, example: KeptExample, prediction: Remember | None
    ) -> bool:
        self.row.check(incarnation)
        kept = self.examples.find(example.key)
        if not (kept and kept.position == example.position):
            return False
        self.withdraw(incarnation, [kept.key])
        self.ids.reopen(kept.key, prediction)
        return True
