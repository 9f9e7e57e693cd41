"""Marking predictions for review: the flagged, the unsure, and a random sample."""

import random
from collections.abc import Sequence
from typing import NamedTuple, cast

import msgspec
import numpy as np

from app.model import budget
from app.model.budget import Budget
from app.model.model import Model
from app.model.records import Review, Served
from app.model.scoring.scores import confidence_of
from app.schemas.replies import DecisionStats
from app.schemas.spec import Spec
from learners.kernels.arrays import Floats

_KEPT = 5000  # predictions
_LATEST = 200  # of them, which show how many are being marked now
_RANKED_AGAIN_AFTER = 0.02  # of them
_CHANCE_BYTES = 8

_FLAGGED, _UNSURE = 1, 2


class Settings(NamedTuple):
    review_budget: float | None = None
    target_precision: float | None = None
    positive: int | None = None  # the class that a budget ranks by, which an import may change


def settings_of(spec: Spec) -> Settings:
    positive = spec.positive_index() if spec.review_budget else None
    return Settings(spec.review_budget, spec.target_precision, positive)


class RecentMarks(msgspec.Struct):
    """Of the latest predictions, the oldest first."""

    settings: Settings = Settings()  # under which they were marked
    marks: bytes = b""  # a byte of flags for each
    chances: bytes = b""  # under a budget, the positive class's probabilities, as doubles

    def extend(self, later: "RecentMarks") -> None:
        """Marks under other settings no longer count, but probabilities of the same class do."""
        marks = self.marks if self.settings == later.settings else b""
        chances = self.chances if self.settings.positive == later.settings.positive else b""
        self.settings, self.marks = later.settings, (marks + later.marks)[-_KEPT:]
        self.chances = (chances + later.chances)[-_KEPT * _CHANCE_BYTES :]

    def ranked(self, more: Sequence[float] = ()) -> Floats:
        return -np.sort(-np.append(np.frombuffer(self.chances, "<f8"), more))

    def add_to(self, stats: DecisionStats) -> None:
        if self.settings[:2] != (stats.review_budget, stats.target_precision) or not self.marks:
            return
        if stats.review_budget and self.chances:
            stats.probability_threshold = budget.threshold(self.ranked(), stats.review_budget)
            stats.flagged_share = _share(self.marks, _FLAGGED)
        if stats.target_precision:
            stats.sure_share = 1 - _share(self.marks, _UNSURE)


class Marker:
    """One worker's, for one model under the same settings.

    All workers rank against the same recent traffic. Each keeps its own flags to the budget, since
    they would overshoot if all paid off a common debt.
    """

    def __init__(self, spec: Spec) -> None:
        self.settings = settings_of(spec)
        self._budget = Budget(spec.review_budget) if spec.review_budget else None
        self.unshared = RecentMarks(self.settings)
        self.start_from(RecentMarks(self.settings))

    def start_from(self, shared: RecentMarks) -> None:
        """Take what all workers have seen, which lacks only the `unshared`."""
        shared.extend(self.unshared)
        self._recent, self._ranked, self._unranked = shared, np.zeros(0), 0

    def mark(self, model: Model, served: Sequence[Served], *, may_sample: bool) -> None:
        """Set their `review`. Nothing counts until `note`, since they may be made again."""
        spec, least, sample_share = model.spec, None, 0.0
        if spec.target_precision:
            least = model.scoreboard.sureness.threshold(spec.target_precision)
            sample_share = spec.review_sample
        reviews = [
            Review(
                is_flagged,
                (least is None or confidence_of(own) < least) if spec.target_precision else None,
                may_sample and random.random() < sample_share,
                sample_share,
            )
            for own, is_flagged in zip(served, self._flags(served), strict=True)
        ]
        latest = self._recent.marks[-_LATEST:] + bytes(map(_flags_of, reviews))
        marked = _share(latest[-max(_LATEST, len(served)) :], _FLAGGED | _UNSURE)
        # Of those that can get a label by id, since the others are never sampled.
        wanted_share = marked + (1 - marked) * sample_share
        for own, review in zip(served, reviews, strict=True):
            own.review, review.wanted_share = review, wanted_share

    def note(self, served: Sequence[Served]) -> None:
        """Count predictions that were marked and given out."""
        reviews = [cast(Review, own.review) for own in served]
        later = RecentMarks(self.settings, bytes(map(_flags_of, reviews)))
        if self._budget:
            self._budget.spend([bool(review.flagged) for review in reviews])
            later.chances = np.array(self._chances(served), "<f8").tobytes()
        self._recent.extend(later)
        self.unshared.extend(later)
        self._unranked += len(served)

    def _flags(self, served: Sequence[Served]) -> Sequence[bool | None]:
        if not (self._budget and served):
            return [None] * len(served)
        chances, ranked = self._chances(served), self._ranked
        if self._unranked + len(served) > _RANKED_AGAIN_AFTER * len(ranked):
            self._ranked, self._unranked = (ranked := self._recent.ranked(chances)), 0
        return self._budget.flags(chances, ranked)

    def _chances(self, served: Sequence[Served]) -> list[float]:
        positive = cast(int, self.settings.positive)
        return [own.probabilities[positive] or 0.0 for own in served]


def _share(marks: bytes, flag: int) -> float:
    return int(np.count_nonzero(np.frombuffer(marks, np.uint8) & flag)) / len(marks)


def _flags_of(review: Review) -> int:
    return _FLAGGED * bool(review.flagged) | _UNSURE * bool(review.unsure)
