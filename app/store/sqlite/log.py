"""A model's log."""

import hashlib
from contextlib import closing

from app.store.protocol import Cursor, Entry, StaleCursor
from app.store.sqlite.row import Row

_TRIMMED_AT_ONCE = 500  # entries, which take some milliseconds to overwrite


class Log:
    def __init__(self, row: Row) -> None:
        self._row = row
        self.appended: list[Entry] = []  # in this transaction

    def read(self, cursor: Cursor, page_bytes: int) -> tuple[list[Entry], dict[str, int]]:
        """A page of the entries after the cursor, and their positions by token."""
        self._row.check(cursor.incarnation)
        if (cursor.position, cursor.chain) == (self._row.position, self._row.chain):
            return [], {}
        entries: list[Entry] = []
        positions, nbytes = {}, 0
        query = (
            "SELECT parent, token, position, chain, time, event, prediction FROM log"
            " WHERE model = ? AND position > ? ORDER BY position"
        )
        with closing(self._row.sql(query, cursor.position)) as found:
            for parent, token, *fields in found:
                if nbytes >= page_bytes or (not entries and parent != cursor.chain):
                    break
                entries.append(entry := Entry(*fields))
                positions[token] = entry.position
                nbytes += entry.nbytes
        if not entries:
            raise StaleCursor
        return entries, positions

    def read_to_write(self, cursor: Cursor, page_bytes: int) -> tuple[list[Entry], dict[str, int]]:
        """A copy from before a rebuild may read up to the entry that tells it so, and no more."""
        if cursor.position < self._row.rebuilt_at:
            raise StaleCursor
        return self.read(cursor, page_bytes)

    def append(self, token: str, event: bytes, prediction: bytes) -> None:
        row, parent, at = self._row, self._row.chain, self._row.next_time()
        row.position += 1
        row.log_bytes += len(event) + len(prediction)
        hashed = f"{parent}{at}".encode() + (token.encode() or event)
        row.chain = hashlib.sha1(hashed).hexdigest()[:20]
        row.sql(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(row.position, parent, row.chain, at, token, event, prediction),
        )
        self.appended.append(Entry(row.position, row.chain, at, event, prediction))

    def trim(self, up_to: int) -> None:
        self._row.sql("DELETE FROM log WHERE model = ? AND position <= ?", up_to)

    def trim_some(self, up_to: int) -> bool:
        """Returns whether more remain."""
        first: int | None = self._row.sql("SELECT min(position) FROM log WHERE model = ?").get
        last = min((first or up_to) + _TRIMMED_AT_ONCE, up_to)
        self.trim(last)
        return last < up_to
