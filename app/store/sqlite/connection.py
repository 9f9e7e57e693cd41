"""A connection to the file, on a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path
from typing import Literal, TypeVar

import apsw

from app.errors import NewerFormat, StoreFull, StoreUnavailable
from app.store.protocol import FORMAT

Result = TypeVar("Result")

_APPLICATION_ID = int.from_bytes(b"DRFT")
_BUSY_TIMEOUT_MILLISECONDS = 10_000
_IDLE_WAL_BYTES = 64 << 20


class Connection:
    """A writer begins IMMEDIATE: a read that turns into a write would fail instead of waiting."""

    def __init__(self, path: Path, begin: Literal["DEFERRED", "IMMEDIATE"]) -> None:
        self._path = path.absolute()
        self._begin = begin
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._db: apsw.Connection | None = None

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
        self._db = db = self._db or self._open()
        db.execute(f"BEGIN {self._begin}")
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
        if _is_blank(db):
            db.execute("BEGIN IMMEDIATE")
            if _is_blank(db):  # still, now that no other worker can write
                db.execute((resources.files(__package__) / "schema.sql").read_text("utf-8"))
                db.pragma("application_id", _APPLICATION_ID)
                db.pragma("user_version", FORMAT)
            db.execute("COMMIT")
        if db.pragma("application_id") != _APPLICATION_ID:
            raise StoreUnavailable(f"{self._path} is another program's database. Name a new file.")
        if (found := db.pragma("user_version")) > FORMAT:
            raise NewerFormat.of(str(self._path), found, FORMAT)
        db.pragma("journal_mode", "WAL")
        return db


def _is_blank(db: apsw.Connection) -> bool:
    return bool(db.execute("SELECT count(*) FROM sqlite_schema").get == 0)
