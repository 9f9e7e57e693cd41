"""The review queue: the waiting predictions that a person should look at, until their labels."""

from contextlib import closing

from app.store.protocol import NO_LIMIT, QUEUED_BYTES, Queued, ReviewPage
from app.store.sqlite.row import Row

_BETWEEN = """
    SELECT id, review.since, prediction, note FROM review CROSS JOIN pending USING (model, id)
    WHERE review.model = ? AND review.since > ? AND review.since < ? ORDER BY review.since
"""


class ReviewQueue:
    def __init__(self, row: Row) -> None:
        self._row = row
        self._sql = row.sql

    def add(self, id: str, since: int) -> None:
        self._sql("INSERT INTO review VALUES (?, ?, ?)", since, id)
        self._count(id, +1)

    def discard(self, id: str, since: int) -> None:
        if self._row.queued:
            self._sql("DELETE FROM review WHERE model = ? AND since = ? AND id = ?", since, id)
            self._count(id, -self._row.changed_rows())

    def page(self, after: int | None, most: int, page_bytes: int, backwards: bool) -> ReviewPage:
        row, overdue_until = self._row, self._row.now - self._row.ttl
        if backwards:
            found = self._sql(
                f"{_BETWEEN} DESC", overdue_until, NO_LIMIT if after is None else after
            )
        else:
            found = self._sql(_BETWEEN, max(after or 0, overdue_until), NO_LIMIT)
        page, nbytes, is_last = list[Queued](), 0, True
        with closing(found):
            for fields in found:
                if nbytes >= page_bytes or len(page) == most:
                    is_last = False
                    break
                page.append(own := Queued(*fields))
                nbytes += len(own.prediction) + len(own.note)
        query = "SELECT count(*) FROM review WHERE model = ? AND since <= ?"
        total = row.queued - self._sql(query, overdue_until).get
        return ReviewPage(page, is_last, total, row.incarnation)

    def _count(self, id: str, change: int) -> None:
        self._row.queued += change
        self._row.pending_bytes += change * (QUEUED_BYTES + len(id.encode()))
