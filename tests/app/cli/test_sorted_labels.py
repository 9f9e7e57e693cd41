import random

import pytest

from app.cli import demo_data
from app.cli.readers import Options, open_file
from app.cli.sorted_labels import LabelBlocks
from benchmarks import data
from tests.support.streams import drifting_stream


def is_sorted(labels):
    blocks = LabelBlocks()
    for label in labels:
        blocks.add(str(label))
    return blocks.is_sorted()


def mixed(classes, rows, seed=0):
    return "".join(random.Random(seed).choices(classes, k=rows))


def with_strays(labels, share):
    chance, classes = random.Random(0), sorted(set(labels))
    return [
        chance.choice([c for c in classes if c != label]) if chance.random() < share else label
        for label in labels
    ]


def in_runs(runs, mean_length):
    chance = random.Random(0)
    return "".join("ab"[n % 2] * round(chance.expovariate(1 / mean_length)) for n in range(runs))


SORTED = {
    "two halves": "a" * 500 + "b" * 500,
    "like iris": "a" * 50 + "b" * 50 + "c" * 50,
    "ten of each": "a" * 10 + "b" * 10,
    "three of each of many": [label for label in range(40) for _ in range(3)],
    "strays": with_strays("a" * 2000 + "b" * 1000, 0.05),
    "strays in a small file": with_strays("a" * 50 + "b" * 50 + "c" * 50, 0.05),
    "rare first": "b" * 8 + "a" * 5000,
    "rare in the middle": "a" * 2000 + "b" * 20 + "a" * 3000,
    "rare last": "a" * 5000 + "b" * 20,
    "rare with strays": with_strays("a" * 5000 + "b" * 60, 0.002),
    "rare among mixed": mixed("ab", 1000) + "c" * 40 + mixed("ab", 1000),
    "commonest apart": "a" * 2000 + mixed("bcd", 600),
    "three files": "a" * 300 + "b" * 80 + "b" * 10 + "a" * 40 + "a" * 900 + "b" * 500,
    "ten files": ("a" * 60 + "b" * 30) * 10,
    "five files with strays": with_strays(("a" * 300 + "b" * 200) * 5, 0.01),
    "a mixed tail": "a" * 1000 + "b" * 1000 + mixed("ab", 200),
}
NOT_SORTED = {
    "one class": "a" * 100,
    "too short to tell": "aaabbb",
    "alternating": "ab" * 100,
    "a few rare rows together": "a" * 500 + "bbb" + "a" * 500,
    "rare and scattered": mixed("a" * 200 + "b", 5000),
    "a small burst": mixed("abc", 5000) + "d" * 10 + mixed("abc", 5000),
    "a class that appears later": mixed("ab", 1000) + mixed("abc", 1000),
    "a rate that changes": mixed("aaaab", 1000) + mixed("abbbb", 1000),
    "many runs": in_runs(80, 100),
    "long runs around a mix": "b" * 600 + mixed("ab", 3000) + "a" * 2000,
    "a drifting rule": drifting_stream(2000, flip_every=300)[1],
    "the demo": [mail.label for mail in demo_data.generate()],
}


@pytest.mark.parametrize("case", SORTED)
def test_a_few_long_blocks_are_found(case):
    assert is_sorted(SORTED[case])


@pytest.mark.parametrize("case", NOT_SORTED)
def test_other_orders_are_left_alone(case):
    assert not is_sorted(NOT_SORTED[case])


@pytest.mark.parametrize("classes", ["ab", "aaaaaaaaab", "abcde", "abcdefghijklmnopqrst"])
@pytest.mark.parametrize("rows", [10, 20, 40, 100])
def test_small_random_files_are_left_alone(classes, rows):
    assert not any(is_sorted(mixed(classes, rows, seed)) for seed in range(100))


@pytest.mark.data
@pytest.mark.parametrize(
    ("file", "label", "expected"),
    [
        ("tables/spambase.sorted.arff.gz", None, True),
        ("short_text/banking77.train.csv.gz", "category", True),
        ("paper/prostate_ge.svm.gz", None, True),
        ("streams/elec2.csv.gz", None, False),
        ("streams/spam_corpus.svm.gz", None, False),
        ("streams/enron1.jsonl.gz", None, False),
        ("streams/usenet1.svm.gz", None, False),
    ],
)
def test_public_files(file, label, expected):
    with open_file(data.FOLDER / file, Options(label=label)) as opened:
        assert is_sorted(record.item["label"] for record in opened.records()) == expected
