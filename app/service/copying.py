"""Creating a model as a copy of another."""

from contextlib import suppress
from typing import Any

from app.errors import (
    InvalidInput,
    UnknownModel,
)
from app.model.model import Model
from app.schemas.names import check_name
from app.schemas.requests import NewModel
from app.schemas.spec import FIXED_AT_CREATION, Spec
from app.schemas.spec_changes import changed
from app.service import models
from app.service.models import canonical, check_origin
from app.service.replacing import configured, deleted_unless_filled
from app.store.protocol import Cursor
from app.worker import snapshots
from app.worker.heads import is_unfilled, spec_in
from app.worker.retries import retry_while_saving
from app.worker.worker import Worker


async def create_or_copy(
    worker: Worker, name: str, spec: NewModel, submitted: dict[str, Any]
) -> tuple[Spec, bool]:
    if spec.copy_from is None:
        return await models.create(worker, name, spec, submitted)
    return await copy(worker, name, spec.copy_from, spec, submitted)


async def copy(
    worker: Worker, name: str, source: str, changes: Spec, submitted: dict[str, Any]
) -> tuple[Spec, bool]:
    """Create a model from `source`, with the settings in `changes` overridden.

    Return the copy's spec, and whether this call created it.
    """
    with suppress(UnknownModel):
        head = await worker.store.head(check_name(name))
        check_origin(name, head, submitted)
        if not is_unfilled(head):  # a resend must succeed even if the source is gone
            await worker.store.confirm(name)
            return spec_in(head), False

    twin = await _twin_of(worker, source)
    spec = _spec_of_copy(twin.spec, changes)
    head, is_new = await models.find_or_create(
        worker, name, spec, canonical(submitted), starts_blank=False
    )
    check_origin(name, head, submitted)
    (await configured(twin, spec)).reset_stats()
    twin.lineage = twin.lineage.moved()
    twin.history.note(None, head.time, "copy", source)

    async def attempt() -> Spec | None:
        head = await worker.store.head(name)
        if not is_unfilled(head):
            return spec_in(head)
        if head.saving:
            return None
        is_done = await snapshots.replace_with(worker.store, name, head, twin, needs_room=True)
        return spec if is_done else None

    async with deleted_unless_filled(worker, name, head):
        return await retry_while_saving(name, attempt), is_new


async def _twin_of(worker: Worker, source: str) -> Model:
    try:
        return await worker.read(source, lambda model: Model.restored(model.save(), Cursor("")))
    except (InvalidInput, UnknownModel) as error:
        raise error.at("'copy_from'") from None


def _spec_of_copy(source: Spec, changes: Spec) -> Spec:
    """Derive the copy's spec. A source is often a frozen template, but its copies should learn."""
    theirs = source.as_dict()
    for field, value in changes.model_dump(include=set(FIXED_AT_CREATION)).items():
        if field in changes.model_fields_set and value != theirs[field]:
            raise InvalidInput(f"A copy takes '{field}' from its source. Leave it out.")
    return changed(source.model_copy(update={"frozen": False, "challenger": None}), changes)
