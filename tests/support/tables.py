"""Made-up tables that no linear model can learn, and a default model to teach them to."""

import numpy as np

from benchmarks.in_process import InProcess


def checkerboard(count, seed=0, classes=2):
    """The class is a sum of which side of a threshold two numbers lie on. A third is noise."""
    cells = np.random.default_rng(seed).uniform(0, classes, (count, 3)).round(3)
    labels = cells[:, :2].astype(int).sum(1) % classes
    return [{"features": dict(zip("xyz", row, strict=True))} for row in cells.tolist()], labels


def taught(instances, labels, **spec):
    model = InProcess(**{"classes": list(range(max(labels.max() + 1, 2))), **spec})
    model.teach(instances, labels)
    return model


def accuracy(model, instances, labels):
    return np.mean(model.answers(instances) == labels)
