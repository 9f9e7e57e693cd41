"""A connection to the file, on a thread of its own."""

import asyncio
import logging
import stat
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Literal, TypeVar

import apsw

from app.errors import NewerFormat, StoreFull, StoreUnavailable
from app.store.breaker import Breaker
from app.store.protocol import FORMAT
from app.store.used_ids import digest

logger = logging.getLogger("driftline")

Result = TypeVar("Result")

_APPLICATION_ID = int.from_bytes(b"DRFT")
_BUSY_TIMEOUT_MILLISECONDS = 5000
_IDLE_WAL_BYTES = 64 << 20
_WAL_WAIT_MILLISECONDS = 100  # writers wait as long
# SQLite has no queue for its lock: other processes try again every 0.1 s at most.
_TURN_SECONDS, _OTHERS_TURN_SECONDS = 0.5, 0.11


class Connection:
    """A writer begins IMMEDIATE: a read that turns into a write would fail instead of waiting."""

    def __init__(self, path: Path, begin: Literal["DEFERRED", "IMMEDIATE"]) -> None:
        self._path = path.absolute()
        self._begin = begin
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._db: apsw.Connection | None = None
        self.breaker = Breaker()

    async def transact(self, work: Callable[[apsw.Connection], Result]) -> Result:
        return await self._run(lambda: self._transact(work))

    async def in_steps(self, step: Callable[[apsw.Connection], bool]) -> None:
        """A transaction for each, until one returns False, with turns for other writers."""
        while True:
            turn_end = time.monotonic() + _TURN_SECONDS
            while time.monotonic() < turn_end:
                if not await self.transact(step):
                    return
            await asyncio.sleep(_OTHERS_TURN_SECONDS)

    async def empty_the_wal(self) -> None:
        """It holds pages as they were before a deletion. A long reader puts this off."""

        def truncate() -> None:
            self._db = db = self._db or self._open()
            db.set_busy_timeout(_WAL_WAIT_MILLISECONDS)
            try:
                db.pragma("wal_checkpoint", "TRUNCATE")
            finally:
                db.set_busy_timeout(_BUSY_TIMEOUT_MILLISECONDS)

        await self._run(truncate)

    async def aclose(self) -> None:
        if self._db:
            await asyncio.wrap_future(self._thread.submit(self._db.close))
        self._thread.shutdown()

    async def _run(self, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        except apsw.FullError as error:
            raise StoreFull("The store's disk is full, and nothing was stored.") from error
        except apsw.Error as error:
            raise StoreUnavailable(f"SQLite cannot use {self._path}: {error}") from error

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
        db.pragma("fullfsync", True)  # on macOS, a plain sync leaves it in the drive's cache
        db.pragma("secure_delete", True)
        db.pragma("foreign_keys", True)
        db.pragma("journal_size_limit", _IDLE_WAL_BYTES)
        if (found := self._format_of(db)) < FORMAT:
            if found < 3:
                self._make_private(db)
            self._migrate(db)
        db.pragma("journal_mode", "WAL")
        return db

    def _migrate(self, db: apsw.Connection) -> None:
        db.create_scalar_function("digest", lambda *ids: digest(str(ids[0])), 1)
        db.execute("BEGIN IMMEDIATE")
        # Asked again, now that no other worker can write.
        for version in range(self._format_of(db) + 1, FORMAT + 1):
            script = "schema.sql" if version == 1 else f"migration-{version}.sql"
            db.execute((resources.files(__package__) / script).read_text("utf-8"))
        db.pragma("application_id", _APPLICATION_ID)
        db.pragma("user_version", FORMAT)
        db.execute("COMMIT")

    def _make_private(self, db: apsw.Connection) -> None:
        """Before format 3, anyone could read the file, and its free pages kept what was deleted."""
        for file in map(Path, (db.filename, db.filename_wal, f"{db.filename}-shm")):
            with suppress(FileNotFoundError, PermissionError):
                is_shared_on_purpose = file.stat().st_mode & stat.S_IWGRP
                file.chmod(0o660 if is_shared_on_purpose else 0o600)
        try:
            if db.pragma("page_count"):
                db.execute("VACUUM")
        except apsw.FullError:  # it takes room for a copy, and the models matter more
            logger.warning(
                "%s may still hold deleted words. Free its disk and VACUUM it.", self._path
            )

    def _format_of(self, db: apsw.Connection) -> int:
        """0 if it is blank."""
        if db.execute("SELECT count(*) FROM sqlite_schema").get == 0:
            return 0
        if db.pragma("application_id") != _APPLICATION_ID:
            raise StoreUnavailable(f"{self._path} is another program's database. Name a new file.")
        if (found := int(db.pragma("user_version"))) > FORMAT:
            raise NewerFormat.of(str(self._path), found, FORMAT)
        return found
