"""fastText: a text on each line, in which a word that starts with `__label__` is the label."""

import re
from collections.abc import Iterator

from app.cli.file_options import Options
from app.cli.readers import cell_parsing
from app.cli.readers.columns import listed, refuse_column_flags
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def reader(source: Source, options: Options) -> Reader:
    refuse_column_flags(options, "fastText's format")

    def records() -> Iterator[Record]:
        for number, line in enumerate(source.lines(), 1):  # a # starts a hashtag, not a comment
            labels = list(dict.fromkeys(_LABEL.findall(line)))
            if len(labels) > 1 and options.needs_labels:
                cause = f"This has the labels {listed(labels)}, but a row belongs to one class."
                raise source.error(number, cause)
            label = {"label": cell_parsing.label(labels[0])} if len(labels) == 1 else {}
            if line.strip():
                yield Record(number, {"text": _LABEL.sub("", line).strip(), **label})

    return records
