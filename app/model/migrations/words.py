"""To format 3: stored words take the spelling that the tokenizer now gives them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from app.features.spelling import TATWEEL, fold_word

_END_OF_NAME = b"\xff"
_WORD_PREFIX = b"word:"


def fold_stored_words(saved: Any) -> None:
    """Of a `SavedState` whose `auto` has its slow weights.

    Only names change. All parts of a contender get the same new names, so a text in the spelling
    that wins a name has exactly the answer that it had.
    """
    for contender in filter(None, (saved["parts"], saved["parts"].get("contest"))):
        vocabularies = list(_vocabularies(contender["learner"]))
        if renames := _renames(vocabularies):
            for vocabulary, _ in vocabularies:
                names = (renames.get(name, name) + _END_OF_NAME for name in _names_in(vocabulary))
                vocabulary["names"] = np.frombuffer(b"".join(names), np.uint8).copy()


def fold_row(row: Any) -> None:
    """Of a packed row. The counts of words that have become one are added up."""
    if not row or row[0].replace(_END_OF_NAME, b"").isascii():
        return
    counts: dict[bytes, float] = {}
    values = np.frombuffer(row[1], "<f8").tolist()
    for name, value in zip(row[0].split(_END_OF_NAME)[:-1], values, strict=True):
        if (folded := _folded(name)) is not None:
            counts[folded] = counts[folded] + value if folded in counts else value
    row[0] = b"".join(name + _END_OF_NAME for name in counts)
    row[1] = np.array(list(counts.values()), "<f8").tobytes()


def _folded(name: bytes) -> bytes | None:
    """None for what is no longer a word, or a pair of words."""
    if name.isascii() or not name.startswith(_WORD_PREFIX):
        return name
    field, _, pair = name.decode().rpartition(":")  # no word has a colon
    words = [fold_word(word) for word in pair.replace(TATWEEL, "").split(" ")]
    return f"{field}:{' '.join(words)}".encode() if all(words) else None


def _renames(vocabularies: list[tuple[Any, Any]]) -> dict[bytes, bytes]:
    """The weightiest spelling takes the folded name. The others keep names that no text gives."""
    stored = {name for vocabulary, _ in vocabularies for name in _names_in(vocabulary)}
    spellings: defaultdict[bytes, list[bytes]] = defaultdict(list)
    for name in stored:
        if (folded := _folded(name)) and folded != name:
            spellings[folded].append(name)
    if not spellings:
        return {}
    weights = dict.fromkeys(stored, 0.0)
    for vocabulary, own in vocabularies:
        for name, weight in zip(_names_in(vocabulary), np.abs(own).tolist(), strict=True):
            weights[name] += weight
    renames: dict[bytes, bytes] = {}
    for folded, others in spellings.items():
        rivals = [folded, *sorted(others)] if folded in stored else sorted(others)
        winner = max(rivals, key=weights.__getitem__)
        renames |= {winner: folded, folded: winner}
    return renames


def _names_in(vocabulary: Any) -> list[bytes]:
    return list(vocabulary["names"].tobytes().split(_END_OF_NAME)[:-1])


def _vocabularies(learner: Any, say: float = 1.0) -> Iterator[tuple[Any, Any]]:
    """Each with how much its features weigh in the answers."""
    if weights := learner.get("weights"):
        yield weights, say * learner.get("slow_weight", weights["raw"])
    if coordinates := learner.get("coordinates"):
        yield coordinates, say * _leanings(learner, len(_names_in(coordinates)))
    if scaler := learner.get("scaler"):
        yield scaler["frequencies"], np.zeros(len(scaler["frequencies"]["raw"]))
    for inner in filter(None, (learner.get("main"), *learner.get("members", ()))):
        yield from _vocabularies(inner, say)
    if shadow := learner.get("shadow"):
        yield from _vocabularies(shadow, 0.0)


def _leanings(learner: Any, size: int) -> Any:
    """The BOA family stores no weights, but how far one corner of a feature leads the other."""
    if "h" in learner:
        return learner["h"]
    corners = learner["regret"][len(learner["regret"]) - 2 * size :]
    return corners[::2] - corners[1::2]
