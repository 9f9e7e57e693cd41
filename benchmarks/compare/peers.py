"""River and Vowpal Wabbit, in each setting that a user might try."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import vowpalwabbit
from river import drift, linear_model, naive_bayes, optim

from benchmarks.compare import cache
from benchmarks.compare.inputs import Inputs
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


def run(setting: str, inputs: Inputs, folder: Path | None = None) -> Floats:
    """Each row's score from before its label was taught. Above 0 answers the positive class.

    `folder` is that of the cache.
    """
    if setting in VOWPAL_WABBIT:
        return run_vowpal_wabbit(VOWPAL_WABBIT[setting], inputs, folder)[0]
    key = inputs.key, setting, cache.code_of(run, Inputs, libraries=("river",))
    return cache.remembered(folder, key, lambda: _river(setting, inputs))


def run_vowpal_wabbit(flags: str, inputs: Inputs, folder: Path | None = None) -> tuple[Floats, int]:
    """The scores, or with more than two classes the answers; and ‖w‖₀ at the end."""
    key = inputs.key, flags, cache.code_of(run, Inputs, libraries=("vowpalwabbit", "river"))
    both = cache.remembered(folder, key, lambda: np.append(*_vowpal_wabbit(flags, inputs)))
    return both[:-1], int(both[-1])


def _river(setting: str, inputs: Inputs) -> Floats:
    model, dicts = RIVER[setting](), inputs.dicts
    if "Bayes" in setting:  # it takes no negative count, and no empty first row
        dicts = [{k: v for k, v in x.items() if v > 0} or {"": 1.0} for x in dicts]

    def score(x: dict[str, float]) -> float:
        chances = model.predict_proba_one(x)
        return math.log(chances.get(True, 0) + 1e-300) - math.log(chances.get(False, 0) + 1e-300)

    return _play(inputs.stream, dicts, score, lambda x, label: model.learn_one(x, label == 1))


def _vowpal_wabbit(flags: str, inputs: Inputs) -> tuple[Floats, int]:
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
