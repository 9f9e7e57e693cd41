"""One method for each route."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias, cast
from urllib.parse import quote

import httpx

from driftline.errors import DriftlineError
from driftline.replies import Batch, Checkpoint, Class, Feedback, Id, Prediction, Stats

DEFAULT_URL = "http://127.0.0.1:8000"

Features: TypeAlias = Mapping[str, Any] | Sequence[float | None]
Text: TypeAlias = str | Mapping[str, str | None]
Spec: TypeAlias = dict[str, Any]


class Client:
    """A connection to a server, which threads may share. A failure raises `DriftlineError`."""

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = 60.0
    ) -> None:
        try:
            base = httpx.URL(url)
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise DriftlineError("invalid_input", f"The server's URL must be like {DEFAULT_URL}.")
        headers = {"Content-Type": "application/json"}
        if api_key := (api_key or "").strip():
            if not re.fullmatch("[!-~]+", api_key):  # httpx's own error would quote it
                raise DriftlineError("invalid_input", "An API key is ASCII, without spaces.")
            headers["Authorization"] = f"Bearer {api_key}"
        self._http = httpx.Client(base_url=base, timeout=timeout, headers=headers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def create_model(self, name: str, spec: Mapping[str, Any] | None = None) -> Spec:
        """Create a model, unless this same spec already has. Returns the spec in full."""
        return cast(Spec, self._call("PUT", _path("models", name), dict(spec or {})))

    def get_model(self, name: str) -> Spec:
        return cast(Spec, self._call("GET", _path("models", name)))

    def update_model(self, name: str, changes: Mapping[str, Any]) -> Spec:
        return cast(Spec, self._call("PATCH", _path("models", name), dict(changes)))

    def delete_model(self, name: str) -> None:
        self._call("DELETE", _path("models", name))

    def list_models(self) -> list[Spec]:
        return self._all_pages("/models")

    def predict(
        self,
        model: str,
        *,
        features: Features | None = None,
        text: Text | None = None,
        id: Id | None = None,
        remember: bool = True,
        explain: bool = False,
    ) -> Prediction:
        body = {"model": model, "features": features, "text": text, "id": id, "remember": remember}
        return cast(Prediction, self._call("POST", "/predict", body | {"explain": explain}))

    def feedback(
        self,
        model: str,
        *,
        label: Class | float,
        id: Id | None = None,
        features: Features | None = None,
        text: Text | None = None,
        weight: float = 1.0,
        amend: bool = False,
    ) -> Feedback:
        """Send the label of an earlier prediction, or a label with its instance."""
        body = {"model": model, "label": label, "id": id, "features": features, "text": text}
        return cast(
            Feedback, self._call("POST", "/feedback", body | {"weight": weight, "amend": amend})
        )

    def predict_batch(
        self,
        model: str,
        items: Iterable[Mapping[str, Any]],
        *,
        remember: bool = True,
        explain: bool = False,
    ) -> Batch[Prediction]:
        """Each item has the keywords of `predict` as its keys."""
        body = {"model": model, "items": list(items), "remember": remember, "explain": explain}
        return cast(Batch[Prediction], self._call("POST", "/predict/batch", body))

    def feedback_batch(self, model: str, items: Iterable[Mapping[str, Any]]) -> Batch[Feedback]:
        """Each item has the keywords of `feedback` as its keys."""
        body = {"model": model, "items": list(items)}
        return cast(Batch[Feedback], self._call("POST", "/feedback/batch", body))

    def erase_prediction(self, model: str, id: Id) -> None:
        """Remove a prediction that waits for its label, with its instance."""
        self._call("DELETE", f"{_path('models', model)}/pending", id=id)

    def stats(self, model: str) -> Stats:
        return cast(Stats, self._call("GET", _path("stats", model)))

    def list_stats(self) -> list[Stats]:
        return self._all_pages("/stats")

    def weights(
        self, model: str, *, limit: int = 100, class_: Class | None = None
    ) -> dict[str, float]:
        """The largest weights by feature, largest magnitude first. Past two classes, name one."""
        query: dict[str, str | int] = {} if class_ is None else {"class": class_}
        reply = self._call("GET", f"{_path('models', model)}/weights", limit=limit, **query)
        return {item["feature"]: item["weight"] for item in reply["weights"]}

    def create_checkpoint(self, model: str, name: str) -> Checkpoint:
        return cast(
            Checkpoint, self._call("PUT", _path("models", model) + _path("checkpoints", name))
        )

    def list_checkpoints(self, model: str) -> list[Checkpoint]:
        reply = self._call("GET", f"{_path('models', model)}/checkpoints")
        return cast(list[Checkpoint], reply["checkpoints"])

    def delete_checkpoint(self, model: str, name: str) -> None:
        self._call("DELETE", _path("models", model) + _path("checkpoints", name))

    def roll_back(self, model: str, checkpoint: str) -> int:
        """Forget what was learned since a checkpoint. Returns the new revision."""
        body = {"checkpoint": checkpoint}
        return int(self._call("POST", f"{_path('models', model)}/rollback", body)["revision"])

    def promote(self, model: str) -> int:
        """Let the challenger take over. Returns the new revision."""
        return int(self._call("POST", f"{_path('models', model)}/promote")["revision"])

    def export_model(self, model: str, *, ids: bool = True, checkpoint: str | None = None) -> bytes:
        query: dict[str, str | int] = {} if checkpoint is None else {"checkpoint": checkpoint}
        return cast(bytes, self._call("GET", f"{_path('models', model)}/export", ids=ids, **query))

    def import_model(self, model: str, export: bytes) -> int:
        """Create the model, or replace its state. Returns the new revision."""
        return int(self._call("POST", f"{_path('models', model)}/import", export)["revision"])

    def _all_pages(self, path: str) -> list[Any]:
        items, after = [], ""
        while after is not None:
            page = self._call("GET", path, after=after)
            if not (isinstance(page, dict) and {"models", "next"} <= page.keys()):
                raise self._unexpected(httpx.codes.OK)
            items += page["models"]
            after = page["next"]
        return items

    def _call(self, method: str, path: str, body: Any = None, **query: str | int) -> Any:
        content = body if isinstance(body, bytes | None) else _as_json(body)
        try:
            response = self._http.request(method, path, content=content, params=query)
        except httpx.RequestError as error:
            detail = f"No reply from {self._address()}: {error}"
            raise DriftlineError("unreachable", detail) from error
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if response.is_success and path.endswith("/export") and path.count("/") == 3:
            return response.content
        try:
            reply = response.json()
            if response.is_success:
                return reply
            code, detail = reply["code"], reply["detail"]
        except (ValueError, LookupError, TypeError):
            raise self._unexpected(response.status_code) from None
        raise DriftlineError(code, detail, response.status_code)

    def _unexpected(self, status: int) -> DriftlineError:
        detail = f"{self._address()} gave a {status} that is not Driftline's."
        return DriftlineError("unexpected_reply", detail, status)

    def _address(self) -> httpx.URL:
        return self._http.base_url.copy_with(userinfo=b"")


def _as_json(body: Any) -> str:
    """NaN is sent, so that the server can name its field."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):  # NumPy's arrays and scalars
            return value.tolist()
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
            return list(value)
        raise TypeError(f"a {type(value).__name__} is not a string, a number or a list of them")

    try:
        return json.dumps(body, default=plain, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise DriftlineError("invalid_input", f"This cannot be sent as JSON: {error}.") from None


def _path(collection: str, name: str) -> str:
    if not name or "/" in name:  # the server would read it as another route, escaped or not
        raise DriftlineError("invalid_input", f"{name!r} is not a model name.")
    # Dots too, or a model named ".." would be a step up.
    return f"/{collection}/{quote(name, safe='').replace('.', '%2E')}"
