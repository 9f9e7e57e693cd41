"""Which messages of a partition are settled.

Kafka keeps one offset for a partition, and that must stay at the oldest label that waits. So the
commit's note lists the later messages that are unsettled too, and the next reader skips the others.
"""

import base64
import zlib
from collections import deque
from itertools import accumulate, pairwise

_PREFIX = "driftline:"
_NOTE_CHARACTERS = 4000  # a broker takes 4,096 by default


class Ledger:
    def __init__(self, committed: int = 0, note: str | None = None) -> None:
        self.next = committed  # to be read
        self.is_at_end = False
        *expected, self._end = _offsets_in(note, committed)
        self._expected = deque(expected)  # before `_end`, unsettled, and not yet read again
        self._held = set[int]()

    def admit(self, offset: int) -> bool:
        """Note that a message was read, and return whether it is unsettled."""
        is_unsettled = offset >= self._end
        while self._expected and self._expected[0] <= offset:  # a message may have been deleted
            is_unsettled |= self._expected.popleft() == offset
        self.next, self._end, self.is_at_end = offset + 1, max(self._end, offset + 1), False
        if is_unsettled:
            self._held.add(offset)
        return is_unsettled

    def reach_end(self, offset: int) -> None:
        """The end can lie past the last message, since transactions leave markers."""
        while self._expected and self._expected[0] < offset:
            self._expected.popleft()
        self.next, self._end, self.is_at_end = offset, max(self._end, offset), True

    def settle(self, offset: int) -> None:
        self._held.discard(offset)

    def lag(self, end: int) -> int:
        return len(self._held) + len(self._expected) + max(end - self._end, 0)

    def commit(self) -> tuple[int, str]:
        """The offset and the note. All from the note's last offset on counts as unsettled."""
        offsets = [*sorted(self._held), *self._expected, self._end]
        while len(offsets) > 1 and offsets[-2] == offsets[-1] - 1:
            offsets.pop()
        while len(note := _note_of(offsets)) > _NOTE_CHARACTERS:
            del offsets[len(offsets) * 3 // 4 :]
        return offsets[0], note


def _note_of(offsets: list[int]) -> str:
    if len(offsets) == 1:
        return ""
    steps = " ".join(str(later - earlier) for earlier, later in pairwise([0, *offsets]))
    return _PREFIX + base64.b85encode(zlib.compress(steps.encode())).decode()


def _offsets_in(note: str | None, committed: int) -> list[int]:
    if note and note.startswith(_PREFIX):
        steps = zlib.decompress(base64.b85decode(note.removeprefix(_PREFIX))).split()
        offsets = list(accumulate(map(int, steps)))
        if offsets[0] == committed:  # or else somebody has moved the group
            return offsets
    return [committed]
