"""One process's store, and its cache of models."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from app.model.model import Model
from app.schemas.names import check_name
from app.store.protocol import Cursor, Head, Store
from app.store.shared_call import SharedCall
from app.worker.cached_model import CachedModel
from app.worker.heads import spec_in
from app.worker.parts import SmallCalls
from app.worker.quotas import Quotas
from app.worker.rebuild_jobs import RebuildJobs

Item = TypeVar("Item")


class Worker:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.quotas = Quotas(store, functools.partial(self.learn_expired, at_once=True))
        self.cache: dict[str, CachedModel] = {}  # the least recently used first
        self.check_ready = SharedCall(store.check_writable)  # anyone may ask, and it costs a sync
        self.rebuilds = RebuildJobs()
        self._small_calls = SmallCalls()

    async def read(
        self, name: str, reader: Callable[[Model], Item], *, quick: bool = False
    ) -> Item:
        """As `Replica.read`."""
        with self.using(name) as cached:
            return await cached.replica.read(reader, quick=quick)

    async def prune(self, name: str, cursor: Cursor, *, scrubs: bool = False) -> None:
        """Remove all of a model's overdue and surplus ids and examples."""
        while await self.store.tidy(name, cursor, scrubs=scrubs):
            pass

    async def learn_expired(self, name: str, head: Head, *, at_once: bool = False) -> None:
        """Under `on_expiry` they go to the log, which only a worker that has the model can trim."""
        if spec_in(head).on_expiry:
            with self.using(name) as cached:
                await cached.flush(closing=at_once)

    @contextmanager
    def using(self, name: str) -> Iterator[CachedModel]:
        cached = self.cache.pop(name, None) or CachedModel(
            check_name(name), self.store, self._small_calls
        )
        self.cache[name] = cached
        cached.users += 1
        try:
            yield cached
        finally:
            cached.users -= 1
            if cached.replica.model is None:
                self.release(cached)

    def release(self, cached: CachedModel) -> None:
        """Let go of a model, unless it is in use."""
        if not cached.users and self.cache.get(cached.name) is cached:
            del self.cache[cached.name]
