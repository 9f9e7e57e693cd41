"""How far an unfinished replay has come, kept on the machine that runs it.

A model remembers only its latest ids, so ids alone cannot resume a long file. A bookmark is saved
before each batch is sent: the rows before that batch are known to be learned and are skipped, and
the batch itself, which may or may not be, is sent again under the same ids.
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
from app.models.classes import Class
from driftline import Client


class Bookmark(msgspec.Struct):
    run: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    revision: int = 0  # the model's, before the batch in flight
    acknowledged: int = 0  # rows
    last_acknowledged: tuple[str | int, Class] | None = None  # its id and label
    in_flight: int = 0  # rows
    lines_in_flight: tuple[int, int] = (1, 1)  # the first and the last
    digest: str = ""  # of all the rows up to there

    def id_of(self, row: int) -> str:
        return f"replay-{self.run}-{row}"


class Digest:
    """Of rows as they were read, so a file may be saved another way, moved or added to."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, records: Iterable[Record]) -> str:
        for record in records:
            self._hash.update(msgspec.json.encode(record.item))
        return self._hash.hexdigest()


class Shelf:
    """The bookmarks of one model's name, of which that of `url` and `path` is the one to save."""

    def __init__(self, url: str, model: str, path: Path) -> None:
        self._folder = user_state_path("driftline") / "replays"
        self._model = _short_hash(model)
        self._server = _short_hash(url.rstrip("/").replace("//localhost:", "//127.0.0.1:"))
        place = _short_hash(str(path.resolve() if path.is_file() else "a pipe"))
        self._own = self._folder / f"{self._model}-{self._server}-{place}.json"
        self._can_save = True

    def find(self, records: Callable[[], Iterator[Record]]) -> tuple[Bookmark, bool] | None:
        """The bookmark for these rows or else for this path, and whether the rows are its own."""
        of_this_path = elsewhere = None
        for path in sorted(self._folder.glob(f"{self._model}-*.json"), key=self._own.__ne__):
            if not (mark := self._load(path)):
                continue
            if Digest().add(islice(records(), mark.acknowledged + mark.in_flight)) != mark.digest:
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
    """False if the model has started anew. Fails where neither way would be exact."""
    revision = client.stats(model)["revision"]
    if revision < mark.revision or (revision == 0 and not has_same_rows):
        note("The model has nothing of the interrupted replay, so this starts from the top.")
        return False
    first, last = mark.lines_in_flight
    way_out = (
        f"The rows before line {first} were learned, and perhaps those up to line {last}. "
        "Say where to start with --from-line; 1 learns the whole file."
    )
    for event in client.events(model, after=mark.revision)["events"]:
        if event["kind"] in ("rollback", "import"):
            raise CommandError(
                f"The model's state was replaced ({event['kind']}) since the replay was "
                f"interrupted, near line {first}. Say where to start with --from-line; 1 learns "
                "the whole file."
            )
    if not has_same_rows:
        raise CommandError(
            f"The file or its flags have changed since its replay was interrupted. {way_out}"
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
            f"labels since, or it was created again. {way_out}"
        )
    return True


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
