"""Sharing the store's room between the models' ids and examples, with a reserve for labels.

Waiting predictions, used ids and examples have a budget, which is a share of the room that weights,
logs and other programs leave. Each model makes a claim on it for each of the three. When the budget
is exceeded, the largest claims are cut to one common level (max-min fairness), so a model never
loses an id to a model that has more.

Examples are cut in the same way, and before any id, since an evicted prediction can lose its label.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import le

from app.errors import (
    DamagedData,
    NewerFormat,
    ServiceError,
    StoreFull,
    StoreUnavailable,
    UnknownModel,
)
from app.store import background
from app.store.protocol import USED_ID_BYTES, Footprint, Head, Space, Store
from app.store.used_ids import CERTAIN_SHARE
from app.worker.snapshots import overdue_log_bytes

logger = logging.getLogger("driftline")

# These three are shares of the store's capacity.
_RESERVE = 0.02  # only labels may use this last part
_SHORT = 0.15  # with less than this free, a prediction waits for a cut that is under way
_LEAST_CHANGE = 0.005  # free room must change by this much before all models are scanned again

_SHARE_FOR_IDS = 0.75  # of the room that everything else leaves
_SHARE_FOR_EXAMPLES = 0.1  # of the budget, which ids cannot take from them
_CUT_TO = 0.95  # of the budget, so that the next cut is not due at once
_FEWEST_USED_IDS = 200_000  # a cut leaves each model certain of at least this many
_LIKELY_WORKERS = 16  # a worker measures again after filling one such part of the free room
_LOOK_EVERY_SECONDS, _LOG_EVERY_SECONDS = 1, 3600
_HEADS_AT_ONCE = 20


@dataclass
class _Place:
    """What this worker knows of the room in one Redis primary, or in the SQLite file."""

    space: Space = field(default_factory=lambda: Space(0, 0))
    credit: float = 0  # bytes of predictions that may be stored before measuring again
    looked_at: float = -math.inf
    logged_at: float = -math.inf
    steady: tuple[float, float] = (0, 0)  # while the free bytes are between these, no cut is due
    cutting: asyncio.Task[None] | None = None

    def has_free(self, share: float) -> bool:
        return self.space.free >= share * self.space.capacity

    async def wait_for_cut(self) -> None:
        if self.cutting:
            await asyncio.wait([self.cutting])


class Quotas:
    def __init__(self, store: Store, after_cut: Callable[[str, Head], Awaitable[None]]) -> None:
        self._store = store
        self._after_cut = after_cut
        self._untrimmable: set[str] = set()  # models that failed to load
        self._places = defaultdict[str, _Place](_Place)

    async def admit(self, name: str, nbytes: int) -> None:
        """Account for predictions that are about to be stored, or raise `StoreFull`."""
        place = self._place_of(name)
        place.credit -= nbytes
        if place.credit >= 0:
            return
        await self._look(name)
        if not place.has_free(_SHORT):
            await place.wait_for_cut()
        if not place.has_free(_RESERVE):
            raise StoreFull(
                "The store is nearly full, and keeps the rest for labels. Nothing was stored. "
                'Give it more room, or delete a model or some checkpoints; "remember": false works.'
            )
        place.credit -= nbytes

    async def check_fits(self, name: str, nbytes: int, what: str) -> None:
        await self.make(name)
        capacity, free, _ = self._place_of(name).space
        if nbytes > (spare := max(free - _RESERVE * capacity, 0)):
            raise StoreFull(
                f"{what} needs {nbytes / 1e6:,.1f} MB, and the store has room for "
                f"{spare / 1e6:,.1f}. Nothing was stored."
            )

    async def make(self, name: str) -> bool:
        """Make room now if the budget is exceeded, and return whether any room is then free."""
        place = await self._look(name)
        await place.wait_for_cut()
        return place.space.free > 0

    async def watch(self, name: str) -> None:
        """Measure the room periodically, since labels, models and other programs fill it too."""
        if time.monotonic() - self._place_of(name).looked_at >= _LOOK_EVERY_SECONDS:
            await self._look(name)

    async def aclose(self) -> None:
        for place in list(self._places.values()):
            if place.cutting:
                await background.stop(place.cutting)

    def _place_of(self, name: str) -> _Place:
        return self._places[self._store.place_of(name)]

    async def _measure(self, name: str, place: _Place) -> Space:
        place.space = capacity, free, _ = await self._store.space(name)
        place.credit = (free - _RESERVE * capacity) / _LIKELY_WORKERS
        place.looked_at = time.monotonic()
        return place.space

    async def _look(self, name: str) -> _Place:
        place = self._place_of(name)
        capacity, free, most_for_ids = await self._measure(name, place)
        may_be_past_share = capacity - free > min(_SHARE_FOR_IDS * capacity, most_for_ids)
        is_steady = place.steady[0] < free < place.steady[1]
        if may_be_past_share and not is_steady and not place.cutting:
            place.cutting = background.start(self._cut_if_due(name, place))
        return place

    async def _cut_if_due(self, name: str, place: _Place) -> None:
        try:
            heads = await self._heads_beside(name)
            claims = [self._claims_of(*model) for model in heads.items()]
            kept = sum(map(sum, claims))
            # Measure after reading the heads, or another worker's cut in between would be repeated.
            budget = _budget(await self._measure(name, place), kept)
            if kept > budget:
                kept = int(_CUT_TO * budget)
                await self._cut(heads, _fair_share(claims, kept), place)
            capacity, free, _ = await self._measure(name, place)
            slack = max(budget - kept, _LEAST_CHANGE * capacity, 1)
            place.steady = free - slack, free + slack
        except ServiceError as error:
            logger.warning("Making room in the store is put off: %s", error)
        finally:
            place.cutting = None

    def _claims_of(self, name: str, head: Head) -> Footprint:
        """Return the bytes that a model claims, counting its overdue log with its predictions.

        Under `on_expiry`, an evicted prediction moves to the log, and frees its room only when the
        log is trimmed.
        """
        on_its_way = 0 if name in self._untrimmable else overdue_log_bytes(head)
        return head.footprint._replace(waiting=head.footprint.waiting + on_its_way)

    async def _heads_beside(self, name: str) -> dict[str, Head]:
        async def add(other: str) -> None:
            with suppress(UnknownModel, NewerFormat, DamagedData):
                heads[other] = await store.head(other)

        store, heads, after = self._store, dict[str, Head](), ""
        while names := await store.names(after, _HEADS_AT_ONCE):
            beside = (other for other in names if store.place_of(other) == store.place_of(name))
            await asyncio.gather(*map(add, beside))
            after = names[-1]
        return heads

    async def _cut(self, heads: dict[str, Head], within: Footprint, place: _Place) -> None:
        for name, head in heads.items():
            if all(map(le, self._claims_of(name, head), within)):
                continue
            if time.monotonic() - place.logged_at >= _LOG_EVERY_SECONDS:
                place.logged_at = time.monotonic()
                logger.warning(
                    "The store is short of room. Each model, '%s' first, now keeps at most %.1f MB "
                    "of examples and %.1f MB of waiting predictions, and is certain of at most %d "
                    "used ids.",
                    *(name, within.examples / 1e6, within.waiting / 1e6),
                    CERTAIN_SHARE * (within.used // USED_ID_BYTES),
                )
            await self._cut_one(name, head, within)

    async def _cut_one(self, name: str, head: Head, within: Footprint) -> None:
        try:
            while await self._store.tidy(name, head.cursor, within=within):
                pass
            await self._after_cut(name, head)
            self._untrimmable.discard(name)
        except StoreUnavailable:
            raise
        except Exception as error:  # the other models still have room to give
            self._untrimmable.add(name)
            logger.warning("Making room in '%s' failed: %r", name, error)


def _budget(space: Space, taken: int) -> float:
    left, reserve = space.free + taken, _RESERVE * space.capacity
    if left <= reserve:  # the store would be full even without ids, so evicting is useless
        return taken
    return max(min(_SHARE_FOR_IDS * left, left - 1.5 * reserve, space.most_for_ids), 0)


def _fair_share(claims: Sequence[Footprint], total: int) -> Footprint:
    """Return the most that each model may keep, for all of them to keep `total`."""
    ids = [claim for own in claims for claim in (own.waiting, own.used)]
    examples = [own.examples for own in claims]
    for_examples = min(sum(examples), max(total - sum(ids), int(_SHARE_FOR_EXAMPLES * total)))
    # Ids that fit must not be held to their present size, since they grow during the cut.
    level = fair_level(ids, total - for_examples) if sum(ids) > total - for_examples else total
    used_ids = max(level // USED_ID_BYTES, math.ceil(_FEWEST_USED_IDS / CERTAIN_SHARE))
    return Footprint(level, used_ids * USED_ID_BYTES, fair_level(examples, for_examples))


def fair_level(claims: Sequence[int], total: int) -> int:
    """Return the cap at which the capped claims add up to `total`."""
    for index, claim in enumerate(sorted(claims)):
        if claim > (level := total // (len(claims) - index)):
            return level
        total -= claim
    return max(claims)
