"""The online accuracy of the rows that one replay has sent."""

from app.cli import tables
from app.model.scoring.fairness import Fairness
from app.model.scoring.recent import Source
from app.schemas.spec import Spec

_NEARLY_ALL = 0.97


class ReplayAccuracy:
    """Counts this replay's right answers, since the model's stats cover earlier labels too.

    It withholds the accuracy by the same rules as the stats of a new model.
    """

    def __init__(self, spec: Spec) -> None:
        self._fairness = Fairness(spec)
        self._source = Source.FROZEN if spec.frozen else Source.LEARNING
        self._right = 0

    def add(self, label: int, was_correct: bool) -> None:
        # Of rows that nobody picked among predictions, only the labels are judged.
        self._fairness.record([label], [label], [0], [self._source], [0], *[[0]] * 3)
        self._right += was_correct

    def figures(self) -> dict[str, object]:
        counts = self._fairness.counts
        faults, is_fair = self._fairness.judge()
        if not any(counts):
            reason = "No row was scored."
        elif is_fair:
            return {"online accuracy": tables.percent(self._right / sum(counts))}
        elif "one_class" in faults and max(counts) >= _NEARLY_ALL * sum(counts):
            reason = "All or nearly all of these rows are of one class, which cannot test a model."
        else:
            reason = (
                "These rows came in long runs of one class, "
                "so their accuracy would not be that of mixed traffic."
            )
        return {"online accuracy": "-", "no online accuracy": tables.Remark(reason)}
