"""Rows of cells, as in a CSV file or a sheet: finding the header, and the data below it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from app.cli.file_options import Options
from app.cli.output import CommandError, note
from app.cli.readers import cell_parsing
from app.cli.readers.columns import LABEL_NAMES, Role, listed
from app.cli.readers.source import Source
from app.errors import quoted

SAMPLE_ROWS, MOST_TITLE_ROWS = 200, 20

_CUSTOMARY = frozenset({*LABEL_NAMES, "text"})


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


class Grid(NamedTuple):
    names: Sequence[str]
    line: int  # of the header
    rows: Callable[[], Iterator[Row]]  # each with exactly one cell for every column
    delimiter: str = ","
    declared: Mapping[int, Role] = {}  # by the format, for the columns that no flag names


def grid_of(
    source: Source, options: Options, split: Callable[[], Iterator[Row]], delimiter: str = ","
) -> Grid:
    """`split` yields all the rows that are not empty."""
    if not (sample := list(islice(split(), SAMPLE_ROWS))):
        raise CommandError(f"{source.name} has no rows.")
    top, has_header = _find_top(source, sample, options), options.header is not False
    if titles := [row.line for row in sample if row.line < top.line]:
        note(f"Passed over as a title: {source.name}, {source.unit} {listed(titles)}.")
    names = top.cells if has_header else [str(n) for n in range(1, len(top.cells) + 1)]

    def rows() -> Iterator[Row]:
        width, least, in_order = len(names), top.width, sorted(names)
        header_cells = set(names) if has_header else set()
        for row in split():
            # Files that were joined repeat their header.
            if row.line < top.line or (has_header and row.cells == names):
                continue
            if len(row.cells) == 1 < width and row.cells[0].startswith("#"):
                continue
            if row.cells[0] in header_cells and sorted(row.cells) == in_order:
                raise source.error(row.line, "This header has its columns in another order.")
            if len(row.cells) < least or any(row.cells[width:]):
                raise source.error(
                    row.line,
                    f"Line {top.line} has {width} cells, but this has {len(row.cells)}: "
                    f"{listed(row.cells)}. A cell with {quoted(delimiter)} needs quotes.",
                )
            yield Row(row.line, (row.cells + [""] * (width - len(row.cells)))[:width])

    return Grid(names, top.line, rows, delimiter)


def header_names(options: Options) -> set[str]:
    """Those by which a header is known, in lower case."""
    named = {name.casefold() for _, name in options.named_columns() if not name.isdecimal()}
    return named | _CUSTOMARY


def _find_top(source: Source, sample: list[Row], options: Options) -> Row:
    """Return the first row below any titles: the header, or else the first row of data."""
    usual = Counter(row.width for row in sample).most_common(1)[0][0]
    cells = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    opening = sample[:MOST_TITLE_ROWS]
    if options.header is False:
        # A title is one value, perhaps padded. Any other row is data, even if it is too short.
        return next((row for row in opening if row.width > 1), sample[0])

    known = header_names(options)
    full = [row for row in opening if row.width >= usual and (cells == 1 or not row.has_one_value)]
    for row in full:
        found = known.intersection(map(str.casefold, row.cells))
        if found and (row is full[0] or _is_header_below(full[0], row, found, sample)):
            return row
        if _data_in(row, sample):
            break
    if sample[0].width == 1 and sample[0].cells[0].casefold() in known:
        return sample[0]  # and not a title: it is the only column
    top = full[0] if full else sample[0]
    if options.header is None and (cell := _data_in(top, sample)):
        above = opening[: opening.index(top)]
        if above and 1 < above[-1].width == usual - 1:
            raise source.error(
                above[-1].line,
                "This header has one name fewer than the rows have cells. If the first holds "
                "row names, as R writes them, save the file with row.names = FALSE.",
            )
        raise source.error(
            top.line,
            f"{quoted(cell)} looks like data, not a column's name. Give --no-header, which "
            "numbers the columns from 1, or --header.",
        )
    return top


def _is_header_below(first: Row, row: Row, found: set[str], sample: list[Row]) -> bool:
    """The first row may be the header too, and the name that a flag gives only a value here."""
    is_title = row.line - first.line > sample.index(row) - sample.index(first) or not all(
        first.cells
    )
    is_plain = len(found) > 1 or not found.isdisjoint(_CUSTOMARY)
    return (is_title or is_plain) and not _data_in(row, sample)


def _data_in(row: Row, sample: list[Row]) -> str | None:
    """Return a cell that shows the row to be data: a number, or a value that recurs below."""
    below = [other.cells for other in sample if other.line > row.line and other.cells != row.cells]
    for position, cell in enumerate(row.cells):
        recurs = cell and any(cells[position : position + 1] == [cell] for cells in below)
        if recurs or cell_parsing.is_numeral(cell):
            return cell
    return None
