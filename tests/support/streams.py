"""Seeded streams of labelled instances."""

import random


def drifting_stream(length, *, seed=0, vocabulary=60, width=8, flip_every=None, noise=0.05):
    """Sparse real-valued rows under a linear rule that reverses every `flip_every` rows."""
    generator = random.Random(seed)
    truth = {f"f{index}": generator.gauss(0, 1) for index in range(vocabulary)}
    names = list(truth)
    instances, labels = [], []
    for t in range(length):
        x = {name: generator.uniform(0.1, 2) for name in generator.sample(names, width)}
        positive = sum(truth[name] * value for name, value in x.items()) > 0
        positive ^= bool(flip_every and t // flip_every % 2)
        positive ^= generator.random() < noise
        instances.append(x)
        labels.append(1 if positive else -1)
    return instances, labels


def labelled_items(length, **options):
    """The same, as the items of /feedback/batch."""
    stream = zip(*drifting_stream(length, **options), strict=True)
    return [{"features": x, "label": y} for x, y in stream]


def tickets(length, classes, *, seed=0):
    """Items of /feedback/batch: short texts, some of whose words tell their class."""
    generator = random.Random(seed)

    def word(label):
        topic = label if generator.random() < 0.5 else generator.choice(classes)
        return f"{topic}{generator.randrange(20)}"

    labels = generator.choices(classes, k=length)
    return [{"text": " ".join(word(y) for _ in range(8)), "label": y} for y in labels]
