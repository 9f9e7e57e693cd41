"""Group commit: the calls that arrive during one store call go together in the next.

A large call is committed in parts, so that it holds up neither the store nor the model for long.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable
from functools import partial
from typing import Any

from app.errors import Overloaded, ServiceError, StoreFull, Unavailable
from app.limits import MIB
from app.model.marking import Marker
from app.model.model import Model
from app.store import background
from app.store.protocol import Commit, Status, needs_room
from app.worker.calls import Answer, AnyCall, Call, FeedbackCall
from app.worker.commit_plan import Plan, Replies
from app.worker.costs import work_on
from app.worker.parts import PartSizer, SmallCalls, after_first_parts
from app.worker.replica import Replica
from app.worker.threads import is_long, offload

_GROUP_BYTES = 500_000
_QUEUE_BYTES = 256 * MIB


class CommitQueue:
    """Calls are served by a task of the queue's own, so a client that hangs up cancels nothing."""

    def __init__(self, replica: Replica, small_calls: SmallCalls) -> None:
        self._replica = replica
        self._waiting: deque[AnyCall] = deque()
        self._waiting_bytes = 0
        self._worker: asyncio.Task[None] | None = None
        self._small_calls = small_calls
        self._sizer = PartSizer(replica, small_calls)
        self._parts_turn = asyncio.Lock()
        self._part_has_left = asyncio.Event()  # the latest part is stored, or has failed

    async def submit(self, call: Call[Answer]) -> list[Answer | ServiceError]:
        if self._waiting_bytes + call.nbytes > _QUEUE_BYTES:
            raise Overloaded(f"Too much is waiting for '{call.name}'. Nothing was stored; retry.")
        self._small_calls.note(call)
        if self._sizer.may_cut(call):
            self._waiting_bytes += call.nbytes
            background.start(_or_fail([call], self._serve_in_parts(call)))
        else:
            self._enqueue(call)
        return await call.reply

    def _enqueue(self, call: AnyCall) -> None:
        self._waiting.append(call)
        self._waiting_bytes += call.nbytes
        self._worker = self._worker or background.start(self._work())

    async def _serve_in_parts(self, call: AnyCall) -> None:
        """Large calls take turns, and each part is queued when the one before it is stored."""
        parts: list[AnyCall] = []
        try:
            await self._replica.load()  # the size of a part depends on the learner
            stop = 0
            # The last part may have failed to be stored, and the one before it to be learned.
            while stop < len(call.row_sizes) and not any(map(_has_failed, parts[-2:])):
                async with self._parts_turn:
                    start, stop = stop, self._sizer.end_of_part(call, stop)
                    parts.append(call.part(start, stop))
                    self._part_has_left.clear()
                    self._enqueue(parts[-1])
                    await self._part_has_left.wait()
        finally:
            self._waiting_bytes -= call.nbytes
        await asyncio.wait([part.reply for part in parts])
        answers: list[Any] = []
        for part, error in [(part, part.reply.exception()) for part in parts]:
            if error:
                raise after_first_parts(error, len(answers))
            answers += part.reply.result()
        _send({call: answers})

    async def _work(self) -> None:
        try:
            while self._waiting:
                group = self._next_group()
                serve = partial(self._serve, group)
                await _or_fail(group, self._replica.use(serve, only_labels=_are_labels(group)))
                if group[0].whole:
                    self._part_has_left.set()
        finally:
            self._worker = None

    def _next_group(self) -> list[AnyCall]:
        """A part goes alone, or the calls beside it would wait until it is learned."""
        group = [self._waiting.popleft()]
        size = group[0].nbytes
        while self._waiting and not (group[0].whole or self._waiting[0].whole):
            if size + self._waiting[0].nbytes > _GROUP_BYTES:
                break
            group.append(self._waiting.popleft())
            size += group[-1].nbytes
        self._waiting_bytes -= size
        return group

    async def _serve(self, group: list[AnyCall], model: Model) -> None:
        caught_up = False
        while calls := [call for call in group if not call.reply.done()]:
            size = work_on(model, sum(call.nbytes for call in calls))
            # Labels are quickly encoded and answered, whereas predictions must be scored.
            scored_bytes = 0 if _are_labels(calls) and not model.spec.challenger_style else size
            marker = None if _are_labels(calls) else await self._replica.marker.current(model)
            predictions = self._replica.predictions
            plan = await offload(scored_bytes, Plan, model, calls, predictions, marker)
            whole = calls[0].whole
            try:
                commit = await self._replica.commit(
                    model,
                    plan.writes,
                    caught_up=caught_up,
                    even_if_full=bool(whole and whole.had_room),
                )
            except StoreFull as error:
                _send(dict.fromkeys(plan.in_need_of_room(), error))
                continue
            caught_up = True
            if whole and not whole.had_room:
                whole.had_room = needs_room(plan.writes)
            concluding = self._conclude(model, plan, commit, scored_bytes)
            if is_long(size) and _are_labels(calls) and _has_only_its_own(commit):
                # The store can take the next group meanwhile.
                self._replica.leave_backlog(model, commit, _or_fail(calls, concluding))
                return
            await concluding

    async def _conclude(self, model: Model, plan: Plan, commit: Commit, scored_bytes: int) -> None:
        started = time.perf_counter()
        results = await self._replica.take_in(model, commit, plan.own_events(commit.outcomes))
        self._sizer.observe(len(results), time.perf_counter() - started)
        if model.spec is plan.spec:  # an outdated copy might have had other classes
            _send(plan.refusals)
        if commit.outcomes is not None:
            marker = await self._marker_after_commit(model) if plan.has_predictions else None
            replies = await offload(
                scored_bytes, plan.answer, model, commit.outcomes, results, marker
            )
            plan.note_given()
            _send(replies)

    async def _marker_after_commit(self, model: Model) -> Marker | None:
        """What is stored must be answered, even without the other workers' latest traffic."""
        try:
            return await self._replica.marker.current(model)
        except Unavailable:
            return self._replica.marker.of(model)


def _has_failed(call: AnyCall) -> bool:
    return call.reply.done() and call.reply.exception() is not None


def _are_labels(calls: list[AnyCall]) -> bool:
    return all(isinstance(call, FeedbackCall) for call in calls)


def _has_only_its_own(commit: Commit) -> bool:
    """Whether it has entries, and all are its own labels, so that none changes the spec."""
    return 0 < commit.count_of(Status.APPENDED) == len(commit.entries)


async def _or_fail(calls: list[AnyCall], work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        _send(dict.fromkeys(calls, error))


def _send(replies: Replies) -> None:
    for call, reply in replies.items():
        if call.reply.done():
            continue
        if isinstance(reply, Exception):
            call.reply.set_exception(reply)
        else:
            call.reply.set_result(reply)
