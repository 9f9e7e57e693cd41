"""Reading a model's state and its ids as of one moment, while the model keeps serving.

Nothing is locked in the store. Waiting predictions are read first, and the read of their last page
defines the moment. Used ids are read afterwards, and their serial numbers show which of them
existed at that moment. A held label is read with its prediction, in the order of when it was set.
"""

import asyncio
from contextlib import suppress

import msgspec
import numpy as np

from app import limits
from app.errors import DamagedData
from app.limits import MIB
from app.model.model import Model
from app.model.records import Labelled, SavedState, Served, decode_record, encode_record
from app.store import id_pages, used_ids
from app.store.protocol import (
    NO_LIMIT,
    QUEUED_BYTES,
    Counts,
    Footprint,
    HeldLabel,
    Moment,
    StaleCursor,
    Store,
    Waiting,
)
from app.worker.cached_model import CachedModel
from app.worker.snapshots import PagedIds

USED_ID = np.dtype([("digest", used_ids.RECORD["digest"]), ("label", ">u2")])


class Ids(msgspec.Struct):
    counts: Counts
    waiting: list[tuple[str, int, Served]]  # (id, time, prediction), the oldest first
    used: bytes  # USED_ID records, the newest first
    held: dict[str, Labelled] = {}  # by the id of a waiting prediction

    def paged(self) -> PagedIds:
        used = np.frombuffer(self.used, USED_ID)
        held = {id: HeldLabel(event.label, encode_record(event)) for id, event in self.held.items()}
        waiting = [
            Waiting(id, at, encode_record(served), held.get(id), served.is_for_review)
            for id, at, served in self.waiting
        ]
        id_bytes = sum(len(item.id.encode()) for item in waiting)
        prediction_bytes = sum(len(item.prediction) for item in waiting)
        prediction_bytes += sum(label.nbytes(id) for id, label in held.items())
        prediction_bytes += sum(QUEUED_BYTES + len(w.id.encode()) for w in waiting if w.for_review)
        footprint = Footprint.of(len(waiting), id_bytes, prediction_bytes, len(used))
        # The store takes an imported used id to be learned already, so leave out the held ones.
        learned = used_ids.without(used, list(held))
        pages = [*id_pages.of_used(learned), *id_pages.of_waiting(waiting)]
        return PagedIds(pages, len(used), self.counts, footprint)


async def with_state(store: Store, cached: CachedModel) -> tuple[SavedState, Ids]:
    """Return the model's state and its ids, both as of one moment.

    Raises `StaleCursor` if the model is replaced or reconfigured meanwhile, if an example is
    withdrawn, or if a prediction with a held label is erased.
    """
    name, replica = cached.name, cached.replica
    waiting = _WaitingSoFar(store, name)

    async def at_one_moment(model: Model) -> tuple[SavedState, Moment]:
        await replica.catch_up(model)
        moment = await waiting.read_on()
        await replica.catch_up_to(model, moment.cursor)
        return await asyncio.to_thread(model.save), moment

    await replica.read(lambda _: None, quick=True)  # loading migrates a model of an older format
    withdrawn = (await store.head(name)).archive.ever_withdrawn
    first = await waiting.read_on()  # read the bulk first, without blocking the model
    state, moment = await replica.use(at_one_moment)
    pages = [await store.used_ids(name, moment.cursor.incarnation, b"")]
    while pages[-1].next:
        pages.append(await store.used_ids(name, moment.cursor.incarnation, pages[-1].next))
    last = (await store.waiting(name, NO_LIMIT, 1)).moment
    if len({(seen.cursor.incarnation, seen.spec_position) for seen in (first, moment, last)}) > 1:
        raise StaleCursor
    if (await store.head(name)).archive.ever_withdrawn != withdrawn:
        raise StaleCursor  # taking a label back frees its id, which the moment may have had as used
    records = [page.records for page in pages]
    return state, await asyncio.to_thread(_as_of, moment, waiting.by_id, records)


class _WaitingSoFar:
    def __init__(self, store: Store, name: str) -> None:
        self.by_id: dict[str, Waiting] = {}
        self._store = store
        self._name = name
        self._until = self._nbytes = 0

    async def read_on(self) -> Moment:
        while True:
            page = await self._store.waiting(self._name, self._until, MIB)
            for item in page.waiting:
                earlier, self.by_id[item.id] = self.by_id.get(item.id), item
                self._nbytes += item.nbytes - (earlier.nbytes if earlier else 0)
            self._until = page.reached
            check_size(self._nbytes)
            if page.is_last:
                return page.moment


def check_size(nbytes: int) -> None:
    limits.check(nbytes, limits.EXPORT_BYTES, "bytes in an export, which ids=false may shorten")


def _as_of(moment: Moment, seen: dict[str, Waiting], records: list[bytes]) -> Ids:
    """Build the ids as of `moment`, without predictions that were labelled or expired by then."""
    used = used_ids.as_of(b"".join(records), moment.last_serial)
    recent = [item for item in seen.values() if item.since >= moment.oldest_waiting]
    if sum(item.held is not None for item in recent) != moment.counts.held:
        raise StaleCursor  # a held label matured early, so the file would have it twice
    is_labelled = used_ids.has(used, [item.id for item in recent])
    waiting, held = [], {}
    for (id, since, prediction, label, _), is_used in zip(recent, is_labelled, strict=True):
        if label or not is_used:
            with suppress(DamagedData):  # a damaged prediction is of no use to the importer
                served = decode_record(prediction, Served)
                if label:
                    held[id] = decode_record(label.event, Labelled)
                waiting.append((id, since, served))
    waiting.sort(key=lambda item: item[1])
    return Ids(moment.counts, waiting, used[["digest", "label"]].astype(USED_ID).tobytes(), held)
