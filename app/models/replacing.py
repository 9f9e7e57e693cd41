"""Giving a model another state: an earlier one, its challenger's, or another model's."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from app.errors import (
    DamagedData,
    InvalidInput,
    NewerFormat,
    NoChallenger,
    ServiceError,
    Unfilled,
    UnknownModel,
)
from app.models import checkpoints, snapshots
from app.models.answers import Revised
from app.models.heads import is_unfilled, spec_in
from app.models.history import EventKind, History
from app.models.host import Host, canonical, check_name, check_origin
from app.models.model import Model
from app.models.patience import patiently
from app.models.snapshots import NO_IDS, PagedIds
from app.models.spec import FIXED_AT_CREATION, Spec
from app.models.warm_up import warm_up_for
from app.store.protocol import Cursor, Head

logger = logging.getLogger("driftline")

# Of a model's spec as it now is, its next state.
Successor = Callable[[Spec], Awaitable[Model]]


async def roll_back(host: Host, name: str, title: str) -> Revised:
    earlier = await checkpoints.load(host, name, title)
    earlier.cursor = Cursor("")

    async def successor(spec: Spec) -> Model:
        return await configured(earlier, spec.with_learner_of(earlier.spec))

    (await host.spec(name)).with_learner_of(earlier.spec)  # a refusal must change nothing
    return await replace(host, name, successor, "rollback", title)


async def promote(host: Host, name: str) -> Revised:
    def promoted(spec: Spec) -> Spec:
        if not spec.challenger:
            raise NoChallenger(
                f"'{name}' has no challenger, or it was promoted already. PATCH 'challenger' first."
            )
        return spec.promoted()

    promoted(await host.spec(name))  # a refusal must change nothing
    await checkpoints.keep_undo(host, name)
    with host.using(name) as hosted:
        _, revision = await hosted.replica.configure(promoted, promotes=True)
    return Revised(name, revision)


async def copy(
    host: Host, name: str, source: str, changes: Spec, submitted: dict[str, Any]
) -> tuple[Spec, bool]:
    """As `Host.create`, with what another model has learned, and the fields set in `changes`."""
    with suppress(UnknownModel):
        head = await host.store.head(check_name(name))
        check_origin(name, head, submitted)
        if not is_unfilled(head):  # the source may be long gone
            await host.store.confirm(name)
            return spec_in(head), False

    twin = await _twin_of(host, source)
    spec = _spec_of_copy(twin.spec, changes)
    head, is_new = await host.find_or_create(name, spec, canonical(submitted), starts_blank=False)
    check_origin(name, head, submitted)
    (await configured(twin, spec)).forget_the_past()
    twin.history.note(None, head.time, "copy", source)

    async def attempt() -> Spec | None:
        head = await host.store.head(name)
        if not is_unfilled(head):
            return spec_in(head)
        if head.saving:
            return None
        is_done = await snapshots.replace_with(host.store, name, head, twin, needs_room=True)
        return spec if is_done else None

    async with gone_unless_filled(host, name, head):
        return await patiently(name, attempt), is_new


async def replace(
    host: Host,
    name: str,
    successor: Successor,
    kind: EventKind,
    detail: str,
    ids: PagedIds = NO_IDS,
) -> Revised:
    """The model's history goes on. All that it had learned by then is kept as a checkpoint."""

    async def attempt() -> Revised | None:
        head = await host.store.head(name)
        if head.saving:
            return None
        model = await successor(spec_in(head))
        if own.points or own.events:
            model.history = own.copy()
        model.history.events[:] = [e for e in model.history.events if e.revision is not None]
        model.history.note(None, head.time, kind, detail)
        undo = checkpoints.undo_for(detail) if hosted.has_sound_snapshot(head) else ""
        if not await snapshots.replace_with(
            host.store, name, head, model, ids, undo=undo, needs_room=kind == "import"
        ):
            return None
        after = await host.store.head(name)
        return Revised(name, after.snapshots[-1].position)

    own = History()
    with host.using(name) as hosted:
        with _even_if_it_fails(name):
            own, revision = await hosted.replica.read(
                lambda model: (model.history.copy(), model.cursor.position), quick=True
            )
            latest = [(event.revision, event.kind, event.detail) for event in own.events[-1:]]
            if latest == [(revision, kind, detail)]:  # this is a resend
                await host.store.confirm(name)
                return Revised(name, revision)
            await patiently(name, lambda: hosted.head_with_snapshot(revision))
        return await patiently(name, attempt)


@contextmanager
def _even_if_it_fails(name: str) -> Iterator[None]:
    """Replacing its state is the way out for a model that cannot be loaded."""
    try:
        yield
    except Unfilled:
        pass
    except Exception as error:
        if isinstance(error, ServiceError) and not isinstance(error, DamagedData | NewerFormat):
            raise
        logger.warning("'%s' cannot be loaded, and is replaced all the same: %r", name, error)


@asynccontextmanager
async def gone_unless_filled(host: Host, name: str, head: Head) -> AsyncIterator[None]:
    """A failed import or copy leaves no empty model behind."""
    try:
        yield
    except Exception:
        if is_unfilled(head):
            with suppress(ServiceError):
                await host.store.delete(name, head.cursor.incarnation, if_blank=True)
        raise


async def configured(model: Model, spec: Spec) -> Model:
    await warm_up_for(spec)
    await asyncio.to_thread(model.configure, spec)
    return model


async def _twin_of(host: Host, source: str) -> Model:
    try:
        return await host.read(source, lambda model: Model.restored(model.save(), Cursor("")))
    except (InvalidInput, UnknownModel) as error:
        raise error.at("'copy_from'") from None


def _spec_of_copy(source: Spec, changes: Spec) -> Spec:
    """A template is often frozen, and its copies are meant to learn."""
    theirs = source.as_dict()
    for field, value in changes.model_dump(include=set(FIXED_AT_CREATION)).items():
        if field in changes.model_fields_set and value != theirs[field]:
            raise InvalidInput(f"A copy takes '{field}' from its source. Leave it out.")
    return source.model_copy(update={"frozen": False, "challenger": None}).changed(changes)
