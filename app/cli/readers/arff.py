"""Weka's ARFF, with dense rows, sparse rows or both. Its header declares each column's type."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from app.cli.file_options import DateOrder, Options
from app.cli.output import CommandError
from app.cli.readers import cell_parsing
from app.cli.readers.columns import Role, Table, assign_roles, no_label
from app.cli.readers.dates import as_iso
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.errors import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*((?:[0-9]+\s+)?(?:{_QUOTED})|(?!\s*['"])[^,\t]*) *([,\t]|$)""")
_TOKEN = re.compile(rf"""{_QUOTED}|[^\s,]+""")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_WEIGHTED = re.compile(rf"(.*[^\s,])\s*,?\s*\{{\s*({cell_parsing.NUMBER})\s*\}}")
_SEVERAL_LABELS = re.compile(r"@relation.*-C\s+-?[0-9]", re.IGNORECASE)  # MEKA's mark
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ROLES = {"string": Role.TEXT, "date": Role.DATE} | dict.fromkeys(
    ("numeric", "real", "integer"), Role.NUMBER
)


class _Attribute(NamedTuple):
    name: str
    role: Role
    values: dict[str, str]  # of a nominal one: in order, by themselves and in lower case
    date_order: DateOrder = DateOrder.DAY_FIRST

    @property
    def when_omitted(self) -> str:
        """Return the value that a sparse row implies by omission: 0, or the first nominal value."""
        return next(iter(self.values), "0")


def reader(source: Source, options: Options) -> Reader:
    attributes, data_line, has_several_labels = _header(source)
    names = [attribute.name for attribute in attributes]
    roles = assign_roles(source, names, options)
    if Role.LABEL not in roles.values():
        last = len(names) - 1
        if attributes[last].values and last not in roles and not has_several_labels:
            roles[last] = Role.LABEL  # as in Weka
        elif options.needs_labels:
            raise no_label(source, data_line, names)
    roles = {position: own.role for position, own in enumerate(attributes)} | roles
    table, gaps = Table(names, roles), {"?", *options.missing}
    table.describe()
    omitted = {
        position: own.when_omitted
        for position, own in enumerate(attributes)
        if roles[position] is not Role.NUMBER and (own.values or own.role is Role.NUMBER)
    }

    def item(line: str) -> dict[str, Any]:
        weighted = _WEIGHTED.fullmatch(line) if line.endswith("}") else None
        cells = _cells(weighted[1] if weighted else line, len(names), omitted)
        values = [
            (p, None if cell in gaps else _value(_unquoted(cell), attributes[p], roles[p]))
            for p, cell in cells.items()
            if roles[p] is not Role.IGNORE
        ]
        return table.item(values) | ({"weight": float(weighted[2])} if weighted else {})

    def records() -> Iterator[Record]:
        for number, line in _content(source):
            if number > data_line:
                try:
                    yield Record(number, item(line))
                except ValueError as error:
                    raise source.error(number, error) from None

    return records


def _content(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in source.content(comment="%"):
        before = _BEFORE_COMMENT.match(line) if "%" in line else None
        yield number, before[0].rstrip() if before else line


def _header(source: Source) -> tuple[list[_Attribute], int, bool]:
    attributes: dict[str, _Attribute] = {}
    has_several_labels = False
    for number, line in _content(source):
        if line.lower() == "@data" and attributes:
            return list(attributes.values()), number, has_several_labels
        if line.lower().startswith("@relation"):
            has_several_labels = bool(_SEVERAL_LABELS.match(line))
            continue
        try:
            attribute = _attribute(line)
        except ValueError as error:
            raise source.error(number, error) from None
        if attributes.setdefault(attribute.name, attribute) is not attribute:
            raise source.error(number, f"{quoted(attribute.name)} is declared twice.")
    raise CommandError(f"{source.name} has no @data line.")


def _attribute(line: str) -> _Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise ValueError(f"{quoted(line)} does not read like '@attribute NAME TYPE'.")
    name, kind = _unquoted(match[1]), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        has_commas = "," in re.sub(_QUOTED, "", kind)
        spelled = (_split(kind[1:-1]) if has_commas else []) + _TOKEN.findall(kind[1:-1])
        values = list(dict.fromkeys(map(_unquoted, spelled)))
        # As a number, an indicator's zeros can stay out of a sparse row.
        role = Role.NUMBER if values == ["0", "1"] else Role.CATEGORY
        exact = {value: value for value in values}
        return _Attribute(name, role, exact | {v.lower(): v for v in values} | exact)
    if (keyword := kind.split()[0].lower()) not in _ROLES:
        raise ValueError(f"The type {quoted(kind)} is not numeric, nominal, string or date.")
    order = DateOrder.MONTH_FIRST if re.search("M.*d", kind) else DateOrder.DAY_FIRST
    return _Attribute(name, _ROLES[keyword], {}, order)


def _cells(line: str, width: int, omitted: dict[int, str]) -> dict[int, str]:
    if not (line.startswith("{") and line.endswith("}")):
        return dict(enumerate(_dense(line, width)))
    given: dict[int, str] = {}
    for pair in _pairs(line[1:-1]):
        index, _, cell = pair.partition(" ")
        if not (index.isdecimal() and int(index) < width and cell) or int(index) in given:
            raise ValueError(f"{quoted(pair)} is not a new index below {width} and its value.")
        given[int(index)] = cell.strip()
    return omitted | given


def _dense(line: str, width: int) -> list[str]:
    """Weka separates values by spaces too. Other programs write a space in a value unquoted."""
    with suppress(ValueError):
        if len(cells := _split(line)) == width:
            return cells
    if len(tokens := _TOKEN.findall(line)) == width and all(map(_is_closed, tokens)):
        return tokens
    count = len(_split(line)) if "," in line else len(tokens)
    raise ValueError(f"This has {count} values for {width} attributes.")


def _pairs(text: str) -> list[str]:
    tokens = _TOKEN.findall(text)
    indices, values = tokens[::2], tokens[1::2]
    if (
        len(indices) == len(values)
        and all(map(str.isdecimal, indices))
        and all(map(_is_closed, values))
    ):
        return list(map(" ".join, zip(indices, values, strict=True)))
    return _split(text)


def _is_closed(token: str) -> bool:
    return not token.startswith(("'", '"')) or bool(re.fullmatch(_QUOTED, token))


def _split(text: str) -> list[str]:
    """Split a line into its values, which keep their quotes. A trailing comma is ignored."""
    values, start, text = [], 0, text.strip()
    while start < len(text):
        if not (match := _VALUE.match(text, start)):
            raise ValueError(f"The quotes of {quoted(text[start:], 40)} are not closed.")
        values.append(match[1].strip())
        start = match.end()
    return values


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _value(cell: str, attribute: _Attribute, role: Role) -> Any:
    if attribute.values:
        if (declared := attribute.values.get(cell, attribute.values.get(cell.lower()))) is None:
            raise ValueError(f"{quoted(cell)} is not a declared value of {quoted(attribute.name)}.")
        cell = declared
    if role is Role.DATE:
        return as_iso(cell, attribute.date_order) or cell
    if role is not Role.NUMBER:
        return cell
    if not cell_parsing.is_number(cell):
        raise ValueError(
            f"{quoted(cell)} in {quoted(attribute.name)} is not a number. "
            "If it is a gap, give it to --missing."
        )
    return float(cell)
