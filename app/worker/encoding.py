"""Loading and running encoders in threads of their own, so that no other model waits for them."""

import asyncio
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from app.encoders import EncoderError, loading
from app.errors import MissingEncoder, UnusableEncoder
from app.features.meaning import Text, meaning_of

# Apart, since a download can take minutes.
_LOADING = ThreadPoolExecutor(1, "encoder-loading")
_ENCODING = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "encoding")


async def load(encoders: Iterable[str]) -> None:
    try:
        for name in sorted(encoders):
            if not loading.if_loaded(name):
                await asyncio.wrap_future(_LOADING.submit(loading.load, name))
    except EncoderError as error:
        raise MissingEncoder(str(error)) from None


async def require(encoders: Iterable[str]) -> None:
    """Before a spec that names them is stored. Here the request is at fault, and not the worker."""
    try:
        await load(encoders)
    except MissingEncoder as error:
        raise UnusableEncoder(str(error)) from None


async def encode(text: Text, encoder: str) -> bytes:
    """Each text is a job of its own, so other requests take turns with a batch."""
    await load([encoder])
    return await asyncio.wrap_future(_ENCODING.submit(meaning_of, text, encoder))
