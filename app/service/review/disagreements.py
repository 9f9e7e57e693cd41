"""Finding the kept examples that the model most disagrees with, whose labels may be wrong."""

import heapq
import time
from functools import partial
from itertools import count
from typing import NamedTuple

from app.model.kept import Kept
from app.model.model import Model
from app.model.records import Served
from app.schemas.names import check_name
from app.schemas.replies import moment
from app.schemas.review import Disagreement, Disagreements
from app.service.examples import status_of
from app.service.rebuilding.reading import PAGE_BYTES, readable
from app.service.review.rows import rows_of
from app.service.review.showing import features_of, likely_classes, with_model
from app.store.protocol import NO_LIMIT
from app.worker.worker import Worker
from learners.sparse.rows import PackedRow, Rows

# The model's traffic waits for one step at most, of a few milliseconds.
_SCORED_AT_ONCE, _EXPLAINED_AT_ONCE = 50, 10

# These limit a search among long mails, or with an encoder. A busy machine still gets somewhere.
_SECONDS, _FEWEST_STEPS = 2.0, 10


class _Suspect(NamedTuple):
    example: Kept
    served: Served  # as the model would answer now
    label_probability: float

    @property
    def doubt(self) -> tuple[float, int]:
        """The less likely its label the greater, and of equals the newer."""
        return -self.label_probability, self.example.stored.position


async def found(
    worker: Worker, name: str, before: int | None, examine: int, limit: int
) -> Disagreements:
    """Among the latest examples before a revision."""
    style, lineage, incarnation = await worker.read(
        check_name(name),
        lambda model: (model.spec.style, model.lineage.copy(), model.cursor.incarnation),
        quick=True,
    )
    ask = partial(with_model, worker, name, incarnation)
    worst, examined, differing = list[_Suspect](), 0, 0
    following: int | None = before or NO_LIMIT
    deadline = time.monotonic() + _SECONDS
    for step in count():
        is_late = step >= _FEWEST_STEPS and time.monotonic() > deadline
        if is_late or not following or examined == examine:
            break
        most = min(_SCORED_AT_ONCE, examine - examined)
        page = await worker.store.archive.latest(name, following, most, PAGE_BYTES)
        following = None if page.is_last else page.examples[-1].position
        known = (own.as_known_to(lineage) for own in readable(name, page.examples))
        examples = [own for own in known if status_of(own, lineage) != "rolled_back"]
        nbytes = sum(own.nbytes for own in page.examples)
        rows = await rows_of([own.sent for own in examples], style, nbytes)
        if pairs := [(own, row) for own, row in zip(examples, rows, strict=True) if row]:
            suspects = await ask([row for _, row in pairs], partial(_suspects, pairs))
            worst = heapq.nlargest(limit, worst + suspects, key=lambda own: own.doubt)
            examined, differing = examined + len(pairs), differing + len(suspects)

    items = list[Disagreement]()
    for start in range(0, len(worst), _EXPLAINED_AT_ONCE):
        some = worst[start : start + _EXPLAINED_AT_ONCE]
        items += await ask([own.served.row for own in some], partial(_items, some))
    return Disagreements(name, incarnation, examined, differing, items, following)


def _suspects(pairs: list[tuple[Kept, PackedRow]], model: Model) -> list[_Suspect]:
    """A retired class is never the answer, which says nothing against its labels."""
    verdicts = model.classifier.decide(Rows.from_packed([row for _, row in pairs]))
    differing = [
        (example, label, Served(row, own.answer, own.score, own.probabilities, 0))
        for (example, row), own in zip(pairs, verdicts, strict=True)
        if (label := model.merges.label(example.label)) != own.answer
        and own.probabilities[label] is not None
    ]
    if not differing:
        return []
    # A verdict has only the likeliest classes' own probabilities.
    chances = model.classifier.probabilities(Rows.from_packed([s.row for *_, s in differing]))
    return [
        _Suspect(example, served, float(by_class[label]))
        for (example, label, served), by_class in zip(differing, chances, strict=True)
    ]


def _items(suspects: list[_Suspect], model: Model) -> list[Disagreement]:
    return [
        Disagreement(
            id=example.id,
            revision=example.stored.position,
            time=moment(example.stored.time),
            status=status_of(example, model.lineage),
            text=example.sent.text,
            features=features_of(example.sent),
            label=model.classes.values[model.merges.label(example.label)],
            weight=example.weight,
            label_probability=chance,
            prediction=model.classes.values[served.answer],
            best_classes=likely_classes(model, served),
            explanation=model.explain(served),
        )
        for example, served, chance in suspects
    ]
