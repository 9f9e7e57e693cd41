"""Parsing a cell as a number, a boolean or a label, as programs and people write them."""

import re
from decimal import Decimal
from typing import NamedTuple

from app.cli.file_options import DecimalMark
from app.schemas.classes import Spelling

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_SPACERS = " \u00a0\u202f\u2009'’"

# As programs write one.
NUMBER = rf"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
is_number = re.compile(NUMBER).fullmatch

_is_code = re.compile(r"0[0-9]+").fullmatch
_BOOLEANS = {"true": True, "false": False}

_CURRENCY = r"(?:[A-Z]{1,2})?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|SEK|NOK|DKK|PLN|zł|kr\.?"
_AMOUNT = re.compile(
    rf"""(?P<sign>[+−-]?) \s* (?P<before>{_CURRENCY})? \s* (?P<open>\(?) (?P<inner>{_CURRENCY})? \s*
    (?P<numeral>[+−-]?[0-9.,](?:[0-9.,{_SPACERS}]*[0-9])? | -) (?P<minus>-?)
    \s* (?P<after>%|{_CURRENCY})? (?P<close>\)?)""",
    re.VERBOSE,
)
_LONGEST_AMOUNT = 40


class Amount(NamedTuple):
    """A number as a spreadsheet formats one."""

    numeral: str
    unit: str = ""  # a currency, or %
    sign: int = 1


class _Notation:
    def __init__(self, mark: str, grouper: str) -> None:
        thousands = rf"[1-9][0-9]{{0,2}}(?:[{grouper}{_SPACERS}][0-9]{{3}})+"
        lakhs = rf"[1-9][0-9]?(?:[{grouper}][0-9]{{2}})+[{grouper}][0-9]{{3}}"
        whole = f"(?:[0-9]+|{thousands}|{lakhs})"
        self._fits = re.compile(
            rf"[+−-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}"
        ).fullmatch
        self._plain = str.maketrans(f"{mark}−", ".-", grouper + _SPACERS)

    def read(self, cell: str) -> float | None:
        return float(cell.translate(self._plain)) if self._fits(cell) else None


_NOTATIONS = {DecimalMark.POINT: _Notation(".", ","), DecimalMark.COMMA: _Notation(",", ".")}


def number(cell: str, mark: DecimalMark) -> float | None:
    """
    >>> [number("1.234", mark) for mark in DecimalMark], number("1,5", DecimalMark.POINT)
    ([1.234, 1234.0], None)
    """
    return _NOTATIONS[mark].read(cell)


def as_amount(cell: str) -> Amount:
    """
    >>> as_amount("($1,200.50)"), as_amount("5 %")
    (Amount(numeral='1,200.50', unit='$', sign=-1), Amount(numeral='5', unit='%', sign=1))
    """
    if len(cell) > _LONGEST_AMOUNT or not (parts := _AMOUNT.fullmatch(cell)):
        return Amount(cell)
    units = [unit for unit in parts.group("before", "inner", "after") if unit]
    minuses = [own for own in parts.group("sign", "open", "minus") if own.strip("+")]
    if len(units) > 1 or len(minuses) > 1 or bool(parts["open"]) != bool(parts["close"]):
        return Amount(cell)
    numeral = "0" if parts["numeral"] == "-" and units else parts["numeral"]  # Excel's accounting
    return Amount(numeral, "".join(units), -1 if minuses else 1)


def amount(cell: str, mark: DecimalMark) -> float | None:
    """A number that may have a currency or brackets. As in a spreadsheet, 5% is 0.05."""
    if (plain := number(cell, mark)) is not None:
        return plain
    numeral, unit, sign = as_amount(cell)
    if (value := number(numeral, mark)) is None:
        return None
    return sign * (float(Decimal(repr(value)) / 100) if unit == "%" else value)


def is_numeral(cell: str) -> bool:
    return any(number(cell, mark) is not None for mark in DecimalMark)


def boolean(cell: str) -> bool | None:
    return _BOOLEANS.get(cell.lower())


def label(cell: str) -> Spelling:
    """
    >>> [label(cell) for cell in ("+1", "2.0", "TRUE", "007", "spam")]
    [1, 2.0, True, '007', 'spam']
    """
    plain = cell.replace("−", "-")
    if is_number(plain) and not _is_code(plain):
        return int(plain) if plain.lstrip("+-").isdecimal() else float(plain)
    return _BOOLEANS.get(cell.lower(), cell)
