"""Which runs count as sorted, and the order in which kept examples are learned again."""

import random
from collections import Counter

import pytest

from app.model.kept import Kept
from app.model.ordering import Sample
from app.model.sorted_runs import SortedRuns, mixed_order
from app.schemas.items import Sent
from app.schemas.spec import Spec
from app.store.archive import KeptExample


def shuffled(count, classes, seed=0):
    chance = random.Random(seed)
    return [chance.randrange(classes) for _ in range(count)]


def sticky(count, seed=0):
    """Two classes in runs of 15 on average, some of them very long."""
    chance, labels = random.Random(seed), [0, 1] * 3 + [0] * 9 + [1] * 12 + [0] * 15 + [1] * 9
    while len(labels) < count:
        labels.append(labels[-1] ^ (chance.random() < 1 / 15))
    return labels


def kept(labels):
    return [
        Kept(
            KeptExample(b"", position, 0, label, 0, 0, b"", b""),
            None,
            label,
            1,
            Sent(b"", ""),
            None,
        )
        for position, label in enumerate(labels, 1)
    ]


@pytest.mark.parametrize(
    "labels",
    [shuffled(20_000, 2), shuffled(20_000, 77), sticky(20_000), [0] * 5000, [0] * 5000 + [1] * 9],
)
def test_labels_that_chance_or_nature_explains_keep_their_order(labels):
    assert not any(map(SortedRuns().observe, labels))
    assert mixed_order(labels) == list(range(len(labels)))


def test_a_sorted_file_is_mixed_evenly():
    labels = [label for label in range(20) for _ in range(50)]

    order = mixed_order(labels)

    assert sorted(order) == list(range(1000))
    for start in range(0, 1000, 200):
        counts = Counter(labels[index] for index in order[start : start + 200])
        assert len(counts) == 20
        assert max(counts.values()) <= 13


def test_a_run_of_a_known_class_reaches_back_only_as_far_as_its_share_says():
    labels = [int(n % 100 == 0) for n in range(20_000)] + [1] * 30

    order = mixed_order(labels)

    assert 16_900 < min(place for place, index in enumerate(order) if index >= 20_000) < 17_200


def test_labels_that_are_passed_over_make_no_run():
    labels = shuffled(500, 2) + [None] * 200

    assert mixed_order(labels) == list(range(700))


def test_old_examples_of_a_rare_class_are_learned_early_or_left_out():
    examples = kept([1] * 400 + [int(n % 100 == 0) for n in range(1000)])

    sample = Sample(examples, [99_000, 1000], missing_until=400)

    for_blank = sample.in_fair_order(Spec(), with_surplus=True)

    assert for_blank[-500:] == examples[-500:]
    assert Counter(own.label for own in for_blank[:100])[0] >= 45
    assert sample.in_fair_order(Spec(), with_surplus=False) == examples[400:]
