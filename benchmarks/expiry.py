"""`make expiry`: how well a spam filter learns when its users report only some of its mistakes."""

import json
import random
from collections import deque
from statistics import fmean
from typing import Any

import numpy as np

from app.model.records import Served
from benchmarks.compare.streams import Stream, load
from benchmarks.in_process import InProcess

SEEDS = range(5)
REPORTED = 0.3
WAIT = 100  # mails from a prediction to its expiry; a report comes at once


def accuracy(stream: Stream, seed: int, rule: Any, *, all_labels: bool) -> float:
    """Of the served answers in the stream's second half, in percent."""
    model, chance = InProcess(classes=["ham", "spam"], on_expiry=rule), random.Random(seed)
    waiting, right = deque[tuple[int, Served, int | None]](), []
    for t, label in enumerate(stream.truth.tolist()):
        (answer,), _, (served,) = model.predict(stream.instances[t : t + 1])
        right.append(answer == label)
        if is_reported := all_labels or (not right[-1] and chance.random() < REPORTED):
            model.report([served], np.array([label]))
        if rule and (model.model.spec.holds_labels or not is_reported):
            waiting.append((t + WAIT, served, label if is_reported else None))
        while waiting and waiting[0][0] <= t:
            _, served, held = waiting.popleft()
            model.expire([served], [held])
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
    for rule in ({"as_served": True}, {"as_served": True, "weight": 0.1}, {"label": "ham"}):
        row(f"`{json.dumps(rule)}`", rule)


if __name__ == "__main__":
    main()
