"""JSON Lines: on each line an object, either as /feedback takes it or as a flat table's row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_core import from_json

from app.cli.file_options import Options
from app.cli.output import CommandError, note
from app.cli.readers.cell_parsing import is_numeral
from app.cli.readers.columns import SENTENCE_WORDS, flag, sentences_in
from app.cli.readers.records import Reader, Record, as_text
from app.cli.readers.source import Source
from app.errors import quoted
from app.json_parsing import without_half_characters

_FORM = "JSON Lines has one whole object on each line."
_INSTANCE = ("text", "features", "mail")
_OF_THE_API = (*_INSTANCE, "label", "id", "weight", "amend")
# What a listing of a model's examples adds to each.
_OF_A_LISTING = ("time", "revision", "status")
_LEARNED, _UNLEARNED = ("learned", "assumed"), ("held", "not_learned", "rolled_back")


def reader(source: Source, options: Options) -> Reader:
    first = next((record.item for record in _objects(source)), {})
    options = _with_customary_names(first, options)
    is_flat, unseen = True, {name: own for own, name in options.named_columns()}
    others = first.keys() - {*_OF_THE_API, *unseen, *(_OF_A_LISTING if _status(first) else ())}
    for _, row, *_ in _objects(source):
        is_flat = options.flat or (is_flat and not any(field in row for field in _INSTANCE))
        for name in [*unseen]:
            if name in row or name in _named_features(row):
                del unseen[name]
        if not unseen and (options.flat or not is_flat):
            break
    for name, own in unseen.items():
        raise CommandError(f"--{own}: no row of {source.name} has the field {quoted(name)}.")
    if not is_flat and "features" not in first and others:
        note("To take the fields beside 'text' as features, give --flat.")
    return partial(source.records, partial(_parse, options, is_flat))


def _with_customary_names(first: dict[str, Any], options: Options) -> Options:
    """Find the label's field, and in a flat file the text's, in any letter case."""
    named = {name for _, name in options.named_columns()}
    spellings = {name.lower(): name for name in first if name not in named}
    if options.needs_labels and options.label is None and "label" not in first:
        options = replace(options, label=spellings.get("label"))
    if not options.text and (text := spellings.get("text")):
        if options.flat:
            return replace(options, text=[text])
        if "text" not in first:
            note(f"{quoted(text)} is not split into words. For that, give {flag('text', text)}.")
    return options


def _objects(source: Source) -> Iterator[Record]:
    return source.records(lambda number, line: Record(number, _object(line)))


def _object(line: str) -> dict[str, Any]:
    if line.lstrip().startswith("["):
        raise ValueError(f"This is an array. {_FORM} `jq -c '.[]'` makes that of an array's items.")
    try:
        row = from_json(without_half_characters(line.encode()))
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")
        raise ValueError(f"This is not JSON: {cause}. {_FORM}") from None
    if not isinstance(row, dict):
        raise ValueError(f"This is not an object. {_FORM}")
    return row


def _named_features(row: dict[str, Any]) -> dict[str, Any]:
    return features if isinstance(features := row.get("features"), dict) else {}


def _status(row: dict[str, Any]) -> str | None:
    """Return the row's status, if it is one of a model's examples."""
    is_example = all(field in row for field in _OF_A_LISTING) and row.keys() & _INSTANCE
    return row["status"] if is_example and row["status"] in (*_LEARNED, *_UNLEARNED) else None


def _parse(options: Options, is_flat: bool, number: int, line: str) -> Record:
    row, label = _object(line), options.label or "label"
    if options.needs_labels and label not in row:
        raise ValueError(
            f"A row needs {quoted(label)}, and this has {quoted(list(row))}. "
            "Name the label's field with --label."
        )
    fields, inner, status = list(row), _named_features(row), _status(row)

    def take(name: str) -> Any:
        return row.pop(name) if name in row else inner.pop(name, None)

    for name in options.ignore:
        take(name)
    item = {"label": row.pop(label, None), "id": take(options.id) if options.id else None}
    if options.text:
        item["text"] = as_text({name: take(name) for name in options.text})
    categories = {name: _category(take(name)) for name in options.category}
    if options.id is None:
        item["id"] = row.pop("id", None)
    for name in _OF_A_LISTING if status else ():
        row.pop(name, None)
    if is_flat:
        _refuse_sentences(row)
        item["features"], row = row, {}
    else:
        for field in (*_INSTANCE, "weight", "amend"):
            if field not in item:
                item[field] = row.pop(field, None)
    quoted_numbers = [
        name
        for name, value in _named_features(item).items()
        if isinstance(value, str) and is_numeral(value)
    ]
    if categories:
        if not isinstance(item["features"], dict | None):
            raise ValueError("--category cannot add to 'features' that are not an object.")
        item["features"] = (item["features"] or {}) | categories
    if all(item.get(field) is None for field in _INSTANCE):
        raise ValueError(f"A row needs 'text' or 'features'. This has {quoted(fields)}.")
    present = {field: value for field, value in item.items() if value is not None}
    is_passed_over = status in _UNLEARNED and not options.unlearned
    return Record(number, present, list(row), quoted_numbers, status, is_passed_over)


def _category(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int | float) else value


def _refuse_sentences(row: dict[str, Any]) -> None:
    for name, value in row.items():
        if isinstance(value, str) and value.count(" ") >= 2 * SENTENCE_WORDS:
            raise ValueError(sentences_in(name, value))
