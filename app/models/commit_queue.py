"""Group commit: the calls that arrive during one store call go together in the next."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextvars import Context
from functools import partial
from itertools import islice
from typing import Any

from app.errors import InvalidInput, Overloaded, ServiceError, StoreFull
from app.models.calls import Answer, AnyCall, Call, OtherStyle, Result
from app.models.limits import MIB
from app.models.model import Lesson, Model
from app.models.offload import offload
from app.models.records import Served
from app.models.replica import Replica
from app.store.protocol import Label, Outcome, Remember, Status
from learners.rows import PackedRow

_GROUP_BYTES = MIB
_QUEUE_BYTES = 256 * MIB

Writes = Sequence[Remember | Label]
Replies = dict[AnyCall, list[Any] | Exception]


class CommitQueue:
    """Calls are served by a task of the queue's own, so a client that hangs up cancels nothing."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._waiting: deque[AnyCall] = deque()
        self._waiting_bytes = 0
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, call: Call[Answer]) -> list[Answer | ServiceError]:
        if self._waiting_bytes + call.nbytes > _QUEUE_BYTES:
            raise Overloaded(f"Too much is waiting for '{call.name}'. Nothing was stored; retry.")
        self._waiting.append(call)
        self._waiting_bytes += call.nbytes
        # In a context of its own, or its log lines would carry the first request's id.
        self._worker = self._worker or asyncio.create_task(self._work(), context=Context())
        return await call.reply

    async def _work(self) -> None:
        try:
            while self._waiting:
                group = self._next_group()
                try:
                    await self._replica.use(partial(self._serve, group))
                except Exception as error:
                    _send(dict.fromkeys(group, error))
        finally:
            self._worker = None

    def _next_group(self) -> list[AnyCall]:
        group: list[AnyCall] = []
        size = 0
        while self._waiting and (not group or size + self._waiting[0].nbytes <= _GROUP_BYTES):
            group.append(self._waiting.popleft())
            size += group[-1].nbytes
        self._waiting_bytes -= size
        return group

    async def _serve(self, group: list[AnyCall], model: Model) -> None:
        caught_up = False
        while calls := [call for call in group if not call.reply.done()]:
            spec, size = model.spec, model.work_on(sum(call.nbytes for call in calls))
            plans, refusals = await offload(size, _plan, model, calls)
            writes = [write for own in plans.values() for write in own]
            try:
                outcomes, lessons = await self._replica.commit(model, writes, caught_up=caught_up)
            except StoreFull as error:
                if not writes:
                    raise
                _send({call: error for call, own in plans.items() if own})
                continue
            caught_up = True
            if model.spec is spec:  # an outdated copy might have had other classes
                _send(refusals)
            if outcomes is not None:
                _send(await offload(size, _answer, model, plans, outcomes, lessons))


def _plan(model: Model, calls: list[AnyCall]) -> tuple[dict[AnyCall, Writes], Replies]:
    plans: dict[AnyCall, Writes] = {}
    refusals: Replies = {}
    for call, served in zip(calls, _scored(model, [c.remembered_rows for c in calls]), strict=True):
        try:
            call.check_style(model)
            plans[call] = call.writes(model, served)
        except (InvalidInput, OtherStyle) as error:
            refusals[call] = error
    return plans, refusals


def _answer(
    model: Model, plans: dict[AnyCall, Writes], outcomes: list[Outcome], lessons: dict[int, Lesson]
) -> Replies:
    """Replies for all calls but those with outdated predictions, which go round again."""
    replies: Replies = {}
    remaining = iter(outcomes)
    unremembered = _scored(model, [call.unremembered_rows for call in plans])
    for (call, writes), served in zip(plans.items(), unremembered, strict=True):
        own = list(islice(remaining, len(writes)))
        if all(outcome.status is not Status.OUTDATED for outcome in own):
            try:
                replies[call] = call.answers(model, Result(own, served, lessons))
            except ServiceError as error:
                replies[call] = error
    return replies


def _scored(model: Model, rows_by_call: list[Sequence[PackedRow]]) -> list[list[Served]]:
    """All at once, since entering the kernels costs as much as ten rows."""
    served = iter(model.predict([row for rows in rows_by_call for row in rows]))
    return [list(islice(served, len(rows))) for rows in rows_by_call]


def _send(replies: Replies) -> None:
    for call, reply in replies.items():
        if call.reply.done():
            continue
        if isinstance(reply, Exception):
            call.reply.set_exception(reply)
        else:
            call.reply.set_result(reply)
