"""A sheet of an Excel or OpenDocument workbook. It is read like its CSV export."""

from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from app.cli.file_options import Options
from app.cli.output import CommandError, note
from app.cli.readers import tabular
from app.cli.readers.columns import listed, positions_of
from app.cli.readers.grid import MOST_TITLE_ROWS, Row, grid_of, header_names
from app.cli.readers.packing import reading
from app.cli.readers.records import Reader
from app.cli.readers.source import Source
from app.cli.readers.typed_cells import as_cell
from app.errors import quoted


def reader(source: Source, options: Options) -> Reader:
    source.unit = "row"
    try:
        with reading(source.name), source.file.open() as stream:
            sheet = _choose_sheet(source, CalamineWorkbook.from_filelike(stream), options)
    except CalamineError as error:
        raise CommandError(f"{source.name} cannot be read as a workbook: {error}.") from None
    return tabular.reader(source, options, grid_of(source, options, lambda: _rows(sheet)))


def _choose_sheet(source: Source, book: CalamineWorkbook, options: Options) -> CalamineSheet:
    if options.sheet is not None:
        if not (found := positions_of(book.sheet_names, options.sheet)):
            cause = f"has no sheet {quoted(options.sheet)}. It has {listed(book.sheet_names)}."
            raise CommandError(f"--sheet: {source.name} {cause}")
        return book.get_sheet_by_index(found[0], load_merged_cells=False)
    shown = (own.name for own in book.sheets_metadata if own.visible == SheetVisibleEnum.Visible)
    loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
    sheets = [sheet for sheet in loaded if sheet.start]
    if not sheets:
        raise CommandError(f"{source.name} has no rows.")
    likely = [sheet for sheet in sheets if _has_header(sheet, options)] or sheets
    if len(likely) > 1:
        names = listed([sheet.name for sheet in likely])
        raise CommandError(
            f"Which sheet of {source.name} has the data? Give --sheet one of {names}."
        )
    if len(sheets) > 1:
        note(f"Sheet: {quoted(likely[0].name)}.")
    return likely[0]


def _has_header(sheet: CalamineSheet, options: Options) -> bool:
    cells = (cell for row in islice(_rows(sheet), MOST_TITLE_ROWS) for cell in row.cells)
    return not header_names(options).isdisjoint(map(str.casefold, cells))


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if not sheet.start:
        return
    margin = [""] * sheet.start[1]  # so that a column's number is that of its letter
    for number, values in enumerate(sheet.iter_rows(), 1):
        if any(cells := list(map(as_cell, values))):
            yield Row(number, margin + cells)
