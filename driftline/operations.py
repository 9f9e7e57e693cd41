"""One operation for each route, written once for both clients."""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, cast
from uuid import UUID

import httpx

from driftline.batches import as_items, frame_to_learn, frame_to_predict
from driftline.encoding import as_json, in_parts, new_id, path
from driftline.errors import DriftlineError, invalid
from driftline.exchange import Exchange, Query, Steps
from driftline.frames import collected
from driftline.instances import Item, Mail, has_instance, one_row, prepared
from driftline.replies import (
    Batch,
    Checkpoint,
    Class,
    EventPage,
    FailedItem,
    Feedback,
    HistoryPage,
    Id,
    Prediction,
    Stats,
)
from driftline.values import is_frame

# The types of NumPy, SciPy, pandas and Polars are Any here, since none of them is imported.
Features: TypeAlias = Mapping[str, Any] | Sequence[float | None] | Any
Items: TypeAlias = Iterable[Item] | Any
Text: TypeAlias = str | Mapping[str, str | None]
Column: TypeAlias = str | int  # its name in a frame
Spec: TypeAlias = dict[str, Any]

# So long may the server hold a PATCH or a promotion, while it waits for a rebuild.
_HELD_SECONDS = 10.0


def create_model(self: Exchange, name: str, spec: Mapping[str, Any] | None = None) -> Steps[Spec]:
    """Create a model, unless the same spec has already created it. Returns the full spec."""
    return self._json("PUT", path("models", name), as_json(spec or {}))


def get_model(self: Exchange, name: str) -> Steps[Spec]:
    return self._json("GET", path("models", name))


def update_model(self: Exchange, name: str, changes: Mapping[str, Any]) -> Steps[Spec]:
    return self._json("PATCH", path("models", name), as_json(changes), extra_seconds=_HELD_SECONDS)


def delete_model(self: Exchange, name: str) -> Steps[None]:
    self._taught.pop(name, None)
    return self._json("DELETE", path("models", name), repeatable=False)


def list_models(self: Exchange, *, contains: str = "") -> Steps[list[Spec]]:
    """With `contains`, only those whose name has each of its words, in any letter case."""
    return _all_pages(self, "/models", contains)


def predict(
    self: Exchange,
    model: str,
    *,
    features: Features | None = None,
    text: Text | None = None,
    mail: Mail | None = None,
    id: Id | UUID | None = None,
    remember: bool = True,
    explain: bool = False,
    top_k: int | None = None,
) -> Steps[Prediction]:
    instance = {"features": one_row(features), "text": text, "mail": mail}
    item = _to_predict(prepared(instance | {"id": id, "remember": remember}))
    fields = {"model": model, "explain": explain, **_if_given(top_k=top_k)}
    return self._json("POST", "/predict", as_json({**fields, **item}))


def feedback(
    self: Exchange,
    model: str,
    *,
    label: Class | float,
    id: Id | UUID | None = None,
    features: Features | None = None,
    text: Text | None = None,
    mail: Mail | None = None,
    weight: float | None = None,
    amend: bool = False,
) -> Steps[Feedback]:
    """Send the label of an earlier prediction, or a label with its instance.

    Without a `weight` it counts as 1, and an amendment by id alone keeps its example's weight.
    """
    instance = {"features": one_row(features), "text": text, "mail": mail}
    given = prepared(instance | {"id": id, "amend": amend})
    body = as_json({"model": model, "label": label, "weight": weight, **_to_learn(given)})
    reply = yield from self._json("POST", "/feedback", body)
    return cast(Feedback, reply if given["id"] is not None else reply | {"id": None})


