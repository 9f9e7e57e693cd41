"""Inferring the type of a table's column from all of its cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from app.cli.file_options import DateOrder, DecimalMark
from app.cli.output import note
from app.cli.readers import cell_parsing
from app.cli.readers.columns import SENTENCE_WORDS, Role, flag, sentences_in
from app.cli.readers.dates import as_iso
from app.cli.readers.source import Source
from app.cli.readers.typed_cells import Number
from app.errors import quoted

# Among numbers and dates these are gaps. Among categories NA is Namibia, and "none" an answer.
NO_VALUE = frozenset({"na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"})

_DIGITS = r"[+−-]?[0-9][0-9.,\s]*"
_is_like_a_measure = re.compile(rf"{_DIGITS}([^\W\d_][^\d\s]{{0,5}}|°[CF]?)").fullmatch  # or 5G
_is_all_pairs = re.compile(r"\d\d([-/.]\d\d){2}(?!\d)").match  # 26-03-15 may start with its year
_WITH_DECIMAL_POINTS = ("$", "£")


class Cell(NamedTuple):
    line: int
    column: str
    text: str


class Doubt(NamedTuple):
    """What the user must decide about a column."""

    line: int
    question: str
    is_of_sentences: bool = False


@dataclass
class ColumnProfile:
    """Counts one column's cells by kind, and keeps the first of each kind for error messages."""

    name: str
    numbers: int = 0
    dates: int = 0
    others: int = 0
    booleans: int = 0
    like_measures: int = 0
    spaces: int = 0
    others_differ: bool = False
    first_other: Cell | None = None
    first_code: Cell | None = None
    first_by_unit: dict[str, Cell] = field(default_factory=dict)  # of the numbers but 0
    first_ambiguous: dict[str, Cell] = field(default_factory=dict)  # by its separator
    first_needing: dict[DecimalMark, Cell] = field(default_factory=dict)
    first_ambiguous_date: Cell | None = None
    first_short_date: Cell | None = None
    first_date_needing: dict[DateOrder, Cell] = field(default_factory=dict)

    def add(self, line: int, text: str) -> None:
        cell = Cell(line, self.name, text)
        if isinstance(text, Number) or (text.isascii() and text.isdecimal()):
            self._count_number(cell, "", is_zero=not text.strip("0."))
            if not self.first_code and text[0] == "0" and text[1:2].isdecimal():
                self.first_code = cell
        elif not (self._add_number(cell) or self._add_date(cell) or text.lower() in NO_VALUE):
            self._add_other(cell)

    def _count_number(self, cell: Cell, unit: str, *, is_zero: bool) -> None:
        self.numbers += 1
        if not is_zero:
            self.first_by_unit.setdefault(unit, cell)

    def _add_number(self, cell: Cell) -> bool:
        point, comma = (cell_parsing.amount(cell.text, mark) for mark in DecimalMark)
        if point is None and comma is None:
            return False
        unit = cell_parsing.as_amount(cell.text).unit
        self._count_number(cell, unit, is_zero=not (point or comma))
        is_grouped = unit in _WITH_DECIMAL_POINTS and "," in cell.text  # as in $1,200
        if point is None or comma is None or is_grouped:
            mark = DecimalMark.COMMA if point is None else DecimalMark.POINT
            self.first_needing.setdefault(mark, cell)
        elif point != comma:
            self.first_ambiguous.setdefault("," if "," in cell.text else ".", cell)
        return True

    def _add_date(self, cell: Cell) -> bool:
        readings = {order: iso for order in DateOrder if (iso := as_iso(cell.text, order))}
        if len(readings) == 1:
            self.first_date_needing.setdefault(next(iter(readings)), cell)
        elif len(set(readings.values())) > 1:
            self.first_ambiguous_date = self.first_ambiguous_date or cell
        if readings and not self.first_short_date and _is_all_pairs(cell.text):
            self.first_short_date = cell
        self.dates += bool(readings)
        return bool(readings)

    def _add_other(self, cell: Cell) -> None:
        self.others += 1
        self.first_other = self.first_other or cell
        self.others_differ |= cell.text != self.first_other.text
        self.booleans += cell_parsing.boolean(cell.text) is not None
        self.spaces += cell.text.count(" ")
        self.like_measures += bool(_is_like_a_measure(cell.text))

    @property
    def is_numeric(self) -> bool:
        return not (self.others or self.dates)

    def role(self) -> Role | Doubt:
        if self.is_numeric:
            return self._role_of_numbers()
        if self.dates > self.others + self.numbers:
            self._note_of_dates()
            return Role.DATE
        if not (other := self.first_other):
            return Role.CATEGORY
        if self.numbers >= self.others + self.dates or (self.numbers and not self.others_differ):
            return Doubt(
                other.line,
                f"{quoted(self.name)} holds numbers, but here {quoted(other.text)}. If that is a "
                f"gap give {flag('missing', other.text[:80])}, or else {self._as_categories}.",
            )
        if doubt := self.doubt_of_sentences():
            return doubt
        if 2 * self.like_measures > self.others:
            note(
                f"{quoted(self.name)} is read as categories, such as {quoted(other.text, 40)}. If "
                "they are numbers, save the column without its unit."
            )
        is_boolean = self.booleans == self.others + self.numbers + self.dates
        return Role.BOOLEAN if is_boolean else Role.CATEGORY

    def doubt_of_sentences(self) -> Doubt | None:
        if (other := self.first_other) and self.spaces >= (SENTENCE_WORDS - 1) * self.others:
            return Doubt(other.line, sentences_in(self.name, other.text), is_of_sentences=True)
        return None

    def _note_of_dates(self) -> None:
        if short := self.first_short_date:
            note(
                f"{quoted(short.text, 40)} in {quoted(self.name)} is read with its year last. If "
                "the year comes first, save the column with four-digit years."
            )
        if other := self.first_other:
            note(
                f"{quoted(self.name)} holds dates, but line {other.line} has "
                f"{quoted(other.text, 40)}. Such cells are read as categories."
            )

    def _role_of_numbers(self) -> Role | Doubt:
        # A sum without a currency has that of the others, but 5 beside 7% may be 5% or 500%.
        units = self.first_by_unit
        cells = sorted(cell for unit, cell in units.items() if unit or "%" in units)
        if len(cells) > 1:
            return Doubt(
                cells[1].line,
                f"{quoted(cells[1].text)} in {quoted(self.name)} has another unit than "
                f"{quoted(cells[0].text)}. Convert them to one, or give {self._as_categories}.",
            )
        if code := self.first_code:
            note(
                f"{quoted(self.name)} is read as numbers, though line {code.line} has "
                f"{quoted(code.text, 40)}. If they are codes, give {self._as_categories}."
            )
        return Role.NUMBER

    @property
    def _as_categories(self) -> str:
        return flag("category", self.name)


