"""Giving short texts their pairs of words, and each word's runs of three and four characters.

So a misspelled or inflected word still shares most of its features with the usual one. `*` stands
for the rest of a word, and an end of the word counts as a character: "card" has `word:ca*`,
`word:car*`, `word:*car*`, `word:*card*`, `word:*ard*`, `word:*ard` and `word:*rd`.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from learners.base import Learner, MoreClasses, Terms, Trace
from learners.kernels import hashing
from learners.kernels.arrays import (
    Bytes,
    Flags,
    Floats,
    Indices,
    Integers,
    Record,
    State,
    new_record,
    record_state,
    struct,
)
from learners.kernels.jit import inline, kernel
from learners.scaling.names import is_word
from learners.sparse.rows import END_OF_NAME, Names, Rows
from learners.wrapper import Wrapper

_MOST_WORDS = 64  # different ones, in a text that counts as short
# A stream of mails has short ones too, but too few to learn their fragments from.
_MOST_LONG_TEXTS, _MEMORY = 0.2, 500
_SHORTEST_WORD, _LONGEST_WORD, _LONGEST_NAME = 3, 24, 128  # characters, characters, bytes
_PIECE_VALUE, _PAIR_VALUE = 0.5, 1.0
_FAINT_WORD = 0.2  # of the largest value of a word in the row
# With two classes, `one_class` goes by whole words until both have had so many labels.
_LEAST_LABELS = 3
_NO_SIGNS = np.zeros(0)
_STAR, _SPACE, _COLON = b"* :"

_TOTALS = struct(texts=np.int64, long_share=np.float64, negatives=np.int64, positives=np.int64)


class _Output(NamedTuple):
    """With empty arrays, a kernel only counts."""

    indptr: Integers
    columns: Indices
    values: Floats
    origins: Indices  # by entry: the column of the word that it is a fragment of, or its own
    text: Bytes
    starts: Integers  # of the new names
    ends: Record


_ENDS = struct(entries=np.int64, names=np.int64, text=np.int64)


class Fragmented(Wrapper):
    """It takes scaled rows, so fragments neither shorten a text's words nor burden the scaler."""

    def __init__(self, learner: Learner) -> None:
        self._main = learner
        self._totals = new_record(_TOTALS)

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        signs = labels if labels.ndim == 1 else np.zeros(len(rows))
        return self._main.learn_rows(_extended(rows, self._chosen(rows, signs))[0], labels)

    def terms(self, row: Rows, answer: int) -> Terms:
        """A fragment's term goes to its word."""
        extended, origins = _extended(row, self._chosen(row))
        return self._main.terms(extended, answer)._replace(columns=origins)

    def converted(self, change: MoreClasses) -> Learner:
        self._totals["negatives"] = self._totals["positives"] = _LEAST_LABELS
        return super().converted(change)

    def fresh(self) -> Self:
        return type(self)(self._main.fresh())

    def state(self) -> State:
        return record_state(self._totals) | {"main": self._main.state()}

    def restore(self, state: State) -> None:
        self._main.restore(state["main"])
        self._totals = new_record(_TOTALS, **{name: state[name] for name in _TOTALS.names or ()})

    def _prepared(self, rows: Rows) -> Rows:
        return _extended(rows, self._chosen(rows))[0]

    def _chosen(self, rows: Rows, signs: Floats = _NO_SIGNS) -> Flags:
        chosen = np.zeros(len(rows), np.bool_)
        _choose(self._totals, rows.indptr, rows.columns, rows.names, signs, chosen)
        return chosen


def fragments_of(rows: Rows) -> list[bytes]:
    """The names of all that a model may have derived from the rows."""
    chosen = np.zeros(len(rows), np.bool_)
    totals = new_record(_TOTALS, negatives=_LEAST_LABELS, positives=_LEAST_LABELS)
    _choose(totals, rows.indptr, rows.columns, rows.names, _NO_SIGNS, chosen)
    return _extended(rows, chosen)[0].names.after(rows.names)


def _extended(rows: Rows, chosen: Flags) -> tuple[Rows, Indices]:
    if not chosen.any():
        return rows, rows.columns
    arguments = rows.indptr, rows.columns, rows.values, rows.names, rows.has_intercept, chosen
    _extend(*arguments, counted := _blank_output(len(rows), 0, 0, 0))
    _extend(*arguments, output := _blank_output(len(rows), *counted.ends.item()))
    names = rows.names.followed_by(Names(output.text, output.starts))
    indptr, columns, values, origins, *_ = output
    more = replace(rows, indptr=indptr, columns=columns, values=values, names=names, unscaled=None)
    return more, origins


def _blank_output(rows: int, entries: int, names: int, text: int) -> _Output:
    return _Output(
        np.zeros(rows + 1, np.int64),
        np.empty(entries, np.uint32),
        np.empty(entries),
        np.empty(entries, np.uint32),
        np.empty(text, np.uint8),
        np.zeros(names + 1, np.int64),
        new_record(_ENDS),
    )


