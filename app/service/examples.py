"""Listing and erasing a model's kept examples."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec

from app.errors import DamagedData, InvalidInput, NotKept, Unfilled, quoted
from app.model.kept import Kept
from app.model.lineage import Lineage
from app.model.merges import Merges
from app.schemas.classes import Class
from app.schemas.names import check_name
from app.schemas.replies import Erasure, ExampleLine, ExampleStatus
from app.service.rebuilding import scheduling
from app.service.rebuilding.reading import pages, readable
from app.store import archive
from app.store.archive import KeptExample
from app.store.protocol import NO_LIMIT
from app.worker.heads import spec_in
from app.worker.worker import Worker

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Selection(NamedTuple):
    """An id, or a span whose ends are part of it. What is None selects everything."""

    id: str | None = None
    from_revision: int | None = None
    to_revision: int | None = None
    from_time: datetime | None = None
    to_time: datetime | None = None

    @property
    def is_span(self) -> bool:
        return any(end is not None for end in self[1:])

    def check(self) -> None:
        if self.id is not None and self.is_span:
            raise InvalidInput("Give either an 'id' or a span, and not both.")
        if self.from_time and self.to_time and self.from_time > self.to_time:
            raise InvalidInput("'from_time' is after 'to_time'.")
        if (self.from_revision or 0) > self.last_revision:
            raise InvalidInput("'from_revision' is after 'to_revision'.")

    @property
    def last_revision(self) -> int:
        return NO_LIMIT if self.to_revision is None else self.to_revision

    def has_time(self, microseconds: int) -> bool:
        time = _as_time(microseconds)
        return (self.from_time or time) <= time <= (self.to_time or time)


async def listed(
    worker: Worker, name: str, selection: Selection, limit: int | None, *, with_rolled_back: bool
) -> AsyncIterator[bytes]:
    """JSON Lines, the oldest example first. A refusal is raised before any of them is taken."""
    selection.check()
    head, lineage = await worker.store.head(check_name(name)), Lineage()
    with suppress(DamagedData, Unfilled):  # then its examples are needed most
        lineage = await worker.read(name, lambda model: model.lineage.copy(), quick=True)
    shows_all = with_rolled_back or selection.id is not None

    async def lines() -> AsyncIterator[bytes]:
        left, spec = limit or NO_LIMIT, spec_in(head)
        names = [
            spec.classes[number] for number in map(Merges(spec).label, range(len(spec.classes)))
        ]
        async for examples in _selected(worker, name, selection, head.cursor.position):
            found = [
                _line(own.as_known_to(lineage), names, lineage) for own in readable(name, examples)
            ]
            found = [line for line in found if shows_all or line.status != "rolled_back"][:left]
            yield msgspec.json.Encoder().encode_lines(found)
            if not (left := left - len(found)):
                return

    return lines()


async def erase(worker: Worker, name: str, selection: Selection, wait_seconds: float) -> Erasure:
    selection.check()
    if selection.id is None and not selection.is_span:
        raise InvalidInput(
            "Say which examples to erase: by 'id', by 'from_revision' and 'to_revision', or by "
            "'from_time' and 'to_time'."
        )
    head, erased = await worker.store.head(check_name(name)), 0
    await worker.read(name, lambda _: None, quick=True)  # one that cannot load cannot be rebuilt
    is_partial = await _reaches_past_archive(worker, name, selection, head.archive.missing_until)
    async for examples in _selected(worker, name, selection, head.cursor.position):
        if examples:
            erased += await worker.store.archive.withdraw(name, head.cursor.incarnation, examples)
    if not erased:  # it may be a resend, whose first try has not reached the replicas
        await worker.store.confirm(name)
    if selection.id is not None and not erased:
        raise NotKept(
            f"No example is kept under the id {quoted(selection.id)}. It is erased already, was "
            "never labelled, or has left the archive. In the last case only a rebuild with "
            '"forget_unkept": true takes its words from the model. If its prediction waits for a '
            "label, also after one was taken back, DELETE /models/NAME/pending?id=… removes that."
        )
    detail = "No kept example is in this span."
    if erased:
        detail = "Their own words go from the model and its checkpoints when it has been rebuilt."
    if is_partial:
        detail += (
            f" Some labels up to revision {head.archive.missing_until} have no kept example. Any "
            "of them in this span stay learned, with their words."
        )
    return Erasure(name, erased, detail, await scheduling.status(worker, name, wait_seconds))


async def _reaches_past_archive(
    worker: Worker, name: str, selection: Selection, missing_until: int
) -> bool:
    if not selection.is_span or missing_until < (selection.from_revision or 1):
        return False
    first = (await worker.store.archive.page(name, missing_until, 1, 1)).examples
    return not (first and selection.from_time and selection.from_time > _as_time(first[0].time))


async def _selected(
    worker: Worker, name: str, selection: Selection, revision: int
) -> AsyncIterator[list[KeptExample]]:
    """In pages. It ends at `revision`, so labels that keep coming cannot make it endless."""
    if selection.id is not None:
        yield list(filter(None, await worker.store.archive.find(name, [selection.id])))
        return
    last = min(selection.last_revision, revision)
    async for page in pages(worker.store, name, max((selection.from_revision or 0) - 1, 0)):
        yield [e for e in page.examples if e.position <= last and selection.has_time(e.time)]
        if page.examples and page.examples[-1].position >= last:
            return


def _line(example: Kept, names: list[Class], lineage: Lineage) -> ExampleLine:
    stored, (features, text) = example.stored, (example.sent.features, example.sent.text)
    return ExampleLine(
        id=example.id,
        text=text,
        features=msgspec.Raw(msgspec.json.format(features, indent=-1))
        if features not in (b"", b"null")
        else None,
        label=names[example.label],
        weight=example.weight,
        time=_as_time(stored.time),
        revision=stored.position,
        status=status_of(example, lineage),
    )


def status_of(example: Kept, lineage: Lineage) -> ExampleStatus:
    if example.has(archive.IS_HELD):
        return "held"
    if not example.is_learned_by(lineage):
        return "rolled_back"
    if example.has(archive.WAS_FROZEN):
        return "not_learned"
    return "assumed" if example.has(archive.IS_ASSUMED) else "learned"


def _as_time(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)
