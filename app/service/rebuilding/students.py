"""The scratch models that learn the kept examples, and the model that is put together from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.model.challenger import Contest
from app.model.kept import Kept
from app.model.label_arrival import ArrivalTracker
from app.model.merges import Merges
from app.model.model import Model
from app.model.replay import Replay
from app.model.sorted_runs import has_its_place, interleaved, mixed_order
from app.schemas.spec import Spec
from app.service.rebuilding.planning import Plan
from app.store.archive import WAS_FROZEN
from app.store.protocol import Cursor
from learners.sparse.rows import Delivery, PackedRow

_NO_ROW = PackedRow(b"", b"")


@dataclass
class Student:
    replay: Replay
    examples: Sequence[Kept]  # in the order in which it learns them
    amended_until: int = 0  # as for `Replay.teach`


class Students:
    """Each is None where the live model's own part stays."""

    def __init__(
        self, plan: Plan, start: Model | None, examples: list[Kept], missing_until: int
    ) -> None:
        """`start` is what the model's own learner goes on from, if it is to learn."""
        self.champion: Student | None = None
        self.stats: Student | None = None
        self.challenger: Student | None = None
        if start:
            base = plan.base.position if plan.base else 0
            in_order = _since(base, examples) if base else examples
            mixed = _for_learning(plan.spec, in_order, 0 if base else missing_until)
            if plan.renews_stats and mixed is not in_order:  # the stats tell what really happened
                self.stats = Student(Replay(copy_of(start), plan.spec), in_order, base)
            self.champion = Student(Replay(start, plan.spec), mixed, base)
            if plan.renews_stats:
                self.stats = self.stats or self.champion
        if plan.spec.challenger and plan.renews_challenger:
            spec = plan.spec.promoted()
            mixed = _for_learning(spec, examples, missing_until)
            self.challenger = Student(Replay(Model(spec, Cursor("")), spec), mixed)

    @property
    def all(self) -> list[Student]:
        students = self.champion, self.stats, self.challenger
        return list({id(student): student for student in students if student}.values())

    def fit_into(self, model: Model, plan: Plan) -> None:
        """Replace the parts of a copy of the live model that were learned anew."""
        is_same_contest = "challenger" not in plan.reasons
        if self.champion:
            model.classifier = copy_of(self.champion.replay.result()).classifier
        if self.stats:
            amended_labels = model.scoreboard.counts.amended_labels
            model.take_stats_of(copy_of(self.stats.replay.result()))
            model.scoreboard.counts.amended_labels = amended_labels
        model.configure(plan.spec)
        if self.challenger and model.contest:
            if not is_same_contest:  # what it scored while it was blank says nothing of it
                model.contest = Contest(plan.spec)
            challenger = copy_of(self.challenger.replay.result()).classifier
            model.contest.challenger = challenger.changed_to(plan.spec.promoted())


def copy_of(model: Model) -> Model:
    return Model.restored(model.save(), model.cursor)


def _since(position: int, examples: list[Kept]) -> list[Kept]:
    """The examples after a position, and among them the earlier ones that were relabelled since."""

    def learned_at(example: Kept) -> int:
        stored = example.stored
        return stored.position if stored.position > position else stored.changed_at

    return sorted((own for own in examples if learned_at(own) > position), key=learned_at)


def _for_learning(spec: Spec, examples: list[Kept], missing_until: int) -> list[Kept]:
    """The same list if its order is fair, and otherwise one whose order is.

    Up to `missing_until`, only the rarer classes are left. They go among the older half of the
    rest, so that learning ends on the classes in their true shares.
    """
    remnants = sum(own.stored.position <= missing_until for own in examples)
    middle = (remnants + len(examples)) // 2
    order = list(range(len(examples)))
    order[:middle] = interleaved(order[:remnants], order[remnants:middle])
    if spec.algorithm.is_guarded:
        labels = _labels_in_runs(spec, examples)
        order = [order[index] for index in mixed_order([labels[index] for index in order])]
    return examples if order == sorted(order) else [examples[index] for index in order]


def _labels_in_runs(spec: Spec, examples: list[Kept]) -> list[int | None]:
    """Those that the model looked at for sorted runs, and None for the others."""
    merges, arrivals, labels = Merges(spec), ArrivalTracker(), list[int | None]()
    for kept in examples:
        event = merges.example(kept.as_event(_NO_ROW))
        delivery = Delivery.EARLY if event.is_held else arrivals.next(event, len(spec.classes))
        counts = has_its_place(event, delivery) and not kept.has(WAS_FROZEN)
        labels.append(event.label if counts else None)
    return labels
