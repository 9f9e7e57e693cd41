"""Keeping long work off the event loop."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# A few milliseconds of work. Below it, the hop to a thread costs more than it spares.
LONG_BYTES = 100_000


def is_long(nbytes: int) -> bool:
    return nbytes >= LONG_BYTES


async def offload(
    nbytes: int,
    work: Callable[Parameters, Result],
    *args: Parameters.args,
    **kwargs: Parameters.kwargs,
) -> Result:
    """Do work on `nbytes` of data: here if that is little, otherwise in a thread."""
    if not is_long(nbytes):
        return work(*args, **kwargs)
    return await asyncio.to_thread(work, *args, **kwargs)
