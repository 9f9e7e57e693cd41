"""The archive: a model's latest labelled examples, as both stores keep them.

The call that appends a label to the log also keeps its example, under the label's position. An
example has two notes, which the store does not read: one came with the label, and the other with
its prediction. An id has one example at most, so a later one replaces an earlier.

Past a limit, the oldest examples of the class that has the most go first. An example that is to be
erased is first *withdrawn*: it is then no longer listed, and stays only until the model has been
rebuilt without it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import msgspec

from app.store.cursor import Cursor

# What an example takes in either store beside its notes, roughly.
EXAMPLE_BYTES = 400

# The flags of an example.
IS_ASSUMED = 1  # nobody sent the label: the prediction expired
IS_HELD = 2
IS_MATURED = 4
IS_AMENDMENT = 8  # of an example that is not kept
WAS_FROZEN = 16

AS_SERVED = 0xFFFF  # in place of an assumed label

# A class gives up about this part of its examples before the classes are compared again.
EVICTED_PART = 16


class KeptExample(msgspec.Struct, gc=False):
    key: bytes  # the digest of its id, or else made of its position
    position: int
    time: int
    label: int
    changed_at: int  # the position at which it was last relabelled or was withdrawn, or 0
    flags: int
    label_note: bytes
    prediction_note: bytes

    @property
    def nbytes(self) -> int:
        return EXAMPLE_BYTES + len(self.label_note) + len(self.prediction_note)


class ArchiveHead(NamedTuple):
    examples: int
    withdrawn: int
    ever_withdrawn: int
    missing_until: int  # the position of the latest label whose example is not kept, or 0
    progress: bytes  # as the worker that is rebuilding the model last told it; empty if none is


class ExamplePage(NamedTuple):
    examples: list[KeptExample]
    is_last: bool
    # How the model stood when the page was read.
    cursor: Cursor
    spec_position: int
    missing_until: int


class Archive(Protocol):
    """Its methods are atomic and fail as those of `Store` do. All work on a full Redis."""

    async def page(
        self, name: str, after: int, most: int, page_bytes: int, *, withdrawn: bool = False
    ) -> ExamplePage:
        """The examples after a position, in order: those that are kept, or else the withdrawn."""

    async def latest(self, name: str, before: int, most: int, page_bytes: int) -> ExamplePage:
        """The kept examples before a position, the newest first."""

    async def find(self, name: str, ids: Sequence[str]) -> list[KeptExample | None]: ...

    async def withdraw(self, name: str, incarnation: str, examples: Sequence[KeptExample]) -> int:
        """Withdraw those that are still kept, and return their number. Raises `StaleCursor`.

        If there are any, ERASING is appended to the log. A held label goes with its prediction.
        """

    async def purge(self, name: str, cursor: Cursor, examples: Sequence[KeptExample]) -> bool:
        """Delete withdrawn examples, from the disk too.

        Refused if the spec was set since the cursor. Also unless a rebuilt state was installed
        after they were withdrawn, since a failover can take one back.
        """

    async def claim_rebuild(self, name: str, holder: str, progress: bytes, seconds: float) -> bool:
        """Take or renew the lease on rebuilding the model, unless another holder has it.

        It only spares workers from doing the same work. With 0 seconds it is given up.
        """
