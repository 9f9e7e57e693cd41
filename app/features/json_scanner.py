"""Packing flat JSON objects into rows straight from their bytes.

Making Python objects of a row's names costs ten times as much as learning the row. The scanner
gives exactly the row that `flattening` would, or declines the object and leaves it to that module.
It declines nested values, escapes in strings, repeated keys, keys that start like a word's name,
numbers that `decimals` cannot round, categories to fold that are not ASCII, and anything that
might pass a limit.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Raw

from app import limits
from app.features import name_table
from app.features.decimals import read_number
from app.features.flattening import Style
from app.features.row_buffer import DECLINED, RowBuffer
from learners.kernels.arrays import Bytes, Floats, Integers
from learners.kernels.jit import brief_kernel, inline
from learners.scaling.scaler import WORD_PREFIX
from learners.sparse.rows import END_OF_NAME, MAX_MAGNITUDE, PackedRow

_SHORTEST_MEMBER = len('"":1,')
_LONGEST_OBJECT = _SHORTEST_MEMBER * limits.FEATURES  # so it cannot have too many features

_WORD_PREFIX = np.frombuffer(WORD_PREFIX.encode(), np.uint8)
_QUOTE, _BACKSLASH, _COMMA, _EQUALS, _SPACE, _OPEN, _CLOSE = b'"\\,= {}'
_TRUE, _FALSE, _NULL = b"tfn"
_CAPITAL_A, _CAPITAL_Z, _SMALL_A, _LAST_ASCII = b"AZa\x7f"


def scan_objects(jsons: Sequence[Raw], style: Style) -> list[PackedRow | None]:
    """Return a row for each JSON value, or None where the scanner declines it.

    Each value must be empty or well formed, since the kernel checks no bounds.
    """
    joined = b"".join(jsons)
    if not (joined and _is_utf8(joined)):
        return [None] * len(jsons)
    members = len(joined) // _SHORTEST_MEMBER + 1
    output = RowBuffer.allocate(len(jsons), members, len(joined))
    written = _scan_objects(
        np.frombuffer(joined, np.uint8),
        np.array(list(map(len, jsons))),
        style.keeps_blanks,
        style.folds_categories,
        limits.FEATURE_NAME_CHARACTERS,
        _LONGEST_OBJECT,
        name_table.allocate(members),
        name_table.SEED,
        *output,
    )
    return output.rows(*written)


def _is_utf8(data: bytes) -> bool:
    """msgspec checks the syntax of a `Raw` value, but not its encoding."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


@brief_kernel
def _scan_objects(
    jsons: Bytes,
    lengths: Integers,
    keeps_blanks: bool,
    folds: bool,
    longest_name: int,
    longest_object: int,
    memory: Integers,
    seed: int,
    names: Bytes,
    values: Floats,
    sizes: Integers,
) -> tuple[int, int]:
    """Fill a `RowBuffer`, and return how many values and bytes of names were written."""
    at = all_values = all_bytes = 0
    for row, length in enumerate(lengths):
        json, count, nbytes = jsons[at : at + length], DECLINED, 0
        if 0 < length <= longest_object and json[0] == _OPEN:
            keys = memory[: name_table.clear(memory, length // _SHORTEST_MEMBER + 1)]
            own_names, own_values = names[all_bytes:], values[all_values:]
            count, nbytes = _scan_object(
                json, keeps_blanks, folds, longest_name, keys, seed, own_names, own_values
            )
        sizes[row, 0], sizes[row, 1] = count, nbytes
        at, all_values, all_bytes = at + length, all_values + max(count, 0), all_bytes + nbytes
    return all_values, all_bytes


@inline
def _scan_object(
    json: Bytes,
    keeps_blanks: bool,
    folds: bool,
    longest_name: int,
    keys: Integers,
    seed: int,
    names: Bytes,
    values: Floats,
) -> tuple[int, int]:
    """Write one row, and return its count of values and the bytes of its names."""
    members = count = start = 0
    has_category = has_equals_in_key = False
    at = _skip_spaces(json, 1)
    while json[at] == _QUOTE:
        key = at + 1
        at, end, has_equals = _copy_string(json, key, names, start)
        if at < 0 or _starts_like_a_word(names, start, end):
            return DECLINED, 0
        if name_table.find_or_add(keys, seed, json, key, at, members) != members:
            return DECLINED, 0
        has_equals_in_key |= has_equals
        at = _skip_spaces(json, _skip_spaces(json, at) + 1)

        value = 1.0
        is_kept = True
        if json[at] == _QUOTE:
            names[end], has_category, category = _EQUALS, True, end + 1
            at, end, _ = _copy_string(json, at + 1, names, category)
            if folds and not _fold_ascii(names[category:end]):
                return DECLINED, 0
        elif json[at] == _NULL:
            names[end], is_kept = _EQUALS, keeps_blanks
            for k in range(len("null")):
                names[end + 1 + k] = json[at + k]
            at, end, has_category = at + len("null"), end + len("=null"), True
        elif json[at] == _TRUE:
            at += len("true")
        elif json[at] == _FALSE:
            value, at, is_kept = 0.0, at + len("false"), keeps_blanks
        else:
            value, at = read_number(json, at)
            is_kept = keeps_blanks or value != 0
        if at < 0 or end - start > longest_name or not abs(value) <= MAX_MAGNITUDE:
            return DECLINED, 0

        if is_kept:
            names[end], values[count] = END_OF_NAME, value
            start, count = end + 1, count + 1
        at, members = _skip_spaces(json, at), members + 1
        if json[at] == _COMMA:
            at = _skip_spaces(json, at + 1)
    # The members `"a": "b"` and `"a=b": 1` have different keys, but would share a name.
    if json[at] != _CLOSE or (has_category and has_equals_in_key):
        return DECLINED, 0
    return count, start


@inline
def _copy_string(json: Bytes, at: int, names: Bytes, end: int) -> tuple[int, int, bool]:
    """Copy a string's content from `at` to `names[end:]`.

    Returns the position after its closing quote (or -1 if it has an escape), the new end of
    `names`, and whether it has an equals sign.
    """
    has_equals = False
    # Unsigned indices spare each byte Numba's check for a negative index.
    while json[np.uint64(at)] != _QUOTE:
        byte = json[np.uint64(at)]
        if byte == _BACKSLASH:
            return -1, end, False
        names[np.uint64(end)] = byte
        has_equals |= byte == _EQUALS
        at, end = at + 1, end + 1
    return at + 1, end, has_equals


@inline
def _fold_ascii(text: Bytes) -> bool:
    """Put it into lower case, and return whether it is all ASCII."""
    for at, byte in enumerate(text):
        if byte > _LAST_ASCII:
            return False
        if _CAPITAL_A <= byte <= _CAPITAL_Z:
            text[at] += _SMALL_A - _CAPITAL_A
    return True


@inline
def _starts_like_a_word(names: Bytes, start: int, end: int) -> bool:
    matched = 0
    while start + matched < end and names[start + matched] == _WORD_PREFIX[matched]:
        matched += 1
        if matched == len(_WORD_PREFIX):
            return True
    return False


@inline
def _skip_spaces(json: Bytes, at: int) -> int:
    while json[np.uint64(at)] <= _SPACE:
        at += 1
    return at
