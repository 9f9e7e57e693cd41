"""Exports, imports and rollbacks, while eight clients label the model through every server."""

import itertools
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from benchmarks.chaos.traffic import Traffic
from driftline import Client

# Each label has a feature of its own, which gains STEP each time that it is learned.
STEP = 0.25
SPEC = {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}}
MODEL, MOVED = "raced", "moved"

_CLIENTS, _ROWS_PER_BATCH, _ROWS_PER_RESEND = 8, 5, 5000


def _label(row: int) -> dict[str, Any]:
    return {"id": row, "features": {str(row): STEP}, "label": 1}


class Races:
    def __init__(self, clients: Sequence[Client]) -> None:
        self.acknowledged: list[int] = []
        self.problems: list[str] = []
        self._traffic = Traffic(clients, with_ids=True)
        self._insist = self._traffic.insist
        self._rows = itertools.count()

    def run(self, rounds: int) -> None:
        for _, race in itertools.product(range(rounds), ("export", "rollback", "import")):
            self._insist(Client.create_model, MODEL, SPEC)
            self._insist(Client.create_checkpoint, MODEL, "blank")
            blank = self._insist(Client.export_model, MODEL)
            with self._labelling() as rows:
                if race == "export":
                    export = self._insist(Client.export_model, MODEL)
                elif race == "rollback":
                    self._insist(Client.roll_back, MODEL, "blank")
                else:
                    self._insist(Client.import_model, MODEL, blank)
            learned = self._after_moving(export, rows) if race == "export" else self._with_undo()
            self._check(race, rows, learned)
            self._insist(Client.delete_model, MODEL)

    @contextmanager
    def _labelling(self) -> Iterator[list[int]]:
        """The rows that are acknowledged, from before the block until after it."""
        rows, ended = list[int](), threading.Event()

        def send() -> None:
            while not ended.is_set():
                batch = [next(self._rows) for _ in range(_ROWS_PER_BATCH)]
                self._insist(Client.feedback_batch, MODEL, list(map(_label, batch)))
                rows.extend(batch)

        def wait_for_more() -> None:
            enough = len(rows) + 4 * _CLIENTS * _ROWS_PER_BATCH
            self._traffic.wait_until(lambda: len(rows) >= enough or any(s.done() for s in senders))

        with ThreadPoolExecutor(_CLIENTS) as pool:
            senders = [pool.submit(send) for _ in range(_CLIENTS)]
            try:
                wait_for_more()
                yield rows
                wait_for_more()
            finally:
                ended.set()
        for sender in senders:
            sender.result()
        self.acknowledged += rows

    def _after_moving(self, export: bytes, rows: list[int]) -> Counter[int]:
        """As the manual says: import, and send the labels again."""
        self._insist(Client.import_model, MOVED, export)
        for start in range(0, len(rows), _ROWS_PER_RESEND):
            labels = list(map(_label, rows[start : start + _ROWS_PER_RESEND]))
            self._insist(Client.feedback_batch, MOVED, labels)
        learned = self._learned(MOVED)
        self._insist(Client.delete_model, MOVED)
        return learned

    def _with_undo(self) -> Counter[int]:
        new = self._learned(MODEL)
        self._insist(Client.roll_back, MODEL, "undo")
        return new + self._learned(MODEL)

    def _learned(self, model: str) -> Counter[int]:
        weights = self._insist(Client.weights, model, limit=10**9)
        return Counter({int(row): round(weight / STEP) for row, weight in weights.items()})

    def _check(self, race: str, rows: list[int], learned: Counter[int]) -> None:
        if lost := sum(learned[row] == 0 for row in rows):
            self.problems.append(f"{lost} acknowledged labels were lost in one {race}.")
        if doubled := sum(times > 1 for times in learned.values()):
            self.problems.append(f"{doubled} labels were doubled in one {race}.")
