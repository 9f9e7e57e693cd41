"""BOA on a discretised ℓ1 ball: the poster's warm-up. The grid and its prior are our choice."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from learners.aggregation.mixture import LONGEST_HORIZON, Rule
from learners.boa.base import DIMENSION_DOC
from learners.boa.boa import HORIZON_DOC
from learners.boa.experts import Experts
from learners.boa.mixing import MixingLearner
from learners.boa.vectors import Vectors
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Floats, Integers
from learners.parameters import parameter

MOST_POINTS = 200_000


@dataclass(kw_only=True, eq=False)
class BOAGrid(MixingLearner):
    """BOA on a grid that fills the ℓ1 ball and favours sparse points. It suits very few features.

    >>> BOAGrid(dimension=10)
    Traceback (most recent call last):
    ValueError: the grid would have 8,097,453 points, and the most is 200,000; lower dimension or m
    """

    dimension: int = parameter(3, DIMENSION_DOC, minimum=1, maximum=20)
    m: int = parameter(10, "The grid's spacing is U/m.", minimum=1, maximum=MOST_POINTS)
    horizon: int = parameter(LONGEST_HORIZON, HORIZON_DOC, minimum=1, maximum=LONGEST_HORIZON)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (size := sum(_counts(self.dimension, self.m))) > MOST_POINTS:
            raise ValueError(
                f"the grid would have {size:,} points, and the most is {MOST_POINTS:,}; "
                "lower dimension or m"
            )

    def _new_experts(self) -> Experts:
        steps, log_prior = _grid(self.dimension, self.m)
        return Experts.start(
            Rule.GRID,
            bound=2 * self.radius,
            horizon=self.horizon,
            dimension=self.dimension,
            reach=self.radius,
            corner_share=0,  # they are on the grid
            points=steps._replace(values=self.radius * steps.values / self.m),
            log_point_prior=log_prior,
        )

    def _points_after(self, kept: Integers) -> Integers:
        # A coordinate that was never seen has made no difference to a point's record.
        lattice = _lattice(self.dimension, self.m)
        sources = np.zeros_like(lattice)
        sources[:, kept] = lattice[:, : len(kept)]
        index = {point.tobytes(): i for i, point in enumerate(lattice)}
        return np.array([index[source.tobytes()] for source in sources])


def _counts(d: int, m: int) -> list[int]:
    """How many points have 0, 1, 2 and so on non-zeros."""
    return [2**s * math.comb(d, s) * math.comb(m, s) for s in range(min(d, m) + 1)]


@functools.lru_cache(maxsize=2)  # every warning of a detector starts a learner
def _grid(d: int, m: int) -> tuple[Vectors, Floats]:
    """The lattice, and the log of a prior that gives each number of non-zeros an equal share."""
    steps, counts = Vectors.from_dense(_lattice(d, m).astype(np.float64)), _counts(d, m)
    log_priors = np.array([-log(float(len(counts) * count)) for count in counts])
    return steps, log_priors[np.diff(steps.indptr)]


def _lattice(d: int, m: int) -> Integers:
    """The integer vectors k with ‖k‖₁ ≤ m."""
    points = np.zeros((1, 0), np.int64)
    for _ in range(d):
        slack = m - np.abs(points).sum(axis=1)
        parents = np.repeat(np.arange(len(points)), 2 * slack + 1)
        centres = np.cumsum(2 * slack + 1) - slack - 1
        points = np.column_stack([points[parents], np.arange(len(parents)) - centres[parents]])
    return points
