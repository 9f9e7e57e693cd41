"""A model's used ids, as `app.store.used_ids` describes them."""

from collections.abc import Iterable

import numpy as np

from app.store.protocol import USED_ID_BYTES, UsedPage
from app.store.sqlite.row import Row
from app.store.used_ids import CERTAIN_SHARE, DIGEST_BYTES, RECORD, RECORDS_OF_AN_ID, SERIALS

_PAGE_RECORDS = 10_000
_AFTER_ALL = b"\xff" * (DIGEST_BYTES + 1)


class Used:
    def __init__(self, row: Row) -> None:
        self._row = row
        self._sql = row.sql

    def label_of(self, digest: bytes) -> int | None:
        query = "SELECT label FROM used WHERE model = ? AND digest = ? ORDER BY serial DESC LIMIT 1"
        label: int | None = self._sql(query, digest).get
        return label

    def add(self, digest: bytes, label: int) -> None:
        self._row.serial += 1
        self._sql("INSERT INTO used VALUES (?, ?, ?, ?)", digest, self._row.serial, label)
        self._row.used += 1

    def take_in(self, aged: Iterable[tuple[bytes, int, int]]) -> None:
        """Those that are not known, each with its age and its label."""
        self._row.used += self._row.sql_for_each(
            f"INSERT INTO used SELECT ?1, ?2, {self._row.arriving_serial} - ?3, ?4"
            " WHERE NOT EXISTS (SELECT 1 FROM used WHERE model = ?1 AND digest = ?2)",
            aged,
        )

    def amend(self, digest: bytes, label: int) -> None:
        self.add(digest, label)
        own = "FROM used WHERE model = ?1 AND digest = ?2"
        older = f"SELECT serial {own} ORDER BY serial DESC LIMIT -1 OFFSET {RECORDS_OF_AN_ID}"
        self._sql(f"DELETE {own} AND serial IN ({older})", digest)
        self._row.used -= self._row.changed_rows()

    def remove(self, digest: bytes) -> None:
        self._sql("DELETE FROM used WHERE model = ? AND digest = ?", digest)
        self._row.used -= self._row.changed_rows()

    def forget_spare(self, room: int, most: int) -> bool:
        """Returns whether more may be left to forget."""
        row, fitting = self._row, room // USED_ID_BYTES
        certain = min(row.max_labelled, int(CERTAIN_SHARE * fitting))
        left = 4 * most  # to look at
        while left > 0 and (surplus := row.used - min(2 * row.max_labelled, fitting)) > 0:
            count = min(surplus, left)
            ahead = "FROM used WHERE model = ? AND digest > ?"
            query = f"SELECT digest {ahead} ORDER BY digest LIMIT 1 OFFSET ?"
            last = self._sql(query, row.hand, count - 1).get
            self._sql(
                f"DELETE {ahead} AND digest <= ? AND serial <= ?",
                *(row.hand, last or _AFTER_ALL, row.serial - certain),
            )
            row.used -= row.changed_rows()
            row.hand, left = last or b"", left - count
        return left <= 0

    def page(self, incarnation: str, start: bytes) -> UsedPage:
        self._row.check(incarnation)
        found = self._sql(
            f"SELECT digest, serial & {SERIALS - 1}, label FROM used"
            f" WHERE model = ? AND digest >= ? ORDER BY digest LIMIT {_PAGE_RECORDS}",
            start,
        ).fetchall()
        following = found[-1][0] if len(found) == _PAGE_RECORDS else b""
        return UsedPage(np.array(found, RECORD).tobytes(), following)
