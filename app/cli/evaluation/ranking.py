"""The specs from best to worst, and the one to use."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from app.cli.evaluation import noise
from app.cli.evaluation.comparison import Comparison, Result
from app.cli.evaluation.specs import is_default


class Place(NamedTuple):
    rank: int  # shared by specs with the same figure
    number: int  # of the spec, in the order tried
    result: Result
    figure: float
    behind: float  # the winner
    noise: float | None  # None for the winner itself, and if the rows are too few

    @property
    def is_beyond_noise(self) -> bool | None:
        return None if self.noise is None else self.behind > self.noise


@dataclass
class Ranking:
    places: list[Place]

    @property
    def winner(self) -> Place:
        return self.places[0]

    @property
    def default(self) -> Place | None:
        return next((own for own in self.places if is_default(own.result.spec)), None)

    @property
    def close(self) -> list[Place]:
        """Those that the winner may lead only by chance."""
        return [own for own in self.places[1:] if not own.is_beyond_noise]

    @property
    def is_beyond_noise(self) -> bool | None:
        """Whether the winner's lead over every other spec is. None if the rows are too few."""
        return None if self.places[1].noise is None else not self.close

    @property
    def recommended(self) -> Place:
        default = self.default
        return default if default and not default.is_beyond_noise else self.winner


def rank(comparison: Comparison) -> Ranking | None:
    """None with only one spec, or if the labels cannot support some spec's figure."""
    results = comparison.results
    if len(results) < 2 or any(run.estimate is None for own in results for run in own.runs):
        return None
    estimates = [[run.estimate for run in own.runs if run.estimate] for own in results]
    figures = [fmean(run.value for run in own) for own in estimates]
    best, *_ = order = sorted(
        range(len(results)), key=lambda at: (-figures[at], not is_default(results[at].spec))
    )

    def place(at: int) -> Place:
        ahead = sum(other > figures[at] for other in figures)
        margin = None
        if at != best:
            margin = noise.margin(comparison.criterion, estimates[best], estimates[at])
        behind = figures[best] - figures[at]
        return Place(ahead + 1, at + 1, results[at], figures[at], behind, margin)

    return Ranking(list(map(place, order)))
