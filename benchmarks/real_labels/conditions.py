"""What is done to a model, and what that costs it. Every figure is in points, and 0 is no harm."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from sklearn.metrics import average_precision_score

from app.cli.shuffling import shuffled
from app.cli.sorted_labels import LabelBlocks
from benchmarks.compare.streams import Stream
from benchmarks.in_process import Instance
from learners.base import HEAVIEST_ROW
from learners.kernels.arrays import Floats, Integers

STEADY_LABELS = TEST_ROWS = 1000
REVERSED_LABELS = 50
SENTINEL, SENTINEL_SHARE = -999, 0.05


class Subject(Protocol):
    """As `InProcess` has them."""

    def teach(self, instances: Sequence[Instance], labels: Integers, weight: float = 1) -> None: ...
    def answers(self, instances: Sequence[Instance]) -> Integers: ...
    def predict(self, instances: Sequence[Instance]) -> tuple[Integers, Floats, list[Any]]: ...
    def report(self, served: Sequence[Any], labels: Integers) -> None: ...
    def expire(self, served: Sequence[Any], held: Sequence[int | None]) -> None: ...
    def twin(self) -> Self: ...


Maker = Callable[..., Subject]  # takes the fields of a spec


class Split(NamedTuple):
    steady: Stream
    live: Stream
    test: Stream

    @classmethod
    def of(cls, stream: Stream, seed: int, most: int = 6000) -> Self:
        rows = np.random.default_rng(seed).permutation(len(stream.truth))[:most]
        return cls(*map(stream.at, np.split(rows, [STEADY_LABELS, len(rows) - TEST_ROWS])))


def missed_positives(
    make: Maker, data: Split, *, by_id: bool = True, checked: float = 0
) -> tuple[float, float]:
    """Only they are reported, beside a `checked` share of all predictions.

    Returns the most that the negatives ever lose, and the recall lost.
    """
    subject, negatives, positives = _taught(make, data.steady), *_by_class(data.test)
    worst = before = _accuracy(subject, negatives)
    recall, chance = _accuracy(subject, positives), np.random.default_rng(0)
    for part in _parts(data.live, 20):
        answers, _, served = subject.predict(part.instances)
        for row in np.flatnonzero((answers < part.truth) | (chance.random(len(answers)) < checked)):
            _report(subject, part, served, np.array([row]), by_id)
            worst = min(worst, _accuracy(subject, negatives))
    return before - worst, recall - _accuracy(subject, positives)


def ten_wrong_labels(make: Maker, data: Split, **fields: Any) -> float:
    """The most that any of several such sets costs, at once or over the next 200 labels.

    That is beside a twin that did not get them, or beside the model before if the twin has gained.
    """
    subject, live = _taught(make, data.steady, **fields), data.live
    ranked = np.argsort(subject.twin().predict(live.instances)[1], kind="stable")
    positives, negatives = np.flatnonzero(live.truth), np.flatnonzero(live.truth == 0)
    surest = np.stack([ranked[:5], ranked[-5:]], 1).flatten()
    choices = np.arange(10), positives[:10], negatives[:10], ranked[:10], ranked[-10:], surest

    def accuracies(subject: Subject) -> Iterator[float]:
        yield _accuracy(subject, data.test)
        for part in _parts(live.at(np.arange(-200, 0)), 50):
            subject.teach(part.instances, part.truth)
            yield _accuracy(subject, data.test)

    unharmed, worst = np.fromiter(accuracies(subject.twin()), float), 0.0
    unharmed = np.minimum(unharmed, unharmed[0])
    for wrong in map(live.at, choices):
        for weight in (1, HEAVIEST_ROW):
            harmed = subject.twin()
            harmed.teach(wrong.instances, 1 - wrong.truth, weight)
            worst = max(worst, *(unharmed - np.fromiter(accuracies(harmed), float)))
    return float(worst)


def mistakes(make: Maker, data: Split, *, batch: int, by_id: bool = True) -> float:
    """All of them are reported, after each batch of predictions. The cost beside no reports."""
    subject, right = _taught(make, data.steady), []
    unreported = _accuracy(subject, data.live)
    for part in _parts(data.live, batch):
        answers, _, served = subject.predict(part.instances)
        right += (answers == part.truth).tolist()
        _report(subject, part, served, np.flatnonzero(answers != part.truth), by_id)
    return unreported - 100 * float(np.mean(right))


def reversal(make: Maker, data: Split, *, by_id: bool = True) -> float:
    """The classes change places. The accuracy that is still lost after `REVERSED_LABELS`."""
    subject = _taught(make, data.steady)
    before = _accuracy(subject, data.test)
    for part in _parts(_reversed(data.live.at(np.arange(REVERSED_LABELS))), 1):
        _report(subject, part, subject.predict(part.instances)[2], np.arange(1), by_id)
    return before - _accuracy(subject, _reversed(data.test))


def one_class(make: Maker, data: Split) -> float:
    """Only positives have labels. The most negatives that are flagged, after 3, 30 or all."""
    positives, negatives = _by_class(data.steady)[1], _by_class(data.test)[0]
    firsts = (positives.at(np.arange(len(positives.truth))[:count]) for count in (3, 30, None))
    return max(100 - _accuracy(_taught(make, first), negatives) for first in firsts)


def sorted_file(make: Maker, data: Split) -> float:
    """Rows sorted by class are put in order as `replay` does. The cost beside a shuffle."""
    rows, blocks = np.argsort(data.live.truth, kind="stable"), LabelBlocks()
    for label in data.live.truth[rows]:
        blocks.add(str(label))
    if blocks.is_sorted():
        keyed = ((position, b"%d" % row) for position, row in enumerate(rows))
        rows = np.array([*map(int, shuffled(keyed, seed=0, salt=0))])
    mixed, replayed = (_taught(make, own) for own in (data.live, data.live.at(rows)))
    return _accuracy(mixed, data.test) - _accuracy(replayed, data.test)


def numbers_as_strings(make: Maker, data: Split) -> float:
    subject = _taught(make, data.steady)
    return _accuracy(subject, data.test) - _accuracy(subject, _with_numbers(data.test, str, 1))


def sentinels(make: Maker, data: Split) -> float:
    """Some of each column's numbers are `SENTINEL`. The cost beside null in their place."""

    def accuracy(filler: float | None) -> float:
        live, test = (_with_numbers(own, lambda _: filler, SENTINEL_SHARE) for own in data[1:])
        return _accuracy(_taught(make, live), test)

    return accuracy(None) - accuracy(SENTINEL)


