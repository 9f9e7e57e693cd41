"""The reader for each format, and detecting a file's format from its content, not its name."""

import re
from collections.abc import Callable
from itertools import filterfalse, islice

from app.cli.file_options import Format, Options
from app.cli.readers import (
    arff,
    delimited,
    fasttext,
    json_lines,
    mail,
    parquet,
    svmlight,
    vowpal_wabbit,
    workbook,
)
from app.cli.readers.packing import is_zip, reading
from app.cli.readers.records import Reader
from app.cli.readers.source import Source

READERS: dict[Format, Callable[[Source, Options], Reader]] = {
    Format.CSV: delimited.reader,
    Format.TSV: delimited.reader,
    Format.JSON_LINES: json_lines.reader,
    Format.SVMLIGHT: svmlight.reader,
    Format.ARFF: arff.reader,
    Format.VOWPAL_WABBIT: vowpal_wabbit.reader,
    Format.FASTTEXT: fasttext.reader,
    Format.EXCEL: workbook.reader,
    Format.PARQUET: parquet.reader,
    Format.MAIL: mail.reader,
}

_PARQUET = re.compile(rb"PAR1[\x00-\x1f]")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SAMPLE_LINES = 50
_JSON = re.compile(r"\{|\[\s*([\[{]|$)")
_ARFF = re.compile(r"@(relation|attribute)\s", re.IGNORECASE)
_FASTTEXT = re.compile(r"(.*\s)?__label__[^\s,;]+(\s|$)")
_LONE_LABEL = re.compile(r"[\w.+-]+\s*(#.*)?")
_SVMLIGHT = re.compile(r"([\w.+-]+\s+)?(qid|[0-9]+):[^\s,;|:]*(\s+\w+:|\s*#|\s*$)")
# Even with a fault after it. A table's first line is a header, which never starts so.
_SVMLIGHT_START = re.compile(r"[+-]?[0-9.]+ +(qid|[0-9]+):")
# Some feature must follow a space, as none does in `a|b|c`.
_VOWPAL_WABBIT = re.compile(
    r"([\w.+:-]+ +|[0-9,]+ +)?([0-9.eE+-]+ +){0,2}([^\s|,;]+ *)?(\|[^\s|]*)+\s+[^\s|]"
)
_NAMES_BETWEEN_BARS = re.compile(r"[^\W\d][\w ]*(\|[\w ]+)+")


def detect(source: Source) -> Format:
    with reading(source.name):
        if any(map(mail.is_mail, source.files)):
            return Format.MAIL
        start = source.file.start()
        if _PARQUET.match(start):
            return Format.PARQUET
        if is_zip(source.file) or start.startswith(_OLD_EXCEL):
            return Format.EXCEL
    return _of_text(source)


def _of_text(source: Source) -> Format:
    content = (line for _, line in source.content() if not line.startswith("%"))
    # A row without features tells nothing.
    if not (telling := list(islice(filterfalse(_LONE_LABEL.fullmatch, content), _SAMPLE_LINES))):
        return Format.CSV

    def most_match(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.match(line)) for line in telling) > len(telling)

    if _JSON.match(telling[0]) or most_match(_JSON):
        return Format.JSON_LINES
    if _FASTTEXT.match(telling[0]):
        return Format.FASTTEXT
    if _ARFF.match(telling[0]):
        return Format.ARFF
    if _SVMLIGHT_START.match(telling[0]) or most_match(_SVMLIGHT):
        return Format.SVMLIGHT
    if most_match(_VOWPAL_WABBIT) and not _NAMES_BETWEEN_BARS.fullmatch(telling[0]):
        return Format.VOWPAL_WABBIT
    return Format.CSV
