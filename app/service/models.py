"""Creating, listing, changing and deleting models."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from app.errors import (
    InvalidInput,
    ModelConflict,
    StoreUnavailable,
    Unfilled,
    UnknownModel,
)
from app.model.records import Origin, StoredSpec, decode_record, encode_record
from app.schemas.base import whole_as_int
from app.schemas.names import check_name
from app.schemas.spec import Spec
from app.store.protocol import Head
from app.worker import encoding
from app.worker.heads import spec_in, store_limits
from app.worker.precompiling import precompile_for
from app.worker.worker import Worker

logger = logging.getLogger("driftline")

Item = TypeVar("Item")

_NAMES_AT_ONCE = 1000


async def create(
    worker: Worker, name: str, spec: Spec, submitted: dict[str, Any]
) -> tuple[Spec, bool]:
    """Create a model unless it exists. Return its current spec, and whether it is new."""
    head, is_new = await find_or_create(worker, name, spec, canonical(submitted))
    check_origin(name, head, submitted)
    await precompile_for(spec)
    return spec_in(head), is_new


async def find_or_create(
    worker: Worker, name: str, spec: Spec, submitted: str, *, starts_blank: bool = True
) -> tuple[Head, bool]:
    with suppress(UnknownModel):
        head = await worker.store.head(check_name(name))  # a read works even in a full store
        await worker.store.confirm(name)
        return head, False
    await encoding.require(spec.encoders)
    origin = Origin(submitted, StoredSpec.of(spec), time.time_ns() // 1000, starts_blank)
    incarnation = secrets.token_hex(8)
    head = await worker.store.create(
        name,
        incarnation,
        encode_record(origin),
        encode_record(origin.spec),
        store_limits(spec),
    )
    return head, head.cursor.incarnation == incarnation


async def spec_of(worker: Worker, name: str) -> Spec:
    return spec_in(await worker.store.head(check_name(name)))


async def delete(worker: Worker, name: str) -> None:
    head = await worker.store.head(check_name(name))
    await worker.store.delete(name, head.cursor.incarnation)
    worker.cache.pop(name, None)


async def page(
    worker: Worker,
    describe: Callable[[str], Awaitable[Item]],
    after: str,
    limit: int,
    contains: str = "",
    among: Sequence[str] | None = None,
) -> tuple[list[Item], str | None]:
    """Describe up to `limit` models after the name `after`, and return the next page's `after`."""
    _check_names("'after'", [after] if after else [])
    if among is not None:
        _check_names("'names'", among)
        names = sorted({name for name in among if name > after and _has(name, contains)})
    elif contains:
        names = []
        async for name in matching(worker, contains, after):
            names.append(name)
            if len(names) > limit:
                break
    else:
        names = await worker.store.names(after, limit + 1)
    following = names[limit - 1] if len(names) > limit else None
    return await described(describe, names[:limit]), following


async def matching(worker: Worker, contains: str, after: str = "") -> AsyncIterator[str]:
    """The names that have every word of `contains`. This reads the index of names, and no model."""
    while names := await worker.store.names(after, _NAMES_AT_ONCE):
        for name in names:
            if _has(name, contains):
                yield name
        after = names[-1]


async def described(describe: Callable[[str], Awaitable[Item]], names: Sequence[str]) -> list[Item]:
    """Without the models that are gone or cannot be read."""

    async def if_readable(name: str) -> Item | None:
        try:
            with suppress(UnknownModel, Unfilled):
                return await describe(name)
        except StoreUnavailable:
            raise
        except Exception as error:
            logger.error("Left '%s' out of a listing: %r", name, error)
        return None

    return [item for item in await asyncio.gather(*map(if_readable, names)) if item is not None]


def _has(name: str, words: str) -> bool:
    return all(map(name.lower().__contains__, words.lower().split()))


def _check_names(parameter: str, names: Sequence[str]) -> None:
    try:
        for name in names:
            check_name(name)
    except InvalidInput as error:
        raise error.at(parameter) from None


def check_origin(name: str, head: Head, submitted: dict[str, Any]) -> None:
    if (found := decode_record(head.origin, Origin).submitted) != canonical(submitted):
        raise ModelConflict(
            f"A model named '{name}' was created with another body: {found}. PATCH changes its "
            "classes, caps and other live settings; for the rest, DELETE it first."
        )


def canonical(body: dict[str, Any]) -> str:
    """Serialise a body so that key order, the spelling of numbers and `name` make no difference."""
    plain = json.loads(json.dumps(body), parse_float=lambda text: whole_as_int(float(text)))
    plain.pop("name", None)
    return json.dumps(plain, sort_keys=True)
