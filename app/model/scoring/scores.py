"""The figures of one or more contenders on the same labels."""

from collections.abc import Sequence
from typing import NamedTuple

from app.model.classifier import Verdict
from app.model.events import Example
from app.model.records import Served
from app.model.scoring import problems
from app.model.scoring.fairness import Fairness
from app.model.scoring.metrics import Metrics
from app.model.scoring.recent import Source
from app.model.scoring.window import counts_only, window_stats
from app.schemas.classes import Classes
from app.schemas.replies import Baselines, Problem, WindowStats
from app.schemas.spec import Spec
from learners.kernels.arrays import State

_LEAST_FOR_ONE_CLASS = 3


class Figures(NamedTuple):
    """Null where they would mislead."""

    accuracy: float | None
    baselines: Baselines
    window: WindowStats


def is_scored(example: Example, spec: Spec) -> bool:
    """A fixed `on_expiry` label is the truth, whereas `as_served` would be right by definition."""
    if example.is_assumed:
        return spec.on_expiry is not None and spec.on_expiry.label is not None
    return not example.amends


class Scores:
    def __init__(self, spec: Spec, contenders: int = 1) -> None:
        self._spec = spec
        self.metrics = [Metrics(len(spec.classes), spec.window) for _ in range(contenders)]
        self.fairness = Fairness(spec)

    def record(self, example: Example, answers: Sequence[Served | Verdict]) -> bool:
        """Takes each contender's answer, and returns whether the labels were reviewed."""
        label, served = example.label, example.served
        for metrics, given in zip(self.metrics, answers, strict=True):
            metrics.record(label, given.answer, given.probabilities)
        if example.is_assumed or example.is_matured:
            source = Source.EXPIRED
        elif served:
            is_rescored = answers[0] is not served and not self._spec.frozen
            source = Source.RESCORED if is_rescored else Source.SERVED
        else:
            source = Source.FROZEN if self._spec.frozen else Source.LEARNING
        seen = served or answers[0]  # whoever picked this label went by the served answer
        chances = seen.probabilities
        chance = chances[seen.answer] if seen.answer < len(chances) else None
        return self.fairness.record(
            label, seen.answer, chance or 0.0, source, served.serial if served else 0
        )

    def report(self) -> tuple[list[Figures], list[Problem]]:
        """Each contender's figures, and what is wrong with the labels."""
        fairness, classes = self.fairness, Classes(self._spec.classes)
        faults, is_fair_overall = fairness.judge()
        coverage, figures = fairness.coverage(self._spec.window), []
        for metrics in self.metrics:
            window = window_stats(metrics, classes.keys, self._spec.positive_index(), coverage)
            overall = (
                (
                    metrics.accuracy,
                    Baselines(metrics.majority_accuracy, metrics.last_label_accuracy),
                )
                if is_fair_overall
                else (None, Baselines(None, None))
            )
            figures.append(Figures(*overall, counts_only(window) if faults else window))

        codes = list(faults)
        if not faults and max(fairness.counts) == sum(fairness.counts) >= _LEAST_FOR_ONE_CLASS:
            codes.append("one_class")
        if not (faults or is_fair_overall):
            codes.append("earlier_labels_unfair")
        name = classes.keys[fairness.commonest_lately] if "one_class" in codes else ""
        return figures, [problems.problem(code, name) for code in codes]

    def configure(self, spec: Spec) -> None:
        self._spec = spec
        self.fairness.configure(spec)
        for metrics in self.metrics:
            metrics.resize(len(spec.classes), spec.window)

    @property
    def nbytes(self) -> int:
        return self.fairness.nbytes + sum(metrics.nbytes for metrics in self.metrics)

    def state(self) -> State:
        return {
            "metrics": [metrics.state() for metrics in self.metrics],
            "fairness": self.fairness.state(),
        }

    def restore(self, state: State) -> None:
        self.fairness.restore(state["fairness"])
        for metrics, own in zip(self.metrics, state["metrics"], strict=True):
            metrics.restore(own)
