"""Parsing a cell as a number, a boolean or a label, as programs and people write them."""

import re

from app.cli.file_options import DecimalMark
from app.schemas.classes import Spelling

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_SPACERS = " \u00a0\u202f\u2009'’"

# As programs write one.
NUMBER = rf"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
is_number = re.compile(NUMBER).fullmatch

_is_code = re.compile(r"0[0-9]+").fullmatch
_BOOLEANS = {"true": True, "false": False}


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
