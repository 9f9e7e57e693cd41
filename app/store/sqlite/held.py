"""Labels that wait with their predictions.

They go by the digests of their ids, since an import knows no more of the ids whose labels it has
learned.
"""

from app.store.protocol import HeldLabel
from app.store.sqlite.review import ReviewQueue
from app.store.sqlite.row import Row
from app.store.used_ids import digest


class HeldLabels:
    def __init__(self, row: Row, review: ReviewQueue) -> None:
        self._review = review
        self._row = row
        self._sql = row.sql

    @property
    def must_release(self) -> bool:
        return self._row.held > 0 and not self._row.holds_labels

    def find(self, id: str) -> HeldLabel | None:
        query = "SELECT label, event FROM held WHERE model = ? AND digest = ?"
        found = self._row.held and self._sql(query, digest(id)).get
        return HeldLabel(*found) if found else None

    def has(self, digest: bytes, label: int) -> bool:
        query = "SELECT id FROM held WHERE model = ? AND digest = ? AND label = ?"
        return bool(self._row.held and self._sql(query, digest, label).get)

    def id_of(self, digest: bytes) -> str | None:
        query = "SELECT id FROM held WHERE model = ? AND digest = ?"
        return self._sql(query, digest).get if self._row.held else None

    def oldest_id(self) -> str:
        id: str = self._sql("SELECT id FROM held WHERE model = ? ORDER BY since LIMIT 1").get
        return id

    def count_until(self, time: int) -> int:
        """Those whose predictions were made by then."""
        return int(self._sql("SELECT count(*) FROM held WHERE model = ? AND since <= ?", time).get)

    def add(self, id: str, since: int, held: HeldLabel) -> None:
        self._review.discard(id, since)
        fields = digest(id), id, since, self._row.next_time(), *held
        self._sql("INSERT INTO held VALUES (?, ?, ?, ?, ?, ?, ?)", *fields)
        self._row.held += 1
        self._row.pending_bytes += held.nbytes(id)

    def remove(self, id: str) -> HeldLabel | None:
        if held := self.find(id):
            self._sql("DELETE FROM held WHERE model = ? AND digest = ?", digest(id))
            self._row.held -= 1
            self._row.pending_bytes -= held.nbytes(id)
        return held
