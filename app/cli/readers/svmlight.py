"""svmlight: `label index:value index:value … # comment`. Index 7 is the feature named "7"."""

import re
from functools import partial
from typing import Any

from app.cli.file_options import Options
from app.cli.output import CommandError
from app.cli.readers.cell_parsing import NUMBER, is_number
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.errors import quoted

_WORD_LABEL = re.compile(r"[\w-]+")
_PAIR = re.compile(rf"0*([0-9]+):({NUMBER})")
_FORM = "An svmlight line reads like '-1 3:0.5 7:2'. For another format, give --format."


def reader(source: Source, options: Options) -> Reader:
    for flag, name in options.named_columns():
        if flag != "ignore" or not name.isdecimal():
            raise CommandError(f"--{flag} {name}: svmlight has no columns, only indices to ignore.")
    return partial(source.records, partial(_parse, options))


def _parse(options: Options, number: int, line: str) -> Record:
    pairs = line.partition("#")[0].split()
    has_label = options.needs_labels or ":" not in pairs[0]
    item: dict[str, Any] = {"label": _label(pairs.pop(0))} if has_label else {}
    unused = [pairs.pop(0)[:3]] if pairs and pairs[0].startswith("qid:") else []
    features: dict[str, float] = {}
    for pair in pairs:
        if not (match := _PAIR.fullmatch(pair)):
            raise ValueError(f"{quoted(pair)} is not index:value. {_FORM}")
        # A repeated index adds up, as it does in a sparse matrix.
        features[match[1]] = features.get(match[1], 0.0) + float(match[2])
    for index in options.ignore:
        features.pop(index, None)
    return Record(number, item | {"features": features}, unused)


def _label(text: str) -> float | str:
    if is_number(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if _WORD_LABEL.fullmatch(text):
        return text
    raise ValueError(f"{quoted(text)} is not a label. {_FORM}")
