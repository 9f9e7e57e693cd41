"""A model's row in the table `models`, for the length of a transaction."""

import time
from collections.abc import Iterable
from typing import Any

import apsw

from app.errors import NewerFormat, UnknownModel
from app.store.protocol import FORMAT, Footprint, Limits, StaleCursor

# The columns that hold the fields of `Limits`.
LIMITS = (
    "ttl", "max_pending", "max_pending_bytes", "max_labelled", "logs_expiry", "holds_labels",
    "max_examples", "max_example_bytes", "example_ttl", "is_frozen", "assumed_label",
    "assumed_note",
)  # fmt: skip


class Row:
    """Each column is an attribute, and `save` writes those that have changed."""

    key: int
    format: int
    incarnation: str
    origin: bytes
    spec: bytes
    ttl: int
    max_pending: int
    max_pending_bytes: int
    max_labelled: int
    logs_expiry: int
    holds_labels: int
    position: int
    chain: str
    spec_position: int
    log_bytes: int
    clock: int
    predictions: int
    pending: int  # with those whose labels are held
    held: int
    queued: int  # for review
    pending_bytes: int
    id_bytes: int
    used: int
    serial: int
    hand: bytes
    expired: int
    evicted: int
    evicted_until: int
    eviction_logged: int
    arriving: str
    arriving_pages: int
    arriving_serial: int
    snapshot: bytes | None
    fallback: bytes | None
    draft: bytes | None
    checkpoints: bytes | None
    lease_end: int
    summary: bytes | None
    summary_chain: str | None
    max_examples: int
    max_example_bytes: int
    example_ttl: int
    is_frozen: int
    assumed_label: int
    examples: int
    example_bytes: int
    note_bytes: int  # of the waiting predictions
    noted_since: int  # those up to this time have lost their notes
    withdrawn: int
    ever_withdrawn: int
    missing_until: int
    rebuilt_at: int
    rebuild_lease_end: int
    rebuilder: str
    rebuild_progress: bytes
    assumed_note: bytes

    def __init__(self, db: apsw.Connection, name: str) -> None:
        self._db = db
        self.now = time.time_ns() // 1000
        found = db.execute("SELECT * FROM models WHERE name = ?", (name,))
        try:
            columns = [column for column, _ in found.get_description()]
        except apsw.ExecutionCompleteError:
            raise UnknownModel.named(name) from None
        self._as_read: dict[str, Any] = dict(zip(columns, found.get, strict=True))
        vars(self).update(self._as_read)
        if self.format > FORMAT:
            raise NewerFormat.of(f"The model '{name}'", self.format, FORMAT)

    @property
    def footprint(self) -> Footprint:
        return Footprint.of(
            self.pending,
            self.id_bytes,
            self.pending_bytes,
            self.used,
            self.example_bytes + self.note_bytes,
        )

    def save(self) -> None:
        self.format, now = FORMAT, vars(self)
        if changed := [column for column, was in self._as_read.items() if now[column] != was]:
            assignments = ", ".join(f"{column} = ?" for column in changed)
            values = *(now[column] for column in changed), self.key
            self._db.execute(f"UPDATE models SET {assignments} WHERE key = ?", values)

    def sql(self, statement: str, *values: int | str | bytes) -> Any:
        """Run a statement whose first parameter is this model's key."""
        return self._db.execute(statement, (self.key, *values))

    def sql_for_each(self, statement: str, rows: Iterable[tuple[int | bytes, ...]]) -> int:
        """As `sql`, and return how many rows that changed."""
        before = self._db.total_changes()
        self._db.executemany(statement, [(self.key, *values) for values in rows])
        return self._db.total_changes() - before

    def rows_for_each(self, query: str, rows: Iterable[tuple[int | bytes, ...]]) -> list[Any]:
        """As `sql`, and return all that the query finds."""
        return self._db.executemany(query, [(self.key, *values) for values in rows]).fetchall()

    def changed_rows(self) -> int:
        """By the last statement."""
        return self._db.changes()

    def check(self, incarnation: str) -> None:
        if incarnation != self.incarnation:
            raise StaleCursor

    def set_spec(self, spec: bytes, limits: Limits) -> None:
        self.spec, self.spec_position = spec, self.position
        vars(self).update(zip(LIMITS, limits, strict=True))
        self.eviction_logged = 0

    def next_time(self) -> int:
        """Distinct and rising, even if the clock is set back."""
        self.clock = max(self.now, self.clock + 1)
        return self.clock
