"""Running a piece of work on one model, as one transaction."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import apsw

from app.store.sqlite.connection import Connection, Result
from app.store.sqlite.stored_model import StoredModel

Work = Callable[[StoredModel], Result]


class _IdsFirst(Exception):
    """Nothing was done, since imported ids have yet to be taken in."""


class Transactions:
    def __init__(self, path: Path) -> None:
        # Apart, so that a read never waits for a write to reach the disk.
        self.reader = Connection(path, "DEFERRED")
        self.writer = Connection(path, "IMMEDIATE")

    async def look(self, name: str, look: Work[Result]) -> Result:
        return await self.reader.transact(lambda db: look(StoredModel(db, name)))

    async def look_at_ids(self, name: str, look: Work[Result]) -> Result:
        return await self._with_all_ids(self.reader, name, look)

    async def change(self, name: str, change: Work[Result]) -> Result:
        def and_save(model: StoredModel) -> Result:
            result = change(model)
            model.save()
            return result

        return await self._with_all_ids(self.writer, name, and_save)

    async def _with_all_ids(self, connection: Connection, name: str, work: Work[Result]) -> Result:
        def attempt(db: apsw.Connection) -> Result:
            if (model := StoredModel(db, name)).row.arriving_pages:
                raise _IdsFirst
            return work(model)

        def take_in(db: apsw.Connection) -> bool:
            if (model := StoredModel(db, name)).row.arriving_pages:
                model.take_in_ids()
                model.save()
            return model.row.arriving_pages > 0

        while True:
            with suppress(_IdsFirst):
                return await connection.transact(attempt)
            await self.writer.in_steps(take_in)