def date_order(
    source: Source, dated: Iterable[ColumnProfile], given: DateOrder | None
) -> DateOrder:
    """Return the order that fits every date in the file, or fail if that is unclear."""
    profiles = list(dated)
    needs = sorted((c, order) for own in profiles for order, c in own.first_date_needing.items())
    chosen = given or (needs[0][1] if needs else None)
    for cell, order in needs:
        if order is not chosen:
            first = needs[0][0]
            reason = "--dates says" if given else f"{source.unit} {first.line} ({first.text}) is"
            raise source.error(
                cell.line,
                f"{quoted(cell.text)} in {quoted(cell.column)} is {order}, but {reason} {chosen}. "
                f"Correct it, or give {flag('category', cell.column)}.",
            )
    unclear = [own.first_ambiguous_date for own in profiles if own.first_ambiguous_date]
    if unclear and not chosen:
        cell = min(unclear)
        day_first, month_first = (as_iso(cell.text, order) for order in DateOrder)
        raise source.error(
            cell.line,
            f"{quoted(cell.text)} in {quoted(cell.column)} is {day_first} with --dates day-first, "
            f"and {month_first} with --dates month-first. Give one of them.",
        )
    return chosen or DateOrder.DAY_FIRST


def decimal_mark(
    source: Source, numeric: Iterable[ColumnProfile], given: DecimalMark | None, delimiter: str
) -> DecimalMark:
    """Return the decimal mark that fits every number in the file, or fail if that is unclear."""
    profiles = list(numeric)
    needs = sorted((cell, mark) for own in profiles for mark, cell in own.first_needing.items())
    if chosen := given or (needs[0][1] if needs else None):
        for cell, mark in needs:
            if mark is not chosen:
                first = needs[0][0]
                reason = (
                    "--decimal says" if given else f"{source.unit} {first.line} ({first.text}) has"
                )
                raise source.error(
                    cell.line,
                    f"{quoted(cell.text)} in {quoted(cell.column)} has a decimal {mark}, but "
                    f"{reason} a {chosen}. Correct it, or give {flag('category', cell.column)}.",
                )
        if given or chosen is DecimalMark.POINT or delimiter != ",":
            return chosen
    for cell in sorted(cell for own in profiles for cell in own.first_ambiguous.values()):
        # Those who write decimal commas seldom put commas between cells, but money seldom has
        # three decimals either.
        is_money = cell_parsing.as_amount(cell.text).unit not in ("", "%")
        if delimiter != "," or ("." if chosen else ",") in cell.text or (is_money and not chosen):
            point, comma = (cell_parsing.amount(cell.text, mark) for mark in DecimalMark)
            raise source.error(
                cell.line,
                f"{quoted(cell.text)} in {quoted(cell.column)} is {point:g} with --decimal point, "
                f"and {comma:g} with --decimal comma. Give one of them.",
            )
    return chosen or DecimalMark.POINT