def predict_batch(
    self: Exchange,
    model: str,
    items: Items,
    *,
    ids: Column | Iterable[Id | UUID] | None = None,
    text: Column | Sequence[Column] | None = None,
    labels: Column | None = None,
    remember: bool = True,
    explain: bool = False,
    top_k: int | None = None,
) -> Steps[Batch[Prediction]]:
    """Items are dicts with the keywords of `predict`, or the rows of a matrix or a data frame.

    With a frame, `ids` and `text` may name its columns, and `labels` names one to leave out.
    """
    if not is_frame(items):
        if labels is not None:
            raise invalid("To predict, labels= only names a column of a data frame to leave out.")
        given = as_items(items, ids=ids, text=text)
    elif not len(items := collected(items)):
        given = []
    else:
        given = frame_to_predict(items, labels, ids, text, self._taught.get(model))
    fields = {"model": model, "remember": remember, "explain": explain, **_if_given(top_k=top_k)}
    sent = map(_to_predict, given) if remember else given
    return _batch(self, "/predict/batch", fields, dict(enumerate(sent)))


def feedback_batch(
    self: Exchange,
    model: str,
    items: Items,
    *,
    labels: Column | Iterable[Class | float] | None = None,
    ids: Column | Iterable[Id | UUID] | None = None,
    text: Column | Sequence[Column] | None = None,
) -> Steps[Batch[Feedback]]:
    """Items are dicts with the keywords of `feedback`, or the rows of a matrix or a data frame.

    With a frame, `labels`, `ids` and `text` may name its columns. A row of a frame that has no
    label is not sent, and fails with the status "no_label".
    """
    roles = None
    if not is_frame(items):
        given = as_items(items, labels=labels, ids=ids, text=text)
    elif not len(items := collected(items)):
        given = []
    else:
        given, roles = frame_to_learn(items, labels, ids, text)
    sent = {n: _to_learn(item) for n, item in enumerate(given) if not roles or "label" in item}
    batch = yield from _batch(self, "/feedback/batch", {"model": model}, sent)
    if roles and any(map(has_instance, given)):
        self._taught[model] = roles

    results = dict(zip(sent, batch["results"], strict=True))
    for number, item in enumerate(given):
        if number not in sent:
            results[number] = _unlabelled(model, item)
        elif item.get("id") is None:
            results[number]["id"] = None
    in_order = [results[number] for number in range(len(given))]
    return batch | {"results": in_order, "failed": batch["failed"] + len(given) - len(sent)}


def erase_prediction(self: Exchange, model: str, id: Id | UUID) -> Steps[None]:
    """Remove a prediction that waits for its label, with its instance."""
    return self._json("DELETE", path("models", model, "pending"), repeatable=False, id=str(id))


def stats(self: Exchange, model: str) -> Steps[Stats]:
    return self._json("GET", path("stats", model))


def list_stats(self: Exchange, *, contains: str = "") -> Steps[list[Stats]]:
    """With `contains`, only those whose name has each of its words, in any letter case."""
    return _all_pages(self, "/stats", contains)


def history(self: Exchange, model: str, *, after: int = 0) -> Steps[HistoryPage]:
    """To poll, pass the reply's `cursor` as the next `after`."""
    return self._json("GET", path("stats", model, "history"), after=after)


def events(self: Exchange, model: str, *, after: int = 0) -> Steps[EventPage]:
    """To poll, pass the reply's `cursor` as the next `after`."""
    return self._json("GET", path("models", model, "events"), after=after)


def weights(
    self: Exchange, model: str, *, limit: int = 100, class_: Class | None = None
) -> Steps[dict[str, float]]:
    """Return the largest weights by feature. With more than two classes, `class_` is required."""
    query: dict[str, Any] = {} if class_ is None else {"class": class_}
    reply = yield from self._json("GET", path("models", model, "weights"), limit=limit, **query)
    return {item["feature"]: item["weight"] for item in reply["weights"]}


def create_checkpoint(self: Exchange, model: str, name: str) -> Steps[Checkpoint]:
    return self._json("PUT", path("models", model) + path("checkpoints", name), repeatable=False)


def list_checkpoints(self: Exchange, model: str) -> Steps[list[Checkpoint]]:
    reply = yield from self._json("GET", path("models", model, "checkpoints"))
    return cast(list[Checkpoint], reply["checkpoints"])


def delete_checkpoint(self: Exchange, model: str, name: str) -> Steps[None]:
    return self._json("DELETE", path("models", model) + path("checkpoints", name), repeatable=False)


