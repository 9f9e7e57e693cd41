"""Stopping on a signal, and pausing between tries without missing one."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.cli.output import note

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 10.0


class Stopped(Exception):
    """Some work was left undone, since the consumer is to stop."""


class Stop:
    """A plain flag. `threading.Event` takes a lock, which a signal handler must not do."""

    def __init__(self, parent: "Stop | None" = None) -> None:
        self._parent = parent
        self._is_asked = False

    def ask(self) -> None:
        self._is_asked = True

    @property
    def is_asked(self) -> bool:
        return self._is_asked or bool(self._parent and self._parent.is_asked)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """The first signal asks for a stop, and a second ends the process at once."""
    stop = Stop()

    def handle(*_: object) -> None:
        stop.ask()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, handle) for number in _SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Backoff:
    """Pauses that grow while a failure lasts. Each new reason is told once."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self.reset()

    def reset(self) -> None:
        self._seconds, self._reason = _FIRST_PAUSE_SECONDS, ""

    def pause(self, reason: str) -> None:
        if reason != self._reason:
            note(f"{reason.rstrip('.')}. Trying again.")
        end = time.monotonic() + self._seconds
        self._seconds, self._reason = min(2 * self._seconds, _LONGEST_PAUSE_SECONDS), reason
        while not self._stop.is_asked:
            if time.monotonic() >= end:
                return
            time.sleep(0.05)
        raise Stopped
