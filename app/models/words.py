"""Splitting text, in any script, into words."""

import unicodedata
from collections import Counter
from itertools import pairwise

import regex

# Longer runs are encoded data, not language.
LONGEST_WORD = 64

_LETTER = r"[\p{L}\p{M}\p{N}_]"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_EMOJI = r"\p{Extended_Pictographic}|\p{Regional_Indicator}{2}"
_WORD = regex.compile(
    rf"([{_LETTER}&&{_UNSPACED_SCRIPT}]+)|([{_LETTER}--{_UNSPACED_SCRIPT}]+|{_EMOJI})",
    regex.VERSION1,
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Lower case, and a space for all that is not part of a word. Much faster than a pattern.
_ASCII_FOLDING = bytes(c if chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256)).lower()


def count_words(text: str, *, pairs: bool = False) -> Counter[str]:
    """Count case-folded words and emoji. Scripts without spaces give pairs of characters.

    >>> dict(count_words("Cheap, CHEAP watches ⌚ 今日特価"))
    {'cheap': 2, 'watches': 1, '⌚': 1, '今日': 1, '日特': 1, '特価': 1}
    >>> dict(count_words("Not good", pairs=True))
    {'not': 1, 'good': 1, 'not good': 1}
    """
    words = _split(text)
    return Counter([*words, *map(" ".join, pairwise(words))] if pairs else words)


def _split(text: str) -> list[str]:
    if text.isascii():
        words = text.encode().translate(_ASCII_FOLDING).decode().split()
        is_short = max(map(len, words), default=0) <= LONGEST_WORD
        return words if is_short else [word[:LONGEST_WORD] for word in words]
    words = []
    folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    for unspaced, word in _WORD.findall(folded):
        if word:
            words.append(word[:LONGEST_WORD])
        else:
            words += [unspaced[i : i + 2] for i in range(max(len(unspaced) - 1, 1))]
    return words
