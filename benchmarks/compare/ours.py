"""Our models, through the service's own featurizer and classifier."""

from typing import Any, NamedTuple

import numpy as np

from app.features.flattening import featurize
from app.model.classifier import Classifier, Labels
from app.model.label_arrival import LATE
from app.schemas.spec import Spec
from benchmarks.compare.streams import Stream
from learners import DriftState
from learners.kernels.arrays import Floats, Integers
from learners.sparse.rows import Delivery, Rows


class Run(NamedTuple):
    """Each row's answer and probabilities from before its label was taught."""

    answers: Integers
    probabilities: Floats  # by row and class
    drifts: int
    nonzero_weights: int


def run(stream: Stream, **fields: Any) -> Run:
    """`fields` are those of a spec. Without any, this is the default model."""
    spec = Spec.model_validate({"classes": list(range(stream.classes)), **fields})
    packed = [featurize(x.get("features"), x.get("text"), spec.style) for x in stream.instances]
    classifier, rows = Classifier.of(spec), Rows.from_packed(packed)
    delivery = Delivery.LATE if stream.delay >= LATE else Delivery.PROMPT
    labels = Labels(stream.labels, np.ones(len(rows)), np.full(len(rows), delivery, np.int8))
    if stream.delay:
        verdicts, drifts = [], 0
        for t in range(len(rows)):
            verdicts += classifier.decide(Rows.from_packed(packed[t : t + 1]))
            if t >= stream.delay:
                late = slice(t - stream.delay, t - stream.delay + 1)
                row = Rows.from_packed(packed[late])
                _, trace = classifier.learn(row, Labels._make(part[late] for part in labels))
                drifts += int(trace.drift[0] == DriftState.DRIFT)
    else:
        verdicts, trace = classifier.learn(rows, labels)
        drifts = int(np.sum(trace.drift == DriftState.DRIFT))
    answers = np.array([verdict.answer for verdict in verdicts])
    probabilities = np.array([verdict.probabilities for verdict in verdicts])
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
