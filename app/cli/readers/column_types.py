"""Inferring the type of a CSV column from all of its cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import normalize

from app.cli.file_options import DecimalMark
from app.cli.output import note
from app.cli.readers import cell_parsing
from app.cli.readers.columns import SENTENCE_WORDS, Role, flag, sentences_in
from app.cli.readers.source import Source
from app.errors import quoted

# Among numbers these are gaps. Among categories NA is Namibia, and "none" an answer.
_NO_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"})
_DIGITS = r"[+−-]?[0-9][0-9.,\s]*"
_has_unit = re.compile(
    rf"[+−-]?[$€£¥₹]\s?{_DIGITS}|{_DIGITS}[$€£¥₹%-]|\([$€£¥₹]?{_DIGITS}\)"
).fullmatch
_is_like_a_measure = re.compile(rf"{_DIGITS}([^\W\d_][^\d\s]{{0,5}}|°[CF]?)").fullmatch  # or 5G
_MOST_SPELLINGS_KEPT, _LONGEST_SPELLING = 200, 100


class Cell(NamedTuple):
    line: int
    column: str
    text: str


@dataclass
class ColumnProfile:
    """Counts one column's cells by kind, and keeps the first of each kind for error messages."""

    name: str
    numbers: int = 0
    others: int = 0
    booleans: int = 0
    with_units: int = 0
    like_measures: int = 0
    spaces: int = 0
    others_differ: bool = False
    first_other: Cell | None = None
    first_with_unit: Cell | None = None
    first_code: Cell | None = None
    first_respelled: Cell | None = None
    spellings: dict[str, str] = field(default_factory=dict)  # of the first values, by their fold
    first_ambiguous: dict[str, Cell] = field(default_factory=dict)  # by its separator
    first_needing: dict[DecimalMark, Cell] = field(default_factory=dict)

    def add(self, line: int, text: str) -> None:
        if text.isascii() and text.isdecimal():
            self.numbers += 1
            if not self.first_code and text[0] == "0" and len(text) > 1:
                self.first_code = Cell(line, self.name, text)
            return
        point = cell_parsing.number(text, DecimalMark.POINT)
        comma = cell_parsing.number(text, DecimalMark.COMMA)
        if point is not None or comma is not None:
            self._add_number(Cell(line, self.name, text), point, comma)
        elif text.lower() not in _NO_NUMBER:
            self._add_other(Cell(line, self.name, text))

    def _add_number(self, cell: Cell, point: float | None, comma: float | None) -> None:
        self.numbers += 1
        if point is None or comma is None:
            mark = DecimalMark.COMMA if point is None else DecimalMark.POINT
            self.first_needing.setdefault(mark, cell)
        elif point != comma:
            self.first_ambiguous.setdefault("," if "," in cell.text else ".", cell)

    def _add_other(self, cell: Cell) -> None:
        self.others += 1
        self.first_other = self.first_other or cell
        self.others_differ |= cell.text != self.first_other.text
        self.booleans += cell_parsing.boolean(cell.text) is not None
        self.spaces += cell.text.count(" ")
        self.like_measures += bool(_is_like_a_measure(cell.text))
        if _has_unit(cell.text):
            self.with_units += 1
            self.first_with_unit = self.first_with_unit or cell
        fold = _folded(cell.text)
        if self.spellings.get(fold, cell.text) != cell.text:
            self.first_respelled = self.first_respelled or cell
        elif len(self.spellings) < _MOST_SPELLINGS_KEPT and len(fold) <= _LONGEST_SPELLING:
            self.spellings[fold] = cell.text

    def role(self, source: Source) -> Role:
        as_categories = flag("category", self.name)
        if not (other := self.first_other):
            if code := self.first_code:
                note(
                    f"{quoted(self.name)} is read as numbers, though line {code.line} has "
                    f"{quoted(code.text, 40)}. If they are codes, give {as_categories}."
                )
            return Role.NUMBER
        if self.first_with_unit and 2 * self.with_units >= self.others:
            raise source.error(
                self.first_with_unit.line,
                f"{quoted(self.first_with_unit.text)} in {quoted(self.name)} is not a plain "
                f"number. Save the column without its unit or format, or give {as_categories}.",
            )
        if self.numbers >= self.others or (self.numbers and not self.others_differ):
            raise source.error(
                other.line,
                f"{quoted(self.name)} holds numbers, but here {quoted(other.text)}. If that is a "
                f"gap give {flag('missing', other.text[:80])}, or else {as_categories}.",
            )
        if self.spaces >= (SENTENCE_WORDS - 1) * self.others:
            raise source.error(other.line, sentences_in(self.name, other.text))
        if 2 * self.like_measures > self.others:
            note(
                f"{quoted(self.name)} is read as categories, such as {quoted(other.text, 40)}. If "
                "they are numbers, save the column without its unit."
            )
        if self.booleans == self.others + self.numbers:
            return Role.BOOLEAN
        if respelled := self.first_respelled:
            first = self.spellings[_folded(respelled.text)]
            note(
                f"In {quoted(self.name)}, {quoted(respelled.text)} on line {respelled.line} and "
                f"{quoted(first)} are two categories: their letter case or encoding differs."
            )
        return Role.CATEGORY


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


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
                reason = "--decimal says" if given else f"line {first.line} ({first.text}) has"
                raise source.error(
                    cell.line,
                    f"{quoted(cell.text)} in {quoted(cell.column)} has a decimal {mark}, but "
                    f"{reason} a {chosen}. Correct it, or give {flag('category', cell.column)}.",
                )
        if given or chosen is DecimalMark.POINT or delimiter != ",":
            return chosen
    for cell in sorted(cell for own in profiles for cell in own.first_ambiguous.values()):
        # Those who write decimal commas do not also put commas between cells.
        if delimiter != "," or ("." if chosen else ",") in cell.text:
            point, comma = (cell_parsing.number(cell.text, mark) for mark in DecimalMark)
            raise source.error(
                cell.line,
                f"{quoted(cell.text)} in {quoted(cell.column)} is {point:g} with --decimal point, "
                f"and {comma:g} with --decimal comma. Give one of them.",
            )
    return chosen or DecimalMark.POINT
