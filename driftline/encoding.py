"""Writing a request's path and its JSON, in parts that the server accepts."""

import json
import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from driftline.errors import invalid, unsendable
from driftline.instances import Item
from driftline.values import plain

# These keep a part within the server's limits, and leave room for the fields around the items.
_MOST_ITEMS, _MOST_BYTES = 10_000, 31 << 20


def new_id() -> str:
    return secrets.token_hex(16)


def in_parts(items: Iterable[Item]) -> list[list[str]]:
    """Encode the items as JSON, and split them into parts within the server's limits.

    All are encoded before any is sent, so that an item which cannot be encoded stops the whole
    batch.
    """
    parts: list[list[str]] = [[]]
    size = 0
    for item in map(as_json, items):
        size += len(item) + 1
        if parts[-1] and (len(parts[-1]) == _MOST_ITEMS or size > _MOST_BYTES):
            parts.append([])
            size = len(item) + 1
        parts[-1].append(item)
    return parts


def as_json(body: Any) -> str:
    """Encode a body. Infinity is let through, so that the server's error can name its field."""
    try:
        with suppress(TypeError):  # the encoder offers no hook for keys
            return _ENCODER.encode(body)
        return _ENCODER.encode(plain(body))
    except (TypeError, ValueError, RecursionError) as error:
        raise unsendable(error) from None


def path(collection: str, name: str, *more: str) -> str:
    if not name or "/" in name:  # the server would read it as another route, escaped or not
        raise invalid(f"{name!r} is not a name.")
    # Escape dots too, or the name ".." would mean the parent path.
    return "/".join(["", collection, quote(name, safe="").replace(".", "%2E"), *more])


_ENCODER = json.JSONEncoder(default=plain, separators=(",", ":"))
