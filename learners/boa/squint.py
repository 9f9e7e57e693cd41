"""Squint (Koolen and van Erven 2015) on the corners of the ℓ1 ball."""

from dataclasses import dataclass

import numpy as np

from learners.aggregation.mixture import LONGEST_HORIZON, Rule
from learners.boa.experts import Experts
from learners.boa.mixing import MixingLearner
from learners.boa.vectors import Vectors


@dataclass(kw_only=True, eq=False)
class Squint(MixingLearner):
    """Squint on the corners of the ℓ1 ball. Its weights are dense, and a round is O(features).

    >>> learner = Squint(dimension=2)
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 50, [+1, -1] * 50)
    >>> learner.predict_one({"cheap": 1}), learner.predict_one({"lunch": 1})
    (1, -1)
    """

    def _new_experts(self) -> Experts:
        return Experts.start(
            Rule.INTEGRAL,
            bound=2 * self.radius,
            horizon=LONGEST_HORIZON,
            dimension=self.dimension,
            reach=self.radius,
            corner_share=1,
            points=Vectors.empty(),
            log_point_prior=np.zeros(0),
        )
