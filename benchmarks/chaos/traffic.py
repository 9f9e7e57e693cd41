"""Clients that predict and label through any server, and try again until they are answered."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from benchmarks.processes import wait_until
from driftline import Client, DriftlineError

ETA, LAMBDA = 1e-4, 1e-2
# Each row has a feature of its own. In the ledger, that feature's weight is ±η, faded a little by
# each later label: it tells how often the row was learned, and when.
LEDGER, DEFAULT = "ledger", "default"
# A ledger that does not fade, whose labels are held until newer predictions evict theirs. A slow
# client's prediction may go first. Its assumed label is then too light to be taken for a sent one.
HOLDING = "holding"
SPECS: dict[str, dict[str, Any]] = {
    LEDGER: {"learner": {"kind": "gd_lc", "eta": ETA, "lambda": LAMBDA}, "max_labelled_ids": 10**6},
    DEFAULT: {"max_weights": 6000},
    HOLDING: {
        "learner": {"kind": "gd_lc", "eta": ETA, "lambda": 0},
        "on_expiry": {"label": -1, "weight": 1e-6},
        "max_pending": 100,
    },
}
ROWS_PER_BATCH = 10
# The first label of the default model, which makes its snapshots span several chunks.
BALLAST = {f"ballast{n}": 1.0 for n in range(6000)}

_CLIENTS, _LINGERING_CLIENTS = 8, 3
_LINGERING_PAUSE_SECONDS = 0.1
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
        self.receipts: list[Receipt] = []
        self.retries = Counter[str]()
        self._clients = clients
        self._with_ids = with_ids
        self._batches = count()
        self._senders: list[Future[None]] = []
        self._is_abandoned = False

    @contextmanager
    def flowing(self, labels: int) -> Iterator[None]:
        """So many to the ledger at full speed, and then more, slowly, until the block ends."""
        share = iter(range(-(-labels // ROWS_PER_BATCH)))
        ended = threading.Event()

        def send(lingers: bool) -> None:
            for _ in share:
                self._send_next()
            while lingers and not ended.wait(_LINGERING_PAUSE_SECONDS):
                self._send_next()

        with ThreadPoolExecutor(_CLIENTS) as pool:
            self._senders = [pool.submit(send, n < _LINGERING_CLIENTS) for n in range(_CLIENTS)]
            try:
                yield
            except BaseException:
                self._is_abandoned = True
                raise
            finally:
                ended.set()
        for sender in self._senders:
            sender.result()

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Or fail with the first client that does."""

        def holds() -> object:
            for sender in filter(Future.done, self._senders):
                sender.result()
            return condition()

        wait_until(holds, _PATIENCE_SECONDS)

    def wait_for_a_label(self) -> None:
        """Until the ledger has acknowledged one that was sent from now on."""
        self.wait_until(self._has_a_new_label())

    def wait_for_an_answer(self) -> None:
        """Until such a label is acknowledged, or a request is refused."""
        has_a_new_label, retries = self._has_a_new_label(), self.retries.total()
        self.wait_until(lambda: has_a_new_label() or self.retries.total() > retries)

    @contextmanager
    def until_refused(self, *codes: str) -> Iterator[None]:
        """The block ends once a request has failed since its start, with one of any codes given."""
        before = self.retries.copy()
        yield
        self.wait_until(lambda: any(c in codes or not codes for c in self.retries.copy() - before))

    def insist(self, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """A method of `Client`, on any server, until it is answered."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return call(random.choice(self._clients), *arguments, **keywords)
            except DriftlineError as error:
                is_passing = error.code == "unreachable" or error.status == 503
                is_late = self._is_abandoned or time.monotonic() > deadline
                if not is_passing or error.code == "damaged_data" or is_late:
                    raise
                self.retries[error.code] += 1
                time.sleep(0.05)

    def _has_a_new_label(self) -> Callable[[], bool]:
        now, seen = time.monotonic(), len(self.receipts)
        return lambda: any(r.model == LEDGER and r.sent_at > now for r in self.receipts[seen:])

    def _send_next(self) -> None:
        """A batch to the ledger, and with every fourth one to each of the other models."""
        number = next(self._batches)
        for index, model in enumerate(SPECS if number % 4 == 0 else [LEDGER]):
            start = (len(SPECS) * number + index) * ROWS_PER_BATCH
            self.receipts.append(self._send(model, range(start, start + ROWS_PER_BATCH)))

    def _send(self, model: str, rows: range) -> Receipt:
        started = time.monotonic()
        examples = {row: labelled(row) for row in rows}
        instances = [{"id": row, "features": x} for row, (x, _) in examples.items()]
        self.insist(Client.predict_batch, model, instances)

        labels: list[dict[str, Any]] = [
            {"id": row, "label": y} if self._with_ids else {"features": x, "label": y}
            for row, (x, y) in examples.items()
        ]
        lost = self.insist(Client.feedback_batch, model, labels)["failed"]
        if lost:
            whole = [instance | label for instance, label in zip(instances, labels, strict=True)]
            reply = self.insist(Client.feedback_batch, model, whole)
            if reply["failed"]:
                raise RuntimeError(f"Labels with their instances failed: {reply}")
        return Receipt(model, rows, started, time.monotonic(), lost)
