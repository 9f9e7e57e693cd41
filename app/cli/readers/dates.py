"""Respelling a date or a time as ISO 8601, from which a model takes its weekday and hour."""

import re

from dateutil import parser

from app.cli.file_options import DateOrder

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
# dateutil makes a date of nearly anything, such as "3" or "1.2.3", so it gets only these.
_SPELLING = re.compile(
    rf"""(?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}} [.,]* \s+ )?
    (?P<date>
        (?P<year_first> \d{{4}} (?P<a>[-/.]) \d\d? (?P=a) \d\d? )
      | (?P<either> \d\d? (?P<b>[-/]) \d\d? (?P=b) {_YEAR} )
      | \d\d?\.\s?\d\d?\.\s?\d{{4}} | \d\d\.\d\d\.\d\d
      | {_DAY} [-/.\s]{{0,2}} {_MONTH} [-/,\s]{{0,2}} {_YEAR}
      | {_MONTH} [-/\s] {_DAY} [-/,\s]{{1,2}} \d{{4}} )
    (?: (?: T | ,?\s+(?:at\s+)? )
        (?P<time> \d\d?:\d\d (?::\d\d(?:[.,]\d+)?)? (?:\s?[ap]m)? | \d\d?\s?[ap]m )
        \s? (?:Z|UTC|GMT|[a-z]{{1,3}}T)? \s? (?P<offset>[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?)?
        (?:\s\([a-z\s]+\))? )?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# Other spellings, and how each is rewritten as one of those.
_REWRITINGS = [
    (re.compile(pattern, re.IGNORECASE | re.ASCII), replacement)
    for pattern, replacement in (
        (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
        (rf"^(\w+ {_MONTH} \d\d?) (\d\d:.*) (\d{{4}})$", r"\1 \3 \2"),  # Unix's `date`, and Java
        (rf"^(\d\d/{_MONTH}/\d{{4}}):", r"\1 "),  # a web server's log
        (r"(?<=[\d ])([ap])\. ?m\.", r"\1m"),
    )
]
_is_iso = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.,+Z-]*)?", re.ASCII).fullmatch
_has_digit = re.compile("[0-9]").search
_LONGEST = 80


def as_iso(cell: str, order: DateOrder) -> str | None:
    """None if it is no date in that order. ISO stays as it is, since requests may have it too.

    >>> [as_iso("02/03/26 2:05 PM", order) for order in DateOrder]
    ['2026-03-02T14:05:00', '2026-02-03T14:05:00']
    >>> [as_iso("03/15/2026", order) for order in DateOrder]
    [None, '2026-03-15']
    """
    if _is_iso(cell):
        return cell
    if not (parts := _parts(cell)):
        return None
    is_day_first = order is DateOrder.DAY_FIRST if parts["either"] else not parts["year_first"]
    text = f"{parts['date']} {parts['time'] or ''} {parts['offset'] or ''}"
    try:
        moment = parser.parse(re.sub(r"(?<=\d\.)\s(?=\d)", "", text), dayfirst=is_day_first)
    except (ValueError, OverflowError):
        return None
    # dateutil swaps the day and the month where they do not fit, and we must know.
    numbers = [int(number) for number in re.findall(r"\d+", parts["date"])]
    if (
        len(numbers) == 3
        and moment.month != numbers[1 if is_day_first or parts["year_first"] else 0]
    ):
        return None
    return moment.isoformat() if parts["time"] else moment.date().isoformat()


def _parts(cell: str) -> re.Match[str] | None:
    if len(cell) > _LONGEST or not _has_digit(cell):
        return None
    text = " ".join(cell.split())
    for pattern, replacement in _REWRITINGS:
        text = pattern.sub(replacement, text)
    return _SPELLING.fullmatch(text)
