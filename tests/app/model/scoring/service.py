"""A model with just enough of a service around it to be given labels in any way."""

import random
from dataclasses import astuple

from app.features.flattening import featurize
from app.model.events import Change, Example
from app.model.model import Model
from app.model.scoring.traffic import with_traffic
from app.model.stats import stats_of
from app.schemas.spec import LiveSettings, Spec
from app.schemas.spec_changes import changed
from app.store.protocol import Counts, Cursor, Entry


def points(count, *, rate=0.5, apart=2.0, seed=0):
    """Pairs of an instance and its class. At 2 apart, about 84% can be got right."""
    chance = random.Random(seed)
    labels = [int(chance.random() < rate) for _ in range(count)]
    return [
        ({"features": {"x": chance.gauss(apart * y, 1), "noise": chance.gauss(0, 1)}}, y)
        for y in labels
    ]


def by_class(pairs):
    return sorted(pairs, key=lambda pair: pair[-1])


def codes(stats):
    return [problem.code for problem in stats.problems]


def figures(window):
    """All that are not null."""
    names = ("accuracy", "precision", "recall", "f1", "log_loss", "auc", "average_precision")
    of_classes = [figure for own in window.classes.values() for figure in astuple(own)[1:]]
    return [f for f in (*(getattr(window, name) for name in names), *of_classes) if f is not None]


class Service:
    def __init__(self, classes=2, **fields):
        self.model = Model(
            Spec.model_validate({"classes": list(range(classes)), **fields}), Cursor("")
        )
        self.predictions = 0
        self.log = []

    def apply(self, events):
        if not events:
            return []
        self.log += events
        last = Entry(self.model.cursor.position + len(events), "", 0, b"", b"")
        return list(self.model.apply([last], events).values())

    def configure(self, **changes):
        spec = changed(self.model.spec, LiveSettings(**changes))
        self.apply([Change(self.model.cursor.position + 1, spec, promotes=False)])

    def teach(self, pairs):
        """Labels with their instances."""
        return self._send([(self._row(x), y, None, {}) for x, y in pairs])

    def predict(self, pairs):
        """Pairs of a served answer and its class."""
        served = self.model.predict([self._row(x) for x, _ in pairs])
        for own in served:
            self.predictions += 1
            own.serial = self.predictions
        return [(own, y) for own, (_, y) in zip(served, pairs, strict=True)]

    def label(self, answers, **flags):
        """Labels by id."""
        return self._send([(served.row, y, served, flags) for served, y in answers])

    def expire(self, answers, reported):
        """The classes in `reported` were held, and mature now."""
        matured, assumed = {"is_matured": True}, {"is_assumed": True}
        return self._send(
            [
                (own.row, y, own, matured) if y in reported else (own.row, own.answer, own, assumed)
                for own, y in answers
            ]
        )

    def serve(self, pairs, is_labelled, batch=50):
        """Predict all, and label those picked. Returns whether each answer was right."""
        right = []
        for start in range(0, len(pairs), batch):
            answers = self.predict(pairs[start : start + batch])
            right += [served.answer == y for served, y in answers]
            self.label([answer for answer in answers if is_labelled(*answer)])
        return right

    def stats(self, now=0):
        return with_traffic(stats_of(self.model, "m"), Counts(self.predictions, 0, 0, 0), now)

    def _row(self, instance):
        return featurize(instance.get("features"), instance.get("text"), self.model.spec.style)

    def _send(self, labels):
        numbered = enumerate(labels, self.model.cursor.position + 1)
        return self.apply(
            [Example(n, row, y, 1.0, served, **flags) for n, (row, y, served, flags) in numbered]
        )
