"""Reading a model's archive, page after page."""

import logging
from collections.abc import AsyncIterator, Iterable

from app.errors import DamagedData
from app.model.kept import Kept
from app.store.archive import ExamplePage, KeptExample
from app.store.protocol import Store

logger = logging.getLogger("driftline")

# Small, so that a page holds up neither Redis nor the event loop for more than a millisecond or so.
PAGE_EXAMPLES, PAGE_BYTES = 200, 200_000


async def pages(
    store: Store, name: str, after: int = 0, *, withdrawn: bool = False
) -> AsyncIterator[ExamplePage]:
    while True:
        page = await store.archive.page(name, after, PAGE_EXAMPLES, PAGE_BYTES, withdrawn=withdrawn)
        yield page
        if page.is_last:
            return
        after = page.examples[-1].position


def readable(name: str, examples: Iterable[KeptExample]) -> list[Kept]:
    found = []
    for example in examples:
        try:
            found.append(Kept.of(example))
        except DamagedData as error:
            logger.error("Passed over example %d of '%s': %s", example.position, name, error)
    return found
