"""Vowpal Wabbit's text: `label importance 'tag|namespace:scale feature:value … |…`."""

import re
from functools import partial
from itertools import count
from typing import Any

from app.cli.file_options import Options
from app.cli.output import CommandError
from app.cli.readers import cell_parsing
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.errors import quoted

_FORM = "A Vowpal Wabbit line reads like '1 |a price:0.5 new'. For another format, give --format."
_NUMBER = re.compile(cell_parsing.NUMBER)
_words = re.compile(r"[^ \t]+").findall  # any other kind of space is part of a name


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
        tokens, positions = _words(section), count()
        is_named = tokens and section[0] not in " \t"
        namespace, scale = _namespace(tokens.pop(0)) if is_named else ("", 1.0)
        if namespace not in options.ignore:
            for name, value in map(_feature, tokens):
                name = name or f":{next(positions)}"
                key = f"{namespace}^{name}" if namespace else name
                features[key] = features.get(key, 0.0) + scale * value
    return Record(number, item | {"features": features}, unused)


def _head(head: str, *, tag_is_id: bool) -> tuple[dict[str, Any], list[str]]:
    item: dict[str, Any] = {}
    unused, words = [], _words(head)
    # A tag starts with a quote or touches the bar. A lone number that touches it is a label.
    is_bare_label = len(words) == 1 and cell_parsing.is_number(words[0])
    if words and not is_bare_label and (words[-1].startswith("'") or head[-1] not in " \t"):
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


def _namespace(token: str) -> tuple[str, float]:
    name, colon, scale = token.partition(":")
    if colon and not cell_parsing.is_number(scale):
        raise ValueError(f"{quoted(token)} is not namespace:scale. {_FORM}")
    return name, float(scale) if colon else 1.0


def _feature(token: str) -> tuple[str, float]:
    """As Vowpal Wabbit has it, a value that does not start with a number is a category."""
    name, colon, value = token.partition(":")
    if not colon:
        return name, 1.0
    if number := _NUMBER.match(value):
        if value[number.end() :].startswith(","):  # it would read 1,5 as 1
            raise ValueError(f"{quoted(token)} is not name:value. {_FORM}")
        return name, float(number[0])
    return (name, 0.0) if value.lower() in ("", "nan") else (f"{name}={value}", 1.0)
