"""Turning the instances of a request into rows. Every request takes this one path."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Raw

from app.features import ascii_tokenizer, json_scanner
from app.features.flattening import PLAIN, RowBuilder, Style
from app.features.meaning import with_meaning
from app.json_parsing import parse_json
from learners.scaling.scaler import WORD_PREFIX
from learners.sparse.rows import PackedRow

# The kernels hold the GIL, so each call gets about a millisecond of input.
_SLICE_BYTES = 150_000


def featurize_json(
    features: Sequence[Raw], texts: Sequence[Any], style: Style
) -> Iterator[PackedRow | None]:
    """Yield the row of each instance, or None for one with neither features nor text.

    Features are still JSON, and empty if they were not sent. Texts are already decoded. A bad
    instance raises its error only in its turn, so the caller can tell which one it was.

    >>> [row.to_dict() for row in featurize_json([Raw(b'{"to": "NL"}')], ["Hi"], PLAIN)]
    [{'to=nl': 1.0, 'word:hi': 1.0}]
    """
    start = size = 0
    for stop, text in enumerate(texts, 1):
        size += len(features[stop - 1]) + (len(text) if isinstance(text, str) else 0)
        if size >= _SLICE_BYTES or stop == len(texts):
            yield from _rows(features[start:stop], texts[start:stop], style)
            start, size = stop, 0


def precompile() -> None:
    next(featurize_json([Raw(b"{}")], [""], PLAIN))


def _rows(
    features: Sequence[Raw], texts: Sequence[Any], style: Style
) -> Iterator[PackedRow | None]:
    all_scanned = json_scanner.scan_objects(features, style)
    all_words = ascii_tokenizer.pack_words(texts, WORD_PREFIX, style.word_pairs)
    for json, text, scanned, words in zip(features, texts, all_scanned, all_words, strict=True):
        if text is None and (scanned or not json):
            yield scanned
        elif words and not json:
            yield with_meaning(words, text, style.encoder)
        else:
            yield _joined(json, text, scanned, words, style)


def _joined(
    json: Raw, text: Any, scanned: PackedRow | None, words: PackedRow | None, style: Style
) -> PackedRow | None:
    """Build a row from the parts that the kernels packed, and flatten those that they declined."""
    row = RowBuilder(style)
    if scanned:
        row.add_packed(scanned)
    elif json and (features := parse_json(bytes(json), "'features'")) is not None:
        row.add_features(features)
    elif text is None:
        return None
    if words:
        row.add_packed(words, WORD_PREFIX)
    elif text is not None:
        row.add_text(text)
    return with_meaning(row.build(), text, style.encoder)
