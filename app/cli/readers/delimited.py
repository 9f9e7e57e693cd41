"""Splitting delimited text into rows of cells, after finding its delimiter and its header."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from app import limits
from app.cli.file_options import Format, Options
from app.cli.output import CommandError, note
from app.cli.readers import cell_parsing
from app.cli.readers.columns import LABEL_NAMES, listed
from app.cli.readers.source import Source
from app.errors import quoted

_DELIMITERS = "\t;,|"  # the first wins a tie, since commas may be decimal marks
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')

csv.field_size_limit(limits.TEXT_CHARACTERS)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells, not counting empty ones at the end."""
        return max(position for position, cell in enumerate(self.cells, 1) if cell)

    @property
    def has_one_value(self) -> bool:
        return sum(map(bool, self.cells)) == 1


class CsvRows:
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
        sample = list(islice(self._split(self.delimiter), _SAMPLE_ROWS))
        if not sample:
            raise CommandError(f"{source.name} has no rows.")
        self._top = self._find_top(sample, options)
        self._has_header = options.header is not False
        self.line = self._top.line
        if titles := [row.line for row in sample if row.line < self.line]:
            note(f"Passed over as a title: {source.name}, line {listed(titles)}.")
        self.names = self._top.cells
        if not self._has_header:
            self.names = [str(number) for number in range(1, len(self.names) + 1)]
        self._least_cells = self._top.width
        for name, count in Counter(filter(None, self.names)).items():
            if count > 1:
                raise source.error(self.line, f"{count} columns are named {quoted(name)}.")

    def rows(self) -> Iterator[Row]:
        """Yield the data rows, each with exactly one cell for every column."""
        width, names = len(self.names), sorted(self.names)
        header_cells = set(names) if self._has_header else set()
        for row in self._split(self.delimiter):
            # Files that were joined repeat their header.
            if row.line < self.line or (self._has_header and row.cells == self._top.cells):
                continue
            if len(row.cells) == 1 < width and row.cells[0].startswith("#"):
                continue
            if row.cells[0] in header_cells and sorted(row.cells) == names:
                raise self._source.error(row.line, "This header has its columns in another order.")
            if len(row.cells) < self._least_cells or any(row.cells[width:]):
                raise self._source.error(
                    row.line,
                    f"Line {self.line} has {width} cells, but this has {len(row.cells)}: "
                    f"{listed(row.cells)}. A cell with {quoted(self.delimiter)} needs quotes.",
                )
            yield Row(row.line, (row.cells + [""] * (width - len(row.cells)))[:width])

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
                for row in islice(self._split(delimiter), _SAMPLE_ROWS):
                    widths[len(row.cells)] += 1
            regular = max((count for width, count in widths.items() if width > 1), default=0)
            return regular / max(widths.total(), 1), regular

        scores = {delimiter: regularity(delimiter) for delimiter in _DELIMITERS}
        best = max(scores, key=scores.__getitem__)
        return best if scores[best][0] else ","

    def _find_top(self, sample: list[Row], options: Options) -> Row:
        """Return the first row below any titles: the header, or else the first row of data."""
        usual = Counter(row.width for row in sample).most_common(1)[0][0]
        cells = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
        opening = sample[:_MOST_TITLE_ROWS]
        if options.header is False:
            # A title is one value, perhaps padded. Any other row is data, even if it is too short.
            return next((row for row in opening if row.width > 1), sample[0])

        wanted = [name.casefold() for _, name in options.named_columns() if not name.isdecimal()]
        known = {*wanted, *LABEL_NAMES, "text"}
        full = [
            row for row in opening if row.width >= usual and (cells == 1 or not row.has_one_value)
        ]
        for row in full:
            if known.intersection(map(str.casefold, row.cells)):
                return row
            if self._data_in(row, sample):
                break
        if sample[0].width == 1 and sample[0].cells[0].casefold() in known:
            return sample[0]  # and not a title: it is the only column
        top = full[0] if full else sample[0]
        if options.header is None and (cell := self._data_in(top, sample)):
            above = opening[: opening.index(top)]
            if above and 1 < above[-1].width == usual - 1:
                raise self._source.error(
                    above[-1].line,
                    "This header has one name fewer than the rows have cells. If the first holds "
                    "row names, as R writes them, save the file with row.names = FALSE.",
                )
            raise self._source.error(
                top.line,
                f"{quoted(cell)} looks like data, not a column's name. Give --no-header, which "
                "numbers the columns from 1, or --header.",
            )
        return top

    @staticmethod
    def _data_in(row: Row, sample: list[Row]) -> str | None:
        """Return a cell that shows the row to be data: a number, or a value that recurs below."""
        below = [
            other.cells for other in sample if other.line > row.line and other.cells != row.cells
        ]
        for position, cell in enumerate(row.cells):
            recurs = cell and any(cells[position : position + 1] == [cell] for cells in below)
            if recurs or cell_parsing.is_numeral(cell):
                return cell
        return None
