"""River and Vowpal Wabbit, in each setting that a user might try."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import vowpalwabbit
from river import drift, linear_model, naive_bayes, optim, preprocessing

from app.features.flattening import featurize
from benchmarks.compare.streams import Stream
from learners.kernels.arrays import Floats

Row = TypeVar("Row")


def _logistic(optimizer: Any) -> Any:
    return linear_model.LogisticRegression(optimizer)


def _with_ddm(model: Any) -> Any:
    return drift.DriftRetrainingClassifier(model, drift.binary.DDM())


RIVER: dict[str, Callable[[], Any]] = {
    "River logistic": linear_model.LogisticRegression,
    "River logistic, SGD 0.1": lambda: _logistic(optim.SGD(0.1)),
    "River AdaGrad": lambda: _logistic(optim.AdaGrad()),
    "River AdaGrad, DDM": lambda: _with_ddm(_logistic(optim.AdaGrad())),
    "River FTRL": lambda: _logistic(optim.FTRLProximal()),
    "River passive-aggressive": linear_model.PAClassifier,
    "River passive-aggressive, DDM": lambda: _with_ddm(linear_model.PAClassifier()),
    "River naive Bayes, DDM": lambda: _with_ddm(naive_bayes.MultinomialNB()),
}
LOGISTIC = "--loss_function logistic"
VOWPAL_WABBIT = {
    "VW default": "",
    "VW logistic": LOGISTIC,
    "VW logistic, rate 5": f"{LOGISTIC} -l 5",
    "VW logistic, constant step": f"{LOGISTIC} --sgd --power_t 0 -l 0.1",
    "VW FTRL": f"{LOGISTIC} --ftrl --ftrl_alpha 0.1 --ftrl_beta 1",
    "VW coin betting": f"{LOGISTIC} --coin",
}
SETTINGS = [*RIVER, *VOWPAL_WABBIT]


class Inputs:
    """One stream, split into words by our own featurizer, in the forms that the peers take.

    When prepared, values are log-damped, and a table's numbers are then standardised online.
    """

    def __init__(self, stream: Stream, *, is_prepared: bool) -> None:
        self.stream, self._is_prepared = stream, is_prepared
        self.dicts = [
            featurize(sent.get("features"), sent.get("text")).to_dict() for sent in stream.instances
        ]
        if is_prepared:
            self.dicts = [{name: _damped(value) for name, value in x.items()} for x in self.dicts]
        if is_prepared and stream.is_table:
            self._standardise()
        # Numbered, so that no two features share a weight.
        self.numbers: dict[str, int] = {}
        self.lines = [
            " ".join(
                f"{self.numbers.setdefault(k, len(self.numbers))}:{v:.7g}" for k, v in x.items()
            )
            for x in self.dicts
        ]

    def __str__(self) -> str:
        return "prepared" if self._is_prepared else "raw"

    def _standardise(self) -> None:
        scaler: Any = preprocessing.StandardScaler()
        for x, sent in zip(self.dicts, self.stream.instances, strict=True):
            numbers = {k: _damped(v) for k, v in sent["features"].items() if isinstance(v, float)}
            scaler.learn_one(numbers)
            x.update(scaler.transform_one(numbers))


def inputs_of(stream: Stream) -> Iterator[Inputs]:
    return (Inputs(stream, is_prepared=is_prepared) for is_prepared in (False, True))


def run(setting: str, inputs: Inputs) -> Floats:
    """Each row's score from before its label was taught. Above 0 answers the positive class."""
    if setting in VOWPAL_WABBIT:
        return run_vowpal_wabbit(VOWPAL_WABBIT[setting], inputs)[0]
    model, dicts = RIVER[setting](), inputs.dicts
    if "Bayes" in setting:  # it takes no negative count, and no empty first row
        dicts = [{k: v for k, v in x.items() if v > 0} or {"": 1.0} for x in dicts]

    def score(x: dict[str, float]) -> float:
        chances = model.predict_proba_one(x)
        return math.log(chances.get(True, 0) + 1e-300) - math.log(chances.get(False, 0) + 1e-300)

    return _play(inputs.stream, dicts, score, lambda x, label: model.learn_one(x, label == 1))


def run_vowpal_wabbit(flags: str, inputs: Inputs) -> tuple[Floats, int]:
    """The scores, or with more than two classes the answers; and ‖w‖₀ at the end."""
    classes = inputs.stream.classes
    first = 1 if classes > 2 else 0
    spellings = range(1, classes + 1) if classes > 2 else (-1, 1)
    if classes > 2:
        flags += f" --oaa {classes}"
    bits = max(18, (classes * len(inputs.numbers)).bit_length() + 1)
    model = vowpalwabbit.Workspace(f"{flags} -b {bits}", quiet=True)
    results = _play(
        inputs.stream,
        inputs.lines,
        lambda line: model.predict(f"| {line}") - first,
        lambda line, label: model.learn(f"{spellings[label]} | {line}"),
    )
    nonzeros = sum(model.get_weight(number) != 0 for number in inputs.numbers.values())
    model.finish()
    return results, nonzeros


def _play(
    stream: Stream,
    rows: Sequence[Row],
    score: Callable[[Row], float],
    learn: Callable[[Row, int], object],
) -> Floats:
    scores, labels = np.empty(len(rows)), stream.labels.tolist()
    for t, row in enumerate(rows):
        scores[t] = score(row)
        if (taught := t - stream.delay) >= 0:
            learn(rows[taught], labels[taught])
    return scores


def _damped(value: float) -> float:
    return math.copysign(math.log1p(abs(value)), value)
