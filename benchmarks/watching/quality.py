"""False reports on public data as it is, and the delay of true ones after a fault is put in."""

import csv
import gzip
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from benchmarks import data
from benchmarks.compare import streams
from benchmarks.compare.streams import Stream
from benchmarks.in_process import InProcess, Instance
from benchmarks.watching.replay import Watched

PROMISE = 500  # predictions
TRIALS = 10  # of each fault, spread over the stream
WORKERS = 2
STEP = 50  # predictions, between two deliveries of labels or two looks at the reports
LAST_LABEL = 6000  # a long stream's later rows get none, to save time

Fault = Callable[[Instance], Instance]


class Case(NamedTuple):
    name: str
    pace: float  # seconds between two rows, as in the data where it has times
    number: str | None  # the field to send in cents
    renamed: str | None
    delay: int = 0  # rows from a prediction to its label


ENGINEERED = "handbook.all"
CASES = (
    Case(streams.PAYMENTS, 9, "amount", "amount", delay=10_000),
    Case(ENGINEERED, 9, "amount", "terminal", delay=10_000),
    Case("adult", 10, "hours_per_week", "occupation"),
    Case("churn", 10, "total_day_charge", "state"),
    Case("pendigits", 10, "input2", "input9"),
    Case("flights", 100, "distance", "carrier"),
    Case("elec2", 1800, "nswprice", "nswdemand"),
    Case("banking77.train", 60, None, "text"),
    Case("sms_spam", 60, None, "text"),
    Case("enron1", 3600, None, "text"),
    Case("spam_corpus", 3600, None, None),
)


def in_cents(field: str) -> Fault:
    return lambda x: {"features": x["features"] | {field: round(100 * x["features"][field], 6)}}


def renamed(field: str) -> Fault:
    def fault(x: Instance) -> Instance:
        if "text" in x:
            return {"text": {"body": x["text"]}}
        return {"features": {f"{k}_2" if k == field else k: v for k, v in x["features"].items()}}

    return fault


def report(names: list[str], rows: int | None, *, verbose: bool) -> None:
    print(
        "| Data | Order | Predictions | Reports | Cents: caught, median, most | Renamed: likewise |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for case in CASES:
        if not names or case.name in names:
            stream = _load(case.name, rows)
            for order, own in (("shuffled", stream.shuffled()), ("as it is", stream)):
                watched, delays = run(case, own)
                cells = f"{watched.predictions:,}", len(watched.reports), *map(_summary, delays)
                print(f"| {case.name} | {order} | {' | '.join(map(str, cells))} |", flush=True)
                for found in watched.reports if verbose else ():
                    print(f"    {found.predictions}: {found.detail}")


def run(case: Case, stream: Stream) -> tuple[Watched, list[list[int | None]]]:
    """The model starts blank and learns as it serves. Faults are tried on twins of the watch."""
    rows, host = len(stream.instances), InProcess(classes=list(range(stream.classes)))
    watched, delays = Watched(host, case.pace, WORKERS), [list[int | None](), list[int | None]()]
    gap = (rows - 3 * PROMISE) // TRIALS // STEP * STEP
    for start in range(0, rows, STEP):
        if start in range(2 * PROMISE, 2 * PROMISE + TRIALS * gap, gap):
            coming = stream.instances[start : start + PROMISE]
            for own, field, fault in zip(delays, case[2:4], (in_cents, renamed), strict=True):
                if field:
                    own.append(_delay(watched.twin(), list(map(fault(field), coming)), field))
        watched.predict(stream.instances[start : start + STEP])
        if 0 <= (labelled := start - case.delay) < LAST_LABEL:
            block = slice(labelled, labelled + STEP)
            host.teach(stream.instances[block], stream.labels[block])
    return watched, delays


def _delay(watched: Watched, faulty: list[Instance], field: str) -> int | None:
    """The predictions until an event names the field first, or None if none does in time."""
    for start in range(0, len(faulty), STEP):
        for found in watched.predict(faulty[start : start + STEP], STEP):
            if f'"{field}"' in found.detail.partition(". ")[0]:
                return start + STEP
    return None


def _summary(delays: list[int | None]) -> str:
    caught = [delay for delay in delays if delay is not None]
    figures = f", {median(caught):.0f}, {max(caught)}" if caught else ""
    return f"{len(caught)} of {len(delays)}{figures}" if delays else ""


def _load(name: str, most_rows: int | None) -> Stream:
    if name != ENGINEERED:
        stream = streams.load(name, "plain")
        return stream.at(np.arange(len(stream.instances))[:most_rows])
    rows = list(islice(_payments(), most_rows))
    return streams.of_rows(rows, [row.pop("label") for row in rows])


def _payments() -> Iterator[dict[str, Any]]:
    """With the row's number, the time as text, and the flags for the night and the weekend."""
    with gzip.open(data.FOLDER / streams.OTHER_FILES[streams.PAYMENTS], "rt") as file:
        for row in csv.DictReader(file):
            yield {k: v if k in ("time", "card", "terminal") else float(v) for k, v in row.items()}