@kernel
def _choose(
    totals: Record, indptr: Integers, columns: Indices, names: Names, signs: Floats, chosen: Flags
) -> None:
    """Choose the rows that get fragments, and learn from any signs: 0 with many classes."""
    for t in range(len(chosen)):
        words = 0
        for column in columns[indptr[t] : indptr[t + 1]]:
            words += is_word(names, column) and not _is_pair(names, column)
            if words > _MOST_WORDS:
                break
        is_ready = min(totals.negatives, totals.positives) >= _LEAST_LABELS
        is_ready |= totals.negatives == totals.positives == 0 and not (len(signs) and signs[t])
        chosen[t] = is_ready and 0 < words <= _MOST_WORDS and totals.long_share < _MOST_LONG_TEXTS
        if len(signs):
            totals.negatives += signs[t] < 0
            totals.positives += signs[t] > 0
            if words:
                totals.texts = min(totals.texts + 1, _MEMORY)
                totals.long_share += ((words > _MOST_WORDS) - totals.long_share) / totals.texts


@kernel
def _extend(
    indptr: Integers,
    columns: Indices,
    values: Floats,
    names: Names,
    has_intercept: bool,
    chosen: Flags,
    output: _Output,
) -> None:
    """Copy each row, with its fragments before its intercept."""
    for t in range(len(chosen)):
        start, stop = indptr[t], indptr[t + 1] - has_intercept
        for k in range(start, stop):
            _add_entry(output, columns[k], values[k], columns[k])
        if chosen[t]:
            _add_fragments(output, names, columns[start:stop], values[start:stop])
        if has_intercept:
            _add_entry(output, columns[stop], values[stop], columns[stop])
        output.indptr[t + 1] = output.ends.entries


@inline
def _add_fragments(output: _Output, names: Names, columns: Indices, values: Floats) -> None:
    """A row has its words in the order of their first appearance, from which the pairs follow."""
    has_pairs, faint = False, 0.0  # it has pairs already under `word_pairs`
    for k, column in enumerate(columns):
        if is_word(names, column):
            has_pairs |= _is_pair(names, column)
            faint = max(faint, _FAINT_WORD * values[k])
    previous = previous_field = names.text[:0]
    for k, column in enumerate(columns):
        name = names.text[names.starts[column] : names.starts[column + 1] - 1]
        if not is_word(names, column) or len(name) > _LONGEST_NAME or _is_pair(names, column):
            previous_field = name[:0]
            continue
        first = len(name)
        while name[first - 1] != _COLON:
            first -= 1
        field, word = name[:first], name[first:]
        # A footer's words have a low IDF, and their many fragments must not drown the others.
        share = 1.0 if values[k] >= faint or faint == 0 else values[k] / faint
        _add_pieces(output, names, column, field, word, share * share * _PIECE_VALUE)
        if not has_pairs and _are_equal(field, previous_field):
            _write(output, previous)
            _write_byte(output, _SPACE)
            _write(output, word)
            _end_fragment(output, names, column, share * share * _PAIR_VALUE)
        previous, previous_field = name, field


@inline
def _add_pieces(
    output: _Output, names: Names, column: int, field: Bytes, word: Bytes, value: float
) -> None:
    characters = 0
    for byte in word:
        characters += not _continues(byte)
    if not _SHORTEST_WORD <= characters <= _LONGEST_WORD:
        return
    for length in range(3, 5):
        start = 0
        for place in range(-1, characters + 2 - length):  # of the first character; -1 is the start
            stop = start
            for _ in range(min(place + length, characters) - max(place, 0)):
                stop = _next_character(word, stop)
            _write(output, field)
            if place >= 0:
                _write_byte(output, _STAR)
            _write(output, word[start:stop])
            if place + length <= characters:
                _write_byte(output, _STAR)
            _end_fragment(output, names, column, value)
            if place >= 0:
                start = _next_character(word, start)


@inline
def _is_pair(names: Names, column: int) -> bool:
    at = names.starts[column + 1] - 2
    while names.text[at] != _COLON and names.text[at] != _SPACE:
        at -= 1
    return bool(names.text[at] == _SPACE)


@inline
def _continues(byte: int) -> bool:
    """Whether a byte of UTF-8 belongs to the character before it."""
    return byte & 0xC0 == 0x80


@inline
def _next_character(word: Bytes, at: int) -> int:
    at += 1
    while at < len(word) and _continues(word[at]):
        at += 1
    return at


@inline
def _are_equal(text: Bytes, other: Bytes) -> bool:
    return len(text) == len(other) and hashing.are_equal(text, 0, other, 0, len(text))


@inline
def _write(output: _Output, text: Bytes) -> None:
    end = output.ends.text
    if len(output.text):
        for offset in range(len(text)):
            output.text[np.uint64(end + offset)] = text[np.uint64(offset)]
    output.ends.text = end + len(text)


@inline
def _write_byte(output: _Output, byte: int) -> None:
    if len(output.text):
        output.text[output.ends.text] = byte
    output.ends.text += 1


@inline
def _end_fragment(output: _Output, names: Names, origin: int, value: float) -> None:
    _write_byte(output, END_OF_NAME)
    _add_entry(output, len(names.starts) - 1 + output.ends.names, value, origin)
    output.ends.names += 1
    if len(output.text):
        output.starts[output.ends.names] = output.ends.text


@inline
def _add_entry(output: _Output, column: int, value: float, origin: int) -> None:
    if len(output.values):
        at = output.ends.entries
        output.columns[at], output.values[at], output.origins[at] = column, value, origin
    output.ends.entries += 1
