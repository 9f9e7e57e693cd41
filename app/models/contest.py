"""A challenger, and how it compares with the model's own learner on the same labels."""

from collections.abc import Sequence

from app.models.answers import ContenderStats, ContestStats
from app.models.classes import Classes
from app.models.classifier import Classifier, Labels, Verdict
from app.models.events import Example
from app.models.spec import Spec
from app.models.window import window_stats
from learners.arrays import State
from learners.metrics import Metrics
from learners.rows import Rows


class Contest:
    """Both are scored just before they learn, since the challenger has served no answer."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.challenger = Classifier.of(spec.promoted())
        # The champion's, and then the challenger's.
        self._metrics = [Metrics(len(spec.classes), spec.window) for _ in range(2)]
        self._alone_right = [0, 0]

    def follow(
        self, examples: Sequence[Example], rows: Rows, labels: Labels, champion: Sequence[Verdict]
    ) -> None:
        frozen = self._spec.frozen
        own = self.challenger.decide(rows) if frozen else self.challenger.learn(rows, labels)[0]
        for example, *verdicts in zip(examples, champion, own, strict=True):
            if example.is_scored:
                for metrics, verdict in zip(self._metrics, verdicts, strict=True):
                    metrics.record(example.label, verdict.answer, verdict.probabilities)
                right = [verdict.answer == example.label for verdict in verdicts]
                if sum(right) == 1:
                    self._alone_right[right.index(True)] += 1

    def configure(self, spec: Spec) -> None:
        self._spec = spec
        self.challenger = self.challenger.changed_to(spec.promoted())
        for metrics in self._metrics:
            metrics.resize(len(spec.classes), spec.window)

    @property
    def nbytes(self) -> int:
        return self.challenger.learner.footprint().nbytes + 2 * self._metrics[0].nbytes

    def stats(self, champion: Classifier) -> ContestStats:
        keys, positive = Classes(self._spec.classes).keys, self._spec.positive_index()
        contenders = (
            ContenderStats(
                classifier.spec.learner.kind,
                metrics.accuracy,
                alone_right,
                classifier.learner.nonzero_weights,
                window_stats(metrics, keys, positive),
            )
            for classifier, metrics, alone_right in zip(
                (champion, self.challenger), self._metrics, self._alone_right, strict=True
            )
        )
        return ContestStats(self._metrics[0].labels, *contenders)

    def state(self) -> State:
        return self.challenger.state() | {
            "metrics": [metrics.state() for metrics in self._metrics],
            "alone_right": list(self._alone_right),
        }

    def restore(self, state: State) -> None:
        self.challenger.restore(state)
        for metrics, own in zip(self._metrics, state["metrics"], strict=True):
            metrics.restore(own)
        self._alone_right[0], self._alone_right[1] = state["alone_right"]
