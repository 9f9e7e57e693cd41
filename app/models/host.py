"""All that the service does with models, for the routes to call."""

import asyncio
import functools
import json
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec

from app.errors import (
    DamagedData,
    InvalidInput,
    ModelConflict,
    NewerFormat,
    ServiceError,
    StoreFull,
    StoreUnavailable,
    Unfilled,
    UnknownId,
    UnknownModel,
    quoted,
)
from app.models import limits
from app.models.answers import Feedback, Prediction, Stats, Weight, Weights
from app.models.calls import FeedbackCall, FeedbackItem, PredictCall, PredictItem
from app.models.features import PLAIN, Style
from app.models.heads import spec_in
from app.models.hosted import Hosted
from app.models.model import Model
from app.models.offload import offload
from app.models.records import Origin, StoredSpec, seal, unseal
from app.models.room import Room
from app.models.schema import whole_as_int
from app.models.scoring.traffic import with_traffic
from app.models.spec import LiveSettings, Spec
from app.models.warm_up import warm_up_for
from app.store.protocol import Cursor, Head, Store
from app.store.shared_call import SharedCall
from learners.table import WeightTable

logger = logging.getLogger("driftline")

Item = TypeVar("Item")

_NAME = re.compile(r"(?!\.+\Z)[A-Za-z0-9._@+-]+")  # a URL cannot hold "." or ".."


def check_name(name: str) -> str:
    limits.check(len(name), limits.MODEL_NAME_CHARACTERS, "characters in a model's name")
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{quoted(name)} is not a model name. Use the letters A to Z, digits and . _ - @ +, "
            "but not dots alone."
        )
    return name


