"""The `Queue` protocol on a Redis stream."""

import math
import secrets
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from itertools import chain
from typing import Any

from redis import RedisError, ResponseError

from app.cli.consume.items import encode
from app.cli.consume.queue import Answer, Message, Names, Outcome, QueueLost
from app.cli.consume.redis.connection import connect, translated_errors
from app.cli.output import CommandError, note

_FIELD = b"data"
_RELEASED = "released"  # the consumer that holds what others have handed back
_PAST_EVERY_ENTRY = f"{2**64 - 1}-0"
_FEW = 100
_LOOK_AROUND_SECONDS = 0.5  # between looks for consumers that are gone


class RedisStream:
    def __init__(self, url: str, names: Names, takeover_seconds: float) -> None:
        self._redis: Any = connect(url)  # the library's types do not tell blocking from async
        self._names, self._takeover_seconds = names, takeover_seconds
        self._group = names.source, names.group
        self._name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._settle, self._take_over, self._oldest_held = (
            self._redis.register_script((files(__package__) / f"{name}.lua").read_text())
            for name in ("settle", "take_over", "oldest_held")
        )
        self._written = [names.dead_letters, *filter(None, [names.output])]
        self._has_joined = False
        self._last_heard = self._next_look = 0.0

    @translated_errors()
    def join(self) -> None:
        for name in (self._names.source, *self._written):
            if (kind := self._redis.type(name).decode()) not in ("stream", "none"):
                raise CommandError(f"The key '{name}' holds a {kind}, and not a stream.")
        # A full Redis refuses to create a group, even if it exists.
        if not (self._redis.exists(self._names.source) and self._group_info()):
            try:
                self._redis.xgroup_create(*self._group, id="0", mkstream=True)
            except ResponseError as error:
                if "BUSYGROUP" not in str(error):
                    raise
        self._has_joined, self._last_heard = True, time.monotonic()

    @translated_errors()
    def read(self, most: int, seconds: float) -> list[Message]:
        # Even without room, since the amendments that fill it may wait for just these.
        if abandoned := self._abandoned(most or _FEW):
            return abandoned
        if most:
            return self._entries_after(">", most, seconds)
        time.sleep(seconds)
        return []

    @translated_errors()
    def settle(self, outcomes: Sequence[Outcome]) -> None:
        refusals, answers, others = [], [], []
        for message, written in outcomes:
            if written is None:
                others.append(message.receipt)
            elif isinstance(written, Answer):
                answers.append((message.receipt, _FIELD, written.json))
            else:
                reason = chain(*written.fields(message).items())
                refusals.append((message.receipt, _FIELD, message.body, *reason))
        head = self._names.group, len(refusals), len(answers)
        arguments: list[Any] = [*head, *chain(*refusals, *answers), *others]
        self._settle([self._names.source, *self._written], arguments)

    def holds(self, message: Message) -> bool:
        return True  # or else `keep_alive` raises

    @translated_errors()
    def in_turn(self, messages: Sequence[Message]) -> list[bool]:
        oldest = self._oldest_held([self._names.source], [self._names.group, self._name])
        first = min(map(_order_of, oldest), default=(math.inf, 0))
        return [message.order < first for message in messages]

    @translated_errors()
    def keep_alive(self) -> None:
        silence = (now := time.monotonic()) - self._last_heard
        if silence > self._takeover_seconds:
            raise QueueLost("This consumer stalled, so its messages may have been taken over.")
        if silence > self._takeover_seconds / 10:
            # Before Redis 7.2, a read that finds no new entry does not count as a sign of life.
            self._entries_after(_PAST_EVERY_ENTRY, 1, 0)
            self._last_heard = now

    @translated_errors()
    def lag(self) -> int | None:
        # Redis cannot count the unread entries if some among them were deleted.
        group = self._group_info()
        return None if group.get("lag") is None else int(group["lag"] + group["pending"])

    @translated_errors()
    def is_drained(self) -> bool:
        return not self._redis.xpending(*self._group)["pending"]

    def leave(self) -> None:
        with suppress(RedisError), self._redis:
            if self._has_joined:
                while held := self._redis.xpending_range(*self._group, "-", "+", 1000, self._name):
                    entries = [own["message_id"] for own in held]
                    self._redis.xclaim(*self._group, _RELEASED, 0, entries, justid=True)
                self._redis.xgroup_delconsumer(*self._group, self._name)

    def _group_info(self) -> dict[str, Any]:
        groups = self._redis.xinfo_groups(self._names.source)
        return next((own for own in groups if own["name"] == self._names.group.encode()), {})

    def _abandoned(self, most: int) -> list[Message]:
        if time.monotonic() < self._next_look:
            return []
        silence = round(1000 * self._takeover_seconds)
        arguments = self._names.group, self._name, _RELEASED, silence, most
        entries, deleted = self._take_over([self._names.source], arguments)
        if deleted:
            note(f"Messages that were deleted before they were acknowledged: {deleted:,}.")
        elif not entries:
            self._next_look = time.monotonic() + _LOOK_AROUND_SECONDS
        return [
            self._message(entry, dict(zip(fields[::2], fields[1::2], strict=True)))
            for entry, fields in entries
        ]

    def _entries_after(self, start: str, most: int, seconds: float) -> list[Message]:
        block = round(1000 * seconds) or None  # 0 would mean for ever
        streams = self._redis.xreadgroup(
            self._names.group, self._name, {self._names.source: start}, most, block
        )
        return [self._message(*entry) for _, entries in streams for entry in entries]

    def _message(self, entry: bytes, fields: dict[bytes, bytes]) -> Message:
        position, order = f"{self._names.source}/{entry.decode()}", _order_of(entry)
        if (body := fields.get(_FIELD)) is not None:
            return Message(position, order, order[0], body, entry)
        body = encode({_text(name): _text(value) for name, value in fields.items()})
        fault = "The entry has no field 'data', which must hold the message as JSON."
        return Message(position, order, order[0], body, entry, fault)


def _order_of(entry: bytes) -> tuple[int, int]:
    milliseconds, _, serial = entry.partition(b"-")
    return int(milliseconds), int(serial)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
