"""The Store protocol on one SQLite file."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import apsw

from app.errors import UnknownModel
from app.store.protocol import (
    FORMAT,
    Checkpoint,
    Commit,
    Counts,
    Cursor,
    Entry,
    Head,
    Label,
    Limits,
    Remember,
    Snapshot,
    UsedId,
    Waiting,
)
from app.store.sqlite.connection import Connection, Result
from app.store.sqlite.stored_model import StoredModel


class SqliteStore:
    def __init__(self, path: Path) -> None:
        # Apart, so that a read never waits for a write to reach the disk.
        self._reader = Connection(path, "DEFERRED")
        self._writer = Connection(path, "IMMEDIATE")

    async def ping(self) -> None:
        self._writer.breaker.check()
        await self.names("", 1)

    async def risks(self) -> list[str]:
        return []  # its settings are ours

    async def aclose(self) -> None:
        await self._reader.aclose()
        await self._writer.aclose()

    async def names(self, after: str, limit: int) -> list[str]:
        query = "SELECT name FROM models WHERE name > ? ORDER BY name LIMIT ?"
        return await self._reader.transact(
            lambda db: [name for (name,) in db.execute(query, (after, limit))]
        )

    async def create(
        self, name: str, incarnation: str, origin: bytes, spec: bytes, limits: Limits
    ) -> Head:
        def create(db: apsw.Connection) -> Head:
            db.execute(
                "INSERT INTO models (name, format, incarnation, origin, spec,"
                " ttl, max_pending, max_pending_bytes, max_labelled, logs_expiry)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (name, FORMAT, incarnation, origin, spec, *limits),
            )
            return StoredModel(db, name).head()

        return await self._writer.transact(create)

    async def head(self, name: str) -> Head:
        return await self._look(name, StoredModel.head)

    async def confirm(self, name: str) -> None:
        """It has no replicas."""

    async def delete(self, name: str, incarnation: str) -> None:
        with suppress(UnknownModel):
            await self._change(name, lambda model: model.delete(incarnation))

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
    ) -> Commit:
        return await self._change(
            name, lambda model: model.commit(cursor, writes, token, max_lag, if_current)
        )

    async def configure(self, name: str, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        return await self._change(name, lambda model: model.configure(cursor, spec, limits))

    async def tidy(
        self, name: str, cursor: Cursor, *, summary: bytes = b"", predictions: int = 0
    ) -> bool:
        return await self._change(name, lambda model: model.tidy(cursor, summary, predictions))

    async def erase(self, name: str, id: str) -> bool:
        return await self._change(name, lambda model: model.ids.erase(id))

    async def write_chunk(
        self, name: str, incarnation: str, snapshot: Snapshot, index: int, data: bytes
    ) -> bool:
        return await self._change(
            name, lambda model: model.snapshots.write_chunk(incarnation, snapshot, index, data)
        )

    async def read_chunk(self, name: str, snapshot: Snapshot, index: int) -> bytes | None:
        query = (
            "SELECT data FROM chunks JOIN models ON model = key"
            " WHERE name = ? AND chunks.snapshot = ? AND part = ?"
        )
        chunk: bytes | None = await self._reader.transact(
            lambda db: db.execute(query, (name, snapshot.id, index)).get
        )
        return chunk

    async def replace(
        self, name: str, cursor: Cursor, snapshot: Snapshot, spec: bytes, limits: Limits
    ) -> bool:
        return await self._change(
            name, lambda model: model.snapshots.replace(cursor, snapshot, spec, limits)
        )

    async def set_checkpoints(self, name: str, head: Head, new: Sequence[Checkpoint]) -> bool:
        return await self._change(name, lambda model: model.snapshots.set_checkpoints(head, new))

    async def waiting(self, name: str, after: int, page_bytes: int) -> list[Waiting]:
        return await self._look(name, lambda model: model.ids.waiting(after, page_bytes))

    async def used_ids(self, name: str, skip: int, limit: int) -> list[UsedId]:
        return await self._look(name, lambda model: model.ids.used(skip, limit))

    async def adopt(
        self,
        name: str,
        incarnation: str,
        waiting: Sequence[Waiting],
        used: Sequence[UsedId],
        counts: Counts,
    ) -> None:
        await self._change(name, lambda model: model.ids.adopt(incarnation, waiting, used, counts))

    async def _look(self, name: str, look: Callable[[StoredModel], Result]) -> Result:
        return await self._reader.transact(lambda db: look(StoredModel(db, name)))

    async def _change(self, name: str, change: Callable[[StoredModel], Result]) -> Result:
        def work(db: apsw.Connection) -> Result:
            model = StoredModel(db, name)
            result = change(model)
            model.row.save()
            return result

        return await self._writer.transact(work)
