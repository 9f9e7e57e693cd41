"""Folding the spellings of one word into one: its case, Turkish i, tatweel and look-alikes."""

import re
from unicodedata import normalize

TATWEEL = "\u0640"  # it only stretches an Arabic word

_LONGEST_COMPOSED = 200  # composing a run of marks takes the square of its length

_DOT = "\u0307"  # İ is folded to i with this above it
_DOTTED_I = re.compile(f"i{_DOT}+")

_LATIN = "A-Za-zÀ-ÖØ-öø-\u024f\u1e00-\u1eff"
_FOREIGN = "\u0370-\u052f\u1f00-\u1fff"  # Greek and Cyrillic
_LATIN_LETTER, _FOREIGN_LETTER = re.compile(f"[{_LATIN}]"), re.compile(f"[{_FOREIGN}]")
# Where the scripts may meet in a word. It starts with one set, which `re` scans for quickly.
_SEAM = re.compile(f"[{_LATIN}0-9_\u0300-\u036f](?:[{_FOREIGN}]|(?<=[{_FOREIGN}].))")

# In each table, the Cyrillic letters come before the Greek.
_ALIKE = str.maketrans("аеёіїјорсухѕһӏԁԛԝүѵ" + "αηινορυχϳ", "aeëiïjopcyxshldqwyv" + "anivopuxj")
# These are taken in either case, so that a word's case never splits it.
_ALIKE_AS_CAPITALS = str.maketrans("вкмнт" + "βεζκτ", "bkmht" + "bezkt")
_ALL_ALIKE = _ALIKE | _ALIKE_AS_CAPITALS
# Greek capitals that look like another letter than their lower case does.
_OTHER_AS_CAPITALS = str.maketrans("ΗΜΝΥ", "HMNY")
# The Latin letters that slip into Cyrillic and Greek words unseen.
_STRAYS = frozenset("abcehikmnoptuvxy")


def fold_case(text: str) -> str:
    """
    >>> fold_case("İstanbul ISPARTA ılık")
    'istanbul isparta ilik'
    """
    text = text.casefold().replace("ı", "i")
    return _DOTTED_I.sub("i", text) if _DOT in text else text


def fold_category(value: str) -> str:
    """Its case, and whether an accent is a character of its own.

    >>> fold_category("CAFE\u0301") == fold_category("Café") == "café"
    True
    """
    if value.isascii():
        return value.lower()
    return fold_case(normalize("NFC", value) if len(value) <= _LONGEST_COMPOSED else value)


def may_mix_scripts(text: str) -> bool:
    """If not, `fold_case` does all that `fold_word` would do to its words."""
    return bool(_FOREIGN_LETTER.search(text) and _LATIN_LETTER.search(text) and _SEAM.search(text))


def fold_word(word: str) -> str:
    """Fold its case, and if it is a Latin word in disguise, its look-alikes."""
    folded = fold_case(word)
    if may_mix_scripts(word) and _is_latin(folded):
        return fold_case(fold_case(word.translate(_OTHER_AS_CAPITALS)).translate(_ALL_ALIKE))
    return folded


def _is_latin(folded: str) -> bool:
    latin, foreign = _LATIN_LETTER.findall(folded), _FOREIGN_LETTER.findall(folded)
    if len(latin) > len(foreign):
        return True
    if len(latin) == len(foreign):
        return all(ord(letter) in _ALL_ALIKE for letter in foreign)
    # Many Russian words consist of look-alikes, so a letter that may be a stray proves nothing.
    return not _STRAYS.issuperset(latin) and all(ord(letter) in _ALIKE for letter in foreign)
