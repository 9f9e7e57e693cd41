"""The operations for review: what wants a person's label, and which labels look wrong."""

from typing import Any, Literal
from uuid import UUID

from driftline.encoding import path
from driftline.examples import Wait, after_change
from driftline.exchange import Exchange, Steps
from driftline.replies import Disagreements, Id, ReviewItems, TakenBack


def review_queue(
    self: Exchange,
    model: str,
    *,
    order: Literal["oldest", "newest"] = "oldest",
    after: int | None = None,
    limit: int = 50,
) -> Steps[ReviewItems]:
    """Return a page of the predictions that wait for review. Its `next` is the next `after`."""
    return _get(self, path("models", model, "review"), order=order, after=after, limit=limit)


def disagreements(
    self: Exchange, model: str, *, before: int | None = None, examine: int = 10_000, limit: int = 50
) -> Steps[Disagreements]:
    """Of the latest kept examples, return those whose labels the model finds least likely."""
    route = path("models", model, "disagreements")
    return _get(self, route, before=before, examine=examine, limit=limit)


def take_back(self: Exchange, model: str, id: Id | UUID, *, wait: Wait = True) -> Steps[TakenBack]:
    """Unlearn an id's label. Its prediction waits again, and the id can have another label."""
    # It is not sent again, since by then the id may have somebody else's label.
    reply: TakenBack = yield from self._json(
        "DELETE", path("models", model, "labels"), repeatable=False, id=str(id)
    )
    reply["rebuild"] = yield from after_change(self, reply["rebuild"], wait)
    return reply


def _get(self: Exchange, route: str, **query: str | int | None) -> Steps[Any]:
    given: dict[str, Any] = {name: value for name, value in query.items() if value is not None}
    return self._json("GET", route, **given)
