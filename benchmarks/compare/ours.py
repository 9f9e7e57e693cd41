"""Our models, through the service's own featurizer and classifier."""

from typing import Any, NamedTuple

import numpy as np

from app.features.flattening import featurize
from app.model.classifier import Classifier, Labels, Verdict
from app.model.label_arrival import LATE
from app.schemas.spec import Spec
from benchmarks.compare.schedules import Round
from benchmarks.compare.streams import Stream
from learners import DriftState
from learners.kernels.arrays import Floats, Integers
from learners.sparse.rows import Delivery, PackedRow, Rows

_BATCH = 1000


class Run(NamedTuple):
    """Each row's answer and probabilities from before its label was taught."""

    answers: Integers
    probabilities: Floats  # by row and class
    drifts: int
    nonzero_weights: int


def run(stream: Stream, **fields: Any) -> Run:
    """`fields` are those of a spec. Without any, this is the default model."""
    classifier, packed, labels = _start(stream, stream.delay >= LATE, fields)
    if stream.delay:
        verdicts, drifts = [], 0
        for t in range(len(packed)):
            verdicts += classifier.decide(Rows.from_packed(packed[t : t + 1]))
            if t >= stream.delay:
                late = slice(t - stream.delay, t - stream.delay + 1)
                drifts += _learn(classifier, packed, labels, late)[1]
    else:
        verdicts, drifts = _learn(classifier, packed, labels, slice(None))
    return _run_of(classifier, verdicts, drifts)


def run_rounds(
    stream: Stream, rounds: list[Round], *, are_late: bool = False, **fields: Any
) -> Run:
    """Only the asked rows are in the result. Before each round, the new labels are learned once."""
    classifier, packed, labels = _start(stream, are_late, fields)
    verdicts, drifts, learned = [], 0, 0
    for taught, asked in rounds:
        for start in range(learned, taught.stop, _BATCH):
            learned = min(start + _BATCH, taught.stop)
            drifts += _learn(classifier, packed, labels, slice(start, learned))[1]
        verdicts += classifier.decide(Rows.from_packed(packed[asked]))
    return _run_of(classifier, verdicts, drifts)


def _start(
    stream: Stream, are_late: bool, fields: dict[str, Any]
) -> tuple[Classifier, list[PackedRow], Labels]:
    spec = Spec.model_validate({"classes": list(range(stream.classes)), **fields})
    style = spec.style
    packed = [featurize(x.get("features"), x.get("text"), style) for x in stream.instances]
    deliveries = np.full(len(packed), Delivery.LATE if are_late else Delivery.PROMPT, np.int8)
    return Classifier.of(spec), packed, Labels(stream.labels, np.ones(len(packed)), deliveries)


def _learn(
    classifier: Classifier, packed: list[PackedRow], labels: Labels, rows: slice
) -> tuple[list[Verdict], int]:
    own = Labels._make(part[rows] for part in labels)
    verdicts, trace = classifier.learn(Rows.from_packed(packed[rows]), own)
    return verdicts, int(np.sum(trace.drift == DriftState.DRIFT))


def _run_of(classifier: Classifier, verdicts: list[Verdict], drifts: int) -> Run:
    answers = np.array([verdict.answer for verdict in verdicts])
    probabilities = np.array([list(verdict.probabilities) for verdict in verdicts], np.float64)
    return Run(answers, probabilities, drifts, classifier.learner.nonzero_weights)


def calibration_error(run: Run, truth: Integers) -> float:
    """The expected calibration error, in ten bins of equal width.

    It is that of the positive class's probability, or with more classes that of the answer's.
    """
    if run.probabilities.shape[1] == 2:
        chances, happened = run.probabilities[:, 1], truth == 1
    else:
        chances, happened = run.probabilities.max(axis=1), run.answers == truth
    bins = np.minimum(10 * chances, 9).astype(int)
    return float(np.abs(np.bincount(bins, chances - happened)).sum() / len(truth))
