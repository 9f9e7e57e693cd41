"""Sending items to a batch route, until each has a result of its own."""

import re
from collections.abc import Sequence
from typing import Any

from app.cli.connection import api_key
from app.cli.consume.items import Item, encode, with_field
from app.cli.consume.stopping import Backoff, Stop
from app.errors import IdConflict, InvalidInput, TooLarge
from driftline import Client, DriftlineError

Result = dict[str, Any]  # as in a batch's reply, where an item that failed has a `detail`

_REQUEST_BYTES = 8_000_000
_TIMEOUT_SECONDS = 300  # a batch for a model with an encoder can take minutes
_ALREADY_LABELLED = "is already labelled. Use a new id."  # the code covers another conflict too
_PLACE_IN_BATCH = re.compile(r"^items\[0\]: |(?<=^['\"])items\[0\]\.")


class BatchRoute(Client):
    """A client for items that are JSON already, which waits out any outage."""

    def __init__(self, url: str, path: str, model: str) -> None:
        super().__init__(url, api_key=api_key(), timeout=_TIMEOUT_SECONDS, retries=0)
        self._path = path
        self._model = encode(model)

    def check(self, stop: Stop) -> None:
        """Raise if the key or the model's name is wrong. Any later 422 is then an item's fault."""
        self._post([], stop)

    def send(self, items: Sequence[Item], stop: Stop) -> list[Result]:
        results = self._results([item.json for item in items], stop)
        # A label can come between a prediction's first delivery and its second. The server no
        # longer has the first answer, but the message is owed one.
        if late := [index for index, result in enumerate(results) if _is_labelled(result)]:
            unstored = [with_field(items[index].json, b'"remember":false') for index in late]
            for index, result in zip(late, self._results(unstored, stop), strict=True):
                results[index] = result | {"already_labelled": True}
        return results

    def _results(self, items: list[bytes], stop: Stop) -> list[Result]:
        """One malformed item refuses a batch, so a refused batch is halved until it is found."""
        if len(items) == 1 or sum(map(len, items)) <= _REQUEST_BYTES:
            try:
                return self._post(items, stop)
            except DriftlineError as error:
                is_too_large = error.status == TooLarge.status  # for the server or for a proxy
                if not is_too_large and error.code != InvalidInput.code:
                    raise
                if len(items) == 1:
                    code = TooLarge.code if is_too_large else error.code
                    return [{"status": code, "detail": _PLACE_IN_BATCH.sub("", error.detail)}]
        middle = len(items) // 2
        return self._results(items[:middle], stop) + self._results(items[middle:], stop)

    def _post(self, items: list[bytes], stop: Stop) -> list[Result]:
        body = b'{"model":%b,"items":[%b]}' % (self._model, b",".join(items))
        backoff = Backoff(stop)
        while True:
            try:
                results: list[Result] = self._run(self._json("POST", self._path, body))["results"]
            except DriftlineError as error:
                if not _may_pass(error):
                    raise
                backoff.pause(error.detail)
            else:
                return results


def _may_pass(error: DriftlineError) -> bool:
    return error.status is None or error.status in (408, 429) or error.status >= 500


def _is_labelled(result: Result) -> bool:
    return result.get("status") == IdConflict.code and result["detail"].endswith(_ALREADY_LABELLED)
