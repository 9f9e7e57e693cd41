"""Labels that wait for their predictions, and amendments that wait for their turn.

They are not acknowledged, so the queue still has them if this process dies.
"""

import time
from itertools import compress
from operator import attrgetter

from app.cli.consume.items import Item
from app.cli.consume.queue import Queue

_MOST = 100_000
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 30.0


class Waiting:
    def __init__(self, queue: Queue, patience_seconds: float) -> None:
        self._queue = queue
        self._patience = patience_seconds
        self._items: dict[str, Item] = {}  # by position

    def __len__(self) -> int:
        return len(self._items)

    @property
    def is_full(self) -> bool:
        return len(self._items) >= _MOST

    def add(self, item: Item) -> None:
        self._items[item.message.position] = item

    def postpone(self, item: Item) -> bool:
        """Keep a label whose id is unknown for another try, unless its time is up."""
        now = time.monotonic()
        item.first_tried = min(item.first_tried, now)
        if (waited := now - item.first_tried) >= self._patience:
            return False
        pause = min(max(waited / 2, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        item.due = min(now + pause, item.first_tried + self._patience)
        self.add(item)
        return True

    def take_labels(self, most: int) -> list[Item]:
        """Remove the first labels that are due for another try."""
        return self._take([item for item in self._due() if not item.amends][:most])

    def has_amendments(self) -> bool:
        return bool(self._next_amendments())

    def take_amendments(self, most: int) -> list[Item]:
        """Remove the amendments that nothing comes before. No other item may be under way."""
        due = self._next_amendments()[:most]
        for item in due:  # for those that stay
            item.due = time.monotonic() + _SHORTEST_PAUSE_SECONDS
        in_turn = self._queue.in_turn([item.message for item in due]) if due else []
        return self._take(list(compress(due, in_turn)))

    def _next_amendments(self) -> list[Item]:
        """Those that are due, and are the earliest of all that waits here under their ids.

        The oldest come first, since other members may be waiting for just those.
        """
        if not (due := {item.message.position for item in self._due() if item.amends}):
            return []
        earliest: dict[str, Item] = {}
        for item in sorted(self._items.values(), key=attrgetter("message.order")):
            earliest.setdefault(item.id, item)
        return [item for item in earliest.values() if item.message.position in due]

    def _due(self) -> list[Item]:
        now = time.monotonic()
        due = [item for item in self._items.values() if item.due <= now]
        self._take([item for item in due if not self._queue.holds(item.message)])
        return [item for item in due if item.message.position in self._items]

    def _take(self, items: list[Item]) -> list[Item]:
        for item in items:
            del self._items[item.message.position]
        return items
