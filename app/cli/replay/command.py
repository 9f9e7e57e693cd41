"""The steps of `driftline replay`: validate the file, choose its order, and send its batches."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from app.cli import tables, unknown_columns
from app.cli.batches import BATCH_ROWS, batches
from app.cli.labels import Matcher
from app.cli.output import CommandError, console, note
from app.cli.progress import progress_bar
from app.cli.readers import Options, Record, open_file
from app.cli.replay import bookmarks
from app.cli.replay.accuracy import ReplayAccuracy
from app.cli.replay.bookmarks import Bookmark, BookmarkStore, Digest
from app.cli.replay.order import reordered
from app.cli.shuffling import should_shuffle
from app.cli.spec_flag import read_spec
from app.cli.validation import LabelledFile, check_labelled, spec_of
from app.features.flattening import PLAIN
from app.schemas.classes import Classes, as_json
from app.schemas.spec import Spec
from driftline import Client, DriftlineError


def replay_file(
    client: Client,
    url: str,
    model: str,
    path: Path,
    options: Options,
    *,
    spec_flag: str | None,
    from_line: int | None,
    shuffle: bool | None,
    seed: int | None,
) -> None:
    spec, body = _existing(client, model), read_spec(spec_flag) if spec_flag else {}
    with open_file(path, options) as file:
        checked = check_labelled(file, spec.style if spec else PLAIN)
        if (spec is None or spec_flag) and "classes" not in body:
            body["classes"] = checked.labels.classes()
        if spec and spec_flag:
            client.create_model(model, body)  # refused unless the model was created just so
        if spec is None:
            spec = spec_of(client.create_model(model, body))
            note(f"Created the model '{model}', with the classes {_classes_of(spec)}.")
        elif client.stats(model)["labels"]:
            unknown_columns.warn_if_unknown_to_model(client, model, file)
        checked.check_against(spec)
        run = _Replay(client, model, spec, checked, BookmarkStore(url, model, path))
        mark = run.start_at(from_line) if from_line else run.start_or_resume()
        _choose_order(mark, checked, shuffle, seed)
        run.learn(mark)

    console.print(tables.of_figures(Path(file.source.name).name, run.figures()))
    console.print(tables.of_figures(f"model {model}", tables.figures(client.stats(model))))
    if line := run.first_known_id:
        note(
            f"Rows whose id the model knows were not learned again, from line {line}. "
            "If the ids only count this file's rows, --ignore their column."
        )
    if run.first_failure:
        raise CommandError(f"The first row that failed: {run.first_failure}")


def _choose_order(
    mark: Bookmark, checked: LabelledFile, shuffle: bool | None, seed: int | None
) -> None:
    """Decide whether to shuffle: by the flags, else as the interrupted replay did, else by whether
    the file is sorted by label. A model's examples keep the order in which it learned them.
    """
    if seed is None:
        seed = mark.seed or 0
    if shuffle is None and (mark.keeps_order or mark.seed is not None):
        shuffle = not mark.keeps_order
    if shuffle is None and checked.statuses:
        shuffle = False
    if shuffle:
        note(f"The rows are shuffled with seed {seed}.")
    mark.keeps_order = shuffle is False
    shuffle = should_shuffle(checked, shuffle, seed)
    if shuffle and mark.in_flight and not mark.reorderings:
        note(
            f"The first {mark.acknowledged + mark.in_flight:,} rows went in the file's order, so "
            "only the rest are shuffled. The model may forget a class that only those rows have: "
            "if so, replay the file into a new model."
        )
    mark.order_the_rest(checked.rows, seed if shuffle else None)


def _existing(client: Client, model: str) -> Spec | None:
    try:
        return spec_of(client.get_model(model))
    except DriftlineError as error:
        if error.code == "unknown_model":
            return None
        raise


def _classes_of(spec: Spec) -> str:
    classes, positive = Classes(spec.classes), spec.positive_class
    return str(classes) if positive is None else f"{classes}; {as_json(positive)} is positive"


class _Replay:
    def __init__(
        self, client: Client, model: str, spec: Spec, checked: LabelledFile, store: BookmarkStore
    ) -> None:
        self._client = client
        self._model = model
        self._checked = checked
        self._bookmarks = store
        self._matcher = Matcher(spec)
        self._max_ids = spec.max_labelled_ids
        self._counts = Counter[str]()
        self._accuracy = ReplayAccuracy(spec)
        self._seconds = 0.0
        self._in_doubt_until = 0  # the row up to which an interrupted replay may have got
        self.first_failure: CommandError | None = None
        self.first_known_id: int | None = None  # its line

    def start_at(self, line: int) -> Bookmark:
        before = 0
        if line > 1:
            self._bookmarks.check_can_start_midway()
            before = sum(record.line < line for record in self._checked.records())
        return Bookmark(revision=self._client.stats(self._model)["revision"], acknowledged=before)

    def start_or_resume(self) -> Bookmark:
        if found := self._bookmarks.find(self._checked.records):
            mark, has_same_rows = found
            if bookmarks.can_resume(
                self._client, self._model, self._max_ids, mark, has_same_rows=has_same_rows
            ):
                note(f"Resuming an interrupted replay after {mark.acknowledged:,} rows.")
                self._in_doubt_until = mark.acknowledged + mark.in_flight
                return mark
        return self.start_at(1)

    def learn(self, mark: Bookmark) -> None:
        records, digest = reordered(self._checked.records(), mark.reorderings), Digest()
        digest.add(islice(records, mark.acknowledged))
        self._counts["skipped"] = mark.acknowledged
        started = time.perf_counter()
        try:
            self._send_all(records, mark, digest)
        except BaseException:
            way_on = "Run the same command again to go on." if self._bookmarks.has_bookmark else ""
            note(f"Stopped after {mark.acknowledged:,} acknowledged rows. {way_on}")
            raise
        self._seconds = time.perf_counter() - started
        self._bookmarks.clear()

    def figures(self) -> dict[str, object]:
        counts = self._counts
        return {
            "rows": self._checked.rows,
            "  skipped": counts["skipped"],
            "  learned": counts["learned"],
            **({"  held": counts["held"]} if counts["held"] else {}),
            "  only scored": counts["not_learned"],
            "  already learned": counts["duplicate"],
            "  failed": counts["failed"],
            **self._accuracy.figures(),
            "rows a second": round((self._checked.rows - counts["skipped"]) / self._seconds),
        }

    def _send_all(self, records: Iterator[Record], mark: Bookmark, digest: Digest) -> None:
        # The model must have room for a batch's ids, and for the one before them.
        most_rows = max(1, min(BATCH_ROWS, self._max_ids - 1))
        with progress_bar("learning", self._checked.rows) as advance:
            advance(mark.acknowledged)
            for batch in batches(records, most_rows):
                mark.in_flight, mark.digest = len(batch), digest.add(batch)
                mark.lines_in_flight = batch[0].line, batch[-1].line
                self._bookmarks.save(mark)
                self._send(batch, mark)
                advance(len(batch))

    def _send(self, batch: list[Record], mark: Bookmark) -> None:
        items = [
            {"id": mark.id_of(row), **item, "label": self._matcher.value(item["label"])}
            for row, (_, item, *_) in enumerate(batch, mark.acknowledged + 1)
        ]
        results: Any = self._client.feedback_batch(self._model, items)["results"]
        replies = zip(batch, results, strict=True)
        for row, (record, result) in enumerate(replies, mark.acknowledged + 1):
            if "detail" in result:
                self._counts["failed"] += 1
                failure = self._checked.file.source.error(record.line, result["detail"])
                self.first_failure = self.first_failure or failure
                continue
            is_known = result["status"] == "duplicate" and "id" in record.item
            if is_known and row > self._in_doubt_until:
                self.first_known_id = min(self.first_known_id or record.line, record.line)
            self._counts[result["status"]] += 1
            if (was_correct := result["was_correct"]) is not None:
                self._accuracy.add(self._matcher.index(record.item["label"]), was_correct)
            mark.revision = max(mark.revision, result["revision"])
        mark.acknowledged += len(batch)
        mark.last_acknowledged = items[-1]["id"], items[-1]["label"]