class Host:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.room = Room(store, functools.partial(self.learn_expired, at_once=True))
        self.hosted: dict[str, Hosted] = {}  # the least recently used first
        self.check_ready = SharedCall(store.check_writable)  # anyone may ask, and it costs a sync

    async def create(self, name: str, spec: Spec, submitted: dict[str, Any]) -> tuple[Spec, bool]:
        """The model's spec as it now is, and whether this call created it."""
        head, is_new = await self.find_or_create(name, spec, canonical(submitted))
        check_origin(name, head, submitted)
        await warm_up_for(spec)
        return spec_in(head), is_new

    async def find_or_create(
        self, name: str, spec: Spec, submitted: str, *, starts_blank: bool = True
    ) -> tuple[Head, bool]:
        with suppress(UnknownModel):
            head = await self.store.head(check_name(name))  # needs no room in a full store
            await self.store.confirm(name)
            return head, False
        origin = Origin(submitted, StoredSpec.of(spec), time.time_ns() // 1000, starts_blank)
        incarnation = secrets.token_hex(8)
        head = await self.store.create(
            name, incarnation, seal(origin), seal(origin.spec), spec.store_limits()
        )
        return head, head.cursor.incarnation == incarnation

    async def spec(self, name: str) -> Spec:
        return spec_in(await self.store.head(check_name(name)))

    async def configure(self, name: str, changes: LiveSettings) -> Spec:
        with self.using(name) as hosted:
            cursor = (await self.store.head(name)).cursor
            await self.prune(name, cursor)  # first, so that a longer wait revives nothing expired
            spec, _ = await hosted.replica.configure(lambda spec: spec.changed(changes))
            await self.prune(name, cursor)
        return spec

    async def delete(self, name: str) -> None:
        head = await self.store.head(check_name(name))
        await self.store.delete(name, head.cursor.incarnation)
        self.hosted.pop(name, None)

    async def erase(self, name: str, id: str) -> None:
        if not await self.store.erase(check_name(name), id):
            raise UnknownId(f"No prediction is waiting under the id {quoted(id)}.")

    def likely_style(self, name: str) -> Style:
        """How to flatten a model's instances. If it is wrong, the call raises `OtherStyle`."""
        hosted = self.hosted.get(name)
        return hosted.replica.model.spec.style if hosted and hosted.replica.model else PLAIN

    async def predict(
        self, name: str, items: Sequence[PredictItem], style: Style = PLAIN
    ) -> list[Prediction | ServiceError]:
        with self.using(name) as hosted:
            call = PredictCall(name, items, style)
            if remembered := len(call.remembered_rows):
                await self.room.admit(name, call.footprint)
            answers = await hosted.queue.submit(call)
            hosted.count_unremembered(len(items) - remembered)
        return answers

    async def feedback(
        self, name: str, items: Sequence[FeedbackItem], style: Style = PLAIN, *, is_batch: bool
    ) -> list[Feedback | ServiceError]:
        call = functools.partial(FeedbackCall, name, items, style, is_batch=is_batch)
        with self.using(name) as hosted:
            try:
                return await hosted.queue.submit(call())
            except StoreFull:
                if not await self.room.make(name):
                    raise
            return await hosted.queue.submit(call())

    async def stats(self, name: str) -> Stats:
        with self.using(name) as hosted:
            head = await hosted.head()
            stats = _from_summary(head.summary) or await hosted.replica.read(
                lambda model: model.stats(name), quick=True
            )
        return with_traffic(stats, head.counts, head.time)

    async def weights(self, name: str, limit: int, class_key: str | None = None) -> Weights:
        def copy(model: Model) -> tuple[int, WeightTable]:
            try:
                return model.cursor.position, model.weight_table(class_key)
            except InvalidInput as error:
                raise error.at("'class'") from None

        revision, table = await self.read(name, copy)
        weights = await offload(
            table.raw.nbytes, lambda: [Weight(*item) for item in table.largest(limit).items()]
        )
        return Weights(name, revision, weights)

    async def read(
        self, name: str, reader: Callable[[Model], Item], *, quick: bool = False
    ) -> Item:
        """As `Replica.read`."""
        with self.using(name) as hosted:
            return await hosted.replica.read(reader, quick=quick)

    async def page(
        self, describe: Callable[[str], Awaitable[Item]], after: str, limit: int
    ) -> tuple[list[Item], str | None]:
        """Describe the models that follow `after`, and say where the next page starts."""

        async def if_readable(name: str) -> Item | None:
            try:
                with suppress(UnknownModel, Unfilled):
                    return await describe(name)
            except StoreUnavailable:
                raise
            except Exception as error:
                logger.error("Left '%s' out of a listing: %r", name, error)
            return None

        try:
            names = await self.store.names(after and check_name(after), limit + 1)
        except InvalidInput as error:
            raise error.at("'after'") from None
        items = await asyncio.gather(*map(if_readable, names[:limit]))
        following = names[limit - 1] if len(names) > limit else None
        return [item for item in items if item is not None], following

    async def prune(self, name: str, cursor: Cursor) -> None:
        """Remove all of a model's overdue and surplus ids."""
        while await self.store.tidy(name, cursor):
            pass

    async def learn_expired(self, name: str, head: Head, *, at_once: bool = False) -> None:
        """Under `on_expiry` they go to the log, which only a worker that has the model can trim."""
        if spec_in(head).on_expiry:
            with self.using(name) as hosted:
                await hosted.do_chores(closing=at_once)

    @contextmanager
    def using(self, name: str) -> Iterator[Hosted]:
        hosted = self.hosted.pop(name, None) or Hosted(check_name(name), self.store)
        self.hosted[name] = hosted
        hosted.users += 1
        try:
            yield hosted
        finally:
            hosted.users -= 1
            if hosted.replica.model is None:
                self.release(hosted)

    def release(self, hosted: Hosted) -> None:
        """Let go of a model, unless it is in use."""
        if not hosted.users and self.hosted.get(hosted.name) is hosted:
            del self.hosted[hosted.name]


def check_origin(name: str, head: Head, submitted: dict[str, Any]) -> None:
    if (found := unseal(head.origin, Origin).submitted) != canonical(submitted):
        raise ModelConflict(
            f"A model named '{name}' was created with another body: {found}. PATCH changes its "
            "classes, caps and other live settings; for the rest, DELETE it first."
        )


def canonical(body: dict[str, Any]) -> str:
    """Equal for bodies that differ only in the order of keys, the spelling of numbers or a name."""
    plain = json.loads(json.dumps(body), parse_float=lambda text: whole_as_int(float(text)))
    plain.pop("name", None)
    return json.dumps(plain, sort_keys=True)


def _from_summary(summary: bytes | None) -> Stats | None:
    """A summary is a cache: one that cannot be read, or is of an older shape, is just not used."""
    if summary is not None:
        with suppress(DamagedData, NewerFormat, msgspec.DecodeError):
            return msgspec.json.decode(unseal(summary, bytes), type=Stats)
    return None
