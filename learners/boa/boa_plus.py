"""BOA+ (Gaillard and Wintenberger 2018), for strongly convex losses in any order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from learners.aggregation.mixture import Rule
from learners.base import Footprint, Trace
from learners.boa.epochs import EpochLearner
from learners.boa.exact_leader import History
from learners.boa.experts import Experts
from learners.boa.streaming_leader import StreamingLeader
from learners.boa.vectors import Vectors
from learners.kernels.arrays import Codes, Floats, Integers, State
from learners.parameters import parameter


@dataclass(kw_only=True, eq=False)
class BOAPlus(EpochLearner):
    """BOA, restarted on truncations of the best weights so far. Dense, and O(features) a round.

    >>> learner = BOAPlus(dimension=2, leader="exact", rates="grid")  # the poster's form
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 50, [+1, -1] * 50)
    >>> learner.predict_one({"cheap": 1}), learner.predict_one({"lunch": 1})
    (1, -1)
    """

    lambda_: float = parameter(
        0.001, "The ℓ2 regularisation λ, which makes the loss strongly convex.", minimum=0
    )
    leader: Literal["streaming", "exact"] = parameter(
        "streaming", "The best weights so far: AdaGrad's estimate, or solved from the stored rows."
    )
    max_history: int = parameter(
        1_000_000,
        "The most values and labels that the exact leader stores. Then it turns to streaming.",
        minimum=1,
        maximum=10_000_000,
    )
    rates: Literal["self_tuned", "grid"] = parameter(
        "self_tuned", "BOA's learning rates: one for each point, or the poster's grid."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._streaming = StreamingLeader.start()
        self._history = History() if self.leader == "exact" else None

    @classmethod
    def compile(cls) -> None:
        cls(leader="exact")._exercise()

    def footprint(self) -> Footprint:
        history_bytes = self._history.nbytes if self._history else 0
        return super().footprint().plus(self._streaming.nbytes + history_bytes)

    def state(self) -> State:
        history = self._history.state() if self._history else None
        return super().state() | {"streaming": self._streaming.state(), "history": history}

    def restore(self, state: State) -> None:
        super().restore(state)
        size = len(self._coordinates)
        self._streaming = StreamingLeader.restored(state["streaming"], size)
        self._history = History.restored(state["history"], size) if state["history"] else None

    def _new_experts(self) -> Experts:
        rule, reach = Rule[self.rates.upper()], 2 * self.radius
        return self._corners_and_points(rule, reach=reach, steepest=1 + reach * self.lambda_)

    def _run_in_epoch(self, xs: Vectors, sizes: Integers, labels: Codes, trace: Trace) -> None:
        self._play(xs, sizes, labels, trace, ridge=self.lambda_)
        self._streaming = self._streaming.after(xs, sizes, labels, self.lambda_)
        if self._history and self._history.has_room_for(xs, self.max_history):
            self._history.record(xs, labels)
        else:
            self._history = None

    def _next_points(self) -> Iterable[Floats]:
        leader = self._streaming.close_epoch(2 ** (self._epoch - 1), self.radius)
        if self._history:
            leader = self._history.leader(len(leader), self.lambda_, self.radius)
        return self._truncations(leader)

    def _keep(self, kept: Integers) -> None:
        super()._keep(kept)
        self._streaming = self._streaming.keeping(kept)
        if self._history:
            self._history = self._history.keeping(kept)
