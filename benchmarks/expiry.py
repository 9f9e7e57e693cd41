"""`make expiry`: how well a spam filter learns when its users report only some of its mistakes."""

import json
import random
from collections import deque
from statistics import fmean
from typing import Any

from app.models.features import featurize
from app.models.model import Model
from app.models.records import Labelled, Served, seal
from app.models.spec import Spec
from app.store.protocol import EXPIRED, Cursor, Entry
from benchmarks.compare.streams import Stream, load

SEEDS = range(5)
REPORTED = 0.3
WAIT = 100  # mails from a prediction to its expiry; a report comes at once


def accuracy(stream: Stream, seed: int, rule: Any, *, all_labels: bool) -> float:
    """Of the served answers in the stream's second half, in percent."""

    def append(event: bytes, served: Served) -> None:
        entries = [Entry(model.cursor.position + 1, "", 0, event, seal(served))]
        model.apply(entries, model.decode(entries))

    model = Model(Spec.model_validate({"classes": ["ham", "spam"], "on_expiry": rule}), Cursor(""))
    chance, waiting, right = random.Random(seed), deque[tuple[int, Served]](), []
    for t, (instance, label) in enumerate(
        zip(stream.instances, stream.truth.tolist(), strict=True)
    ):
        (served,) = model.predict([featurize(None, instance["text"], model.spec.style)])
        right.append(served.answer == label)
        if all_labels or (not right[-1] and chance.random() < REPORTED):
            append(seal(Labelled(label, None)), served)
        elif rule:
            waiting.append((t + WAIT, served))
        while waiting and waiting[0][0] <= t:
            append(EXPIRED, waiting.popleft()[1])
    return 100 * fmean(right[len(right) // 2 :])


def main() -> None:
    streams = [load(name, "plain") for name in ("enron1", "enron2")]

    def row(title: str, rule: Any, *, all_labels: bool = False) -> None:
        runs = [[accuracy(s, seed, rule, all_labels=all_labels) for seed in SEEDS] for s in streams]
        cells = (f"{fmean(own):.1f} ({min(own):.1f} to {max(own):.1f})" for own in runs)
        print(f"| {title} | {' | '.join(cells)} |", flush=True)

    print("| | enron1 | enron2 |\n|---|--:|--:|")
    row("Every mail is labelled", None, all_labels=True)
    row("No `on_expiry`", None)
    for rule in ({"as_served": True}, {"label": "ham"}):
        for weighted in (rule, rule | {"weight": 0.1}):
            row(f"`{json.dumps(weighted)}`", weighted)


if __name__ == "__main__":
    main()
