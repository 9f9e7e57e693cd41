"""`Scaled`, the wrapper that preprocesses rows before they reach a learner."""

from typing import Self

import numpy as np

from learners.base import Footprint, Learner, Trace, learn_in_parts
from learners.kernels.arrays import Floats, State
from learners.parameters import LARGEST_COUNT, check_range
from learners.scaling.one_sided import OneSided
from learners.scaling.scaler import Scaler
from learners.sparse.rows import Rows
from learners.wrapper import Wrapper


class Scaled(Wrapper):
    """A learner that takes values of any size: amounts, timestamps, counts and flags.

    It keeps statistics of at most `max_weights` features. The weights are on the scaled values.

    >>> from learners import Auto
    >>> learner, cents = Scaled(Auto()), [1000 + 37 * i % 200 for i in range(200)]
    >>> _ = learner.learn_many([{"c": c} for c in cents], [1 if c > 1100 else -1 for c in cents])
    >>> learner.predict_many([{"c": 1020}, {"c": 1180}]).tolist()
    [-1, 1]
    """

    def __init__(self, learner: Learner, *, max_weights: int = 100_000) -> None:
        check_range("max_weights", max_weights, 1, LARGEST_COUNT, whole=True)
        self._main = learner
        self._scaler = Scaler(int(max_weights))
        self._one_sided = OneSided()

    def _prepared(self, rows: Rows) -> Rows:
        return self._scaler.scale(rows)

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        return learn_in_parts(self._learn_part, rows, labels)

    def _learn_part(self, rows: Rows, labels: Floats) -> Trace:
        scaled = self._scaler.scale_and_learn(rows, self._one_sided.observe(rows, labels))
        return self._main.learn_rows(scaled, labels)

    def fresh(self) -> Self:
        return type(self)(self._main.fresh(), max_weights=self._scaler.max_features)

    def limit_weights(self, max_weights: int) -> None:
        self._main.limit_weights(max_weights)
        self._scaler.limit_features(max_weights)

    def frequencies(self, rows: Rows) -> Floats:
        """The learner inside may count features that are derived after the scaler."""
        own = self._scaler.frequencies(rows)
        return np.where(own > 0, own, self._main.frequencies(rows))

    def forget(self, rows: Rows) -> None:
        self._main.forget(rows)
        self._scaler.forget(rows)

    def footprint(self) -> Footprint:
        main, scaler = self._main.footprint(), self._scaler.footprint()
        stored = max(main.stored_features, scaler.stored_features)
        return main.plus(scaler.nbytes)._replace(stored_features=stored)

    def state(self) -> State:
        return {
            "main": self._main.state(),
            "scaler": self._scaler.state(),
            "one_sided": self._one_sided.state(),
        }

    def restore(self, state: State) -> None:
        self._main.restore(state["main"])
        self._scaler.restore(state["scaler"])
        self._one_sided.restore(state["one_sided"])
