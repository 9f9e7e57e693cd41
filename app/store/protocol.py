"""What a store does. It moves bytes, and knows no learner.

Each method is atomic, and what it wrote is durable when it returns. Any may raise
`StoreUnavailable`, and any that writes `StoreFull`. Those that take a model's name raise
`NewerFormat` for a model from a later release and, unless they say otherwise, `UnknownModel`.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

import msgspec

from app.store.archive import Archive, ArchiveHead, KeptExample
from app.store.cursor import Cursor as Cursor
from app.store.cursor import StaleCursor as StaleCursor

FORMAT = 3

# How many overdue or surplus ids one call removes, beyond as many as it adds.
PRUNE_AT_ONCE = 1000

# How long the writer of a snapshot may be silent before another can start one.
SNAPSHOT_LEASE_SECONDS = 30

ANY_LAG = NO_LIMIT = 2**52  # above every count and time, and exact in Lua

# What an id takes in either store, roughly. A waiting one also takes its text twice, and its
# prediction.
WAITING_ID_BYTES, USED_ID_BYTES = 200, 25

# What a held label takes beside its id and its event. All three count as its prediction's bytes.
HELD_LABEL_BYTES = 300

# What a place in the review queue takes beside its id. Both count as the prediction's bytes.
QUEUED_BYTES = 100

# In an entry, in place of a prediction: its id had another label before.
AMENDED = b"amended"

# The same, where its kept example has taken the new label. That example's position follows.
RELABELLED = b"relabelled:"

# In an entry, before its prediction: the label is held, is held in place of another, or was held
# and is now due. No record starts with a letter.
HELD, HELD_AMENDED, MATURED = b"held:", b"held-amended:", b"matured:"

# In an entry, in place of an event: its prediction waited in vain.
EXPIRED = b"expired"

# In an entry, in place of an event: predictions are going early. In place of a prediction it has
# the cause: "max_pending", "max_pending_bytes" or "room". It is said again after so many seconds.
EVICTING = b"evicting"
EVICTING_EVERY_SECONDS = 86_400

# In an entry, in place of an event: examples were withdrawn, or a rebuilt state was installed.
ERASING, REBUILT = b"erasing", b"rebuilt"

# In an entry, in place of an event: the traffic has changed. In place of a prediction it says how.
SHIFTED = b"shifted"


class Limits(NamedTuple):
    label_ttl_microseconds: int
    max_pending: int
    max_pending_bytes: int
    max_labelled_ids: int
    logs_expiry: bool = False  # whether a prediction that expires or is evicted goes to the log
    holds_labels: bool = False  # whether a waiting prediction's label stays with it until then
    max_examples: int = 0
    max_example_bytes: int = NO_LIMIT
    example_ttl_microseconds: int = NO_LIMIT
    # What an example is kept with.
    is_frozen: bool = False
    assumed_label: int = 0
    assumed_note: bytes = b""


class Counts(NamedTuple):
    predictions: int
    pending: int
    expired: int
    evicted: int
    held: int = 0  # labels. Their predictions are never pending, expired or evicted.


class Footprint(NamedTuple):
    """The bytes that a model's ids and examples take."""

    waiting: int = NO_LIMIT
    used: int = NO_LIMIT
    examples: int = NO_LIMIT  # with the notes of waiting predictions

    @classmethod
    def of(
        cls,
        waiting_ids: int,
        id_bytes: int,
        prediction_bytes: int,
        used_ids: int,
        examples: int = 0,
    ) -> "Footprint":
        waiting = waiting_ids * WAITING_ID_BYTES + 2 * id_bytes + prediction_bytes
        return cls(waiting, used_ids * USED_ID_BYTES, examples)


ANY_FOOTPRINT = Footprint()


class Space(NamedTuple):
    """The bytes of one Redis primary, or of the SQLite file and its disk."""

    capacity: int
    free: int
    most_for_ids: int = NO_LIMIT  # where the capacity is not all meant for the store


class Snapshot(msgspec.Struct, frozen=True, omit_defaults=True):
    """The pointer to a saved state, which is stored in `chunks` parts."""

    id: str
    position: int
    chain: str
    chunks: int
    size: int
    log_bytes: int  # the size of all events up to `position`
    replaces: bool = False  # it does not follow from the log, which starts anew with it
    id_pages: int = 0  # parts after the state's, from `id_pages.py`, that last until they are taken


