"""Reading a grid of cells as instances. A first pass decides what each column holds."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from app.cli.file_options import Options
from app.cli.output import note
from app.cli.readers import cell_parsing
from app.cli.readers.column_types import NO_VALUE, ColumnProfile, Doubt, date_order, decimal_mark
from app.cli.readers.columns import Role, Table, assign_roles, flag, no_label
from app.cli.readers.dates import as_iso
from app.cli.readers.grid import Grid
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.cli.readers.typed_cells import Nested, Number
from app.errors import quoted

_LIKE_A_GAP = ("NA", "N/A", "#N/A", "NAN", "NULL", "\\N")
_MOST_DOUBTS = 10
_is_unnamed = re.compile(r"|Unnamed: [0-9]+").fullmatch
_is_whole_with_comma = re.compile(r"[+−-]?[0-9]+,00?").fullmatch


def reader(source: Source, options: Options, grid: Grid) -> Reader:
    gaps, roles = {"", "?", *options.missing}, assign_roles(source, grid.names, options)
    if options.needs_labels and Role.LABEL not in roles.values():
        raise no_label(source, grid.line, grid.names)

    # A column without a name is a spreadsheet's margin, or the row numbers that pandas writes.
    unnamed = {p: Role.IGNORE for p, name in enumerate(grid.names) if _is_unnamed(name)}
    roles = {**grid.declared, **unnamed, **roles}
    names = [name or f"column {number}" for number, name in enumerate(grid.names, 1)]
    columns = _survey(grid, names, roles, gaps)
    roles |= _inferred_roles(source, columns, has_text=Role.TEXT in roles.values())

    def profiles(role: Role) -> list[ColumnProfile]:
        return [own.profile for own in columns if roles[own.positions[0]] is role]

    mark = decimal_mark(source, profiles(Role.NUMBER), options.decimal, grid.delimiter)
    order = date_order(source, profiles(Role.DATE), options.dates)
    table = Table(names, roles)
    table.describe()

    def value(cell: str, role: Role) -> Any:
        match role:
            case _ if cell in gaps:
                return None
            case Role.LIST | Role.CATEGORY if isinstance(cell, Nested):
                return json.loads(cell)
            case Role.NUMBER:
                return float(cell) if isinstance(cell, Number) else cell_parsing.amount(cell, mark)
            case Role.DATE:
                return None if cell.lower() in NO_VALUE else as_iso(cell, order) or str(cell)
            case Role.BOOLEAN:
                return cell_parsing.boolean(cell)
            case Role.LABEL if _is_whole_with_comma(cell):
                return cell.replace(",", ".")
            case _:
                return str(cell)

    def records() -> Iterator[Record]:
        for line, cells in grid.rows():
            try:
                yield Record(line, table.item((p, value(c, roles[p])) for p, c in enumerate(cells)))
            except ValueError as error:
                raise source.error(line, error) from None

    return records


class _Column:
    """All the columns of one name. Issue trackers export a list as one for each of its values."""

    def __init__(self, name: str, positions: list[int]) -> None:
        self.positions = positions
        self.profile = ColumnProfile(name)
        self._has_gap = False

    def add(self, line: int, cells: Sequence[str], gaps: set[str]) -> None:
        for position in self.positions:
            if cells[position] in gaps:
                self._has_gap = True
            else:
                self.profile.add(line, cells[position])

    def role(self) -> Role | Doubt:
        profile, count = self.profile, len(self.positions)
        if count == 1:
            return profile.role()
        if profile.is_numeric and not self._has_gap and profile.first_by_unit:
            return Doubt(
                min(profile.first_by_unit.values()).line,
                f"{count} columns of numbers are named {quoted(profile.name)}. Rename them, or "
                f"if they are one list, give {flag('category', profile.name)}.",
            )
        return profile.doubt_of_sentences() or Role.LIST


def _survey(grid: Grid, names: list[str], roles: dict[int, Role], gaps: set[str]) -> list[_Column]:
    """Go through the rows, for the columns that have no role yet."""
    positions = dict[str, list[int]]()
    for position, name in enumerate(names):
        if position not in roles:
            positions.setdefault(name, []).append(position)
    columns = [_Column(*own) for own in positions.items()]
    labels, doubtful = [p for p, role in roles.items() if role is Role.LABEL], set[str]()
    for line, cells in grid.rows():
        doubtful.update(cells[p] for p in labels if cells[p].upper() in _LIKE_A_GAP)
        for column in columns:
            column.add(line, cells, gaps)
    for label in sorted(doubtful - gaps):
        note(f"The label {quoted(label)} is taken for a class. If it is a gap, give --missing.")
    return columns


def _inferred_roles(source: Source, columns: list[_Column], *, has_text: bool) -> dict[int, Role]:
    """All doubts are raised together, since an export can have hundreds of columns.

    Sentences never become text unasked: in a short file they may not be recognised, and the
    model would then get other features than it has learned.
    """
    roles, doubts = dict[int, Role](), list[Doubt]()
    for column in columns:
        if isinstance(role := column.role(), Doubt):
            if role.is_of_sentences and has_text:
                note(f"Left out: {role.question}")
            else:
                doubts.append(role)
            role = Role.IGNORE
        roles |= dict.fromkeys(column.positions, role)
    if doubts:
        *earlier, last = (source.error(own.line, own.question) for own in doubts[:_MOST_DOUBTS])
        for error in earlier:
            note(f"Error: {error}")
        raise last
    return roles
