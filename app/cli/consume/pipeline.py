"""The loop: read, send, settle.

A thread sends the batches, one at a time and in order. Meanwhile the main thread settles the batch
before and reads the one after, so the server seldom waits.
"""

from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from app.cli.consume.items import Item, encode, item_of
from app.cli.consume.queue import Answer, Message, Outcome, Queue, Refusal
from app.cli.consume.route import BatchRoute, Result
from app.cli.consume.status import Status
from app.cli.consume.stopping import Stop
from app.cli.consume.waiting import Waiting
from app.errors import InvalidInput, UnknownId

_TICK_SECONDS = 0.2
_FIRST_READ = 100  # messages, whose size is not yet known
_READ_BYTES = 4_000_000
_NO_INSTANCE = Refusal(InvalidInput.code, "A label needs the 'id' of a prediction, or an instance.")


class Plan(NamedTuple):
    batch: int
    wait_seconds: float
    writes_answers: bool
    until_empty: bool


class Pipeline:
    """It lasts for one membership of the group."""

    def __init__(
        self, queue: Queue, route: BatchRoute, plan: Plan, status: Status, stop: Stop
    ) -> None:
        self._queue, self._route, self._plan, self._status = queue, route, plan, status
        self._stop = Stop(stop)
        self._waiting = Waiting(queue, plan.wait_seconds)
        self._sender = ThreadPoolExecutor(1)
        self._under_way = deque[tuple[list[Item], Future[list[Result]]]]()
        self._read_size = min(_FIRST_READ, plan.batch)

    def run(self) -> None:
        try:
            while not self._stop.is_asked:
                self._tick()
                is_idle = not self._step()
                if is_idle and self._plan.until_empty and self._is_drained():
                    break
            self._finish()
            self._status.show(self._queue, len(self._waiting))
        finally:
            self._stop.ask()
            self._sender.shutdown(cancel_futures=True)

    def _step(self) -> bool:
        """Returns whether there were any new messages."""
        again = self._waiting.take_labels(self._plan.batch)
        messages = self._read(0 if again or self._under_way else _TICK_SECONDS)
        self._send(again)
        self._send(self._admit(messages))
        self._finish(leaving=1 if messages else 0)
        self._amend()
        return bool(messages)

    def _read(self, seconds: float) -> list[Message]:
        if messages := self._queue.read(0 if self._waiting.is_full else self._read_size, seconds):
            mean_bytes = 1 + sum(len(message.body) for message in messages) // len(messages)
            self._read_size = min(1 + _READ_BYTES // mean_bytes, self._plan.batch)
        return messages

    def _admit(self, messages: list[Message]) -> list[Item]:
        """Returns the items that can be sent at once."""
        items, unreadable = [], list[Outcome]()
        for message in messages:
            if isinstance(item := item_of(message), Refusal):
                unreadable.append((message, item))
            elif item.amends:
                self._waiting.add(item)
            else:
                items.append(item)
        self._settle(unreadable, Counter(dead=len(unreadable)))
        return items

    def _amend(self) -> None:
        """Only an id's latest label is safe to resend, so all before an amendment is settled."""
        while not self._stop.is_asked and self._waiting.has_amendments():
            self._finish()
            self._tick()
            if not (amendments := self._waiting.take_amendments(self._plan.batch)):
                break
            self._send(amendments)
            self._finish()

    def _send(self, items: list[Item]) -> None:
        if items:
            reply = self._sender.submit(self._route.send, items, self._stop)
            self._under_way.append((items, reply))

    def _finish(self, leaving: int = 0) -> None:
        """Wait for the oldest batches that are under way, and settle them."""
        while len(self._under_way) > leaving:
            items, reply = self._under_way.popleft()
            while not wait([reply], _TICK_SECONDS).done:
                self._tick()
            self._conclude(items, reply.result())

    def _conclude(self, items: list[Item], results: list[Result]) -> None:
        outcomes, counts = list[Outcome](), Counter[str]()
        for item, result in zip(items, results, strict=True):
            if not self._queue.holds(item.message):
                continue
            if "detail" not in result:
                outcomes.append((item.message, self._answer(item, result)))
                counts[result.get("status", "predicted")] += 1
            elif refusal := self._refusal(item, result):
                outcomes.append((item.message, refusal))
                counts["dead"] += 1
        self._settle(outcomes, counts)

    def _answer(self, item: Item, result: Result) -> Answer | None:
        if not self._plan.writes_answers:
            return None
        if result["id"] is None:  # the prediction was not stored
            result["id"] = item.id
        result["source"] = item.message.position
        return Answer(item.id, encode(result))

    def _refusal(self, item: Item, result: Result) -> Refusal | None:
        """None for a label that may only have overtaken its prediction, and now waits for it."""
        if result["status"] == UnknownId.code:
            if not item.has_own_id:
                return _NO_INSTANCE
            if self._waiting.postpone(item):
                return None
        return Refusal(result["status"], result["detail"])

    def _settle(self, outcomes: Sequence[Outcome], counts: Counter[str]) -> None:
        if outcomes:
            self._queue.settle(outcomes)
            self._status.counts.update(counts)

    def _tick(self) -> None:
        self._queue.keep_alive()
        self._status.show_now_and_then(self._queue, len(self._waiting))

    def _is_drained(self) -> bool:
        return not self._waiting and self._queue.is_drained()
