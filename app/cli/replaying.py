"""`driftline replay`."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from app.api.schemas import InstanceToLearn
from app.cli import tables
from app.cli.output import CommandError, console, messages, note
from app.cli.readers import Record, read_records
from app.cli.readers.lines import unreadable
from app.errors import ServiceError, quoted
from app.models.classes import Classes
from app.models.schema import validate
from driftline import Client
from learners.metrics import ratio

_BATCH_ROWS = 500
_BATCH_CHARACTERS = 1_000_000
_MOST_FIELDS_NAMED = 10
_NUMERAL = re.compile(r"[+-]?\d[\d.,]*")


def replay(client: Client, model: str, path: Path) -> None:
    classes = Classes(client.get_model(model)["classes"])
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    with Progress("checking", *columns, console=messages, transient=True) as progress:
        rows = _check(path, progress.track(read_records(path)), classes)
    with Progress("learning", *columns, console=messages) as progress:
        task = progress.add_task("learning", total=rows)
        started, counts, first_failure = time.monotonic(), Counter[str](), None
        try:
            for batch in _batches(read_records(path)):
                results: Any = client.feedback_batch(model, [r.item for r in batch])["results"]
                for record, result in zip(batch, results, strict=True):
                    failed = "detail" in result
                    counts["failed" if failed else result["status"]] += 1
                    counts["scored"] += result.get("was_correct") is not None
                    counts["correct"] += bool(result.get("was_correct"))
                    if failed and not first_failure:
                        first_failure = f"line {record.line}: {result['detail']}"
                counts["sent"] += len(batch)
                progress.advance(task, len(batch))
        except BaseException:
            note(
                f"Stopped. The first {counts['sent']:,} rows were acknowledged, and up to "
                f"{_BATCH_ROWS} more may have been learned."
            )
            raise

    of_file = {
        "rows": rows,
        "  learned": counts["learned"],
        "  only scored": counts["not_learned"],
        "  already learned": counts["duplicate"],
        "  failed": counts["failed"],
        "online accuracy": tables.percent(ratio(counts["correct"], counts["scored"])),
        "rows a second": round(rows / (time.monotonic() - started)),
    }
    console.print(tables.of_figures(path.name, of_file))
    console.print(tables.of_figures(f"model {model}", tables.figures(client.stats(model))))
    if first_failure:
        raise CommandError(f"The first row that failed: {path}, {first_failure}")


def _check(path: Path, records: Iterable[Record], classes: Classes) -> int:
    """Check every row as the server will, so that a bad one cannot leave a file half learned."""
    rows, has_features, ignored, numerals = 0, False, set[str](), set[str]()
    for record in records:
        try:
            item = validate(InstanceToLearn, record.item).as_item()
            classes.index(item.label)
        except ServiceError as error:
            raise unreadable(path, record.line, str(error)) from None
        rows += 1
        has_features |= bool(item.row and item.row.values)
        if len(ignored) < _MOST_FIELDS_NAMED:
            ignored.update(record.ignored)
        if len(numerals) < _MOST_FIELDS_NAMED:
            numerals.update(_numbers_in_quotes(record.item.get("features")))
    if not has_features:
        raise CommandError(f"{path} has no rows with a feature or a word.")
    for remark, names in (("Not used", ignored), ("Numbers in quotes, so categories", numerals)):
        if names:
            note(f"{remark}: {', '.join(map(quoted, sorted(names)[:_MOST_FIELDS_NAMED]))}.")
    return rows


def _numbers_in_quotes(features: object) -> Iterator[str]:
    if isinstance(features, dict):
        for name, value in features.items():
            if isinstance(value, str) and _NUMERAL.fullmatch(value):
                yield name


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    characters = 0
    for record in records:
        batch.append(record)
        characters += record.characters
        if len(batch) == _BATCH_ROWS or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
