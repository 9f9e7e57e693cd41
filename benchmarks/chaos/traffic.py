"""Clients that predict and label through any server, and try again until they are answered."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from driftline import Client, DriftlineError

ETA, LAMBDA = 1e-4, 1e-2
# Each row has a feature of its own. In the ledger, that feature's weight is ±η, faded a little by
# each later label: it tells how often the row was learned, and when.
LEDGER, DEFAULT = "ledger", "default"
SPECS: dict[str, dict[str, Any]] = {
    LEDGER: {"learner": {"kind": "gd_lc", "eta": ETA, "lambda": LAMBDA}, "max_labelled_ids": 10**6},
    DEFAULT: {"max_weights": 6000},
}
ROWS_PER_BATCH = 10
# The first label of the default model, which makes its snapshots span several chunks.
BALLAST = {f"ballast{n}": 1.0 for n in range(6000)}

_PATIENCE_SECONDS = 120


class Receipt(NamedTuple):
    model: str
    rows: range
    sent_at: float
    acknowledged_at: float
    lost_predictions: int


def labelled(row: int) -> tuple[dict[str, float], int]:
    chance = random.Random(row)
    return {f"own{row}": 1.0, f"shared{chance.randrange(50)}": 1.0}, chance.choice([-1, 1])


class Traffic:
    def __init__(self, clients: Sequence[Client], *, with_ids: bool) -> None:
        self.retries = Counter[str]()
        self._clients = clients
        self._with_ids = with_ids

    def send(self, model: str, rows: range) -> Receipt:
        chance, started = random.Random(rows.start), time.monotonic()
        examples = {row: labelled(row) for row in rows}
        instances = [{"id": row, "features": x} for row, (x, _) in examples.items()]
        self._insist(chance, lambda client: client.predict_batch(model, instances))

        labels: list[dict[str, Any]] = [
            {"id": row, "label": y} if self._with_ids else {"features": x, "label": y}
            for row, (x, y) in examples.items()
        ]
        lost = self._insist(chance, lambda client: client.feedback_batch(model, labels))["failed"]
        if lost:
            whole = [instance | label for instance, label in zip(instances, labels, strict=True)]
            reply = self._insist(chance, lambda client: client.feedback_batch(model, whole))
            if reply["failed"]:
                raise RuntimeError(f"Labels with their instances failed: {reply}")
        return Receipt(model, rows, started, time.monotonic(), lost)

    def _insist(self, chance: random.Random, call: Callable[[Client], Any]) -> Any:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return call(chance.choice(self._clients))
            except DriftlineError as error:
                is_passing = error.code == "unreachable" or error.status == 503
                if not is_passing or error.code == "damaged_data" or time.monotonic() > deadline:
                    raise
                self.retries[error.code] += 1
                time.sleep(0.05)
