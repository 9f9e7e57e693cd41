"""Which kept examples a model should learn again, and in what order."""

from collections import Counter
from collections.abc import Sequence
from operator import is_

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


class Sample:
    """The kept examples as a sample of a model's labels, whose counts by class are known.

    Up to `missing_until`, the rarer classes are kept beyond their true shares. The oldest of them
    are the surplus.
    """

    def __init__(
        self, examples: list[Kept], label_counts: Sequence[int], missing_until: int
    ) -> None:
        self.examples = examples
        self._label_counts, self._missing_until = label_counts, missing_until

    def in_fair_order(self, spec: Spec, *, with_surplus: bool) -> list[Kept]:
        """`examples` itself if their order is fair. Learning always ends on the true shares.

        A blank model needs the surplus. One that knows them would take old frauds for today's.
        """
        surplus, fair = self._divided(spec)
        old = sum(own.stored.position <= self._missing_until for own in fair)
        fair = _among_older_half(fair[:old], fair[old:])
        if spec.algorithm.is_guarded:
            fair = [fair[index] for index in mixed_order(_labels_in_runs(spec, fair))]
        fair = _among_older_half(surplus, fair) if with_surplus else fair
        is_same = len(fair) == len(self.examples) and all(map(is_, fair, self.examples))
        return self.examples if is_same else fair

    def _divided(self, spec: Spec) -> tuple[list[Kept], list[Kept]]:
        """The surplus, and the others."""
        label_of = Merges(spec).label
        true, kept = Counter[int](), Counter(label_of(own.label) for own in self.examples)
        for label, count in enumerate(self._label_counts):
            true[label_of(label)] += count
        commonest, most = true.most_common(1)[0]
        excess = {own: n - true[own] * kept[commonest] / max(most, 1) for own, n in kept.items()}
        surplus, others = [], []
        for example in self.examples:
            label = label_of(example.label)
            if example.stored.position <= self._missing_until and excess[label] >= 1:
                excess[label] -= 1
                surplus.append(example)
            else:
                others.append(example)
        return surplus, others


def _among_older_half(old: list[Kept], others: list[Kept]) -> list[Kept]:
    if not old:
        return others
    both, middle = old + others, len(old) + len(others) // 2
    order = interleaved(range(len(old)), range(len(old), middle))
    return [both[index] for index in order] + both[middle:]


def _labels_in_runs(spec: Spec, examples: list[Kept]) -> list[int | None]:
    """Those that the model looked at for sorted runs, and None for the others."""
    merges, arrivals, labels = Merges(spec), ArrivalTracker(), list[int | None]()
    for kept in examples:
        event = merges.example(kept.as_event(_NO_ROW))
        delivery = Delivery.EARLY if event.is_held else arrivals.next(event, len(spec.classes))
        counts = has_its_place(event, delivery) and not kept.has(WAS_FROZEN)
        labels.append(event.label if counts else None)
    return labels
