"""From kept instances to rows, as a request would have them."""

from collections.abc import Sequence

from app.features.flattening import Style
from app.model.kept import flattened
from app.schemas.items import Sent
from app.worker import encoding
from app.worker.threads import offload
from learners.sparse.rows import PackedRow


async def rows_of(instances: Sequence[Sent], style: Style, nbytes: int) -> list[PackedRow | None]:
    """None for one that is past a limit in this style. Raises `MissingEncoder`."""
    rows = await offload(nbytes, lambda: list(flattened(instances, style.without_encoder)))
    if not (encoder := style.encoder):
        return rows
    return [
        row and row._replace(meaning=await encoding.encode(sent.text, encoder))
        for row, sent in zip(rows, instances, strict=True)
    ]
