"""Reading flattened rows as the fields that were sent: all of a text's words are one field."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from learners.kernels.arrays import Bytes, Flags, Floats, Integers, Records, struct
from learners.kernels.jit import inline, kernel
from learners.scaling import numerals
from learners.scaling.names import WORD_PREFIX, is_word
from learners.sparse.rows import Names, Rows

_LONGEST_NAME = 100  # characters
_CLOCK_LIKE = 60  # the largest minute, and more than any hour, day, week or month

_COLON, _EQUALS, _ZERO, _NINE = b":=09"
_NULL = np.frombuffer(b"null", np.uint8)
_DATE = np.frombuffer(b"0000-00-00", np.uint8)


class Form(IntEnum):
    """A field that changes its form counts as another field."""

    NUMBER = 0
    CATEGORY = 1
    TEXT = 2
    ABSENT = 3


_FIELD = struct(
    key=np.int64,  # a hash of its name and form, the same in every process
    form=np.int64,
    start=np.int64,  # of its name
    end=np.int64,
    is_clock_like=np.bool_,  # it has only had small whole numbers, as a flag or an hour has
    latest_cell=np.int64,
)
# What one row has in one field.
_CELL = struct(row=np.int64, field=np.int64, entries=np.int64, unknown=np.int64, number=np.float64)


class Fields(NamedTuple):
    fields: Records
    cells: Records
    text: Bytes

    @classmethod
    def of(cls, rows: Rows, is_unknown: Flags) -> Self:
        """Each entry must have a column of its own, as in rows that were packed."""
        entries = len(rows.values)
        fields, cells = np.empty(entries, _FIELD), np.empty(entries, _CELL)
        table = np.zeros(2 << entries.bit_length(), np.int64)
        found = _read(rows.indptr, rows.names, rows.values, is_unknown, table, fields, cells)
        return cls(fields[: found[0]], cells[: found[1]], rows.names.text)

    def name(self, index: int) -> str:
        """As it was sent, but cut short."""
        field = self.fields[index]
        name = self.text[field["start"] : field["end"]].tobytes().decode()
        if field["form"] == Form.TEXT:
            name = name[len(WORD_PREFIX) :] or "text"
        else:
            name = name.removeprefix("\\")
        return shortened(name)


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def precompile() -> None:
    Fields.of(Rows.from_dicts([{"a": 1}]), np.zeros(1, np.bool_))


@kernel
def _read(
    indptr: Integers,
    names: Names,
    values: Floats,
    is_unknown: Flags,
    table: Integers,
    fields: Records,
    cells: Records,
) -> tuple[int, int]:
    """Return how many fields and cells were written. `table` has each field's index, plus 1."""
    field_count = cell_count = 0
    for row in range(len(indptr) - 1):
        for k in range(indptr[row], indptr[row + 1]):
            form, end, number, can_be_known = _parse(names, k, values[k])
            if form == Form.ABSENT.value:
                continue
            key = _key(names.text[names.starts[k] : end], form)
            place = key & (len(table) - 1)
            while table[place] and fields[table[place] - 1].key != key:
                place = (place + 1) & (len(table) - 1)
            if not table[place]:
                field = fields[field_count]
                field.key, field.form, field.start, field.end = key, form, names.starts[k], end
                field.is_clock_like, field.latest_cell = form == Form.NUMBER.value, -1
                table[place] = field_count = field_count + 1
            field = fields[table[place] - 1]
            field.is_clock_like &= abs(number) <= _CLOCK_LIKE and number == np.floor(number)
            if field.latest_cell < 0 or cells[field.latest_cell].row != row:
                cell = cells[cell_count]
                cell.row, cell.field, cell.number = row, table[place] - 1, number
                cell.entries = cell.unknown = 0
                field.latest_cell, cell_count = cell_count, cell_count + 1
            cells[field.latest_cell].entries += 1
            cells[field.latest_cell].unknown += can_be_known and is_unknown[k]
    return field_count, cell_count


@inline
def _parse(names: Names, k: int, value: float) -> tuple[int, int, float, bool]:
    """An entry's form, the end of its field's name, its number, and whether to look it up.

    The name ends at the first "=", so that no part of a value is ever taken for a name.
    """
    text, at, end = names.text, names.starts[k], names.starts[k + 1] - 1
    if is_word(names, k):
        while text[end] != _COLON:
            end -= 1
        return Form.TEXT.value, end, 0.0, True
    while at < end and text[at] != _EQUALS:
        at += 1
    if at == end:
        return Form.NUMBER.value, end, value, value != 0
    category = text[at + 1 : end]
    if len(category) == 0 or (len(category) == len(_NULL) and _starts_like(category, _NULL)):
        return Form.ABSENT.value, at, 0.0, False
    kind, number = numerals.parse(text, at + 1, end)
    if kind == numerals.DIGITS or kind == numerals.NUMBER:
        return Form.NUMBER.value, at, number, False
    return Form.CATEGORY.value, at, 0.0, not _starts_like(category, _DATE)  # each day is a new one


@inline
def _starts_like(text: Bytes, pattern: Bytes) -> bool:
    """In the pattern, 0 stands for any digit."""
    is_alike = len(text) >= len(pattern)
    for at, wanted in enumerate(pattern):
        is_alike = is_alike and (
            _ZERO <= text[at] <= _NINE if wanted == _ZERO else text[at] == wanted
        )
    return is_alike


@inline
def _key(name: Bytes, form: int) -> int:
    """The upper 48 bits of FNV-1a, after a round that spreads the last byte over them."""
    state = np.uint64(0xCBF29CE484222325) + np.uint64(form)
    for byte in name:
        state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    return int(np.int64(state * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(16)))
