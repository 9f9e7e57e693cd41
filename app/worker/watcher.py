"""A worker's sample of one model's predictions, on its way to the watch that all workers share."""

import asyncio
import logging
import time
from collections.abc import Sequence

from app.errors import NewerFormat, ServiceError, UnknownModel
from app.model.watching.sampler import Sampler
from app.model.watching.tally import BLOCK_SIZE, Tally
from app.model.watching.watch import CurrentShifts, Watch
from app.schemas.items import PredictItem
from app.schemas.replies import Prediction, Shift
from app.store.protocol import StaleCursor, Store
from app.worker import sharing
from app.worker.replica import Replica
from app.worker.threads import offload

logger = logging.getLogger("driftline")

_PART = "watch"  # a release that changes the layout of its arrays must take another name

# A hand-over costs as much as a few predictions, so it waits until the samples times the flushes
# that they have seen come to this.
_WORTH_A_WRITE = 3 * BLOCK_SIZE


class Watcher:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._sampler = Sampler()
        self._incarnation = ""  # of the model that answered the samples
        self._flushes = 0
        self._handing_over = asyncio.Lock()

    @property
    def has_samples(self) -> bool:
        return len(self._sampler) > 0

    @property
    def nbytes(self) -> int:
        return self._sampler.nbytes

    def note(
        self, items: Sequence[PredictItem], answers: Sequence[Prediction | ServiceError]
    ) -> None:
        """It only keeps a sample, and leaves the work to a flush."""
        try:
            if model := self._replica.model:
                if model.cursor.incarnation != self._incarnation:
                    self._incarnation = model.cursor.incarnation
                    self._sampler.take()
                self._sampler.note(items, answers, _now)
        except Exception as error:
            self._complain(error)

    def hurry(self) -> bool:
        """Hand over at the next flush, however few the samples are. Return whether that is news."""
        is_news = self.has_samples and self._flushes < _WORTH_A_WRITE
        if is_news:
            self._flushes = _WORTH_A_WRITE
        return is_news

    async def flush(self) -> None:
        self._flushes += self.has_samples
        if len(self._sampler) * self._flushes >= _WORTH_A_WRITE:
            await self._hand_over()

    async def catch_up(self) -> None:
        """For a reader of the stats or events, who may just have sent what shows a shift."""
        if len(self._sampler) >= BLOCK_SIZE or self._handing_over.locked():
            await self._hand_over()

    async def _hand_over(self) -> None:
        """Samples that cannot be handed over are dropped, since others will follow."""
        async with self._handing_over:
            try:
                await self._fold()
            except (UnknownModel, StaleCursor):
                pass
            except Exception as error:
                self._complain(error)

    def _complain(self, error: Exception) -> None:
        trace = None if isinstance(error, ServiceError) else error
        logger.warning("Watching '%s' failed: %s", self._replica.name, error, exc_info=trace)

    async def _fold(self) -> None:
        replica, incarnation, nbytes = self._replica, self._incarnation, self.nbytes
        samples, self._flushes = self._sampler.take(), 0
        if samples:
            tally = await replica.use(lambda model: offload(nbytes, Tally, model, samples))
            await sharing.update(
                replica.store,
                replica.name,
                incarnation,
                _PART,
                Watch,
                lambda watch: watch.fold(tally, _now()),
            )


async def current_shifts(store: Store, name: str) -> list[Shift]:
    try:
        return (await sharing.read(store, name, _PART, CurrentShifts)).shifts
    except NewerFormat:  # during an upgrade, which must not take the other stats away
        return []


def _now() -> int:
    return time.time_ns() // 1000
