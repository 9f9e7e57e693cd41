"""`driftline predict`: classify the rows of a file on a server, and write the predictions."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, islice
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from app.api.csv_output import as_csv
from app.cli import unknown_columns
from app.cli.batches import BATCH_ROWS, batches
from app.cli.output import check_output, write_bytes
from app.cli.progress import progress_bar
from app.cli.readers import DataFile, Options, Record, open_file
from app.cli.validation import check_instances, instance_of, spec_of
from app.schemas.classes import as_key
from app.schemas.spec import Spec
from driftline import Client

_JSON_SUFFIXES = (".jsonl", ".ndjson")
_PROBABILITIES_IN_A_REPLY = 128_000
_MARKS = ("flagged", "unsure", "review")

Answers: TypeAlias = Iterable[list[dict[str, Any]]]  # batch by batch


def predict_file(
    client: Client, model: str, path: Path, options: Options, output: Path | None, *, as_json: bool
) -> None:
    check_output("--output", output, path)
    spec = spec_of(client.get_model(model))
    with open_file(path, replace(options, needs_labels=False)) as file:
        at_once = min(BATCH_ROWS, _PROBABILITIES_IN_A_REPLY // len(spec.classes))
        rows, marks = check_instances(file, spec.style), _marks_of(spec)
        answers = _answers(client, model, file, rows, at_once)
        unknown_columns.warn_if_unknown_to_model(client, model, file)
        suffix = output.suffix.lower() if output else ""
        if as_json or suffix in _JSON_SUFFIXES:
            write_bytes(map(msgspec.json.Encoder().encode_lines, answers), output)
        else:
            keys = [as_key(value) for value in spec.classes]
            delimiter = "\t" if suffix == ".tsv" else ","
            chunks = _csv(answers, keys, marks, delimiter, is_for_spreadsheet=output is not None)
            write_bytes(chunks, output)


def _marks_of(spec: Spec) -> list[str]:
    settings = spec.review_budget, spec.target_precision, spec.marks_for_review
    return list(compress(_MARKS, settings))


def _answers(client: Client, model: str, file: DataFile, rows: int, at_once: int) -> Answers:
    with progress_bar("predicting", rows, transient=True) as advance:
        for batch in batches(islice(file.records(), rows), at_once):
            reply = client.predict_batch(model, map(instance_of, batch), remember=False)
            yield list(map(_answer, batch, reply["results"]))
            advance(len(batch))


def _answer(record: Record, result: Any) -> dict[str, Any]:
    of_row = {"line": record.line, "id": record.item.get("id"), "label": record.item.get("label")}
    fields = ("prediction", "score", "probabilities", *(own for own in _MARKS if own in result))
    return of_row | {field: result[field] for field in fields}


def _csv(
    answers: Answers,
    classes: list[str],
    marks: list[str],
    delimiter: str,
    *,
    is_for_spreadsheet: bool,
) -> Iterator[bytes]:
    fields = ["line", "id", "label", "prediction", "score"]
    header = [*fields, *(f"probability:{key}" for key in classes), *marks]
    opening = as_csv(header, [], delimiter)
    yield opening if is_for_spreadsheet else opening.removeprefix(codecs.BOM_UTF8)
    for batch in answers:
        rows = (
            [*map(own.get, fields), *map(own["probabilities"].get, classes), *map(own.get, marks)]
            for own in batch
        )
        yield as_csv(header, ([*map(_cell, row)] for row in rows), delimiter).removeprefix(opening)


def _cell(value: Any) -> str | float:
    if value is None:
        return ""
    return value if type(value) in (int, float, str) else as_key(value)
