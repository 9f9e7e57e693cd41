"""Changing a value that a model's workers keep together, by compare-and-set."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from app.errors import DamagedData
from app.model.records import decode_record, encode_record
from app.store.protocol import Shared, Store

Value = TypeVar("Value")


async def read(store: Store, name: str, part: str, kind: type[Value]) -> Value:
    return _decoded(await store.read_shared(name, part), kind)


async def update(
    store: Store,
    name: str,
    incarnation: str,
    part: str,
    kind: type[Value],
    change: Callable[[Value], Sequence[str]],
) -> Value:
    """Return the new value. Raises `StaleCursor`.

    `change` alters the stored value in place, and returns the shifts to put in the log. It is
    called again, on a fresh value, if another worker was quicker.
    """
    while True:
        old = await store.read_shared(name, part)
        shifts = change(value := _decoded(old, kind))
        new = Shared(secrets.token_hex(8), encode_record(value))
        if await store.write_shared(name, incarnation, part, old.version, new, shifts):
            return value


def _decoded(shared: Shared, kind: type[Value]) -> Value:
    """It only describes recent traffic, so one that is missing or damaged starts anew."""
    with suppress(DamagedData):
        return decode_record(shared.value, kind)
    return kind()
