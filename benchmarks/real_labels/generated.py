"""Made-up streams, for the tests that have no outside data."""

import random

import numpy as np

from benchmarks.compare.streams import Stream


def mails(count: int, seed: int) -> Stream:
    """Fifteen words each, a quarter of them from the class's own. 15% are spam."""
    chance = random.Random(seed)

    def word(label: int) -> str:
        kind, size = ("hs"[label], 300) if chance.random() < 0.25 else ("w", 2000)
        return f"{kind}{int(size ** chance.random())}"

    labels = np.array([chance.random() < 0.15 for _ in range(count)], np.int64)
    return Stream([{"text": " ".join(word(y) for _ in range(15))} for y in labels], labels, labels)


def short_texts(classes: int, count: int) -> Stream:
    """Six common words, and four of their topic's eight. The classes only group 2,000 topics."""
    chance, letters = np.random.default_rng(0), list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(chance.choice(letters, n)) for n in chance.integers(3, 9, 5000)])
    by_topic = chance.choice(words, (2000, 8))
    topics = chance.integers(len(by_topic), size=count)
    own = by_topic[topics[:, None], chance.integers(8, size=(count, 4))]
    common = words[chance.zipf(1.3, (count, 6)) % len(words)]
    instances = [{"text": " ".join(row)} for row in chance.permuted(np.c_[own, common], axis=1)]
    return Stream(instances, topics % classes, topics % classes)


def amounts(count: int, seed: int, *, apart: float = 6.0) -> Stream:
    """Even classes, whose amounts lie so many deviations apart, beside a column of noise."""
    chance = np.random.default_rng(seed)
    labels = chance.integers(2, size=count)
    columns = np.stack([chance.normal(100 + 10 * apart * labels, 10), chance.normal(size=count)], 1)
    instances = [{"features": {"amount": a, "noise": b}} for a, b in columns.round(2).tolist()]
    return Stream(instances, labels, labels, is_table=True)


def payments(count: int, seed: int) -> Stream:
    """A minute apart. Large amounts are fraud, and so is all at a terminal that is compromised."""
    chance = np.random.default_rng(seed)
    terminals, amounts = chance.integers(2000, size=count), chance.lognormal(3, 0.7, count).round(2)
    starts, rows = chance.integers(-12_000, 20 * count, size=2000)[terminals], np.arange(count)
    labels = ((amounts > 130) | ((starts < rows) & (rows < starts + 12_000))).astype(np.int64)
    instances = [
        {"features": {"time": 1.7e9 + 60 * row, "terminal": f"t{terminal}", "amount": amount}}
        for row, (terminal, amount) in enumerate(zip(terminals, amounts.tolist(), strict=True))
    ]
    return Stream(instances, labels, labels, is_table=True)