class Checkpoint(msgspec.Struct, frozen=True, omit_defaults=True):
    """A snapshot that is kept under a name."""

    name: str
    time: int
    snapshot: Snapshot
    tail: int = 0  # how many entries of the log after the snapshot are kept with it

    @property
    def position(self) -> int:
        return self.snapshot.position + self.tail


class Replacement(NamedTuple):
    """A model's next state, and what comes with it."""

    snapshot: Snapshot
    spec: bytes
    limits: Limits
    undo: str = ""  # the name of a checkpoint to make of the latest snapshot and the log since
    continues: bool = False  # it is the same state, in another form
    counts: Counts = Counts(0, 0, 0, 0)  # the model's own rise to these
    used_ids: int = 0  # in the snapshot's pages
    is_rebuilt: bool = False  # it stands for the log up to its position, and the rest follows it


class Head(NamedTuple):
    cursor: Cursor
    origin: bytes  # how the model was created; never changes
    spec: bytes  # as last configured
    counts: Counts  # an overdue prediction is expired here, removed yet or not
    has_overdue: bool  # something for `tidy`: a prediction, a label, an example or a snapshot
    snapshots: tuple[Snapshot, ...]  # the latest, then its fallback
    saving: bool  # someone holds the lease for a new snapshot
    summary: bytes | None  # only if it was made at `cursor`
    checkpoints: tuple[Checkpoint, ...]
    footprint: Footprint
    log_bytes: int  # the size of all events, as a snapshot counts it
    time: int  # now, in microseconds since 1970 on the store's clock
    archive: ArchiveHead


# There are some of these for each row, and a struct is quicker to make than a named tuple.
class Entry(msgspec.Struct, gc=False):
    position: int
    chain: str
    time: int
    event: bytes  # or EXPIRED, EVICTING, ERASING or REBUILT
    prediction: bytes  # what the event's id was waiting with, maybe marked; a mark alone; or empty

    @property
    def nbytes(self) -> int:
        return len(self.event) + len(self.prediction)


class Remember(msgspec.Struct, gc=False):
    """Keep a prediction until its label comes."""

    id: str
    prediction: bytes
    note: bytes = b""  # for its example. Where room is short, it goes before any example.
    for_review: bool = False


class Label(msgspec.Struct, gc=False):
    """Append an event, unless its id was already labelled.

    Under `holds_labels`, the label of a waiting prediction is appended as HELD, and stays with the
    prediction. It is appended again as MATURED when that expires, is evicted or is erased, or once
    labels are no longer held. An amendment until then replaces it.

    An amendment also gives its label and its note to the id's kept example. It may amend an assumed
    label too, while that example is kept.
    """

    id: str | None
    label: int  # below 65,536
    event: bytes
    needs_prediction: bool  # the event has no instance of its own
    may_amend: bool = False  # it is appended also if the id had another label, which it replaces
    note: bytes = b""  # for its example
    needs_example: bool = False  # it has its instance from there, and must not outlast an erasure
    is_new_version: bool = False  # it is no duplicate unless the id's example has this very note


def needs_room(writes: Sequence[Remember | Label]) -> bool:
    """A label by id alone only moves its prediction to the log, from where a snapshot frees it.

    One that is held leaves a copy behind, but each waiting prediction can do that only once.
    """
    return not all(isinstance(write, Label) and write.needs_prediction for write in writes)


class Status(StrEnum):
    # Of a Remember
    REMEMBERED = "remembered"
    PENDING = "pending"
    LABELLED = "labelled"
    OUTDATED = "outdated"
    # Of a Label
    APPENDED = "appended"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    UNKNOWN = "unknown"
    NOT_KEPT = "not_kept"  # an amendment that needs its example


class Outcome(msgspec.Struct, gc=False):
    status: Status
    position: int = 0  # when APPENDED
    prediction: bytes = b""  # when PENDING: the record that is waiting
    reach: int = 0  # when UNKNOWN: for how many microseconds back all predictions are remembered
    label: int = 0  # when CONFLICT: the one that the id has


class Commit(NamedTuple):
    entries: list[Entry]  # those after the cursor, this commit's own included
    outcomes: list[Outcome] | None  # None if the cursor lagged, and nothing was written
    predictions: int = 0  # the model's count of them afterwards

    def count_of(self, status: Status) -> int:
        return [outcome.status for outcome in self.outcomes or ()].count(status)


