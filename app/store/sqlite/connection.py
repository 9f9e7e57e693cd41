"""A connection to the file, on a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path
from typing import Literal, TypeVar

import apsw

from app.errors import NewerFormat, StoreFull, StoreUnavailable
from app.store.breaker import Breaker
from app.store.protocol import FORMAT

Result = TypeVar("Result")

_APPLICATION_ID = int.from_bytes(b"DRFT")
_BUSY_TIMEOUT_MILLISECONDS = 5000
_IDLE_WAL_BYTES = 64 << 20


class Connection:
    """A writer begins IMMEDIATE: a read that turns into a write would fail instead of waiting."""

    def __init__(self, path: Path, begin: Literal["DEFERRED", "IMMEDIATE"]) -> None:
        self._path = path.absolute()
        self._begin = begin
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._db: apsw.Connection | None = None
        self.breaker = Breaker()

    async def transact(self, work: Callable[[apsw.Connection], Result]) -> Result:
        try:
            return await asyncio.wrap_future(self._thread.submit(self._transact, work))
        except apsw.FullError as error:
            raise StoreFull("The store's disk is full, and nothing was stored.") from error
        except apsw.Error as error:
            raise StoreUnavailable(f"SQLite cannot use {self._path}: {error}") from error

    async def aclose(self) -> None:
        if self._db:
            await asyncio.wrap_future(self._thread.submit(self._db.close))
        self._thread.shutdown()

    def _transact(self, work: Callable[[apsw.Connection], Result]) -> Result:
        self.breaker.check()
        self._db = db = self._db or self._open()
        try:
            db.execute(f"BEGIN {self._begin}")
        except apsw.BusyError:
            raise self.breaker.trip(f"Another process keeps {self._path} locked.") from None
        try:
            result = work(db)
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")
        return result

    def _open(self) -> apsw.Connection:
        db = apsw.Connection(str(self._path))
        db.set_busy_timeout(_BUSY_TIMEOUT_MILLISECONDS)
        db.pragma("synchronous", "FULL")
        db.pragma("foreign_keys", True)
        db.pragma("journal_size_limit", _IDLE_WAL_BYTES)
        if self._format_of(db) < FORMAT:
            db.execute("BEGIN IMMEDIATE")
            # Asked again, now that no other worker can write.
            for version in range(self._format_of(db) + 1, FORMAT + 1):
                script = "schema.sql" if version == 1 else f"migration-{version}.sql"
                db.execute((resources.files(__package__) / script).read_text("utf-8"))
            db.pragma("application_id", _APPLICATION_ID)
            db.pragma("user_version", FORMAT)
            db.execute("COMMIT")
        db.pragma("journal_mode", "WAL")
        return db

    def _format_of(self, db: apsw.Connection) -> int:
        """0 if it is blank."""
        if db.execute("SELECT count(*) FROM sqlite_schema").get == 0:
            return 0
        if db.pragma("application_id") != _APPLICATION_ID:
            raise StoreUnavailable(f"{self._path} is another program's database. Name a new file.")
        if (found := int(db.pragma("user_version"))) > FORMAT:
            raise NewerFormat.of(str(self._path), found, FORMAT)
        return found
