"""A worker's copy of one model, kept in step with the log."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, NamedTuple, TypeVar

from app.errors import Unavailable, UnknownModel
from app.model.events import OwnEvents
from app.model.model import LabelResult, Model, size_of
from app.store.protocol import (
    ANY_LAG,
    EVICTING,
    Commit,
    Cursor,
    Entry,
    Label,
    Remember,
    StaleCursor,
    Status,
    Store,
)
from app.worker import loading
from app.worker.costs import work_of_stats
from app.worker.loading import PAGE_BYTES, Loader
from app.worker.shared_marker import SharedMarker
from app.worker.threads import offload

logger = logging.getLogger("driftline")

Result = TypeVar("Result")

_MOST_RELOADS = 5


class _Backlog(NamedTuple):
    """Labels that are stored, and still being learned."""

    learning: asyncio.Task[None]
    end: Cursor


class Replica:
    """One `use` or one backlog at a time changes the model, so its work may go to a thread."""

    def __init__(self, name: str, store: Store) -> None:
        self.name = name
        self.model: Model | None = None
        self.predictions = 0  # the model's, as far as this worker knows
        self._loader = Loader(name, store)
        self.damaged_snapshots = self._loader.damaged_snapshots
        self.store = store
        self.marker = SharedMarker(name, store)
        self._lock = asyncio.Lock()
        self._backlog: _Backlog | None = None

    async def use(
        self, work: Callable[[Model], Awaitable[Result]], *, only_labels: bool = False
    ) -> Result:
        """Do work on the copy. If that proves to be off the log, load afresh and do it again.

        Work on `only_labels` reads just the spec until its `commit`, so it starts beside a backlog.
        """
        async with self._lock:
            if not (only_labels and self.model):
                await self._finish_backlog()
            for _ in range(_MOST_RELOADS):
                try:
                    if not self.model:
                        self.model = await self._loader.load()
                        self.predictions = self._loader.predictions
                    return await work(self.model)
                except StaleCursor:
                    self.model = None
                except (UnknownModel, asyncio.CancelledError):
                    self.model = None  # a cancelled caller may have left a thread at work on it
                    raise
            raise Unavailable(f"The log of '{self.name}' keeps moving from under this worker.")

    async def load(self) -> None:
        if not self.model:
            await self.use(self.catch_up)

    async def read(self, reader: Callable[[Model], Result], *, quick: bool = False) -> Result:
        """Look at the model with every event applied that was stored before now.

        A `quick` reader takes the stats at most. Any other is taken to pass over the weights.
        """

        async def when_current(model: Model) -> Result:
            await self.catch_up(model)
            return await offload(work_of_stats(model) if quick else model.nbytes, reader, model)

        return await self.use(when_current)

    async def catch_up(self, model: Model) -> None:
        while True:
            entries = await self.store.read(self.name, model.cursor, PAGE_BYTES)
            await self._apply(model, entries)
            if size_of(entries) < PAGE_BYTES:
                return

    async def catch_up_to(self, model: Model, cursor: Cursor) -> None:
        while (lag := cursor.position - model.cursor.position) > 0:
            if not (entries := await self.store.read(self.name, model.cursor, PAGE_BYTES)):
                break
            await self._apply(model, entries[:lag])
        if model.cursor != cursor:
            raise StaleCursor

    async def commit(
        self,
        model: Model,
        writes: Sequence[Remember | Label],
        *,
        caught_up: bool,
        even_if_full: bool,
    ) -> Commit:
        """Store the writes, and fetch the entries that the copy lacks for `take_in`.

        Unless the copy has just `caught_up`, it may lack acknowledged labels. Predictions are then
        stored only if it lacks none, and if it lacks many it only catches up, with no outcomes.
        """
        commit = Commit([], [])
        try:
            if writes:
                commit = await self.store.commit(
                    self.name,
                    self._backlog.end if self._backlog else model.cursor,
                    writes,
                    token=secrets.token_urlsafe(12),
                    max_lag=ANY_LAG if caught_up else PAGE_BYTES,
                    if_current=not caught_up,
                    even_if_full=even_if_full,
                )
                self._count_predictions(commit)
        finally:
            await self._finish_backlog()
        if self.model is not model:  # not `StaleCursor`, which would store the writes again
            raise RuntimeError(f"Learning the earlier labels of '{self.name}' failed.")
        return commit

    async def take_in(self, model: Model, commit: Commit, own: OwnEvents) -> dict[int, LabelResult]:
        results = await self._apply(model, commit.entries, own)
        if not commit.outcomes:  # nothing was written, so the entries need not be all
            await self.catch_up(model)
        return results

    def leave_backlog(
        self, model: Model, commit: Commit, learning: Coroutine[Any, Any, None]
    ) -> None:
        """Let `learning` take in a commit of labels alone, after the present `use` has ended."""
        last = commit.entries[-1]
        end = Cursor(model.cursor.incarnation, last.position, last.chain)
        self._backlog = _Backlog(asyncio.create_task(learning), end)

    def _count_predictions(self, commit: Commit) -> None:
        """The store's count has those of other workers, but gets the unremembered ones late."""
        self.predictions = max(
            self.predictions + commit.count_of(Status.REMEMBERED), commit.predictions
        )

    async def _finish_backlog(self) -> None:
        if self._backlog:
            await asyncio.wait([self._backlog.learning])  # which a cancelled caller leaves running
            if self._backlog.learning.cancelled():  # its thread may still be at work on the model
                self.model = None
            self._backlog = None

    async def _apply(
        self, model: Model, entries: Sequence[Entry], own: OwnEvents | None = None
    ) -> dict[int, LabelResult]:
        try:
            results = await loading.apply(model, entries, own)
        except Exception:
            self.model = None  # it may be half changed
            raise
        for cause in [entry.prediction.decode() for entry in entries if entry.event == EVICTING]:
            way_out = "Give the store more room" if cause == "room" else f"Raise its {cause}"
            logger.warning(
                "'%s' drops waiting predictions before their time. %s.", self.name, way_out
            )
        return results
