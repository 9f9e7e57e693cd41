"""The figures of one or more contenders on the same labels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from app.model.classifier import Verdict
from app.model.events import Example
from app.model.history import Rolling
from app.model.records import Review, Served
from app.model.scoring import problems
from app.model.scoring.fairness import HANDFUL, Fairness
from app.model.scoring.metrics import Metrics, log_odds_of
from app.model.scoring.recent import CERTAIN, Mark, Source
from app.model.scoring.sureness import Sureness
from app.model.scoring.window import WindowReport, counts_only
from app.schemas.classes import as_key
from app.schemas.replies import Baselines, Problem, WindowStats
from app.schemas.spec import Spec
from learners.kernels.arrays import State

_LEAST_FOR_ONE_CLASS = 3


class Figures(NamedTuple):
    """Null where they would mislead."""

    accuracy: float | None
    baselines: Baselines
    window: WindowStats


class Milestone(msgspec.Struct, gc=False):
    """How the first contender stood after a label: each of the first few, and then each tenth."""

    index: int  # of that label in its block
    figures: Rolling | None  # None while the labels are unfair
    is_review: bool


def is_scored(example: Example, spec: Spec) -> bool:
    """A fixed `on_expiry` label is the truth, whereas `as_served` would be right by definition."""
    if example.is_assumed:
        return spec.on_expiry is not None and spec.on_expiry.label is not None
    return not example.amends


class Scores:
    def __init__(self, spec: Spec, contenders: int = 1, sureness: Sureness | None = None) -> None:
        self.sureness = sureness
        self._spec, self._window = spec, WindowReport(spec)
        self.metrics = [Metrics(len(spec.classes), spec.window) for _ in range(contenders)]
        self.fairness = Fairness(spec)

    def record(
        self, examples: Sequence[Example], *given: Sequence[Served | Verdict]
    ) -> list[Milestone]:
        """Count a block of labels, with each contender's answers to them."""
        labels = [example.label for example in examples]
        contenders = [
            (
                metrics,
                [answer.answer for answer in own],
                list(map(log_odds_of, labels, [answer.probabilities for answer in own])),
            )
            for metrics, own in zip(self.metrics, given, strict=True)
        ]
        # Whoever picked a label went by the served answer.
        seen = [e.served or first for e, first in zip(examples, given[0], strict=True)]
        columns = (
            labels,
            [answer.answer for answer in seen],
            list(map(confidence_of, seen)),
            self._sources(examples, given[0]),
            [example.served.serial if example.served else 0 for example in examples],
            *_marking(examples),
        )
        if self.sureness:
            self.sureness.record(*columns)

        milestones, fairness = [], self.fairness
        for run in _runs_to_milestones(self.metrics[0].labels, len(labels)):
            for metrics, own, log_odds in contenders:
                metrics.record(labels[run], own[run], log_odds[run])
            is_review = fairness.record(*[column[run] for column in columns])
            if run.stop <= len(labels):
                figures = self.metrics[0].rolling() if fairness.was_fair else None
                milestones.append(Milestone(run.stop - 1, figures, is_review))
        return milestones

    def report(self) -> tuple[list[Figures], list[Problem]]:
        """Each contender's figures, and what is wrong with the labels."""
        fairness, classes = self.fairness, self._spec.classes
        faults, is_fair_overall = fairness.judge()
        coverage, figures = fairness.coverage(self._spec.window), []
        for metrics in self.metrics:
            window = self._window.of(metrics, coverage)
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
        name = as_key(classes[fairness.commonest_lately]) if "one_class" in codes else ""
        return figures, [problems.problem(code, name) for code in codes]

    def configure(self, spec: Spec) -> None:
        self._spec, self._window = spec, WindowReport(spec)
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
            if metrics.labels != sum(self.fairness.counts):
                raise ValueError("the metrics and the reviews must have counted the same labels")

    def _sources(self, examples: Sequence[Example], given: Sequence[Served | Verdict]) -> list[int]:
        sources: list[int] = [Source.FROZEN if self._spec.frozen else Source.LEARNING] * len(given)
        for index, example in enumerate(examples):
            if example.is_assumed or example.is_matured:
                sources[index] = Source.EXPIRED
            elif example.served:
                is_rescored = given[index] is not example.served and not self._spec.frozen
                sources[index] = Source.RESCORED if is_rescored else Source.SERVED
        return sources


def confidence_of(given: Served | Verdict) -> int:
    chances = given.probabilities
    return int(CERTAIN * (chances[given.answer] or 0)) if given.answer < len(chances) else 0


def _marking(examples: Sequence[Example]) -> list[list[int]]:
    """The last three of `Columns`."""
    reviews = [example.served.review if example.served else None for example in examples]
    if not any(reviews):
        return [[0] * len(reviews)] * 3
    return [
        list(map(_mark_of, reviews)),
        [round(CERTAIN * own.wanted_share) if own else 0 for own in reviews],
        [round(CERTAIN * own.sample_share) if own else 0 for own in reviews],
    ]


def _mark_of(review: Review | None) -> Mark:
    if review is None:
        return Mark.NONE
    if review.flagged:
        return Mark.FLAGGED_AND_UNSURE if review.unsure else Mark.FLAGGED
    if review.unsure:
        return Mark.UNSURE
    return Mark.SAMPLE if review.is_sample else Mark.PASSED


def _runs_to_milestones(earlier: int, count: int) -> Iterator[slice]:
    """Cut a block of labels that follows so many `earlier` ones. The last run may pass its end."""
    stop = 0
    while (start := stop) < count:
        stop += 1 if earlier + start < HANDFUL else HANDFUL - (earlier + start) % HANDFUL
        yield slice(start, stop)
