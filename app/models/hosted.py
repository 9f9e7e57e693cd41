"""One model as this worker hosts it: its copy, its queue, and the chores that it owes the store."""

import asyncio
from collections import Counter

import msgspec

from app.models import snapshots
from app.models.commit_queue import CommitQueue
from app.models.model import Model
from app.models.records import SavedState, seal
from app.models.replica import Replica
from app.store.protocol import Cursor, Head, Store


class Hosted:
    def __init__(self, name: str, store: Store) -> None:
        self.name = name
        self.replica = Replica(name, store)
        self.queue = CommitQueue(self.replica)
        self.users = 0
        self._store = store
        self._summarised_at: Cursor | None = None
        # Predictions that were not remembered wrote nothing, so they are counted here for a
        # while, by incarnation.
        self._uncounted = Counter[str]()
        self._counting = asyncio.Lock()

    @property
    def nbytes(self) -> int:
        return self.replica.model.nbytes if self.replica.model else 0

    @property
    def has_chores(self) -> bool:
        model = self.replica.model
        return model is not None and (bool(self._uncounted) or model.cursor != self._summarised_at)

    def count_unremembered(self, predictions: int) -> None:
        if predictions and self.replica.model:
            self._uncounted[self.replica.model.cursor.incarnation] += predictions

    async def head(self) -> Head:
        """The store's, with this worker's own predictions all counted."""
        async with self._counting:
            head = await self._store.head(self.name)
            predictions = head.counts.predictions + self._uncounted[head.cursor.incarnation]
        return head._replace(counts=head.counts._replace(predictions=predictions))

    async def do_chores(self, *, closing: bool = False) -> None:
        """Leave the store a summary, the count of predictions and, if one is due, a snapshot."""
        model, cursor, summary = await self.replica.read(self._summarise, quick=True)
        async with self._counting:
            predictions = self._uncounted[cursor.incarnation]
            self._uncounted.clear()
            await self._store.tidy(self.name, cursor, summary=summary, predictions=predictions)
        if snapshots.is_due(model, await self._store.head(self.name), closing=closing):
            await snapshots.write(self._store, self.name, *await self.replica.read(_capture))
        self._summarised_at = cursor

    def _summarise(self, model: Model) -> tuple[Model, Cursor, bytes]:
        return model, model.cursor, seal(msgspec.json.encode(model.stats(self.name)))


def _capture(model: Model) -> tuple[SavedState, Cursor, int]:
    return model.save(), model.cursor, model.nbytes
