"""Splitting text, in any script, into words."""

import functools
import operator
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

import regex

from app import limits
from app.features import spelling

# Words are truncated to this length. Longer runs are encoded data, not language.
LONGEST_WORD = 64

# A long form is a character that NFKC expands to more than four: U+FDFA becomes 18. They could
# make a text cost many times its size, so we expand only this many, plus one for every 16
# characters of the text. The rest become spaces.
FREE_LONG_FORMS = 100
_CHARACTERS_A_LONG_FORM = 16
LONG_FORMS = "㌇㌕㌖㌗㌙㌚㌠㌫㌮㌲㌴㌶㍇㍊㍖㎮㎯\ufdfa\ufdfb"
_LONG_FORM = regex.compile(f"[{LONG_FORMS}]")
_WITHOUT_LONG_FORMS = dict.fromkeys(map(ord, LONG_FORMS), " ")

# NFKC sorts a run of marks in quadratic time. No language has more than 30 (UAX #15, section 13).
_MARK = r"[\p{M}\uff9e\uff9f]"
_SURPLUS_MARKS = regex.compile(rf"({_MARK}(?<!{_MARK}{{2}}){_MARK}{{29}}){_MARK}+")

# Normalising holds the GIL, so it is done in pieces. A piece ends where no characters can combine.
_PIECE = regex.compile(r".{1,16384}[\P{ccc=0}\P{NFKC_QC=Y}]{0,1024}", regex.DOTALL)
_WORDS_AT_ONCE = 16_384

_LETTER = r"[\p{L}\p{M}\p{N}_]"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_EMOJI = r"\p{Extended_Pictographic}|\p{Regional_Indicator}{2}"
_WORD = regex.compile(
    rf"([{_LETTER}&&{_UNSPACED_SCRIPT}]+)|[{_LETTER}--{_UNSPACED_SCRIPT}]+|{_EMOJI}",
    regex.VERSION1,
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")


def count_words(
    text: str, *, pairs: bool = False, free_long_forms: int = FREE_LONG_FORMS
) -> Counter[str]:
    """Count case-folded words and emoji. Scripts without spaces give pairs of characters.

    Counting stops once there are more distinct words than an instance may have features.

    >>> dict(count_words("Cheap, CHEAP watches ⌚ 今日特価"))
    {'cheap': 2, 'watches': 1, '⌚': 1, '今日': 1, '日特': 1, '特価': 1}
    >>> dict(count_words("Not good", pairs=True))
    {'not': 1, 'good': 1, 'not good': 1}
    """
    words = _folded_words(_normalised(text, free_long_forms))
    counts: Counter[str] = Counter()
    pair_counts: Counter[str] = Counter()
    last: list[str] = []
    while len(counts) + len(pair_counts) <= limits.FEATURES:
        if not (more := list(islice(words, _WORDS_AT_ONCE))):
            break
        counts.update(more)
        if pairs:
            pair_counts.update(map(" ".join, pairwise(last + more)))
            last = more[-1:]
    dict.update(counts, pair_counts)  # pairs follow the words, and never equal one
    return counts


def _normalised(text: str, free_long_forms: int) -> str:
    text = _SURPLUS_MARKS.sub(r"\1", _INVISIBLE.sub("", text))
    allowed = free_long_forms + len(text) // _CHARACTERS_A_LONG_FORM
    if surplus := next(islice(_LONG_FORM.finditer(text), allowed, None), None):
        text = text[: surplus.start()] + text[surplus.start() :].translate(_WITHOUT_LONG_FORMS)
    parts = (unicodedata.normalize("NFKC", part) for part in _PIECE.findall(text))
    return "".join(parts).replace(spelling.TATWEEL, "")  # last, since NFKC makes some


def _folded_words(text: str) -> Iterator[str]:
    if not spelling.may_mix_scripts(text):
        return _words(spelling.fold_case(text))

    @functools.lru_cache(_WORDS_AT_ONCE)
    def folded(word: str) -> str:
        return spelling.fold_word(word)[:LONGEST_WORD]

    return map(folded, _words(text))


def _words(text: str) -> Iterator[str]:
    # By default each match gives up the GIL, and winning it back costs far more than the match.
    for match in _WORD.finditer(text, concurrent=False):
        run = match.group()
        if match.lastindex is None or len(run) == 1:
            yield run[:LONGEST_WORD]
        else:
            yield from map(operator.add, run, run[1:])
