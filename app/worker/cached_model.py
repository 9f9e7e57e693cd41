"""A model in a worker's cache, with its replica, its commit queue and its unflushed counts."""

import asyncio
from collections import Counter

import msgspec

from app.model.lineage import Need
from app.model.model import Model
from app.model.records import SavedState, encode_record
from app.model.stats import stats_of
from app.store.protocol import Cursor, Head, Store
from app.worker import snapshots
from app.worker.commit_queue import CommitQueue
from app.worker.parts import SmallCalls
from app.worker.replica import Replica
from app.worker.watcher import Watcher


class CachedModel:
    def __init__(self, name: str, store: Store, small_calls: SmallCalls) -> None:
        self.name = name
        self.replica = Replica(name, store)
        self.queue = CommitQueue(self.replica, small_calls)
        self.watcher = Watcher(self.replica)
        self.users = 0
        self.unmet_need: tuple[Need, bool] | None = None  # as `rebuilding.scheduling` last saw it
        self.rests_until = 0.0  # after a rebuild, on the monotonic clock
        self._store = store
        self._summarised_at: Cursor | None = None
        self._was_quiet = False
        # Predictions with "remember": false write nothing to the store, so they are counted here
        # until the next flush. The key is the incarnation, in case the model is created again.
        self._uncounted = Counter[str]()
        self._counting = asyncio.Lock()

    @property
    def nbytes(self) -> int:
        return self.replica.model.nbytes + self.watcher.nbytes if self.replica.model else 0

    @property
    def has_uncounted_predictions(self) -> bool:
        return bool(self._uncounted)

    @property
    def needs_flush(self) -> bool:
        model = self.replica.model
        if model is None:
            return False
        is_settled = model.cursor == self._summarised_at and self._was_quiet
        has_unshared = self.replica.marker.has_unshared or self.watcher.has_samples
        return self.has_uncounted_predictions or has_unshared or not is_settled

    def count_unremembered(self, predictions: int) -> None:
        if predictions and self.replica.model:
            self._uncounted[self.replica.model.cursor.incarnation] += predictions
            self.replica.predictions += predictions

    async def head(self) -> Head:
        """Return the store's head, adding the predictions that this worker has not yet flushed."""
        async with self._counting:
            head = await self._store.head(self.name)
            predictions = head.counts.predictions + self._uncounted[head.cursor.incarnation]
        return head._replace(counts=head.counts._replace(predictions=predictions))

    async def flush(self, *, closing: bool = False) -> None:
        """Write the stats, the count of predictions and, if due, their sample and a snapshot."""
        if closing:
            self.watcher.hurry()
        await self.watcher.flush()
        model, cursor, summary = await self.replica.read(self._summarise, quick=True)
        quiet = cursor == self._summarised_at
        if self._uncounted or not quiet:
            async with self._counting:
                counted = self._uncounted.copy()
                predictions = counted[cursor.incarnation]
                await self._store.tidy(self.name, cursor, summary=summary, predictions=predictions)
                self._uncounted -= counted
        await self.replica.marker.share()
        await self._snapshot_if_due(model, quiet=quiet or closing, closing=closing)
        self._summarised_at, self._was_quiet = cursor, quiet

    async def write_snapshot(self) -> None:
        await snapshots.write(self._store, self.name, *await self.replica.read(_capture))

    def has_sound_snapshot(self, head: Head) -> bool:
        return bool(head.snapshots) and head.snapshots[0].id not in self.replica.damaged_snapshots

    async def head_with_snapshot(self, revision: int) -> Head | None:
        """Return a head whose latest snapshot includes `revision`, writing one if needed.

        Return None if another writer is in the way.
        """

        def has_it(head: Head) -> bool:
            least = min(revision, head.cursor.position)
            return self.has_sound_snapshot(head) and head.snapshots[0].position >= least

        head = await self._store.head(self.name)
        if not (has_it(head) or head.saving):
            await self.write_snapshot()
            head = await self._store.head(self.name)
        return head if has_it(head) else None

    async def _snapshot_if_due(self, model: Model, *, quiet: bool, closing: bool) -> None:
        for _ in range(2 if quiet else 1):  # the second replaces the fallback, and trims the log
            head = await self._store.head(self.name)
            if head.saving or head.cursor.incarnation != model.cursor.incarnation:
                return
            damaged = any(kept.id in self.replica.damaged_snapshots for kept in head.snapshots)
            if not (damaged or snapshots.is_due(model, head, quiet=quiet, closing=closing)):
                return
            await self.write_snapshot()
            closing = False

    def _summarise(self, model: Model) -> tuple[Model, Cursor, bytes]:
        return model, model.cursor, encode_record(msgspec.json.encode(stats_of(model, self.name)))


def _capture(model: Model) -> tuple[SavedState, Cursor, int]:
    return model.save(), model.cursor, model.nbytes
