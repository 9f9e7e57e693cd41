"""Giving a model another state: an earlier one, its challenger's, or another model's."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from app.errors import DamagedData, InvalidInput, NoChallenger, Unfilled, UnknownModel
from app.models import checkpoints, snapshots
from app.models.answers import Revised
from app.models.history import EventKind
from app.models.host import Host, canonical, check_name, check_origin, spec_in
from app.models.model import Model
from app.models.patience import patiently
from app.models.records import Origin, unseal
from app.models.spec import FIXED_AT_CREATION, Spec
from app.models.warm_up import warm_up_for
from app.store.protocol import Cursor, Head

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
        is_done = not head.saving and await snapshots.replace_with(
            host.store, name, head.cursor, twin
        )
        return spec if is_done else None

    return await patiently(name, attempt), is_new


async def replace(
    host: Host, name: str, successor: Successor, kind: EventKind, detail: str = ""
) -> Revised:
    """The model's history goes on, and the state before is kept as a checkpoint."""

    async def attempt() -> Revised | None:
        head = await host.store.head(name)
        if head.saving:
            return None
        model = await successor(spec_in(head))
        with suppress(DamagedData, Unfilled):
            own = await host.read(name, lambda m: m.history.copy(), quick=True)
            model.history = own if own.points or own.events else model.history
        model.history.events[:] = [e for e in model.history.events if e.revision is not None]
        model.history.note(None, head.time, kind, detail)
        if not await snapshots.replace_with(host.store, name, head.cursor, model):
            return None
        after = await host.store.head(name)
        return Revised(name, after.snapshots[-1].position)

    def has_just_happened(model: Model) -> bool:
        latest = [(e.revision, e.kind, e.detail) for e in model.history.events[-1:]]
        return latest == [(model.cursor.position, kind, detail)]

    is_resent = False
    with suppress(Unfilled):
        with suppress(DamagedData):
            is_resent = await host.read(name, has_just_happened, quick=True)
        if not is_resent:
            await checkpoints.keep_undo(host, name, target=detail if kind == "rollback" else "")
    return await patiently(name, attempt)


async def configured(model: Model, spec: Spec) -> Model:
    await warm_up_for(spec)
    await asyncio.to_thread(model.configure, spec)
    return model


def is_unfilled(head: Head) -> bool:
    return not head.snapshots and not unseal(head.origin, Origin).starts_blank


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
