"""A model as one file: writing it, and making a model of it."""

import asyncio

import msgspec

from app.errors import DamagedData, InvalidInput, ModelConflict, NewerFormat
from app.models import checkpoints, exported_ids, replacing, vetting
from app.models.answers import Revised
from app.models.exported_ids import Ids
from app.models.heads import spec_in
from app.models.host import Host, check_name
from app.models.model import Model
from app.models.patience import patiently
from app.models.records import Origin, SavedState, seal, unseal
from app.models.snapshots import NO_IDS, PagedIds
from app.models.spec import LiveSettings, Spec
from app.models.warm_up import warm_up_for

MAGIC = b"Driftline model\n"

_LIMITS_ON_IDS = {"max_pending", "max_pending_bytes", "max_labelled_ids"}


class Export(msgspec.Struct):
    submitted: str  # the body that created the model, so that it can be sent again
    state: SavedState
    ids: Ids | None


async def write(host: Host, name: str, checkpoint: str | None, with_ids: bool) -> bytes:
    head = await host.store.head(check_name(name))
    ids = None
    if checkpoint is not None:
        earlier = await checkpoints.load(host, name, checkpoint)
        # Today's, since a checkpoint of an older format has that release's defaults.
        limits = LiveSettings(**spec_in(head).model_dump(include=_LIMITS_ON_IDS))
        earlier.spec = earlier.spec.changed(limits)
        state = await asyncio.to_thread(earlier.save)
    elif with_ids:
        with host.using(name) as hosted:
            state, ids = await patiently(name, lambda: exported_ids.with_state(host.store, hosted))
    else:
        state = await host.read(name, Model.save)
    export = Export(unseal(head.origin, Origin).submitted, state, ids)
    data = await asyncio.to_thread(lambda: MAGIC + seal(export))
    exported_ids.check_size(len(data))
    return data


async def read(host: Host, name: str, data: bytes) -> tuple[Revised, bool]:
    """Create the model or replace its state, and say whether it is new."""
    check_name(name)
    export, spec = await asyncio.to_thread(_parsed, data)
    await warm_up_for(spec)
    model, ids = await asyncio.to_thread(_vetted, export)
    state_bytes = max(len(data) - sum(map(len, ids.pages)), 0)
    await host.room.check_fits(name, state_bytes + sum(ids.footprint), "This import")
    head, is_new = await host.find_or_create(name, spec, export.submitted, starts_blank=False)

    async def successor(current: Spec) -> Model:
        return await replacing.configured(model, _with_classes_of(current, spec))

    _with_classes_of(spec_in(head), spec)  # a refusal must change nothing
    async with replacing.gone_unless_filled(host, name, head):
        revised = await replacing.replace(host, name, successor, "import", data[-4:].hex(), ids)
    await host.prune(name, head.cursor)  # which takes the ids in, so that no label has to
    return revised, is_new


def _parsed(data: bytes) -> tuple[Export, Spec]:
    if not data.startswith(MAGIC):
        raise InvalidInput(
            "This is not a Driftline export. Send the file from GET /models/NAME/export as the "
            "body, unchanged; with curl, by --data-binary @FILE."
        )
    try:
        export = unseal(memoryview(data)[len(MAGIC) :], Export, subject="This export")
        return export, export.state.spec.parse()
    except NewerFormat as error:
        raise InvalidInput(str(error)) from None
    except DamagedData:
        raise InvalidInput("This export is cut short or damaged. Nothing was changed.") from None


def _vetted(export: Export) -> tuple[Model, PagedIds]:
    try:
        model = vetting.model_of(export.state)
        if export.ids:
            vetting.check_ids(model, export.ids)
    except vetting.Unsound as error:
        raise InvalidInput(f"This export is not sound: {error}. Nothing was changed.") from None
    return model, export.ids.paged() if export.ids else NO_IDS


def _with_classes_of(current: Spec, imported: Spec) -> Spec:
    """Waiting predictions and used ids number the classes."""
    if imported.continues(current):
        return imported
    if current.continues(imported):
        return imported.changed(LiveSettings(classes=current.classes, probability_threshold=None))
    raise ModelConflict(
        f"The export has the classes {imported.classes}, and the model {current.classes}. Import "
        "it under a new name, or DELETE the model first."
    )
