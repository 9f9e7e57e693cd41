"""A challenger, and how it compares with the model's own learner on the same labels."""

from collections.abc import Sequence

from app.model.classifier import Classifier, Labels, Verdict
from app.model.events import Example, rows_of
from app.model.scoring.scores import Scores, is_scored
from app.schemas.replies import ContenderStats, ContestStats
from app.schemas.spec import Spec
from learners.kernels.arrays import State
from learners.sparse.rows import Rows


class Contest:
    """Both are scored just before they learn, since the challenger has served no answer."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.challenger = Classifier.of(spec.promoted())
        # The champion's, and then the challenger's.
        self._scores = Scores(spec, contenders=2)
        self._alone_right = [0, 0]

    def follow(
        self, examples: Sequence[Example], rows: Rows, labels: Labels, champion: Sequence[Verdict]
    ) -> None:
        if any(e.other_row for e in examples):
            rows = rows_of(examples, self.challenger.spec.style)
        frozen = self._spec.frozen
        own = self.challenger.decide(rows) if frozen else self.challenger.learn(rows, labels)[0]
        scored = [i for i, example in enumerate(examples) if is_scored(example, self._spec)]
        self._scores.record(
            [examples[i] for i in scored], [champion[i] for i in scored], [own[i] for i in scored]
        )
        for i in scored:
            right = [verdicts[i].answer == examples[i].label for verdicts in (champion, own)]
            if sum(right) == 1:
                self._alone_right[right.index(True)] += 1

    def configure(self, spec: Spec) -> None:
        self._spec = spec
        self.challenger = self.challenger.changed_to(spec.promoted())
        self._scores.configure(spec)

    @property
    def nbytes(self) -> int:
        return self.challenger.learner.footprint().nbytes + self._scores.nbytes

    def stats(self, champion: Classifier) -> ContestStats:
        figures, problems = self._scores.report()
        first, second = (
            ContenderStats(
                classifier.spec.learner.kind,
                own.accuracy,
                alone_right,
                classifier.learner.nonzero_weights,
                own.window,
            )
            for classifier, own, alone_right in zip(
                (champion, self.challenger), figures, self._alone_right, strict=True
            )
        )
        return ContestStats(self._scores.metrics[0].labels, first, second, problems)

    def state(self) -> State:
        own = {"alone_right": list(self._alone_right)}
        return self.challenger.state() | self._scores.state() | own

    def restore(self, state: State) -> None:
        self.challenger.restore(state)
        self._scores.restore(state)
        self._alone_right[0], self._alone_right[1] = state["alone_right"]