class HeldLabel(NamedTuple):
    label: int
    event: bytes

    def nbytes(self, id: str) -> int:
        return HELD_LABEL_BYTES + len(id.encode()) + len(self.event)


class Waiting(NamedTuple):
    id: str
    since: int
    prediction: bytes
    held: HeldLabel | None = None
    for_review: bool = False  # only on its way in, by `id_pages.py`

    @property
    def nbytes(self) -> int:
        return len(self.prediction) + (len(self.held.event) if self.held else 0)


class Moment(NamedTuple):
    """How a model's ids stood when its log ended at `cursor`."""

    cursor: Cursor
    spec_position: int
    counts: Counts  # an overdue prediction is pending here
    oldest_waiting: int  # the time of its prediction, or NO_LIMIT if there is none
    last_serial: int  # of the used ids


class WaitingPage(NamedTuple):
    waiting: list[Waiting]
    reached: int  # the time after which the next page starts
    is_last: bool
    moment: Moment


class Queued(NamedTuple):
    """A prediction in the review queue."""

    id: str
    since: int
    prediction: bytes
    note: bytes


class ReviewPage(NamedTuple):
    queued: list[Queued]
    is_last: bool
    total: int
    incarnation: str


class UsedPage(NamedTuple):
    records: bytes  # as in `used_ids.py`
    next: bytes  # empty after the last


class Shared(NamedTuple):
    """A small value that a model's workers keep together, outside its log."""

    version: str = ""  # random, and empty before the first write
    value: bytes = b""


