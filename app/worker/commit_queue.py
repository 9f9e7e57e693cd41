"""Group commit: the calls that arrive during one store call go together in the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from app.errors import InvalidInput, Overloaded, ServiceError, StoreFull, TooLarge
from app.limits import MIB
from app.model.model import LabelResult, Model
from app.model.records import Served
from app.store import background
from app.store.protocol import Commit, Label, Outcome, Remember, Status, needs_room
from app.worker.calls import Answer, AnyCall, Call, CallResult, FeedbackCall, OtherStyle
from app.worker.costs import work_on
from app.worker.replica import Replica
from app.worker.threads import is_long, offload
from learners.sparse.rows import PackedRow

_GROUP_BYTES = MIB
_QUEUE_BYTES = 256 * MIB

Writes = Sequence[Remember | Label]
Replies = dict[AnyCall, list[Any] | Exception]


class _Plan:
    """What some calls will write, and which of them are refused."""

    def __init__(self, model: Model, calls: list[AnyCall], predictions: int) -> None:
        self.spec = model.spec
        self.writes_by_call: dict[AnyCall, Writes] = {}
        self.refusals: Replies = {}
        for call in calls:
            try:
                call.check_rows(model)
            except (OtherStyle, TooLarge) as error:
                self.refusals[call] = error
        calls = [call for call in calls if call not in self.refusals]
        remembered = _scored(model, [call.remembered_rows for call in calls])
        for serial, prediction in enumerate(chain.from_iterable(remembered), predictions + 1):
            prediction.serial = serial
        for call, served in zip(calls, remembered, strict=True):
            try:
                self.writes_by_call[call] = call.writes(model, served)
            except InvalidInput as error:
                self.refusals[call] = error
        self.writes = [write for own in self.writes_by_call.values() for write in own]

    def in_need_of_room(self) -> list[AnyCall]:
        """The calls to refuse when the store is full. The others may pass without them."""
        writing = {call: own for call, own in self.writes_by_call.items() if own}
        return [call for call, own in writing.items() if needs_room(own)] or list(writing)

    def answer(
        self, model: Model, outcomes: list[Outcome], results: dict[int, LabelResult]
    ) -> Replies:
        """Replies for all calls but those with outdated predictions, which go round again."""
        replies: Replies = {}
        remaining = iter(outcomes)
        unremembered = _scored(model, [call.unremembered_rows for call in self.writes_by_call])
        for (call, writes), served in zip(self.writes_by_call.items(), unremembered, strict=True):
            own = list(islice(remaining, len(writes)))
            if all(outcome.status is not Status.OUTDATED for outcome in own):
                try:
                    replies[call] = call.answers(model, CallResult(own, served, results))
                except ServiceError as error:
                    replies[call] = error
        return replies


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
        self._worker = self._worker or background.start(self._work())
        return await call.reply

    async def _work(self) -> None:
        try:
            while self._waiting:
                group = self._next_group()
                serve = partial(self._serve, group)
                await _or_fail(group, self._replica.use(serve, only_labels=_are_labels(group)))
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
            size = work_on(model, sum(call.nbytes for call in calls))
            plan = await offload(size, _Plan, model, calls, self._replica.predictions)
            try:
                commit = await self._replica.commit(model, plan.writes, caught_up=caught_up)
            except StoreFull as error:
                _send(dict.fromkeys(plan.in_need_of_room(), error))
                continue
            caught_up = True
            concluding = self._conclude(model, plan, commit, size)
            if is_long(size) and _are_labels(calls) and _has_only_its_own(commit):
                # The store can take the next group meanwhile.
                self._replica.leave_backlog(model, commit, _or_fail(calls, concluding))
                return
            await concluding

    async def _conclude(self, model: Model, plan: _Plan, commit: Commit, size: int) -> None:
        results = await self._replica.take_in(model, commit)
        if model.spec is plan.spec:  # an outdated copy might have had other classes
            _send(plan.refusals)
        if commit.outcomes is not None:
            _send(await offload(size, plan.answer, model, commit.outcomes, results))


def _are_labels(calls: list[AnyCall]) -> bool:
    return all(isinstance(call, FeedbackCall) for call in calls)


def _has_only_its_own(commit: Commit) -> bool:
    """Whether it has entries, and all are its own labels, so that none changes the spec."""
    appended = sum(outcome.status is Status.APPENDED for outcome in commit.outcomes or ())
    return 0 < appended == len(commit.entries)


async def _or_fail(calls: list[AnyCall], work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        _send(dict.fromkeys(calls, error))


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
