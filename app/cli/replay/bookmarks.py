"""Bookmarks, which record on the local machine how far an unfinished replay has come.

A model remembers only its latest ids, so ids alone cannot resume a long file. A bookmark is saved
before each batch is sent. On resuming, the rows before that batch are known to be learned and are
skipped. The batch itself may or may not have been learned, so it is sent again under the same ids,
which is idempotent. The bookmark also records the order in which the rows are sent.
"""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from app.cli.output import CommandError, note
from app.cli.readers import Record
from app.cli.replay.order import Reordering, reordered
from app.schemas.classes import Class
from driftline import Client


class Bookmark(msgspec.Struct):
    run: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    revision: int = 0  # the model's, before the batch in flight
    acknowledged: int = 0  # rows
    last_acknowledged: tuple[str | int, Class] | None = None  # its id and label
    in_flight: int = 0  # rows
    lines_in_flight: tuple[int, int] = (1, 1)  # the first and the last
    digest: str = ""  # of all the rows up to there
    reorderings: list[Reordering] = []
    keeps_order: bool = False  # --keep-order was given

    @property
    def seed(self) -> int | None:
        """The seed that shuffles the remaining rows, or None if they keep the file's order."""
        return self.reorderings[-1].seed if self.reorderings else None

    def order_the_rest(self, rows: int, seed: int | None) -> None:
        """Set the order of the unsent rows, in a file that now has `rows` rows.

        The batch in flight keeps the order in which it was sent.
        """
        has_grown = self.seed is not None and rows > self.reorderings[-1].stop
        if seed != self.seed or has_grown:
            self.reorderings.append(Reordering(self.acknowledged + self.in_flight, rows, seed))

    def id_of(self, row: int) -> str:
        return f"replay-{self.run}-{row}"


class Digest:
    """A running hash of parsed rows. It stays the same if the file is moved or re-encoded."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, records: Iterable[Record]) -> str:
        for record in records:
            self._hash.update(msgspec.json.encode(record.item))
        return self._hash.hexdigest()


class BookmarkStore:
    """The bookmark files of one model name. It reads all, and writes that of `url` and `path`."""

    def __init__(self, url: str, model: str, path: Path) -> None:
        try:
            self._folder = user_state_path("driftline") / "replays"
        except RuntimeError:
            raise CommandError(
                "This user has no home folder for replay's bookmarks. Set XDG_STATE_HOME."
            ) from None
        self._model = _short_hash(model)
        self._server = _short_hash(url.rstrip("/").replace("//localhost:", "//127.0.0.1:"))
        place = _short_hash(str(path.resolve() if path.is_file() else "a pipe"))
        self._own = self._folder / f"{self._model}-{self._server}-{place}.json"
        self._can_save = True

    def find(self, records: Callable[[], Iterator[Record]]) -> tuple[Bookmark, bool] | None:
        """Find the bookmark whose digest matches these rows, or else the one for this path.

        Return it together with whether its digest matched.
        """
        of_this_path = elsewhere = None
        for path in sorted(self._folder.glob(f"{self._model}-*.json"), key=self._own.__ne__):
            if not (mark := self._load(path)):
                continue
            sent = islice(
                reordered(records(), mark.reorderings), mark.acknowledged + mark.in_flight
            )
            if Digest().add(sent) != mark.digest:
                of_this_path = (mark, False) if path == self._own else of_this_path
            elif self._server in path.name:
                path.replace(self._own)
                return mark, True
            else:
                elsewhere = path
        if elsewhere:
            raise CommandError(
                "A replay of these rows was interrupted under another --url. If this is the same "
                "server, give that URL. If not, give --from-line 1, or give up that replay by "
                f"removing {elsewhere}."
            )
        return of_this_path

    def check_can_start_midway(self) -> None:
        """Refuse `--from-line` after a shuffled replay, whose sent rows are all over the file."""
        try:
            mark = self._load(self._own)
        except CommandError:  # there is none, or it is damaged
            return
        if mark and mark.reorderings:
            raise CommandError(
                "A shuffled replay of this file was interrupted, so the rows that it sent are from "
                "all over the file. Leave out --from-line to resume it, give --from-line 1 to "
                f"learn the whole file, or give up that replay by removing {self._own}."
            )

    def save(self, mark: Bookmark) -> None:
        if not self._can_save:
            return
        draft = self._own.with_suffix(f".{os.getpid()}")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(mark))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._own)
        except OSError as error:
            if self._own.is_file():  # a bookmark that fell behind would have rows learned twice
                raise CommandError(f"Cannot write {self._own}: {error.strerror}.") from None
            self._can_save = False
            note(
                f"Cannot write in {self._folder}: {error.strerror}. This replay cannot be resumed."
            )

    @property
    def has_bookmark(self) -> bool:
        return self._can_save and self._own.is_file()

    def clear(self) -> None:
        if self.has_bookmark:
            self._own.unlink(missing_ok=True)

    def _load(self, path: Path) -> Bookmark | None:
        try:
            return msgspec.json.decode(path.read_bytes(), type=Bookmark)
        except (OSError, msgspec.DecodeError):
            if path == self._own:
                raise CommandError(
                    f"{path} is damaged. Say where to start, with --from-line."
                ) from None
            return None


def can_resume(
    client: Client, model: str, max_ids: int, mark: Bookmark, *, has_same_rows: bool
) -> bool:
    """Return whether to resume, or False to start from the top because the model is new.

    Raise `CommandError` if neither would learn each row exactly once.
    """
    revision = client.stats(model)["revision"]
    if revision < mark.revision or (revision == 0 and not has_same_rows):
        note("The model has nothing of the interrupted replay, so this starts from the top.")
        return False
    advice = _recovery_advice(mark)
    for event in client.events(model, after=mark.revision)["events"]:
        if event["kind"] in ("rollback", "import"):
            raise CommandError(
                f"The model's state was replaced ({event['kind']}) since the replay was "
                f"interrupted. {advice}"
            )
    if not has_same_rows:
        raise CommandError(
            f"The file or its flags have changed since its replay was interrupted. {advice}"
        )
    remembers = revision - mark.revision <= max_ids
    if remembers and mark.last_acknowledged:
        # A label without its instance teaches nothing. A model that knows this id is the same one.
        id, label = mark.last_acknowledged
        (reply,) = client.feedback_batch(model, [{"id": id, "label": label}])["results"]
        remembers = reply["status"] != "unknown_id"
    if not remembers:
        raise CommandError(
            "The model no longer knows the ids of the interrupted replay: it has had too many "
            f"labels since, or it was created again. {advice}"
        )
    return True


def _recovery_advice(mark: Bookmark) -> str:
    if mark.reorderings:
        return (
            f"That replay was shuffled, and had sent {mark.acknowledged:,} rows from all over "
            f"the file, and perhaps {mark.in_flight:,} more. --from-line 1 learns the whole file, "
            "with those rows again."
        )
    first, last = mark.lines_in_flight
    return (
        f"That replay had sent the rows before line {first}, and perhaps those up to line "
        f"{last}. Say where to start with --from-line; 1 learns the whole file."
    )


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
