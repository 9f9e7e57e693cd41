"""Keeping about one prediction in four until the next flush, in bounded memory."""

import random
from collections.abc import Callable, Sequence

import msgspec

from app.errors import ServiceError
from app.limits import MIB
from app.schemas.classes import Class
from app.schemas.items import PredictItem
from app.schemas.replies import Prediction
from learners.sparse.rows import PackedRow

MOST_SAMPLES, MOST_BYTES = 400, 4 * MIB

# Uneven, or two kinds of traffic that take turns would be seen as one. Their mean is 4.
_GAPS = random.Random(0).sample([*range(1, 8)] * 73, 7 * 73)


class Sample(msgspec.Struct, gc=False):
    time: int  # in microseconds since 1970
    row: PackedRow
    answer: Class
    confidence: float  # the probability of the likeliest class
    revision: int


class Sampler:
    def __init__(self) -> None:
        self.nbytes = 0
        self._samples = list[Sample]()
        self._to_skip = self._turn = self._time = 0

    def __len__(self) -> int:
        return len(self._samples)

    def note(
        self,
        items: Sequence[PredictItem],
        answers: Sequence[Prediction | ServiceError],
        clock: Callable[[], int],
    ) -> None:
        index = self._to_skip
        if index < len(items):
            self._time = clock() if not self._samples else max(clock(), self._time)
        while index < len(items):
            item, answer = items[index], answers[index]
            if isinstance(answer, Prediction) and not (item.explain and _is_probe(item)):
                self._keep(item.row, answer)
            self._turn = (self._turn + 1) % len(_GAPS)
            index += _GAPS[self._turn]
        self._to_skip = index - len(items)

    def take(self) -> list[Sample]:
        samples, self._samples, self.nbytes = self._samples, [], 0
        return samples

    def _keep(self, row: PackedRow, answer: Prediction) -> None:
        self._time += 1  # so that a batch keeps its order
        confidence = max(answer.probabilities.values(), default=1.0)
        self._samples.append(
            Sample(self._time, row, answer.prediction, confidence, answer.revision)
        )
        self.nbytes += row.nbytes
        while len(self._samples) > MOST_SAMPLES or self.nbytes > MOST_BYTES:
            self._thin()

    def _thin(self) -> None:
        """Halve the older half, so that the latest samples are whole and no time is blank."""
        dropped = slice(0, (len(self._samples) + 1) // 2, 2)
        self.nbytes -= sum(sample.row.nbytes for sample in self._samples[dropped])
        del self._samples[dropped]


def _is_probe(item: PredictItem) -> bool:
    """Whether it only asks what the model makes of one field, as the commands do for a file."""
    if item.remember or item.text is not None:
        return False
    return len({name.partition("=")[0] for name in item.row.to_dict()}) <= 1
