"""A model that is labelled over plain HTTP, and the book of what it has acknowledged."""

import json
import random
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import httpx

from benchmarks.chaos.traffic import ETA

# Each row has one feature, which is its own. No row is of the class WITNESS, so in a ledger that
# class's weight of the feature is −η for each time that the row was learned.
WITNESS = "witness"
COMMON = "a", "b"
RARE = "rare"  # of the rows that get corrected, so that a small archive still has them by then

_SPEC: dict[str, Any] = {"classes": [*COMMON, RARE, WITNESS], "max_weights": 10**6}
_LEDGER = _SPEC | {"learner": {"kind": "gd_lc", "eta": ETA, "lambda": 0}}
# Only `auto` is rebuilt for a new class and for sorted labels. Its weights do not count a row.
# With an intercept it could be sure of a row's class, and then give its feature no weight.
_AUTO = _SPEC | {"preprocess": "none"}
SPECS = {"whole": _LEDGER, "small": _LEDGER | {"max_examples": 200}, "auto": _AUTO}

_SENDERS, _ROWS_PER_BATCH, _PAUSE_SECONDS = 2, 3, 0.05
_PATIENCE_SECONDS = 120


class Line(NamedTuple):
    """What was last acknowledged of a row."""

    label: str | None  # None once it is erased
    revision: int  # at which it was first learned, or 0 if only a resend was answered
    sent_at: float
    acknowledged_at: float
    is_mixed: bool = False  # it was relabelled, and no rebuild could take its first label out


def instance(row: int) -> dict[str, Any]:
    return {"features": {f"own{row}": 1.0}}


class Desk:
    def __init__(self, servers: Sequence[httpx.Client], name: str, spec: dict[str, Any]) -> None:
        self.servers, self.name, self.spec, self.path = servers, name, spec, f"/models/{name}"
        self.keeps_all, self.is_ledger = "max_examples" not in spec, "learner" in spec
        self.book: dict[int, Line] = {}
        self._rows = count()

    def ask(self, method: str, path: str, *, or_status: int = 0, **request: Any) -> httpx.Response:
        """On any server, until it is answered. A resend may rightly be refused with `or_status`."""
        deadline, is_resend = time.monotonic() + _PATIENCE_SECONDS, False
        while time.monotonic() < deadline:
            try:
                reply = random.choice(self.servers).request(method, path, **request)
            except httpx.TransportError:
                pass
            else:
                if reply.is_success or (is_resend and reply.status_code == or_status):
                    return reply
                if reply.status_code != 503 or "damaged_data" in reply.text:
                    raise RuntimeError(f"{method} {path} was refused: {reply.text}")
            is_resend = True
            time.sleep(_PAUSE_SECONDS)
        raise TimeoutError(f"{method} {path} was never answered.")

    def get(self, path: str = "", **query: Any) -> Any:
        return self.ask("GET", self.path + path, params=query).json()

    def patch(self, **changes: Any) -> None:
        self.ask("PATCH", self.path, json=changes)

    def examples(self, **query: Any) -> list[dict[str, Any]]:
        lines = self.ask("GET", f"{self.path}/examples", params=query).iter_lines()
        return list(map(json.loads, lines))

    def feedback(self, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
        reply = self.ask("POST", "/feedback/batch", json={"model": self.name, "items": items})
        if reply.json()["failed"]:
            raise RuntimeError(f"Labels failed: {reply.text}")
        return list(reply.json()["results"])

    def teach(self, labels: Sequence[str]) -> list[int]:
        """A new row for each, in one batch."""
        rows, started = {next(self._rows): label for label in labels}, time.monotonic()
        results = self.feedback([{"id": n, "label": rows[n], **instance(n)} for n in rows])
        for (row, label), result in zip(rows.items(), results, strict=True):
            revision = result["revision"] if result["status"] == "learned" else 0
            self.book[row] = Line(label, revision, started, time.monotonic())
        return list(rows)

    def settle(self) -> dict[str, Any]:
        """Wait until no rebuild is due, and return the latest."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (rebuild := self.get("/rebuild", wait=5))["state"] in ("waiting", "running"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"A rebuild never ended: {rebuild}")
        return dict(rebuild)

    @contextmanager
    def labelling(self) -> Iterator[None]:
        ended = threading.Event()

        def send() -> None:
            while not ended.wait(_PAUSE_SECONDS):
                self.teach(random.choices(COMMON, k=_ROWS_PER_BATCH))

        with ThreadPoolExecutor(_SENDERS) as pool:
            senders = [pool.submit(send) for _ in range(_SENDERS)]
            try:
                yield
            finally:
                ended.set()
        for sender in senders:
            sender.result()
