"""`make corrections`: how a ticket router takes a new queue, a merge and other mishaps.

The tickets are those of Banking77. Each figure is a percentage of right answers on its test file.
"""

import csv
import gzip
import random
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import data
from benchmarks.processes import DriftlineServer
from benchmarks.speed.report import table
from driftline import Client

Tickets = Sequence[dict[str, Any]]

SEEDS = range(3)
ARCHIVES = {"All kept": 100_000, "A fifth kept": 2000, "None kept": 0}
BAD_LABELS = 1000


def read(part: str) -> Tickets:
    with gzip.open(data.FOLDER / "short_text" / f"banking77.{part}.csv.gz", "rt") as file:
        return [{"text": row["text"], "label": row["category"]} for row in csv.DictReader(file)]


class Trial:
    """One shuffle of the training file, with one bound on the archive."""

    _names = count()

    def __init__(self, client: Client, seed: int, max_examples: int) -> None:
        self._client, self._max_examples, self._chance = client, max_examples, random.Random(seed)
        self._sorted, self._test = read("train"), read("test")
        self._train = self._chance.sample(self._sorted, len(self._sorted))
        self._queues = sorted({ticket["label"] for ticket in self._train})
        self._first, self._second = self._chance.sample(self._queues, 2)

    def new_queue(self) -> dict[str, float]:
        new, others = self._first, [queue for queue in self._queues if queue != self._first]
        own, rest = ([t for t in self._test if (t["label"] == new) == is_own] for is_own in (1, 0))
        seeds = [ticket for ticket in self._train if ticket["label"] == new]
        model = self._taught([t for t in self._train if t["label"] != new], others)
        before, meanwhile = self._accuracy(model, rest), []
        self._client.update_model(model, {"classes": [*others, new]})
        for part in seeds[:5], seeds[5:20], seeds[20:]:
            self._client.feedback_batch(model, part)
            meanwhile.append(self._accuracy(model, rest))
        self._settle(model)
        return {
            "The other queues, before a new one is seeded in a row": before,
            "The same, at their worst meanwhile or afterwards": min(
                *meanwhile, self._accuracy(model, rest)
            ),
            "The new queue, afterwards": self._accuracy(model, own),
            "The new queue, had it been mixed in": self._accuracy(self._taught(self._train), own),
        }

    def sorted_file(self) -> dict[str, float]:
        model = self._taught(self._sorted)
        self._settle(model)
        return {
            "A file that is sent sorted by queue": self._accuracy(model, self._test),
            "The same file, shuffled": self._accuracy(self._taught(self._train), self._test),
        }

    def merge(self) -> dict[str, float]:
        def mapped(tickets: Tickets) -> Tickets:
            return [
                t | {"label": self._second} if t["label"] == self._first else t for t in tickets
            ]

        model, test = self._taught(self._train), mapped(self._test)
        self._client.update_model(model, {"rename_classes": {self._first: self._second}})
        self._settle(model)
        own = [ticket for ticket in test if ticket["label"] == self._second]
        twin = self._taught(mapped(self._train), [q for q in self._queues if q != self._first])
        return {
            "Two queues, once merged": self._accuracy(model, own),
            "The same, had their names been mapped by hand": self._accuracy(twin, own),
        }

    def bad_batch(self) -> dict[str, float]:
        """Tickets of other queues are labelled as one of five, shortly before the end."""
        wrong = self._chance.sample(self._queues, 5)
        bad = [t | {"label": self._chance.choice(wrong)} for t in self._train[:BAD_LABELS]]
        model, first = (
            self._taught([*self._train[:-200], *bad, *self._train[-200:]]),
            len(self._train) - 199,
        )
        damaged = self._accuracy(model, self._test)
        self._client.erase_examples(model, from_revision=first, to_revision=first + BAD_LABELS - 1)
        return {
            f"After a batch of {BAD_LABELS:,} wrong labels": damaged,
            "After erasing that batch": self._accuracy(model, self._test),
        }

    def _taught(self, tickets: Tickets, queues: list[str] | None = None) -> str:
        model = f"m{next(self._names)}"
        spec = {"classes": queues or self._queues, "max_examples": self._max_examples}
        self._client.create_model(model, spec)
        self._client.feedback_batch(model, tickets)
        return model

    def _settle(self, model: str) -> None:
        self._client.rebuild_status(model, wait=True)

    def _accuracy(self, model: str, tickets: Tickets) -> float:
        texts = [{"text": ticket["text"]} for ticket in tickets]
        answers = self._client.predict_batch(model, texts, remember=False)["results"]
        pairs = zip(answers, tickets, strict=True)
        return 100 * fmean(answer.get("prediction") == ticket["label"] for answer, ticket in pairs)


def figures(client: Client, seed: int, max_examples: int) -> dict[str, float]:
    trial = Trial(client, seed, max_examples)
    found = trial.new_queue() | trial.sorted_file() | trial.merge() | trial.bad_batch()
    for spec in list(client.list_models()):
        client.delete_model(spec["name"])
    return found


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        DriftlineServer(Path(folder)) as server,
        Client(server.url) as client,
    ):
        columns = [[figures(client, seed, most) for seed in SEEDS] for most in ARCHIVES.values()]
    table(
        ["Accuracy of", *ARCHIVES],
        (
            [title, *(f"{fmean(run[title] for run in runs):.1f}" for runs in columns)]
            for title in columns[0][0]
        ),
    )


if __name__ == "__main__":
    main()
