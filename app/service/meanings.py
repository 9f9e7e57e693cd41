"""Giving a request's items the meanings of their texts, before they join the model's queue."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.features.flattening import Style
from app.model.model import Model
from app.schemas.instances import Item
from app.schemas.spec import Spec
from app.worker import encoding
from app.worker.calls import OtherStyle
from app.worker.replica import Replica


async def with_meanings(replica: Replica, items: Sequence[Item], style: Style) -> Sequence[Item]:
    """Raises `OtherStyle` before it encodes anything, and `MissingEncoder`."""
    may_need = style.encoder or (replica.model and replica.model.spec.encoders)
    if not (may_need and any(item.text for item in items)):
        return items

    async def current_spec(model: Model) -> Spec:
        await replica.catch_up(model)
        return model.spec

    # Asking the store costs far less than encoding for a spec that has changed.
    spec = await replica.use(current_spec)
    if spec.style != style:
        raise OtherStyle(spec.style)
    return [await _encoded(item, spec) for item in items]


async def _encoded(item: Item, spec: Spec) -> Item:
    if not (item.row and item.text):
        return item
    # A challenger never meets an instance that is not stored.
    encoders = spec.encoders if item.sent else filter(None, [spec.encoder])
    meanings = {name: await encoding.encode(item.text, name) for name in encoders}
    row = item.row._replace(meaning=meanings[spec.encoder]) if spec.encoder else item.row
    return replace(item, row=row, meanings=meanings)
