"""The operations on a model's kept examples, and on the rebuilds that they call for."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeAlias, cast
from uuid import UUID

import httpx

from driftline import operations
from driftline.encoding import as_json, path
from driftline.errors import DriftlineError
from driftline.exchange import Exchange, Query, Steps
from driftline.replies import Class, Erasure, Example, Feedback, Id, Rebuild

Time: TypeAlias = datetime | str
Wait: TypeAlias = bool | float  # until the rebuild is done, not at all, or at most so many seconds

_PAGE_EXAMPLES = 1000
_POLL_SECONDS = 10.0  # well under the idle limit of a proxy on the way


class Listing:
    """How far a listing has come. Each page is a request of its own, and is retried as one."""

    def __init__(self, model: str, query: Query, limit: int | None, *, rolled_back: bool) -> None:
        self._model, self._query = model, query | {"rolled_back": rolled_back}
        self._left = math.inf if limit is None else limit
        self._is_first_page = True

    @property
    def has_more(self) -> bool:
        return bool(self._left)

    def next_page(self, exchange: Exchange) -> Steps[list[Example]]:
        size, query = int(min(self._left, _PAGE_EXAMPLES)), self._query
        page = yield from _page(exchange, self._model, query | {"limit": size})
        self._left = self._left - size if len(page) == size and "id" not in query else 0
        if self._left:
            if self._is_first_page and "to_revision" not in query:
                # Or labels that keep coming could make it endless. A damaged model has no stats.
                with suppress(DriftlineError):
                    stats = yield from operations.stats(exchange, self._model)
                    query["to_revision"] = stats["revision"]
            query["from_revision"] = start = page[-1]["revision"] + 1
            if start > int(query.get("to_revision", start)):
                self._left = 0
        self._is_first_page = False
        return page


def selection(
    id: Id | UUID | None,
    from_revision: int | None,
    to_revision: int | None,
    from_time: Time | None,
    to_time: Time | None,
) -> Query:
    query = {
        "id": None if id is None else str(id),
        "from_revision": from_revision,
        "to_revision": to_revision,
        "from_time": _time("from_time", from_time),
        "to_time": _time("to_time", to_time),
    }
    return {name: value for name, value in query.items() if value is not None}


def relabel(
    self: Exchange, model: str, id: Id | UUID, label: Class | float, *, weight: float | None = None
) -> Steps[Feedback]:
    """Replace the label of a kept example. The model unlearns the old one soon afterwards."""
    return operations.feedback(self, model, id=id, label=label, weight=weight, amend=True)


def erase_examples(
    self: Exchange,
    model: str,
    *,
    id: Id | UUID | None = None,
    from_revision: int | None = None,
    to_revision: int | None = None,
    from_time: Time | None = None,
    to_time: Time | None = None,
    wait: Wait = True,
) -> Steps[Erasure]:
    """Erase one example, or a span with both its ends, from the archive and from the model."""
    query = selection(id, from_revision, to_revision, from_time, to_time)
    # A resend gets 404 if the first try got through. That means success only if it was there.
    # A span is not sent again, since by then it may hold other examples.
    was_kept = query.keys() == {"id"} and bool((yield from _page(self, model, query)))
    try:
        response = yield from self._response(
            "DELETE", path("models", model, "examples"), None, was_kept, query
        )
        erasure: Erasure = self._decoded(response)
    except DriftlineError as error:
        if not (was_kept and error.code == "unknown_id"):
            raise
        status = yield from rebuild_status(self, model)
        erasure = Erasure(model=model, erased=1, detail="The example is erased.", rebuild=status)
    erasure["rebuild"] = yield from after_change(self, erasure["rebuild"], wait)
    return erasure


def rename_classes(
    self: Exchange, model: str, new_names: Mapping[Any, Class], *, wait: Wait = True
) -> Steps[operations.Spec]:
    """Rename classes. One that takes the name of another class is merged into it.

    Returns the spec, which after a merge also has the `rebuild`.
    """
    spec = yield from operations.update_model(self, model, {"rename_classes": new_names})
    if "rebuild" in spec:
        spec["rebuild"] = yield from after_change(self, spec["rebuild"], wait)
    return spec


def rebuild(
    self: Exchange,
    model: str,
    changes: Mapping[str, Any] | None = None,
    *,
    forget_unkept: bool = False,
    wait: Wait = True,
) -> Steps[Rebuild]:
    """Learn the kept examples anew, with any fields of the spec changed."""
    body = as_json({"forget_unkept": forget_unkept, **(changes or {})})
    # A second rebuild would overwrite the checkpoint `undo` with the result of the first.
    status = yield from self._json("POST", path("models", model, "rebuild"), body, repeatable=False)
    return (yield from after_change(self, status, wait))


def rebuild_status(self: Exchange, model: str, *, wait: Wait = False) -> Steps[Rebuild]:
    """Return the rebuild that is due or under way, or else the latest."""
    left = math.inf if wait is True else float(wait)
    longest = min(_POLL_SECONDS, (self._http.timeout.read or math.inf) / 2)
    while True:
        left -= (seconds := min(left, longest))
        status = yield from self._json("GET", path("models", model, "rebuild"), wait=seconds)
        if not (left > 0 and is_unfinished(status)):
            return cast(Rebuild, status)


def after_change(self: Exchange, status: Rebuild, wait: Wait) -> Steps[Rebuild]:
    if not (wait and is_unfinished(status)):
        return status
    try:
        return (yield from rebuild_status(self, status["model"], wait=wait))
    except DriftlineError as error:
        detail = f"The change was accepted, but waiting for its rebuild failed: {error}"
        raise DriftlineError(error.code, detail, error.status) from error.__cause__


def is_unfinished(status: Rebuild) -> bool:
    return status["state"] in ("waiting", "running")


def _page(self: Exchange, model: str, query: Query) -> Steps[list[Example]]:
    route = path("models", model, "examples")
    response = yield from self._response("GET", route, None, True, query)
    try:
        # As bytes, since a string would also be split at the Unicode separators inside a text.
        return list(map(json.loads, response.content.splitlines()))
    except ValueError:
        raise self._unexpected(httpx.codes.OK) from None


def _time(name: str, time: Time | None) -> str | None:
    if time is None or isinstance(time, str):
        return time
    if not isinstance(time, datetime) or time.utcoffset() is None:
        raise DriftlineError(
            "invalid_input",
            f"'{name}' must be a datetime with a time zone. Give it tzinfo=UTC, or call "
            ".astimezone() if it is in local time.",
        )
    return time.astimezone(UTC).isoformat()
