"""Counting the words of ASCII texts in a kernel, which packs them without making Python strings.

It gives exactly the words that `unicode_tokenizer` would, in the same order.
"""

from collections.abc import Sequence

import numpy as np

from app import limits
from app.features import name_table
from app.features.row_buffer import DECLINED, RowBuffer
from app.features.unicode_tokenizer import LONGEST_WORD
from learners.kernels.arrays import Bytes, Floats, Integers
from learners.kernels.jit import brief_kernel, inline
from learners.sparse.rows import END_OF_NAME, PackedRow

# Each character in lower case, or 0 if it is not part of a word.
_FOLDED = np.array([ord(c.lower()) * (c.isalnum() or c == "_") for c in map(chr, range(128))])
_SPACE = ord(" ")


def pack_words(texts: Sequence[object], prefix: str, pairs: bool) -> list[PackedRow | None]:
    """Return the word counts of each text as a row, in which every name starts with `prefix`.

    The row is None for anything that is not an ASCII string, or that passes a limit by itself.
    """
    taken = [
        text
        if isinstance(text, str) and text.isascii() and len(text) <= limits.TEXT_CHARACTERS
        else None
        for text in texts
    ]
    if taken.count(None) == len(taken):
        return [None] * len(taken)
    joined, encoded_prefix = "".join(filter(None, taken)).encode(), prefix.encode()
    most_names = min(limits.FEATURES, limits.INSTANCE_NAME_CHARACTERS // len(prefix))
    names = min((len(joined) // 2 + len(taken)) * (1 + pairs), len(taken) * (most_names + 1))
    # A word is written once by itself and in up to two pairs. A name adds a space and its end.
    name_bytes = len(joined) * (3 if pairs else 1) + names * (len(encoded_prefix) + 2)
    output = RowBuffer.allocate(len(taken), names, name_bytes)
    written = _count_texts(
        np.frombuffer(joined, np.uint8),
        np.array([DECLINED if text is None else len(text) for text in taken]),
        np.frombuffer(encoded_prefix, np.uint8),
        pairs,
        most_names,
        name_table.allocate(names),
        name_table.SEED,
        *output,
    )
    return output.rows(*written)


@brief_kernel
def _count_texts(
    texts: Bytes,
    lengths: Integers,
    prefix: Bytes,
    pairs: bool,
    most_names: int,
    memory: Integers,
    seed: int,
    names: Bytes,
    counts: Floats,
    sizes: Integers,
) -> tuple[int, int]:
    """Fill a `RowBuffer`, and return how many values and bytes of names were written."""
    at = all_counts = all_bytes = 0
    for row, length in enumerate(lengths):
        found, nbytes = DECLINED, 0
        if length != DECLINED:
            text, own_names = texts[at : at + length], names[all_bytes:]
            most = min((length + 1) // 2 * (1 + pairs), most_names + 1)
            table = memory[: name_table.clear(memory, most)]
            found, nbytes = _count_text(
                text, prefix, pairs, most_names, table, seed, own_names, counts[all_counts:]
            )
            at += length
        sizes[row, 0], sizes[row, 1] = found, nbytes
        all_counts, all_bytes = all_counts + max(found, 0), all_bytes + nbytes
    return all_counts, all_bytes


@inline
def _count_text(
    text: Bytes,
    prefix: Bytes,
    pairs: bool,
    most_names: int,
    table: Integers,
    seed: int,
    names: Bytes,
    counts: Floats,
) -> tuple[int, int]:
    """Write one row, and return its count of names and their bytes.

    One pass counts the words. If pairs are wanted, a second pass counts those.
    """
    found = start = 0
    for is_pair in range(1 + pairs):
        at, previous = _skip_separators(text, 0), 0
        if is_pair:  # the first word ends no pair
            previous = at
            while at < len(text) and _FOLDED[text[at]]:
                at += 1
            at = _skip_separators(text, at)
        while at < len(text):
            for k in range(len(prefix)):
                names[start + k] = prefix[k]
            first = end = start + len(prefix)
            if is_pair:
                _, end = _copy_word(text, previous, names, end)
                names[end] = _SPACE
                previous, end = at, end + 1
            at, end = _copy_word(text, at, names, end)
            names[end] = END_OF_NAME
            index = name_table.find_or_add(table, seed, names, first, end + 1, found)
            if index == found:
                if found == most_names:
                    return DECLINED, 0
                counts[found], found, start = 0, found + 1, end + 1
            counts[index] += 1
            at = _skip_separators(text, at)
    return found, start


@inline
def _copy_word(text: Bytes, at: int, names: Bytes, end: int) -> tuple[int, int]:
    """Copy the word at `at` to `names[end:]`, folded and truncated. Return where each now ends."""
    longest = end + LONGEST_WORD
    # Unsigned indices spare each byte Numba's check for a negative index.
    while at < len(text) and _FOLDED[text[np.uint64(at)]]:
        names[np.uint64(end)] = _FOLDED[text[np.uint64(at)]]
        at, end = at + 1, min(end + 1, longest)
    return at, end


@inline
def _skip_separators(text: Bytes, at: int) -> int:
    while at < len(text) and not _FOLDED[text[np.uint64(at)]]:
        at += 1
    return at
