"""Predictions that pass a watch as they would in a server, but on a clock of their own."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import cycle
from typing import NamedTuple

from app.model.records import decode_record, encode_record
from app.model.watching.sampler import Sampler
from app.model.watching.tally import Tally
from app.model.watching.watch import Watch
from app.schemas.items import PredictItem
from app.schemas.replies import Prediction, Shift
from benchmarks.in_process import InProcess, Instance

FLUSH_EVERY = 100  # predictions, of all workers together


class Report(NamedTuple):
    predictions: int  # by then
    detail: str
    shifts: list[Shift]


class Watched:
    """`pace` is the seconds from one prediction to the next. Workers take them in turns."""

    def __init__(self, host: InProcess, pace: float = 1, workers: int = 1) -> None:
        self.host, self.pace, self.predictions = host, pace, 0
        self.now = 1_700_000_000 * 10**6
        self.stored, self.reports = encode_record(Watch()), list[Report]()
        self._samplers = [Sampler() for _ in range(workers)]

    @property
    def shifts(self) -> list[Shift]:
        return decode_record(self.stored, Watch).shifts

    def predict(
        self, instances: Sequence[Instance], flush_every: int = FLUSH_EVERY
    ) -> list[Report]:
        """Return the reports that they caused."""
        before, classes = len(self.reports), self.host.model.classes
        for served, sampler in zip(self.host.predict(instances)[2], cycle(self._samplers)):
            chances = {"": max(chance or 0 for chance in served.probabilities)}
            answer = Prediction(
                "", None, classes.values[served.answer], 0, chances, served.revision
            )
            self.now, self.predictions = self.now + round(self.pace * 1e6), self.predictions + 1
            sampler.note([PredictItem(None, served.row)], [answer], lambda: self.now)
            if self.predictions % flush_every == 0:
                self.flush()
        return self.reports[before:]

    def flush(self) -> None:
        for sampler in self._samplers:
            if samples := sampler.take():
                watch = decode_record(self.stored, Watch)
                details = watch.fold(Tally(self.host.model, samples), self.now)
                self.reports += [Report(self.predictions, own, watch.shifts) for own in details]
                self.stored = encode_record(watch)

    def twin(self) -> "Watched":
        """It shares the model, so it must not be taught."""
        return deepcopy(self, {id(self.host): self.host})
