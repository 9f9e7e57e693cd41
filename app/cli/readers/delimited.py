"""CSV and TSV: finding the delimiter, and splitting the text into rows of cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from app import limits
from app.cli.file_options import Format, Options
from app.cli.output import CommandError
from app.cli.readers import tabular
from app.cli.readers.grid import SAMPLE_ROWS, Row, grid_of
from app.cli.readers.records import Reader
from app.cli.readers.source import Source

_DELIMITERS = "\t;,|"  # the first wins a tie, since commas may be decimal marks
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')

csv.field_size_limit(limits.TEXT_CHARACTERS)


def reader(source: Source, options: Options) -> Reader:
    text = _Splitter(source, options)
    return tabular.reader(source, options, grid_of(source, options, text.rows, text.delimiter))


class _Splitter:
    def __init__(self, source: Source, options: Options) -> None:
        self._source = source
        # Much TSV knows no quoting, and a quote in it is only a character.
        self._tsv_has_quoting = True
        try:
            deque(self._split("\t"), maxlen=0)
        except CommandError:
            self._tsv_has_quoting = False
        self.delimiter = "\t" if options.format is Format.TSV else self._find_delimiter()
        if self.delimiter == "\t" and self._tsv_has_quoting:
            self._refuse_stray_quotes()

    def rows(self) -> Iterator[Row]:
        return self._split(self.delimiter)

    def _refuse_stray_quotes(self) -> None:
        """Refuse a TSV file in which two stray quotes would merge several rows into one cell.

        This is checked only if all lines have the same number of tabs, and so look like whole rows.
        """
        if len({line.count("\t") for line in self._source.lines() if line.strip()} - {0}) != 1:
            return
        for row in self._split("\t"):
            if any("\n" in cell and "\t" in cell for cell in row.cells):
                raise self._source.error(
                    row.line,
                    "A quote here takes in the lines after it, which look like rows. Double each "
                    "quote that belongs to a text and quote its cell, or save the file as CSV.",
                )

    def _split(self, delimiter: str) -> Iterator[Row]:
        """Yield the rows that are not empty, split at `delimiter`."""
        has_quoting = delimiter != "\t" or self._tsv_has_quoting
        rows = csv.reader(
            self._source.lines(),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = 1
        try:
            for cells in rows:
                if any(stripped := [cell.strip() for cell in cells]):
                    yield Row(line, stripped)
                line = rows.line_num + 1
        except csv.Error as error:
            cause = f"A quote is not closed, or one inside a cell is not doubled: {error}."
            raise self._source.error(line, cause) from None

    def _find_delimiter(self) -> str:
        """Return the delimiter that cuts the most rows into the same number of cells.

        `csv.Sniffer` is not used, since title rows and decimal commas mislead it.
        """
        if hint := _EXCEL_HINT.fullmatch(next(self._source.lines(), "")):
            return hint[1]

        def regularity(delimiter: str) -> tuple[float, int]:
            widths = Counter[int]()
            with suppress(CommandError):  # the rows before a fault still tell
                for row in islice(self._split(delimiter), SAMPLE_ROWS):
                    widths[len(row.cells)] += 1
            regular = max((count for width, count in widths.items() if width > 1), default=0)
            return regular / max(widths.total(), 1), regular

        scores = {delimiter: regularity(delimiter) for delimiter in _DELIMITERS}
        best = max(scores, key=scores.__getitem__)
        return best if scores[best][0] else ","
