"""Exporting a model to one file, and importing such a file."""

import asyncio

import msgspec

from app.errors import DamagedData, InvalidInput, ModelConflict, NewerFormat
from app.model.model import Model
from app.model.records import Origin, SavedState, decode_record, encode_record
from app.schemas.class_changes import renamed
from app.schemas.classes import as_key
from app.schemas.names import check_name
from app.schemas.replies import Revised
from app.schemas.spec import ARCHIVE_SETTINGS, LiveSettings, Spec
from app.schemas.spec_changes import changed, continues
from app.service import (
    checkpoints,
    exported_ids,
    import_validation,
    models,
    replacing,
)
from app.service.exported_ids import Ids
from app.service.rebuilding import scheduling
from app.store.protocol import Head
from app.worker import encoding
from app.worker.heads import spec_in
from app.worker.precompiling import precompile_for
from app.worker.retries import retry_while_saving
from app.worker.snapshots import NO_IDS, PagedIds
from app.worker.worker import Worker

MAGIC = b"Driftline model\n"

_LIMITS = {"max_pending", "max_pending_bytes", "max_labelled_ids", *ARCHIVE_SETTINGS}


class Export(msgspec.Struct):
    submitted: str  # the body that created the model, so that the same PUT still succeeds
    state: SavedState
    ids: Ids | None


async def write(worker: Worker, name: str, checkpoint: str | None, with_ids: bool) -> bytes:
    head = await worker.store.head(check_name(name))
    ids = None
    if checkpoint is not None:
        earlier = await checkpoints.load(worker, name, checkpoint)
        # Use the current limits, since a checkpoint in an older format has that release's defaults.
        limits = LiveSettings(**spec_in(head).model_dump(include=_LIMITS))
        earlier.spec = changed(earlier.spec, limits)
        state = await asyncio.to_thread(earlier.save)
    elif with_ids:
        state, ids = await retry_while_saving(name, lambda: _state_with_ids(worker, name))
    else:
        state = await worker.read(name, Model.save)
    export = Export(decode_record(head.origin, Origin).submitted, state, ids)
    data = await asyncio.to_thread(lambda: MAGIC + encode_record(export))
    exported_ids.check_size(len(data))
    return data


async def _state_with_ids(worker: Worker, name: str) -> tuple[SavedState, Ids]:
    # A label that was taken back has freed its id, but stays learned until the rebuild.
    if (await worker.store.head(name)).archive.withdrawn:
        await scheduling.wait_briefly(worker, name)
    with worker.using(name) as cached:
        return await exported_ids.with_state(worker.store, cached)


async def read(worker: Worker, name: str, data: bytes) -> tuple[Revised, bool]:
    """Import a file. Return the new revision, and whether the import created the model."""
    check_name(name)
    export, spec = await asyncio.to_thread(_parsed, data)
    await encoding.require(spec.encoders)
    await precompile_for(spec)
    model, ids = await asyncio.to_thread(_validated, export)
    state_bytes = max(len(data) - sum(map(len, ids.pages)), 0)
    await worker.quotas.check_fits(name, state_bytes + sum(ids.footprint), "This import")
    head, is_new = await models.find_or_create(
        worker, name, spec, export.submitted, starts_blank=False
    )

    async def successor(head: Head) -> Model:
        # A file must neither delete a model's examples, nor make it start keeping them.
        own = LiveSettings(**spec_in(head).model_dump(include=set(ARCHIVE_SETTINGS)))
        return await replacing.configured(
            model, changed(_with_classes_of(spec_in(head), spec), own)
        )

    _with_classes_of(spec_in(head), spec)  # refuse before anything is written
    async with replacing.deleted_unless_filled(worker, name, head):
        revised = await replacing.replace(worker, name, successor, "import", data[-4:].hex(), ids)
    await worker.prune(name, head.cursor)  # merge the ids now, so that no later request has to
    return revised, is_new


def _parsed(data: bytes) -> tuple[Export, Spec]:
    if not data.startswith(MAGIC):
        raise InvalidInput(
            "This is not a Driftline export. Send the file from GET /models/NAME/export as the "
            "body, unchanged; with curl, by --data-binary @FILE."
        )
    try:
        export = decode_record(memoryview(data)[len(MAGIC) :], Export, subject="This export")
        return export, export.state.spec.parse()
    except NewerFormat as error:
        raise InvalidInput(str(error)) from None
    except DamagedData:
        raise InvalidInput("This export is cut short or damaged. Nothing was changed.") from None


def _validated(export: Export) -> tuple[Model, PagedIds]:
    try:
        export.state.lineage = moved = export.state.lineage.moved()
        model = import_validation.model_of(export.state)
        model.lineage = moved
        if export.ids:
            import_validation.check_ids(model, export.ids)
    except import_validation.InvalidState as error:
        raise InvalidInput(f"This export is not sound: {error}. Nothing was changed.") from None
    return model, export.ids.paged() if export.ids else NO_IDS


def _with_classes_of(current: Spec, imported: Spec) -> Spec:
    """Return the imported spec with the longer list of classes, or raise `ModelConflict`.

    Waiting predictions and used ids refer to classes by index, so one list must be the start of the
    other.
    """
    if continues(imported, current):
        return imported
    if continues(current, imported):
        names = zip(map(as_key, imported.classes), current.classes, strict=False)
        spec = renamed(imported, {old: new for old, new in names if old != as_key(new)})
        if len(spec.classes) == len(current.classes):
            return spec
        more = LiveSettings(classes=current.classes, probability_threshold=None, review_budget=None)
        return changed(spec, more)
    raise ModelConflict(
        f"The export has the classes {imported.classes}, and the model {current.classes}. Import "
        "it under a new name, or DELETE the model first."
    )
