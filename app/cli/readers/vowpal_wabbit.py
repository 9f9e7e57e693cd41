"""Vowpal Wabbit's text: `label importance 'tag|namespace:scale feature:value … |…`."""

from functools import partial
from typing import Any

from app.cli.file_options import Options
from app.cli.output import CommandError
from app.cli.readers import cell_parsing
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.errors import quoted

_FORM = "A Vowpal Wabbit line reads like '1 |a price:0.5 new'. For another format, give --format."


def reader(source: Source, options: Options) -> Reader:
    for flag, name in options.named_columns():
        if flag != "ignore" and (flag, name) != ("id", "tag"):
            raise CommandError(
                f"--{flag} {name}: Vowpal Wabbit's format has no columns. "
                "It takes --id tag, and --ignore with a namespace."
            )
    return partial(source.records, partial(_parse, options))


def _parse(options: Options, number: int, line: str) -> Record:
    head, *sections = line.split("|")
    if not sections:
        raise ValueError(f"There is no '|'. {_FORM}")
    item, unused = _head(head, tag_is_id=options.id is not None)
    features: dict[str, float] = {}
    for section in sections:
        tokens = section.split()
        is_named = tokens and not section[0].isspace()
        namespace, scale = _valued(tokens.pop(0)) if is_named else ("", 1.0)
        if namespace not in options.ignore:
            for name, value in map(_valued, tokens):
                key = f"{namespace}^{name}" if namespace else name
                features[key] = features.get(key, 0.0) + scale * value
    return Record(number, item | {"features": features}, unused)


def _head(head: str, *, tag_is_id: bool) -> tuple[dict[str, Any], list[str]]:
    item: dict[str, Any] = {}
    unused, words = [], head.split()
    # A tag starts with a quote or touches the bar. A lone number that touches it is a label.
    is_bare_label = len(words) == 1 and cell_parsing.is_number(words[0])
    if words and not is_bare_label and (words[-1].startswith("'") or not head[-1].isspace()):
        tag = words.pop().removeprefix("'")
        if tag_is_id:
            item["id"] = tag
        else:
            unused.append("tag")
    if (
        len(words) > 3
        or not all(map(cell_parsing.is_number, words[1:]))
        or {*":,"} & {*"".join(words)}
    ):
        raise ValueError(f"{quoted(head.strip())} is not one label with its importance. {_FORM}")
    if words:
        item["label"] = cell_parsing.label(words[0])
    if len(words) > 1:
        item["weight"] = float(words[1])
        if item["weight"] == 0:  # its way of keeping a row from being learned
            del item["label"], item["weight"]
    if len(words) > 2:
        unused.append("initial prediction")
    return item, unused


def _valued(token: str) -> tuple[str, float]:
    name, colon, value = token.partition(":")
    if colon and not (name and cell_parsing.is_number(value)):
        raise ValueError(f"{quoted(token)} is not name:value. {_FORM}")
    return name, float(value) if colon else 1.0
