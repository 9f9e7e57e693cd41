"""The two clients. They differ only in how they send and wait."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, Self, cast
from uuid import UUID

import httpx

from driftline import examples, operations, review
from driftline.examples import Time
from driftline.exchange import DEFAULT_URL, Exchange, Result, Steps, connect, is_lost
from driftline.replies import Example, Id

__all__ = ["DEFAULT_URL", "AsyncClient", "Client"]

Arguments = ParamSpec("Arguments")


def _blocking(
    operation: Callable[Concatenate[Exchange, Arguments], Steps[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    @functools.wraps(operation, assigned=("__name__", "__doc__"))
    def run(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self._run(operation(self, *args, **kwargs))

    return run


def _awaitable(
    operation: Callable[Concatenate[Exchange, Arguments], Steps[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @functools.wraps(operation, assigned=("__name__", "__doc__"))
    async def run(
        self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await self._run(operation(self, *args, **kwargs))

    return run


class Client(Exchange):
    """A connection to a server, which threads may share. A failure raises `DriftlineError`.

    After a temporary failure, a request that is safe to repeat is retried up to `retries` times.
    """

    _http: httpx.Client

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float = 60.0,
        retries: int = 3,
    ) -> None:
        self._http = connect(httpx.Client, httpx.HTTPTransport, url, api_key, timeout)
        self._retries = retries
        self._taught = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _run(self, steps: Steps[Result]) -> Result:
        outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return cast(Result, end.value)
            outcome = self._take(step)

    def _take(self, step: httpx.Request | float) -> httpx.Response | Exception | None:
        if not isinstance(step, httpx.Request):
            time.sleep(step)
            return None
        try:
            return self._http.send(step)
        except Exception as error:
            if is_lost(error):
                return error
            raise

    create_model = _blocking(operations.create_model)
    get_model = _blocking(operations.get_model)
    update_model = _blocking(operations.update_model)
    delete_model = _blocking(operations.delete_model)
    list_models = _blocking(operations.list_models)
    predict = _blocking(operations.predict)
    feedback = _blocking(operations.feedback)
    predict_batch = _blocking(operations.predict_batch)
    feedback_batch = _blocking(operations.feedback_batch)
    erase_prediction = _blocking(operations.erase_prediction)
    stats = _blocking(operations.stats)
    list_stats = _blocking(operations.list_stats)
    history = _blocking(operations.history)
    events = _blocking(operations.events)
    weights = _blocking(operations.weights)
    create_checkpoint = _blocking(operations.create_checkpoint)
    list_checkpoints = _blocking(operations.list_checkpoints)
    delete_checkpoint = _blocking(operations.delete_checkpoint)
    roll_back = _blocking(operations.roll_back)
    promote = _blocking(operations.promote)
    export_model = _blocking(operations.export_model)
    import_model = _blocking(operations.import_model)
    relabel = _blocking(examples.relabel)
    erase_examples = _blocking(examples.erase_examples)
    rename_classes = _blocking(examples.rename_classes)
    rebuild = _blocking(examples.rebuild)
    rebuild_status = _blocking(examples.rebuild_status)
    review_queue = _blocking(review.review_queue)
    disagreements = _blocking(review.disagreements)
    take_back = _blocking(review.take_back)

    def list_examples(
        self,
        model: str,
        *,
        id: Id | UUID | None = None,
        from_revision: int | None = None,
        to_revision: int | None = None,
        from_time: Time | None = None,
        to_time: Time | None = None,
        limit: int | None = None,
        rolled_back: bool = False,
    ) -> Iterator[Example]:
        """Yield the kept examples, the oldest first. They are fetched a page at a time."""
        query = examples.selection(id, from_revision, to_revision, from_time, to_time)
        listing = examples.Listing(model, query, limit, rolled_back=rolled_back)
        while listing.has_more:
            yield from self._run(listing.next_page(self))


class AsyncClient(Exchange):
    """`Client` for asyncio: the same methods, to be awaited."""

    _http: httpx.AsyncClient

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float = 60.0,
        retries: int = 3,
    ) -> None:
        self._http = connect(httpx.AsyncClient, httpx.AsyncHTTPTransport, url, api_key, timeout)
        self._retries = retries
        self._taught = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _run(self, steps: Steps[Result]) -> Result:
        outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return cast(Result, end.value)
            outcome = await self._take(step)

    async def _take(self, step: httpx.Request | float) -> httpx.Response | Exception | None:
        if not isinstance(step, httpx.Request):
            await asyncio.sleep(step)
            return None
        try:
            return await self._http.send(step)
        except Exception as error:
            if is_lost(error):
                return error
            raise

    create_model = _awaitable(operations.create_model)
    get_model = _awaitable(operations.get_model)
    update_model = _awaitable(operations.update_model)
    delete_model = _awaitable(operations.delete_model)
    list_models = _awaitable(operations.list_models)
    predict = _awaitable(operations.predict)
    feedback = _awaitable(operations.feedback)
    predict_batch = _awaitable(operations.predict_batch)
    feedback_batch = _awaitable(operations.feedback_batch)
    erase_prediction = _awaitable(operations.erase_prediction)
    stats = _awaitable(operations.stats)
    list_stats = _awaitable(operations.list_stats)
    history = _awaitable(operations.history)
    events = _awaitable(operations.events)
    weights = _awaitable(operations.weights)
    create_checkpoint = _awaitable(operations.create_checkpoint)
    list_checkpoints = _awaitable(operations.list_checkpoints)
    delete_checkpoint = _awaitable(operations.delete_checkpoint)
    roll_back = _awaitable(operations.roll_back)
    promote = _awaitable(operations.promote)
    export_model = _awaitable(operations.export_model)
    import_model = _awaitable(operations.import_model)
    relabel = _awaitable(examples.relabel)
    erase_examples = _awaitable(examples.erase_examples)
    rename_classes = _awaitable(examples.rename_classes)
    rebuild = _awaitable(examples.rebuild)
    rebuild_status = _awaitable(examples.rebuild_status)
    review_queue = _awaitable(review.review_queue)
    disagreements = _awaitable(review.disagreements)
    take_back = _awaitable(review.take_back)

    async def list_examples(
        self,
        model: str,
        *,
        id: Id | UUID | None = None,
        from_revision: int | None = None,
        to_revision: int | None = None,
        from_time: Time | None = None,
        to_time: Time | None = None,
        limit: int | None = None,
        rolled_back: bool = False,
    ) -> AsyncIterator[Example]:
        """Yield the kept examples, the oldest first. They are fetched a page at a time."""
        query = examples.selection(id, from_revision, to_revision, from_time, to_time)
        listing = examples.Listing(model, query, limit, rolled_back=rolled_back)
        while listing.has_more:
            for example in await self._run(listing.next_page(self)):
                yield example
