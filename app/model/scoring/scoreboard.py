"""All that a model counts of its labels and of its answers to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.model.classifier import Verdict
from app.model.events import Example
from app.model.history import History
from app.model.records import Served
from app.model.scoring import problems
from app.model.scoring.scores import Figures, Scores, is_scored
from app.model.scoring.sureness import Sureness
from app.schemas.classes import as_key
from app.schemas.replies import Problem, WindowStats
from app.schemas.spec import Spec
from learners.kernels.arrays import State

# An answer from before this revision says nothing against the model as it is later.
_YOUNG = 200
_LEAST_MATURE = 300
_MISSES_FOR_NO_RECALL = 30


@dataclass
class LabelCounts:
    labels: int = 0  # that were sent, apart from amendments
    unlearned_labels: int = 0
    amended_labels: int = 0
    assumed_labels: int = 0
    reported_mistakes: int = 0
    mature_answers: int = 0  # that were scored, and given when the model was no longer young


class Scoreboard:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._is_retired = spec, spec.retirements()
        self.counts = LabelCounts()
        self.sureness = Sureness()
        self._scores = Scores(spec, sureness=self.sureness)
        # By class, in a row. A window may hold too few labels of a rare class to tell.
        self._misses = [0] * len(spec.classes)
        self._reviewed_revision = 0

    def hold(self, example: Example) -> bool | None:
        """Count a label that is scored when it matures. Returns whether the answer was right."""
        self.counts.amended_labels += example.amends
        if example.amends or not example.served:
            return None
        is_right = example.served.answer == example.label
        self.counts.labels += 1
        self.counts.reported_mistakes += not is_right
        return is_right

    def score(
        self,
        examples: Sequence[Example],
        verdicts: Sequence[Verdict],
        nonzeros: Sequence[int],
        drift: Sequence[int],
        history: History,
    ) -> list[bool | None]:
        """Count a block of labels, and add the history's points that fall within it.

        Returns whether each answer was right, or None for a label that is not scored.
        """
        given = [e.served or verdict for e, verdict in zip(examples, verdicts, strict=True)]
        outcomes, labels_so_far = self._count(examples, given)
        if None in outcomes:
            scored = [index for index, outcome in enumerate(outcomes) if outcome is not None]
            examples, given = [examples[i] for i in scored], [given[i] for i in scored]
            nonzeros, drift = [nonzeros[i] for i in scored], [drift[i] for i in scored]

        was_fair, start = self._scores.fairness.was_fair, 0
        for milestone in self._scores.record(examples, given):
            at, figures = milestone.index, milestone.figures
            position, time = examples[at].position, examples[at].time
            if milestone.is_review:
                if was_fair and not figures:
                    history.withdraw(self._reviewed_revision)
                was_fair, self._reviewed_revision = bool(figures), position
            history.see_drift_state(max(drift[start : at + 1]))
            history.add_point(position, time, labels_so_far[at], figures, nonzeros[at])
            start = at + 1
        history.see_drift_state(max(drift[start:], default=0))
        return outcomes

    @property
    def has_labels(self) -> bool:
        return bool(self.counts.labels or self.counts.assumed_labels)

    @property
    def label_counts(self) -> list[int]:
        """Of the scored labels, by class."""
        return list(self._scores.fairness.counts)

    @property
    def scored(self) -> int:
        return self._scores.metrics[0].labels

    @property
    def scored_predictions(self) -> int | None:
        return self._scores.fairness.served

    def report(self) -> tuple[Figures, list[Problem]]:
        (figures,), found = self._scores.report()
        window = figures.window
        if window.accuracy is None or any(own.code == "one_class" for own in found):
            return figures, found
        is_mature = self.counts.mature_answers >= max(_LEAST_MATURE, window.size / 2)
        if is_mature and problems.is_no_better_than_baseline(window):
            found.append(problems.problem("no_better_than_baseline"))
        if (missed := self._missed_class(window)) is not None:
            found.append(problems.problem("no_recall", missed))
        return figures, found

    def configure(self, spec: Spec) -> None:
        self._spec, self._is_retired = spec, spec.retirements()
        self._scores.configure(spec)
        self._misses += [0] * (len(spec.classes) - len(self._misses))

    @property
    def nbytes(self) -> int:
        return self._scores.nbytes + self.sureness.nbytes

    def state(self) -> State:
        return self._scores.state() | {
            "counts": dict(vars(self.counts)),
            "sureness": self.sureness.state(),
            "misses": list(self._misses),
            "reviewed_revision": self._reviewed_revision,
        }

    def restore(self, state: State) -> None:
        self._scores.restore(state)
        self.counts = LabelCounts(**state["counts"])
        self.sureness.restore(state["sureness"], len(self._misses))
        self._misses = np.reshape(state["misses"], len(self._misses)).tolist()
        self._reviewed_revision = state["reviewed_revision"]

    def _count(
        self, examples: Sequence[Example], given: Sequence[Served | Verdict]
    ) -> tuple[list[bool | None], list[int]]:
        """Returns whether each answer was right, and the count of labels after each scored one."""
        counts, spec, misses = self.counts, self._spec, self._misses
        assumed = sum(example.is_assumed for example in examples)
        counts.amended_labels += sum(example.amends for example in examples)
        if spec.frozen:
            counts.unlearned_labels += len(examples) - assumed
        else:
            counts.assumed_labels += assumed

        outcomes: list[bool | None] = []
        labels_so_far = []
        for example, answer in zip(examples, given, strict=True):
            if not is_scored(example, spec):
                outcomes.append(None)
                continue
            label, served = example.label, example.served
            outcomes.append(is_right := answer.answer == label)
            if not (example.is_assumed or example.is_matured):
                counts.labels += 1
                counts.reported_mistakes += served is not None and not is_right
            labels_so_far.append(counts.labels)
            if (served.revision if served else example.position) > _YOUNG:
                counts.mature_answers += 1
                misses[label] = 0 if is_right else misses[label] + 1
        return outcomes, labels_so_far

    def _missed_class(self, window: WindowStats) -> str | None:
        for number in np.flatnonzero(np.array(self._misses) >= _MISSES_FOR_NO_RECALL).tolist():
            key = as_key(self._spec.classes[number])
            if not self._is_retired[number] and (window.classes[key].recall or 0) < 0.01:
                return key
        return None
