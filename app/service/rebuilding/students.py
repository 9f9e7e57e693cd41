"""The scratch models that learn the kept examples, and the model that is put together from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.model import ordering
from app.model.challenger import Contest
from app.model.kept import Kept
from app.model.model import Model
from app.model.replay import Replay
from app.service.rebuilding.planning import Plan
from app.store.protocol import Cursor


@dataclass
class Student:
    replay: Replay
    examples: Sequence[Kept]  # in the order in which it learns them
    amended_until: int = 0  # as for `Replay.teach`


class Students:
    """Each is None where the live model's own part stays."""

    def __init__(self, plan: Plan, start: Model | None, sample: ordering.Sample) -> None:
        """`start` is what the model's own learner goes on from, if it is to learn."""
        examples = sample.examples
        self.champion: Student | None = None
        self.stats: Student | None = None
        self.challenger: Student | None = None
        if start and plan.base:  # a sorted run since then would have superseded it
            later = ordering.since(plan.base.position, examples)
            self.champion = self.stats = Student(
                Replay(start, plan.spec), later, plan.base.position
            )
        elif start:
            mixed = sample.in_fair_order(plan.spec, with_surplus=plan.method != "in_place")
            if plan.renews_stats and mixed is not examples:  # the stats tell what really happened
                self.stats = Student(Replay(start.copy(), plan.spec), examples)
            self.champion = Student(Replay(start, plan.spec), mixed)
            if plan.renews_stats:
                self.stats = self.stats or self.champion
        if plan.spec.challenger and plan.renews_challenger:
            spec = plan.spec.promoted()
            mixed = sample.in_fair_order(spec, with_surplus=True)
            self.challenger = Student(Replay(Model(spec, Cursor("")), spec), mixed)

    @property
    def all(self) -> list[Student]:
        students = self.champion, self.stats, self.challenger
        return list({id(student): student for student in students if student}.values())

    def fit_into(self, model: Model, plan: Plan) -> None:
        """Replace the parts of a copy of the live model that were learned anew."""
        is_same_contest = "challenger" not in plan.reasons
        if self.champion:
            model.classifier = self.champion.replay.result().copy().classifier
        if self.stats:
            amended_labels = model.scoreboard.counts.amended_labels
            model.take_stats_of(self.stats.replay.result().copy())
            model.scoreboard.counts.amended_labels = amended_labels
        model.configure(plan.spec)
        if self.challenger and model.contest:
            if not is_same_contest:  # what it scored while it was blank says nothing of it
                model.contest = Contest(plan.spec)
            challenger = self.challenger.replay.result().copy().classifier
            model.contest.challenger = challenger.changed_to(plan.spec.promoted())
