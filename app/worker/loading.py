"""Making a model of its snapshot and its log, and migrating one of an older format."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import groupby
from typing import cast

from app.errors import DamagedData, Unfilled
from app.limits import MIB
from app.model import migrations
from app.model.events import Change, OwnEvents
from app.model.lineage import Lineage
from app.model.model import LabelResult, Model, size_of
from app.model.records import Origin, decode_record
from app.store.protocol import Cursor, Entry, Head, StaleCursor, Store
from app.worker import heads, snapshots
from app.worker.costs import work_on
from app.worker.precompiling import precompile_for
from app.worker.retries import retry_while_saving
from app.worker.threads import offload

logger = logging.getLogger("driftline")

PAGE_BYTES = MIB


async def apply(
    model: Model, entries: Sequence[Entry], own: OwnEvents | None = None
) -> dict[int, LabelResult]:
    """If this fails, the model may be half changed."""
    if not entries:
        return {}
    size = size_of(entries)
    own_bytes = sum([len(entry.event) for entry in entries if entry.position in own]) if own else 0
    events = await offload(size - own_bytes, model.decode, entries, own)
    specs = [event.spec for event in events if isinstance(event, Change)]
    for spec in specs:
        await precompile_for(spec)
    if specs or model.has_long_rounds:  # a lower cap passes over the weights
        return await asyncio.to_thread(model.apply, entries, events)
    return await offload(work_on(model, size), model.apply, entries, events)


async def _apply_older(model: Model, entries: Sequence[Entry]) -> None:
    """As the release that wrote them would have, so that the model's answers stay the same."""
    for kind, run in groupby(await offload(size_of(entries), model.decode, entries), type):
        events = list(run)
        for change in cast(list[Change], events) if kind is Change else ():
            await precompile_for(change.spec)
        for classifier in model.contenders:
            classifier.weigh_rows_by_class()
        await asyncio.to_thread(model.apply_events, events)
    if entries:
        model.apply(entries, [])


def _migrated(model: Model, head: Head) -> Model:
    saved = model.save()
    has_tail = model.cursor.position > (head.snapshots[0].position if head.snapshots else 0)
    migrations.finish(saved.parts, saved.spec.json, head.spec[0], has_learned_log=has_tail)
    saved.lineage = Lineage().moved() if model.cursor.position else Lineage()
    model = Model.restored(saved, model.cursor)
    model.configure(heads.migrated(model.spec, head))
    return model


class Loader:
    def __init__(self, name: str, store: Store) -> None:
        self.damaged_snapshots: set[str] = set()
        self.predictions = 0  # the store's count of them at the last load
        self._name = name
        self._store = store

    async def load(self) -> Model:
        head = await self._store.head(self._name)
        self.predictions = head.counts.predictions
        if heads.is_of_older_format(head):
            return await retry_while_saving(self._name, self._migrate)
        return await self._as_stored(head)

    async def _migrate(self) -> Model | None:
        """No older release's update is kept, so its log is learned now and never replayed."""
        store, name = self._store, self._name
        # This first write shuts older servers out.
        await store.tidy(name, (await store.head(name)).cursor)
        head = await store.head(name)
        if not heads.is_of_older_format(head):  # another worker has been quicker
            return await self._as_stored(head)
        if head.saving:
            return None
        model = await self._as_stored(head)
        model = await asyncio.to_thread(_migrated, model, head)
        at_end = head._replace(cursor=model.cursor)
        if not await snapshots.replace_with(store, name, at_end, model, continues=True):
            return None
        model = await self._as_stored(await store.head(name))
        saved = await offload(model.nbytes, model.save)
        await snapshots.write(store, name, saved, model.cursor, model.nbytes)  # for a fallback
        return model

    async def _as_stored(self, head: Head) -> Model:
        """From the latest snapshot that can be read, or else from the start of the log."""
        store, name, is_older = self._store, self._name, heads.is_of_older_format(head)
        for snapshot in head.snapshots:
            try:
                model = await snapshots.read(
                    store, name, head.cursor.incarnation, snapshot, log_follows=is_older
                )
                break
            except DamagedData as error:
                if (await store.head(name)).snapshots != head.snapshots:
                    raise StaleCursor from None
                self.damaged_snapshots.add(snapshot.id)
                logger.error("Passed over a snapshot of '%s': %s", name, error)
        else:
            model = await self._blank(head)
        learn = _apply_older if is_older else apply
        while True:
            await learn(model, entries := await store.read(name, model.cursor, PAGE_BYTES))
            if size_of(entries) < PAGE_BYTES:
                return model

    async def _blank(self, head: Head) -> Model:
        if len(head.snapshots) > 1 or any(snapshot.replaces for snapshot in head.snapshots):
            raise DamagedData(  # and the start of the log is gone
                f"The snapshots of '{self._name}' are damaged. Roll it back to a checkpoint, or "
                "import an export."
            )
        origin = decode_record(head.origin, Origin)
        if not origin.starts_blank:
            raise Unfilled(
                f"'{self._name}' is still being copied or imported. If that request failed, send "
                "it again, or delete the model."
            )
        await precompile_for(spec := origin.spec.parse())
        model = Model(spec, Cursor(head.cursor.incarnation))
        if model.has_long_rounds:  # it builds its arrays on first use
            await asyncio.to_thread(lambda: model.nbytes)
        return model
