"""Which kept examples a model should learn again, and in what order."""

from collections import Counter
from collections.abc import Sequence

from app.model.kept import Kept
from app.model.label_arrival import ArrivalTracker
from app.model.merges import Merges
from app.model.sorted_runs import has_its_place, interleaved, mixed_order
from app.schemas.spec import Spec
from app.store.archive import WAS_FROZEN
from learners.sparse.rows import Delivery, PackedRow

_NO_ROW = PackedRow(b"", b"")


def since(position: int, examples: list[Kept]) -> list[Kept]:
    """The examples after a position, and among them the earlier ones that were relabelled since."""

    def learned_at(example: Kept) -> int:
        stored = example.stored
        return stored.position if stored.position > position else stored.changed_at

    return sorted((own for own in examples if learned_at(own) > position), key=learned_at)


def in_true_shares(
    spec: Spec, examples: list[Kept], label_counts: Sequence[int], missing_until: int
) -> list[Kept]:
    """Without the oldest of the classes that the archive has kept beyond their share.

    A model that goes on from what it knows would otherwise take years of old frauds for today's.
    """
    label_of = Merges(spec).label
    true, kept = Counter[int](), Counter(label_of(own.label) for own in examples)
    for label, count in enumerate(label_counts):
        true[label_of(label)] += count
    commonest, most = true.most_common(1)[0]
    surplus = {
        label: count - true[label] * kept[commonest] / max(most, 1) for label, count in kept.items()
    }
    chosen = []
    for example in examples:
        if example.stored.position <= missing_until and surplus[label_of(example.label)] >= 1:
            surplus[label_of(example.label)] -= 1
        else:
            chosen.append(example)
    return chosen


def in_fair_order(spec: Spec, examples: list[Kept], missing_until: int) -> list[Kept]:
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