class Store(Protocol):
    @property
    def archive(self) -> Archive: ...

    async def ping(self) -> None: ...

    async def check_permissions(self) -> None:
        """At the start: raise if the store forbids something that is needed, and name it."""

    async def check_writable(self) -> None:
        """Raise what a label would meet now, such as a full, locked or read-only store."""

    async def risks(self) -> list[str]:
        """A sentence on each setting of the store that can lose what it has acknowledged."""

    async def aclose(self) -> None: ...

    async def scrub(self) -> None:
        """Take what was deleted off the disk, if that is due. Called every few seconds."""

    def place_of(self, name: str) -> str:
        """Equal for models that share their space."""

    async def space(self, name: str) -> Space:
        """That of the place where such a model is, or would be."""

    async def names(self, after: str, limit: int) -> list[str]:
        """Model names in order. One may be of a model that is gone or not yet there."""

    async def create(
        self, name: str, incarnation: str, origin: bytes, spec: bytes, limits: Limits
    ) -> Head:
        """Create the model unless there is one, and return the head of whichever it is."""

    async def head(self, name: str) -> Head: ...

    async def confirm(self, name: str) -> None:
        """Before a resent change is acknowledged: wait for the replicas, as its first try did."""

    async def delete(self, name: str, incarnation: str, *, if_blank: bool = False) -> None:
        """Remove that incarnation if it is there. Works on a full Redis.

        With `if_blank`, only if it has no event and no snapshot, and none is being written.
        """

    async def read(self, name: str, cursor: Cursor, page_bytes: int) -> list[Entry]:
        """Entries after the cursor, until they reach `page_bytes`. Raises `StaleCursor`."""

    async def commit(
        self,
        name: str,
        cursor: Cursor,
        writes: Sequence[Remember | Label],
        *,
        token: str,
        max_lag: int,
        if_current: bool,
        even_if_full: bool = False,
    ) -> Commit:
        """Make the writes in order. Raises `StaleCursor`, having written nothing.

        With `if_current`, each Remember is OUTDATED unless the log ended at the cursor when the
        call began. A cursor more than a page of `max_lag` bytes behind only gets that page. One
        from before the latest spec only gets its entries too, since the writes were made for
        another. A call that is repeated with the same token and cursor appends nothing twice. It
        works on a full Redis unless it `needs_room`, and with `even_if_full` in any case.
        """

    async def configure(self, name: str, cursor: Cursor, spec: bytes, limits: Limits) -> bool:
        """Set the spec and append it as an event, unless it was set after the cursor.

        Raises `StaleCursor`. Works on a full Redis, since lower caps are a way out of that.
        """

    async def tidy(
        self,
        name: str,
        cursor: Cursor,
        *,
        summary: bytes = b"",
        predictions: int = 0,
        within: Footprint = ANY_FOOTPRINT,
        scrubs: bool = False,
    ) -> bool:
        """Remove some ids and examples that are overdue, past a limit or not `within`.

        Returns whether more remain. If it `scrubs`, they soon leave the disk too.

        Unless the model `holds_labels`, some of those that it still holds mature, the oldest first.
        Also counts `predictions` that were not remembered, and keeps the summary if the log ends at
        the cursor. Does nothing to another incarnation. Works on a full Redis.
        """

    async def erase(self, name: str, id: str) -> bool:
        """Remove a waiting prediction, and return whether there was one. Works on a full Redis.

        A label that is held with it matures.
        """

    async def review_queue(
        self, name: str, after: int | None, most: int, page_bytes: int, *, backwards: bool = False
    ) -> ReviewPage:
        """A page of the predictions `for_review` that have no label and are not overdue.

        They are in the order of their times, from the one that follows `after` in that direction.
        """

    async def take_back(
        self, name: str, incarnation: str, example: KeptExample, prediction: Remember | None
    ) -> bool:
        """Withdraw an example, forget that its id was used, and let its prediction wait anew.

        Returns False, having done nothing, unless that very example is still kept. Raises
        `StaleCursor`. Works on a full Redis.
        """

    async def read_shared(self, name: str, part: str) -> Shared: ...

    async def write_shared(
        self,
        name: str,
        incarnation: str,
        part: str,
        old_version: str,
        new: Shared,
        shifts: Sequence[str] = (),
    ) -> bool:
        """Set the value and append a SHIFTED for each shift, unless its version has changed.

        A call that is repeated at once succeeds, and appends nothing. Raises `StaleCursor`.
        """

    async def write_chunk(
        self,
        name: str,
        incarnation: str,
        snapshot: Snapshot,
        index: int,
        data: bytes,
        *,
        needs_room: bool = False,
    ) -> bool:
        """Store part of a snapshot, in order, and return whether to go on.

        The first chunk takes the lease, if that is free and the latest snapshot is not later.
        The last makes it the latest, keeps the one before as the fallback, and trims the log up to
        that; but one that `replaces` waits for `replace`. Raises `StaleCursor`. Unless it
        `needs_room` it works on a full Redis, since it frees what it takes the place of.
        """

    async def abandon(self, name: str, snapshot: Snapshot) -> None:
        """Remove a snapshot that is not complete or not in place, and free its lease."""

    async def read_chunk(self, name: str, snapshot: Snapshot, index: int) -> bytes | None:
        """None if it is gone, or the model is."""

    async def read_tail(self, name: str, checkpoint: Checkpoint) -> list[Entry]:
        """Empty if it is gone."""

    async def replace(self, name: str, head: Head, new: Replacement) -> bool:
        """Make a snapshot that was just written the only one, and empty the log.

        The position rises by one, or to the snapshot's, so every cursor is then stale. The model's
        ids stay. Those in the snapshot's pages join them, as the oldest: the next calls take them
        in before they do anything else. Works on a full Redis.

        The pages' held labels are held even if their ids are used here, since the new state has yet
        to learn them. A label that is held here goes if the pages have it among their used ids.

        Refused if the lease was lost, or the spec was set since the head. With `undo`, also if the
        checkpoints have changed or the head's latest snapshot is gone. If it `continues`, the
        position stays, and it is refused unless that is the snapshot's.

        A state that `is_rebuilt` is of the head's cursor, which must be on the log. The entries
        after that stay, and REBUILT is appended. No cursor from before it can write any more.
        """

    async def set_checkpoints(self, name: str, head: Head, new: Sequence[Checkpoint]) -> bool:
        """Refused if they are no longer the head's, or a snapshot is gone. Works on a full Redis.

        A snapshot is stored while it is the latest, the fallback or a checkpoint.
        """

    async def waiting(self, name: str, after: int, page_bytes: int) -> WaitingPage:
        """A page of the predictions made after a time, the oldest first.

        A prediction comes without its held label, and again with it at the time when that was last
        set. So a reader that goes on from page to page misses no label.
        """

    async def used_ids(self, name: str, incarnation: str, start: bytes) -> UsedPage:
        """From an empty `start`, the pages have each record that lasts meanwhile, some twice.

        Raises `StaleCursor`.
        """
