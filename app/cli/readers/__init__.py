"""Readers of labelled data files. The format is told from the content, not from the name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from app.cli.readers import json_lines, svmlight
from app.cli.readers.lines import numbered_lines, unreadable


class Record(NamedTuple):
    line: int
    characters: int
    item: dict[str, Any]  # as /feedback takes it
    ignored: list[str]  # the row's other fields


def read_records(path: Path) -> Iterator[Record]:
    parse = None
    for number, line in numbered_lines(path):
        if line.startswith("#"):
            continue
        parse = parse or (json_lines.parse if line[0] in "{[" else svmlight.parse)
        try:
            yield Record(number, len(line), *parse(line))
        except ValueError as error:
            raise unreadable(path, number, str(error)) from None
