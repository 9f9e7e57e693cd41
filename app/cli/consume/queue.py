"""What the consumer needs of a queue, which is a Redis stream or a Kafka topic."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import msgspec


class Names(NamedTuple):
    source: str
    group: str
    output: str | None
    dead_letters: str


class Message(msgspec.Struct, gc=False):
    position: str  # its stream and entry, or its topic, partition and offset
    order: tuple[int, int]  # sorts the messages of one stream or partition
    time: int  # when it was written, in milliseconds
    body: bytes
    receipt: Any  # for the queue's own use
    fault: str | None = None  # why the queue found no body in it


class Answer(msgspec.Struct, gc=False):
    """A prediction to write to the output."""

    id: str
    json: bytes


class Refusal(msgspec.Struct, gc=False):
    """Why a message goes to the dead letters."""

    code: str
    detail: str

    def fields(self, message: Message) -> dict[str, bytes]:
        texts = {"code": self.code, "detail": self.detail, "source": message.position}
        return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}


Outcome = tuple[Message, Answer | Refusal | None]


class QueueLost(Exception):
    """A failure that may pass. The consumer forgets what it holds, and joins its group anew."""


class Queue(Protocol):
    """One membership of a group. A failure raises `QueueLost`, or `CommandError` if it lasts."""

    def join(self) -> None:
        """Create the group if it is missing, at the oldest message."""

    def read(self, most: int, seconds: float) -> list[Message]:
        """Take new messages, or those of a member that is gone. Wait so long for the first.

        If `most` is 0 the consumer has no room, and gets only what the group forces on it.
        """

    def settle(self, outcomes: Sequence[Outcome]) -> None:
        """Write what is to be written of these messages and acknowledge them, in one step."""

    def holds(self, message: Message) -> bool:
        """Whether a message that was read is still this member's to settle."""

    def in_turn(self, messages: Sequence[Message]) -> list[bool]:
        """For each, whether the other members have settled all that comes before it."""

    def keep_alive(self) -> None:
        """Called several times a second, also while nothing is read."""

    def lag(self) -> int | None:
        """The number of messages that are not yet acknowledged, if it is known."""

    def is_drained(self) -> bool:
        """After a read that gave nothing: whether there is nothing more to expect for now."""

    def leave(self) -> None:
        """Hand what is unsettled back to the group, if it can be reached. Never raises."""