def roll_back(self: Exchange, model: str, checkpoint: str) -> Steps[int]:
    """Forget what was learned since a checkpoint. Returns the new revision."""
    return _revise(self, model, "rollback", as_json({"checkpoint": checkpoint}))


def promote(self: Exchange, model: str) -> Steps[int]:
    """Make the challenger the model's learner. Returns the new revision."""
    return _revise(self, model, "promote", None, _HELD_SECONDS)


def export_model(
    self: Exchange, model: str, *, ids: bool = True, checkpoint: str | None = None
) -> Steps[bytes]:
    query: Query = {"ids": ids}
    if checkpoint is not None:
        query["checkpoint"] = checkpoint
    response = yield from self._response("GET", path("models", model, "export"), None, True, query)
    return response.content


def import_model(self: Exchange, model: str, export: bytes) -> Steps[int]:
    """Create the model, or replace its state. Returns the new revision."""
    return _revise(self, model, "import", export)


def _if_given(**fields: object) -> dict[str, object]:
    """An older server would refuse a field that it does not know, even a null one."""
    return {name: value for name, value in fields.items() if value is not None}


def _to_predict(item: Item) -> Item:
    """Add an id if there is none, so that a retry leaves no second prediction waiting."""
    needs_id = item.get("id") is None and item.get("remember", True)
    return {**item, "id": new_id()} if needs_id else item


def _to_learn(item: Item) -> Item:
    """Add an id if there is none, so that a retry is not learned twice.

    An amendment or a label without an instance gets none. It needs the caller's id, and the
    server's error should say so.
    """
    needs_id = item.get("id") is None and has_instance(item) and not item.get("amend")
    return {**item, "id": new_id()} if needs_id else item


def _unlabelled(model: str, item: Item) -> FailedItem:
    detail = "The row has no label."
    return {"model": model, "id": item.get("id"), "status": "no_label", "detail": detail}


def _batch(
    self: Exchange, route: str, fields: dict[str, Any], items: Mapping[int, Item]
) -> Steps[Batch[Any]]:
    """The items are keyed by their places in the caller's batch."""
    whole: Batch[Any] = {"results": [], "failed": 0}
    parts = deque(in_parts(items.values()))
    while parts:
        part = parts.popleft()
        body = f'{as_json(fields)[:-1]},"items":[{",".join(part)}]}}'
        try:
            reply = yield from self._json("POST", route, body)
        except DriftlineError as error:
            # Only the server knows a part's flattened size, so halve a part that it finds too big.
            if error.status == 413 and "items[" not in error.detail and len(part) > 1:
                parts.extendleft([part[len(part) // 2 :], part[: len(part) // 2]])
                continue
            raise _restated(error, list(items), len(whole["results"])) from error.__cause__
        whole["results"] += reply["results"]
        whole["failed"] += reply["failed"]
    return whole


def _restated(error: DriftlineError, places: list[int], done: int) -> DriftlineError:
    """Restate a part's error for the whole batch, of which `done` items were already sent."""
    detail = re.sub(
        r"(?<=items\[)\d+", lambda index: str(places[done + int(index[0])]), error.detail, count=1
    )
    if detail.endswith("is not a known field."):
        detail += " A row's columns go under 'features', unless the batch is a data frame."
    if done:
        detail += f" The first {places[done]:,} items had been carried out."
    return DriftlineError(error.code, detail, error.status)


def _revise(
    self: Exchange, model: str, change: str, body: str | bytes | None, extra_seconds: float = 0
) -> Steps[int]:
    reply = yield from self._json(
        "POST", path("models", model, change), body, repeatable=False, extra_seconds=extra_seconds
    )
    return int(reply["revision"])


def _all_pages(self: Exchange, route: str, contains: str) -> Steps[list[Any]]:
    query: dict[str, Any] = {"contains": contains} if contains else {}  # an older server refuses it
    items, after = [], ""
    while after is not None:
        page = yield from self._json("GET", route, after=after, **query)
        if not (isinstance(page, dict) and {"models", "next"} <= page.keys()):
            raise self._unexpected(httpx.codes.OK)
        items += page["models"]
        after = page["next"]
    return items
