from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.derived.fragments import fragments_of
from learners.sparse.rows import Rows
from tests.support.tables import accuracy, taught

QUEUES = [
    ["my card has not arrived", "when will the card arrive", "still waiting for my card"],
    ["refund my payment", "i want a refund", "please give my money back"],
    ["change my address", "i have moved house", "how do i update the address"],
]


def literal_fragments(field, words):
    pairs = [f"{field}{first} {second}" for first, second in pairwise(words)]
    pieces = [
        f"<{word}>"[start : start + length]
        for word in words
        for length in (3, 4)
        for start in range(len(word) + 3 - length if 3 <= len(word) <= 24 else 0)
    ]
    return pairs + [field + f"*{own}*".replace("*<", "").replace(">*", "") for own in pieces]


@given(st.lists(st.text("abéж日", min_size=1, max_size=26), unique=True, max_size=6))
def test_they_are_pairs_and_runs_of_characters_within_each_field(words):
    fields = "word:", "word:a b:"
    row = {"amount": 2} | {field + word: 1 for field in fields for word in words}
    expected = [name.encode() for field in fields for name in literal_fragments(field, words)]
    assert sorted(fragments_of(Rows.from_dicts([row]))) == sorted(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_misspelled_text_finds_its_queue_and_is_explained_by_its_words(classes):
    texts = [{"text": text} for own in zip(*QUEUES[:classes], strict=True) for text in own] * 4
    model = taught(texts, np.tile(np.arange(classes), 12))
    answers, _, (served, _) = model.predict([{"text": "crad arived"}, {"text": "refnd paymnt"}])
    assert answers.tolist() == [0, 1]
    named = {own.feature for own in model.model.explain(served).features}
    assert "word:arived" in named <= {"word:crad", "word:arived", "\\intercept"}


@pytest.mark.parametrize("short_every", [10, 1])
def test_only_a_stream_of_short_texts_gets_them(short_every):
    def text(n):
        return " ".join(f"word{n}x{k}" for k in range(80 if (n + 1) % short_every else 5))

    model = taught([{"text": text(n)} for n in range(40)], np.arange(40) % 2).model
    has_pieces = any("*" in name for name in model.weight_table(None).largest())
    assert has_pieces == (short_every == 1)


def test_a_footer_does_not_drown_a_short_text():
    chance = np.random.default_rng(0)
    words = chance.permutation([*map("".join, product("bcdfghklm", "aeiou", "nprst", "aeiou"))])
    labels = chance.integers(150, size=1500)
    texts = [
        {"text": " ".join([words[40 + 3 * k + chance.integers(3)], *words[:40]])} for k in labels
    ]
    assert (
        accuracy(
            taught(texts[:1200], labels[:1200], classes=[*range(150)]), texts[1200:], labels[1200:]
        )
        > 0.85
    )
