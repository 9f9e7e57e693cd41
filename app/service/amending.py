"""Amending labels: one without an instance takes that of the id's kept example."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple
from functools import partial

from msgspec.structs import replace

from app.errors import NotKept, ServiceError
from app.features.flattening import Style
from app.model.kept import Kept, flattened
from app.model.lineage import Lineage
from app.schemas.items import FeedbackItem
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
    lineage = await worker.read(name, lambda model: model.lineage.copy(), quick=True)
    complete = partial(_completed, worker, name, style, lineage)
    completed, kept = await complete(items)
    answers = await send(completed)
    # The example of an amendment may have come with an earlier item of this very batch.
    if again := [index for index, answer in enumerate(answers) if isinstance(answer, NotKept)]:
        completed, more = await complete([items[index] for index in again])
        for index, answer in zip(again, await send(completed) if more else (), strict=False):
            answers[index] = answer
        kept |= more

    head = await worker.store.head(name)
    for index, (item, answer) in enumerate(zip(items, answers, strict=True)):
        if item.amend and isinstance(answer, Feedback):
            example = kept.get(str(item.id)) if answer.status == "learned" else None
            method = example and method_to_unlearn(example.stored.position, lineage, head)
            answers[index] = Amendment(*astuple(answer), method or None)  # type: ignore[call-arg]
    return answers


async def _completed(
    worker: Worker, name: str, style: Style, lineage: Lineage, items: Sequence[FeedbackItem]
) -> tuple[list[FeedbackItem], dict[str, Kept]]:
    """Also returns the kept examples of the amendments, by id."""
    ids, kept, nbytes = [str(item.id) for item in items if item.amend], dict[str, Kept](), 0
    for start in range(0, len(ids), PAGE_EXAMPLES):
        found = await worker.store.archive.find(name, ids[start : start + PAGE_EXAMPLES])
        kept |= {str(own.id): own for own in readable(name, filter(None, found))}
        nbytes += sum(own.nbytes for own in found if own)

    def completed(item: FeedbackItem) -> FeedbackItem:
        example = kept.get(str(item.id)) if item.amend else None
        return _amendment_of(example, item, style, lineage) if example else item

    return await offload(nbytes, lambda: list(map(completed, items))), kept


def _amendment_of(
    example: Kept, item: FeedbackItem, style: Style, lineage: Lineage
) -> FeedbackItem:
    known = example.as_known_to(lineage)
    (row,) = flattened([known.sent], style.without_encoder)  # `send` adds its meaning
    is_same = known is example and item.weight in (None, known.weight)
    if item.row is None:
        weight = item.weight or known.weight
        item = replace(item, row=row, weight=weight, sent=known.sent, is_from_archive=True)
    else:
        is_same = is_same and row is not None and row.to_dict() == item.row.to_dict()
    return replace(item, versions=example.versions_before(item.sent), is_new_version=not is_same)