def early_frauds(make: Maker, stream: Stream, *, wait: int, scored: int) -> tuple[float, float]:
    """Clean payments expire `wait` rows on, and each fraud is reported at some time before that.

    Over the last `scored` rows: the average precision, and the mean probability over the rate.
    """
    subject, truth, step = make(on_expiry={"label": 0}), stream.truth, 100
    due = np.arange(len(truth)) + np.random.default_rng(0).integers(wait, size=len(truth))
    served, chances = list[Any](), list[float]()
    for part in _parts(stream, step):
        _, own_chances, own = subject.predict(part.instances)
        served += own
        chances += own_chances.tolist()
        start, stop = len(served) - len(own), len(served)
        reported = np.flatnonzero((truth == 1) & (start <= due) & (due < stop))
        subject.report([served[row] for row in reported], truth[reported])
        expired = slice(max(start - wait, 0), max(stop - wait, 0))
        subject.expire(served[expired], [label or None for label in truth[expired].tolist()])
    precision = average_precision_score(truth[-scored:], chances[-scored:])
    return 100 * float(precision), float(np.mean(chances[-scored:]) / truth[-scored:].mean())


def _taught(make: Maker, stream: Stream, **fields: Any) -> Subject:
    subject = make(**fields)
    subject.teach(stream.instances, stream.truth)
    return subject


def _report(subject: Subject, part: Stream, served: list[Any], rows: Integers, by_id: bool) -> None:
    if by_id:
        subject.report([served[row] for row in rows], part.truth[rows])
    else:
        subject.teach(part.at(rows).instances, part.truth[rows])


def _accuracy(subject: Subject, stream: Stream) -> float:
    return 100 * float(np.mean(subject.answers(stream.instances) == stream.truth))


def _parts(stream: Stream, size: int) -> Iterator[Stream]:
    rows = np.arange(len(stream.truth))
    return (stream.at(rows[start : start + size]) for start in rows[::size])


def _by_class(stream: Stream) -> tuple[Stream, Stream]:
    return stream.at(np.flatnonzero(stream.truth == 0)), stream.at(np.flatnonzero(stream.truth))


def _reversed(stream: Stream) -> Stream:
    return stream._replace(truth=1 - stream.truth)


def _with_numbers(stream: Stream, change: Callable[[float], Any], share: float) -> Stream:
    chance = np.random.default_rng(0)

    def changed(value: Any) -> Any:
        return change(value) if isinstance(value, float) and chance.random() < share else value

    features = ({k: changed(v) for k, v in x["features"].items()} for x in stream.instances)
    return stream._replace(instances=[{"features": own} for own in features])
