"""A model's archive, for the length of a transaction. `app.store.archive` describes it."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import astuple

from app.store.archive import (
    EVICTED_PART,
    EXAMPLE_BYTES,
    IS_ASSUMED,
    WAS_FROZEN,
    ArchiveHead,
    ExamplePage,
    KeptExample,
)
from app.store.cursor import Cursor
from app.store.sqlite.row import Row

_COLUMNS = "key, position, time, label, changed_at, flags, label_note, prediction_note"
_BYTES = f"{EXAMPLE_BYTES} + length(label_note) + length(prediction_note)"
_TAG = f"position, label, {_BYTES}, changed_at"

# Position, label, bytes and changed_at: all that is needed to remove an example.
Tag = tuple[int, int, int, int]


class Examples:
    def __init__(self, row: Row) -> None:
        self._row = row
        self._sql = row.sql
        self._new: dict[bytes, KeptExample] = {}

    def head(self) -> ArchiveHead:
        row = self._row
        progress = row.rebuild_progress if row.rebuild_lease_end > row.now else b""
        return ArchiveHead(
            row.examples, row.withdrawn, row.ever_withdrawn, row.missing_until, progress
        )

    def keep(
        self, key: bytes | None, label: int, flags: int, notes: tuple[bytes, bytes] | None
    ) -> None:
        """Of the label that was just appended. Without notes of its instance, it is only missed."""
        row = self._row
        if notes and row.max_examples:
            key, flags = key or row.position.to_bytes(8), flags + row.is_frozen * WAS_FROZEN
            self._new[key] = KeptExample(key, row.position, row.now, label, 0, flags, *notes)
        else:
            row.missing_until = row.position

    def relabel(self, example: KeptExample, label: int, note: bytes) -> None:
        """After the amendment was appended."""
        example.flags &= ~(IS_ASSUMED if self._row.is_frozen else IS_ASSUMED | WAS_FROZEN)
        example.label, example.changed_at = label, self._row.position
        example.label_note = note or example.label_note
        self._new[example.key] = example

    def find(self, key: bytes) -> KeptExample | None:
        if key in self._new:
            return self._new[key]
        found = self._sql(f"SELECT {_COLUMNS} FROM examples WHERE model = ? AND key = ?", key).get
        return KeptExample(*found) if found else None

    def save(self) -> None:
        """Examples are written together, since statements for each cost more than its label."""
        if not self._new:
            return
        new, self._new = self._new.values(), {}
        query = f"SELECT {_TAG} FROM examples WHERE model = ? AND key = ?"
        self._remove(self._row.rows_for_each(query, [(own.key,) for own in new]))
        insert = f"INSERT INTO examples (model, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._row.sql_for_each(insert, map(astuple, new))
        self._count(list(map(_tag_of, new)), +1)

    def page(self, after: int, most: int, page_bytes: int, withdrawn: bool) -> ExamplePage:
        table = "withdrawn" if withdrawn else "examples"
        query = f"SELECT {_COLUMNS} FROM {table} WHERE model = ? AND position > ? ORDER BY position"
        return self._page(query, after, most, page_bytes)

    def latest(self, before: int, most: int, page_bytes: int) -> ExamplePage:
        query = f"SELECT {_COLUMNS} FROM examples WHERE model = ? AND position < ?"
        return self._page(f"{query} ORDER BY position DESC", before, most, page_bytes)

    def _page(self, query: str, position: int, most: int, page_bytes: int) -> ExamplePage:
        row, page, nbytes, is_last = self._row, list[KeptExample](), 0, True
        with closing(self._sql(query, position)) as found:
            for fields in found:
                if nbytes >= page_bytes or len(page) == most:
                    is_last = False
                    break
                page.append(KeptExample(*fields))
                nbytes += page[-1].nbytes
        cursor = Cursor(row.incarnation, row.position, row.chain)
        return ExamplePage(page, is_last, cursor, row.spec_position, row.missing_until)

    def withdraw(self, example: KeptExample) -> None:
        self._remove([_tag_of(example)])
        example.changed_at = self._row.position
        insert = f"INSERT INTO withdrawn (model, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._sql(insert, *astuple(example))
        self._row.withdrawn += 1
        self._row.ever_withdrawn += 1

    def purge(self, cursor: Cursor, examples: Sequence[KeptExample]) -> bool:
        row = self._row
        if cursor.incarnation != row.incarnation or row.spec_position > cursor.position:
            return False
        if any(own.changed_at > row.rebuilt_at for own in examples):
            return False
        delete = "DELETE FROM withdrawn WHERE model = ? AND position = ?"
        row.withdrawn -= row.sql_for_each(delete, [(own.position,) for own in examples])
        return True

    def claim_rebuild(self, holder: str, progress: bytes, seconds: float) -> bool:
        row = self._row
        if row.rebuilder != holder and row.rebuild_lease_end > row.now:
            return False
        row.rebuilder, row.rebuild_progress = holder, progress
        row.rebuild_lease_end = row.now + round(1e6 * seconds)
        return True

    def are_untidy(self) -> bool:
        row = self._row
        are_too_many = row.examples > row.max_examples or row.example_bytes > row.max_example_bytes
        has_idle_notes = row.note_bytes > 0 and not row.max_examples
        return are_too_many or has_idle_notes or self._has_too_old()

    def _has_too_old(self) -> bool:
        query = "SELECT time FROM examples WHERE model = ? ORDER BY position LIMIT 1"
        return bool(self._row.examples and self._sql(query).get <= self._too_old_until)

    def expire(self, most: int) -> bool:
        """Returns whether more may remain."""
        if not self._has_too_old():
            return False
        query = f"SELECT time, {_TAG} FROM examples WHERE model = ? ORDER BY position LIMIT ?"
        found = self._sql(query, most).fetchall()
        self._evict(old := [own[1:] for own in found if own[0] <= self._too_old_until])
        return len(old) == most

    def prune(self, room: int, most: int) -> bool:
        """Returns whether more may remain."""
        self.save()
        row = self._row
        while True:
            surplus = row.examples - row.max_examples
            surplus_bytes = row.example_bytes - min(row.max_example_bytes, room)
            if not row.examples or (surplus <= 0 and surplus_bytes <= 0):
                return False
            if most <= 0:
                return True
            going: list[Tag] = []
            enough = max(surplus, math.ceil(surplus_bytes / EXAMPLE_BYTES))
            for tag in self._oldest_of_commonest(min(enough, most)):
                if len(going) >= surplus and surplus_bytes <= 0:
                    break
                going.append(tag)
                surplus_bytes -= tag[2]
            self._evict(going)
            most -= len(going)

    @property
    def _too_old_until(self) -> int:
        return self._row.now - self._row.example_ttl

    def _oldest_of_commonest(self, most: int) -> list[Tag]:
        query = "SELECT label, count FROM example_counts WHERE model = ? ORDER BY 2 DESC LIMIT 2"
        commonest: list[tuple[int, int]] = [*self._sql(query), (0, 0)]
        (label, count), (_, second), *_ = commonest
        share = max(count - second, math.ceil(count / EVICTED_PART))
        query = f"SELECT {_TAG} FROM examples WHERE model = ? AND label = ? ORDER BY 1 LIMIT ?"
        return list(self._sql(query, label, min(share, most)))

    def _evict(self, tags: list[Tag]) -> None:
        """One that was relabelled also stood for its amendment."""
        latest = max(max(position, changed_at) for position, _, _, changed_at in tags)
        self._row.missing_until = max(self._row.missing_until, latest)
        self._remove(tags)

    def _remove(self, tags: list[Tag]) -> None:
        if tags:
            delete = "DELETE FROM examples WHERE model = ? AND position = ?"
            self._row.sql_for_each(delete, [tag[:1] for tag in tags])
            self._count(tags, -1)

    def _count(self, tags: list[Tag], sign: int) -> None:
        self._row.examples += sign * len(tags)
        self._row.example_bytes += sign * sum(tag[2] for tag in tags)
        self._row.sql_for_each(
            "INSERT INTO example_counts VALUES (?, ?, ?3)"
            " ON CONFLICT DO UPDATE SET count = count + ?3",
            [(label, sign * count) for label, count in Counter(tag[1] for tag in tags).items()],
        )


def _tag_of(example: KeptExample) -> Tag:
    return example.position, example.label, example.nbytes, example.changed_at
