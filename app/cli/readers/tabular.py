"""CSV and TSV. A first pass through the file decides what each column holds."""

import re
from collections.abc import Iterator
from typing import Any

from app.cli.file_options import DecimalMark, Options
from app.cli.output import note
from app.cli.readers import cell_parsing
from app.cli.readers.column_types import ColumnProfile, decimal_mark
from app.cli.readers.columns import Role, Table, assign_roles, no_label
from app.cli.readers.csv_rows import CsvRows
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.errors import quoted

_LIKE_A_GAP = ("NA", "N/A", "#N/A", "NAN", "NULL", "\\N")
_is_unnamed = re.compile(r"|Unnamed: [0-9]+").fullmatch
_is_whole_with_comma = re.compile(r"[+−-]?[0-9]+,00?").fullmatch


def reader(source: Source, options: Options) -> Reader:
    csv, gaps = CsvRows(source, options), {"", "?", *options.missing}
    roles = assign_roles(source, csv.names, options)
    if options.needs_labels and Role.LABEL not in roles.values():
        raise no_label(source, csv.line, csv.names)

    # A column without a name is a spreadsheet's margin, or the row numbers that pandas writes.
    roles = {p: Role.IGNORE for p, name in enumerate(csv.names) if _is_unnamed(name)} | roles
    names = [name or f"column {number}" for number, name in enumerate(csv.names, 1)]
    profiles = {p: ColumnProfile(name) for p, name in enumerate(names) if p not in roles}
    labels, doubtful = [p for p, role in roles.items() if role is Role.LABEL], set[str]()
    for line, cells in csv.rows():
        doubtful.update(cells[p] for p in labels if cells[p].upper() in _LIKE_A_GAP)
        for position, profile in profiles.items():
            if cells[position] not in gaps:
                profile.add(line, cells[position])
    for label in sorted(doubtful - gaps):
        note(f"The label {quoted(label)} is taken for a class. If it is a gap, give --missing.")
    roles |= {position: profile.role(source) for position, profile in profiles.items()}
    numeric = (profile for position, profile in profiles.items() if roles[position] is Role.NUMBER)
    mark = decimal_mark(source, numeric, options.decimal, csv.delimiter)
    table = Table(names, roles)
    table.describe()

    def records() -> Iterator[Record]:
        for line, cells in csv.rows():
            values = (None if c in gaps else _value(c, roles[p], mark) for p, c in enumerate(cells))
            yield Record(line, table.item(enumerate(values)))

    return records


def _value(cell: str, role: Role, mark: DecimalMark) -> Any:
    match role:
        case Role.NUMBER:
            return cell_parsing.number(cell, mark)
        case Role.BOOLEAN:
            return cell_parsing.boolean(cell)
        case Role.LABEL if _is_whole_with_comma(cell):
            return cell.replace(",", ".")
        case _:
            return cell
