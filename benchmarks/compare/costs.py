"""What `auto` costs in time and space. Only the ratios within one run carry to another machine."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from app import limits
from app.garbage_collection import collect_seldom
from app.model.records import encode_record
from benchmarks.compare import forest, streams, tables
from benchmarks.compare.streams import Stream
from benchmarks.in_process import InProcess
from benchmarks.real_labels.generated import short_texts
from benchmarks.reproduce.lab import Lab, Plan, section, table

TABLES = (*streams.TABLES, "elec2")
CLASSES = (2, 150, 2000)
MAILS = ("spam_corpus", "enron1", "enron2")
_BATCH, _TEXTS, _PREDICTIONS = 100, 10_000, 1000
_REPEATS = 3


def speeds(plan: Plan, name: str) -> tuple[float, float]:
    """Rows a second of `auto` and of the forest. Each answers a row and then learns it."""
    stream = tables.load(name, plan.folder)
    _warm_up(stream)
    own, theirs = _least_seconds(
        lambda: _teach(_model(stream.classes), stream), lambda: forest.scores(stream)
    )
    return len(stream.truth) / own, len(stream.truth) / theirs


def by_classes(plan: Plan, classes: int, texts: int = _TEXTS) -> tuple[float, float]:
    """The seconds that a learned row takes, and a prediction on its own, without flattening."""
    stream, blank = short_texts(classes, texts), _model(classes)
    _warm_up(stream)
    blank.answers(stream.instances)  # which flattens them
    _teach(taught := blank.twin(), stream)
    asked = stream.instances[:_PREDICTIONS]
    learning, predicting = _least_seconds(
        lambda: _teach(blank.twin(), stream), lambda: [taught.predict([x]) for x in asked]
    )
    return learning / texts, predicting / len(asked)


def sizes(plan: Plan, name: str) -> tuple[int, int]:
    """‖w‖₀ and the bytes of a snapshot, at the end of the stream."""
    subject = _model(2)
    _teach(subject, streams.load(name, "plain", plan.folder))
    return subject.model.learner.nonzero_weights, len(encode_record(subject.model.save()))


def _model(classes: int) -> InProcess:
    return InProcess(classes=list(range(classes)))


def _teach(model: InProcess, stream: Stream) -> None:
    for row in range(0, len(stream.labels), _BATCH):
        model.teach(stream.instances[row : row + _BATCH], stream.labels[row : row + _BATCH])


def _warm_up(stream: Stream) -> None:
    """A kernel is loaded when it is first called."""
    model = _model(stream.classes)
    _teach(model, stream.at(np.arange(len(stream.truth))[: 5 * _BATCH]))
    model.predict(stream.instances[:1])


def _least_seconds(*works: Callable[[], Any]) -> list[float]:
    """Each is timed several times, in turn with the others."""
    return list(np.min([[*map(_seconds, works)] for _ in range(_REPEATS)], axis=0))


def _seconds(work: Callable[[], Any]) -> float:
    collect_seldom()
    started = time.process_time()
    work()
    return time.process_time() - started


def report(lab: Lab) -> str:
    def alone(title: str, work: Callable[..., Any], subject: object) -> Any:
        """One job at a time, so that none is timed beside another."""
        return lab.run(f"{title}: {subject}", work, [(subject,)])[subject,]

    folder = lab.plan.folder
    rates = {name: alone("Speed", speeds, name) for name in streams.present(TABLES, folder)}
    times = {n: alone("Classes", by_classes, n) for n in CLASSES if n <= limits.CLASSES}
    held = lab.run("Sizes", sizes, [(name,) for name in streams.present(MAILS, folder)])
    speed_rows = [
        [name, f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.1f}"] for name, (a, b) in rates.items()
    ]
    class_rows = [
        [
            f"{n:,}",
            *(f"{1e6 * x:,.0f}" for x in own),
            *(f"{x:.1f}" for x in np.divide(own, times[2])),
        ]
        for n, own in times.items()
    ]
    size_rows = [[name, *(f"{x:,}" for x in own)] for (name,), own in held.items()]
    class_header = "A learned row, µs", "A prediction, µs", "Learning, ratio", "Predicting, ratio"
    return section(
        "Costs",
        f"Processor time, as the least of {_REPEATS} runs, without HTTP or a store. "
        f"`auto` learns in batches of {_BATCH} and "
        f"predicts one row at a time. Every number of classes gets the same {_TEXTS:,} generated "
        "short texts, already flattened, and its ratios are to two classes.",
        table(["Rows a second", "`auto`", "River ARF", "Ratio"], speed_rows) if rates else "",
        table(["Classes", *class_header], class_rows),
        table(["Stream", "‖w‖₀", "Snapshot, bytes"], size_rows) if held else "",
    )
