"""From a message to an item of a batch.

A message's bytes go to the server as they came, so the server alone says what an item may hold.
"""

import json
import math
import zlib
from typing import Any

import msgspec

from app import limits
from app.cli.consume.queue import Message, Refusal
from app.errors import InvalidInput, TooLarge

_LARGEST_BYTES = limits.BODY_BYTES - 8192  # which leaves room for the model's name and an id


class Item(msgspec.Struct, gc=False):
    message: Message
    json: bytes
    id: str
    has_own_id: bool
    amends: bool
    # Of a label that waits, on the monotonic clock.
    first_tried: float = math.inf
    due: float = 0.0


class _Head(msgspec.Struct, gc=False):
    id: Any = None
    amend: Any = False


_decode_head = msgspec.json.Decoder(_Head).decode


def item_of(message: Message) -> Item | Refusal:
    if message.fault:
        return Refusal(InvalidInput.code, message.fault)
    if len(body := message.body) > _LARGEST_BYTES:
        return Refusal(TooLarge.code, f"The limit is {_LARGEST_BYTES:,} bytes in a message.")
    try:
        head = _head_of(body)
    except (ValueError, RecursionError) as error:
        return Refusal(InvalidInput.code, f"The message is not a JSON object in UTF-8: {error}.")
    amends = head.amend is True
    if head.id is not None or amends:  # the server refuses an amendment that has no id
        return Item(message, body, str(head.id), True, amends)
    id = _id_from_position(message)
    return Item(message, with_field(body, b'"id":' + encode(id)), id, False, False)


def with_field(body: bytes, field: bytes) -> bytes:
    """Add a field to a JSON object. It comes last, so it overrides one of the same name.

    >>> with_field(b'{"a": 1} ', b'"b":2'), with_field(b"{ }", b'"b":2')
    (b'{"a": 1,"b":2}', b'{"b":2}')
    """
    start = body[: body.rindex(b"}")].rstrip()
    return b"%b%b%b}" % (start, b"" if start.endswith(b"{") else b",", field)


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # half of a surrogate pair
        return json.dumps(value).encode()


def _head_of(body: bytes) -> _Head:
    try:
        return _decode_head(body)
    except ValueError:
        # msgspec also refuses what is the server's to judge: NaN, and half of a surrogate pair.
        fields = json.loads(body.decode())
    if not isinstance(fields, dict):
        raise ValueError("it does not start with '{'")
    return _Head(fields.get("id"), fields.get("amend"))


def _id_from_position(message: Message) -> str:
    """A stream or topic that is made anew can use a position again, so the content counts too."""
    checksum = zlib.crc32(message.body, zlib.crc32(b"%d" % message.time))
    return f"{message.position}/{checksum:08x}"
