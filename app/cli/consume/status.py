"""The lines on standard error that show the lag. They hold nothing of any message."""

import time
from collections import Counter

from app.cli.consume.queue import Queue
from app.cli.output import note

_EVERY_SECONDS = 10.0


class Status:
    def __init__(self) -> None:
        self.counts = Counter[str]()  # of settled messages, by what became of them
        self._due = 0.0
        self._shown = ""

    def show_now_and_then(self, queue: Queue, waiting: int) -> None:
        if time.monotonic() >= self._due:
            self.show(queue, waiting)

    def show(self, queue: Queue, waiting: int) -> None:
        """Print a line, unless it would repeat the last."""
        self._due = time.monotonic() + _EVERY_SECONDS
        lag = queue.lag()
        figures = {"lag": "unknown" if lag is None else lag, "waiting": waiting, **self.counts}
        if (line := " ".join(f"{name}={value}" for name, value in figures.items())) != self._shown:
            note(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {line}")
            self._shown = line
