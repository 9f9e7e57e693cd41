"""Amending labels: one without an instance takes that of the id's kept example."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple

from msgspec.structs import replace

from app.errors import NotKept, ServiceError
from app.features.flattening import Style
from app.model.kept import Kept, flattened
from app.schemas.items import FeedbackItem
from app.schemas.names import check_name
from app.schemas.replies import Amendment, Feedback
from app.service.rebuilding.planning import method_to_unlearn
from app.service.rebuilding.reading import PAGE_EXAMPLES, readable
from app.worker.threads import offload
from app.worker.worker import Worker

Answers = list[Feedback | ServiceError]


async def send_with_examples(
    worker: Worker,
    name: str,
    items: Sequence[FeedbackItem],
    style: Style,
    send: Callable[[Sequence[FeedbackItem]], Awaitable[Answers]],
) -> Answers:
    """Send some labels, of which one or more are amendments."""
    completed, kept = await _completed(worker, check_name(name), items, style)
    answers = await send(completed)
    # The example of an amendment may have come with an earlier item of this very batch.
    if again := [index for index, answer in enumerate(answers) if isinstance(answer, NotKept)]:
        completed, more = await _completed(worker, name, [items[index] for index in again], style)
        for index, answer in zip(again, await send(completed) if more else (), strict=False):
            answers[index] = answer
        kept |= more

    head = await worker.store.head(name)
    lineage = await worker.read(name, lambda model: model.lineage.copy(), quick=True)
    for index, (item, answer) in enumerate(zip(items, answers, strict=True)):
        if item.amend and isinstance(answer, Feedback):
            example = kept.get(str(item.id)) if answer.status == "learned" else None
            method = example and method_to_unlearn(example.stored.position, lineage, head)
            answers[index] = Amendment(*astuple(answer), method or None)  # type: ignore[call-arg]
    return answers


async def _completed(
    worker: Worker, name: str, items: Sequence[FeedbackItem], style: Style
) -> tuple[list[FeedbackItem], dict[str, Kept]]:
    """Also returns the kept examples of the amendments, by id."""
    ids, kept, nbytes = [str(item.id) for item in items if item.amend], dict[str, Kept](), 0
    for start in range(0, len(ids), PAGE_EXAMPLES):
        found = await worker.store.archive.find(name, ids[start : start + PAGE_EXAMPLES])
        kept |= {str(own.id): own for own in readable(name, filter(None, found))}
        nbytes += sum(own.nbytes for own in found if own)

    def completed(item: FeedbackItem) -> FeedbackItem:
        if not (item.amend and item.row is None and (example := kept.get(str(item.id)))):
            return item
        (row,), weight = flattened([example.sent], style), item.weight or example.weight
        return replace(item, row=row, weight=weight, sent=example.sent, is_from_archive=True)

    return await offload(nbytes, lambda: list(map(completed, items))), kept
