"""The Archive protocol on SQLite."""

from collections.abc import Sequence

from app.store.archive import ExamplePage, KeptExample
from app.store.cursor import Cursor
from app.store.sqlite.transactions import Transactions
from app.store.used_ids import digest


class SqliteArchive:
    def __init__(self, transactions: Transactions) -> None:
        self._look, self._change = transactions.look, transactions.change

    async def page(
        self, name: str, after: int, most: int, page_bytes: int, *, withdrawn: bool = False
    ) -> ExamplePage:
        return await self._look(name, lambda m: m.examples.page(after, most, page_bytes, withdrawn))

    async def latest(self, name: str, before: int, most: int, page_bytes: int) -> ExamplePage:
        return await self._look(name, lambda m: m.examples.latest(before, most, page_bytes))

    async def find(self, name: str, ids: Sequence[str]) -> list[KeptExample | None]:
        return await self._look(name, lambda m: [m.examples.find(digest(id)) for id in ids])

    async def withdraw(self, name: str, incarnation: str, examples: Sequence[KeptExample]) -> int:
        keys = {example.key for example in examples}
        return await self._change(name, lambda model: model.withdraw(incarnation, keys))

    async def purge(self, name: str, cursor: Cursor, examples: Sequence[KeptExample]) -> bool:
        return await self._change(name, lambda model: model.examples.purge(cursor, examples))

    async def claim_rebuild(self, name: str, holder: str, progress: bytes, seconds: float) -> bool:
        return await self._change(
            name, lambda model: model.examples.claim_rebuild(holder, progress, seconds)
        )
