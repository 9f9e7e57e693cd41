"""The Store protocol on one SQLite file."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import apsw

from app.errors import UnknownModel
from app.store.archive import KeptExample
from app.store.protocol import (
    ANY_FOOTPRINT,
    FORMAT,
    Checkpoint,
    Commit,
    Cursor,
    Entry,
    Footprint,
    Head,
    Label,
    Limits,
    Remember,
    Replacement,
    ReviewPage,
    Shared,
    Snapshot,
    Space,
    UsedPage,
    WaitingPage,
)
from app.store.sqlite import deleting
from app.store.sqlite.archive import SqliteArchive
from app.store.sqlite.row import LIMITS
from app.store.sqlite.stored_model import StoredModel
from app.store.sqlite.transactions import Transactions


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        transactions = Transactions(path)
        self._reader, self._writer = transactions.reader, transactions.writer
        self._look, self._change = transactions.look, transactions.change
        self._look_at_ids = transactions.look_at_ids
        self.archive = SqliteArchive(transactions)

    async def ping(self) -> None:
        self._writer.breaker.check()
        await self.names("", 1)

    async def check_permissions(self) -> None:
        """It has no users."""

    async def check_writable(self) -> None:
        # It changes nothing, but writes a page and syncs it.
        await self._writer.transact(lambda db: db.pragma("user_version", db.pragma("user_version")))

    async def risks(self) -> list[str]:
        return []  # its settings are ours

    async def aclose(self) -> None:
        await self._reader.aclose()
        await self._writer.aclose()

    async def scrub(self) -> None:
        if await self._reader.transact(deleting.is_unfinished):
            await self._finish_deleting()
        await self._writer.empty_the_wal()

    def place_of(self, name: str) -> str:
        return ""

    async def space(self, name: str) -> Space:
        def space(db: apsw.Connection) -> Space:
            page, disk = db.pragma("page_size"), shutil.disk_usage(self._path)
            own, unused = page * db.pragma("page_count"), page * db.pragma("freelist_count")
            # A quarter of the disk leaves room for two backups beside it.
            return Space(own + disk.free, unused + disk.free, most_for_ids=disk.total // 4)

        return await self._reader.transact(space)

    async def names(self, after: str, limit: int) -> list[str]:
        query = "SELECT name FROM models WHERE name > ? ORDER BY name LIMIT ?"
        after = max(after, deleting.LAST_NAME)
        return await self._reader.transact(
            lambda db: [name for (name,) in db.execute(query, (after, limit))]
        )

    async def create(
        self, name: str, incarnation: str, origin: bytes, spec: bytes, limits: Limits
    ) -> Head:
        def create(db: apsw.Connection) -> Head:
            db.execute(
                f"INSERT INTO models (name, format, incarnation, origin, spec, {', '.join(LIMITS)})"
                f" VALUES (?, ?, ?, ?, ?{', ?' * len(LIMITS)}) ON CONFLICT DO NOTHING",
                (name, FORMAT, incarnation, origin, spec, *limits),
            )
            return StoredModel(db, name).head()

        return await self._writer.transact(create)

    async def head(self, name: str) -> Head:
        return await self._look(name, StoredModel.head)

    async def confirm(self, name: str) -> None:
        """It has no replicas."""

    async def delete(self, name: str, incarnation: str, *, if_blank: bool = False) -> None:
        with suppress(UnknownModel):
            await self._writer.transact(lambda db: deleting.begin(db, name, incarnation, if_blank))
        await self._finish_deleting()

    async def read(self, name: str, cursor: Cursor, page_bytes: int) -> list[Entry]:
        return await self._look(name, lambda model: model.log.read(cursor, page_bytes)[0])

    async def commit(
        self,
        name: str,
        cursor: Cursor,
        writes: Sequence[Remember | Label],
        *,
        token: str,
        max_lag: int,
        if_current: bool,
        even_if_full: bool = False,
    ) -> Commit:
        return await self._change(
            name, lambda model: model.commit(cursor, writes, token, max_lag, if_current)
        )

    async def configure(self, name: str, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        return await self._change(name, lambda model: model.configure(cursor, spec, limits))

    async def tidy(
        self,
        name: str,
        cursor: Cursor,
        *,
        summary: bytes = b"",
        predictions: int = 0,
        within: Footprint = ANY_FOOTPRINT,
        scrubs: bool = False,
    ) -> bool:
        return await self._change(name, lambda m: m.tidy(cursor, summary, predictions, within))

    async def erase(self, name: str, id: str) -> bool:
        return await self._change(name, lambda model: model.ids.erase(id))

    async def review_queue(
        self, name: str, after: int | None, most: int, page_bytes: int, *, backwards: bool = False
    ) -> ReviewPage:
        return await self._look_at_ids(
            name, lambda model: model.ids.review.page(after, most, page_bytes, backwards)
        )

    async def take_back(
        self, name: str, incarnation: str, example: KeptExample, prediction: Remember | None
    ) -> bool:
        return await self._change(name, lambda m: m.take_back(incarnation, example, prediction))

    async def read_shared(self, name: str, part: str) -> Shared:
        return await self._look(name, lambda model: model.read_shared(part))

    async def write_shared(
        self,
        name: str,
        incarnation: str,
        part: str,
        old_version: str,
        new: Shared,
        shifts: Sequence[str] = (),
    ) -> bool:
        return await self._change(
            name, lambda model: model.write_shared(incarnation, part, old_version, new, shifts)
        )

    async def write_chunk(
        self,
        name: str,
        incarnation: str,
        snapshot: Snapshot,
        index: int,
        data: bytes,
        *,
        needs_room: bool = False,
    ) -> bool:
        is_written = await self._change(
            name, lambda model: model.snapshots.write_chunk(incarnation, snapshot, index, data)
        )
        if is_written and index == snapshot.chunks - 1 and not snapshot.replaces:
            # In steps, or every model's labels would wait until the whole log was overwritten.
            await self._writer.in_steps(lambda db: StoredModel(db, name).snapshots.trim_some())
        return is_written

    async def abandon(self, name: str, snapshot: Snapshot) -> None:
        await self._change(name, lambda model: model.snapshots.abandon(snapshot))

    async def read_chunk(self, name: str, snapshot: Snapshot, index: int) -> bytes | None:
        query = (
            "SELECT data FROM chunks JOIN models ON model = key"
            " WHERE name = ? AND chunks.snapshot = ? AND part = ?"
        )
        chunk: bytes | None = await self._reader.transact(
            lambda db: db.execute(query, (name, snapshot.id, index)).get
        )
        return chunk

    async def read_tail(self, name: str, checkpoint: Checkpoint) -> list[Entry]:
        return await self._look(name, lambda model: model.snapshots.read_tail(checkpoint))

    async def replace(self, name: str, head: Head, new: Replacement) -> bool:
        return await self._change(name, lambda model: model.snapshots.replace(head, new))

    async def set_checkpoints(self, name: str, head: Head, new: Sequence[Checkpoint]) -> bool:
        return await self._change(name, lambda model: model.snapshots.set_checkpoints(head, new))

    async def waiting(self, name: str, after: int, page_bytes: int) -> WaitingPage:
        return await self._look_at_ids(name, lambda model: model.ids.waiting(after, page_bytes))

    async def used_ids(self, name: str, incarnation: str, start: bytes) -> UsedPage:
        return await self._look_at_ids(name, lambda model: model.ids.used.page(incarnation, start))

    async def _finish_deleting(self) -> None:
        await self._writer.in_steps(deleting.go_on)
