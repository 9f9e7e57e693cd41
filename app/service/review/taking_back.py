"""Taking a label back: its example is erased, its id is free again, and its prediction waits."""

from app.errors import NotKept, quoted
from app.model.kept import Kept
from app.model.records import encode_record
from app.schemas.names import check_name
from app.schemas.review import TakenBack
from app.schemas.spec import Spec
from app.service.rebuilding import scheduling
from app.service.rebuilding.planning import method_to_unlearn
from app.service.rebuilding.reading import readable
from app.service.review.rows import rows_of
from app.store.archive import IS_AMENDMENT, IS_ASSUMED
from app.store.protocol import Remember, StaleCursor
from app.worker.worker import Worker


async def take_back(worker: Worker, name: str, id: str, wait_seconds: float) -> TakenBack:
    spec, lineage, incarnation = await worker.read(
        check_name(name), lambda m: (m.spec, m.lineage.copy(), m.cursor.incarnation), quick=True
    )
    found = await worker.store.archive.find(name, [id])
    example = next(iter(readable(name, filter(None, found))), None)
    if not example:
        await worker.store.confirm(name)  # it may be a resend, as with an erasure
        raise _not_kept(id)
    if example.has(IS_ASSUMED):
        raise NotKept(
            f"The id {quoted(id)} was given no label: its prediction expired, and one was assumed. "
            "Amend that label, or erase its example."
        )
    prediction, head = await _prediction_of(example, spec), await worker.store.head(name)
    try:
        if not await worker.store.take_back(name, incarnation, example.stored, prediction):
            raise _not_kept(id)
    except StaleCursor:
        raise _not_kept(id) from None
    method = None
    if not example.has(IS_AMENDMENT):  # of a first label that is not kept, and so stays learned
        method = method_to_unlearn(example.stored.position, lineage, head)
    rebuild = await scheduling.status(worker, name, wait_seconds)
    return TakenBack(name, id, prediction is not None, method, rebuild)


async def _prediction_of(example: Kept, spec: Spec) -> Remember | None:
    """As it waited for its label. None if the label came without one."""
    if not (note := example.prediction):
        return None
    encoded = encode_record(note)
    (row,) = await rows_of([note.sent], spec.style, len(encoded))
    if not (row and (served := example.as_event(row).served)):
        return None
    if style := spec.challenger_style:
        (other,) = await rows_of([note.sent], style, len(encoded))
        served.other_row = (style, other) if other else None
    return Remember(note.id, encode_record(served), encoded, served.is_for_review)


def _not_kept(id: str) -> NotKept:
    return NotKept(
        f"No example is kept under the id {quoted(id)}, so it has no label to take back. It was "
        "never labelled, is taken back or erased already, or the model does not keep it."
    )
