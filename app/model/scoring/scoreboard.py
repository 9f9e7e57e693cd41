"""All that a model counts of its labels and of its answers to them."""

from dataclasses import dataclass

import numpy as np

from app.model.classifier import Verdict
from app.model.events import Example
from app.model.history import History
from app.model.scoring import problems
from app.model.scoring.scores import Figures, Scores, is_scored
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
        self._spec = spec
        self.counts = LabelCounts()
        self._scores = Scores(spec)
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
        self, example: Example, verdict: Verdict, history: History, nonzeros: int, drift: int
    ) -> bool | None:
        """Whether the answer was right. That to an amended label's id was scored already."""
        counts, served, spec = self.counts, example.served, self._spec
        counts.amended_labels += example.amends
        if spec.frozen:
            counts.unlearned_labels += not example.is_assumed
        else:
            counts.assumed_labels += example.is_assumed
        if not is_scored(example, spec):
            return None

        given = served or verdict
        is_right = given.answer == example.label
        if not (example.is_assumed or example.is_matured):
            counts.labels += 1
            counts.reported_mistakes += served is not None and not is_right
        if (served.revision if served else example.position) > _YOUNG:
            counts.mature_answers += 1
            self._misses[example.label] = 0 if is_right else self._misses[example.label] + 1

        fairness = self._scores.fairness
        was_fair = fairness.was_fair
        if self._scores.record(example, (given,)):
            if was_fair and not fairness.was_fair:
                history.withdraw(self._reviewed_revision)
            self._reviewed_revision = example.position
        if history.is_point_due(self.scored, drift):
            figures = self._scores.metrics[0].rolling() if fairness.was_fair else None
            history.add_point(example.position, example.time, counts.labels, figures, nonzeros)
        return is_right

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
        self._spec = spec
        self._scores.configure(spec)
        self._misses += [0] * (len(spec.classes) - len(self._misses))

    @property
    def nbytes(self) -> int:
        return self._scores.nbytes

    def state(self) -> State:
        return self._scores.state() | {
            "counts": dict(vars(self.counts)),
            "misses": list(self._misses),
            "reviewed_revision": self._reviewed_revision,
        }

    def restore(self, state: State) -> None:
        self._scores.restore(state)
        self.counts = LabelCounts(**state["counts"])
        self._misses = np.reshape(state["misses"], len(self._misses)).tolist()
        self._reviewed_revision = state["reviewed_revision"]

    def _missed_class(self, window: WindowStats) -> str | None:
        classes = zip(window.classes.items(), self._misses, self._spec.retirements(), strict=True)
        for (key, own), misses, is_retired in classes:
            if misses >= _MISSES_FOR_NO_RECALL and (own.recall or 0) < 0.01 and not is_retired:
                return key
        return None
