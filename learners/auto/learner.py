"""One round of `auto`, and the owner of its arrays.

The sparse vector holds each feature's standing and not its weight, so the cap removes the feature
that matters least: |w|·√count as it was when last seen, fading with time.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from learners import row_weights, vector
from learners.arrays import Floats, Record, State, grown, record_state, struct
from learners.auto import blends, experts, movement, succession
from learners.auto.blends import Blends
from learners.auto.experts import EXPERTS, FEATURE, STEADY, Experts, Opinions
from learners.base import Footprint, Trace, cap_parameter
from learners.jit import inline, kernel
from learners.linear import SparseLearner
from learners.memory import prefetch
from learners.rows import Rows
from learners.table import WeightTable
from learners.vector import Row, Vector
from learners.weights import Batch, row

_BASE_RATE_MEMORY = 5000  # labels
_LEAST_BASE_RATE = 1e-4
_LEAST_STANDING = 1e-100

# During a burst, when the others and the blends are led astray, the two slowest experts answer.
_WARY_MIX = np.array([0.4, 0.4, 0, 0, 0, 0, 0, 0])


class _Model(NamedTuple):
    experts: Experts
    blends: Blends
    settled_mix: Floats
    moments: Record
    totals: Record


@dataclass(kw_only=True, eq=False)
class Auto(SparseLearner):
    """Bayesian experts with different memories, blended online. It has nothing to tune.

    It expects values of about 1, as `Scaled` gives them. Its score is a log-odds.

    >>> learner = Auto()
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 50, [+1, -1] * 50)
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 10, [-1, +1] * 10)
    >>> learner.predict_one({"cheap": 1})
    -1
    """

    max_weights: int = cap_parameter(100_000)

    scores_are_log_odds = True
    reports_drift = True
    fears_bursts = True

    # The clock ticks by 1 for each label while the classes are balanced. It slows when one is
    # rare, since memories must then be longer to hold as much.
    _TOTALS = struct(
        clock=np.float64,
        positives=np.float64,
        negatives=np.float64,
        restarts=np.int64,
        usual_loss=np.float64,
        gain=np.float64,
        harm=np.float64,
        moved_at=np.float64,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._features = np.zeros(1, FEATURE)
        self._born_at = np.zeros(EXPERTS)
        self._settled_mix = np.zeros(EXPERTS)
        self._blends = Blends.start()
        self._moments = row_weights.new_moments()
        self._is_wary = False

    def set_wary(self, is_wary: bool) -> None:
        self._is_wary = is_wary

    def fresh(self) -> Self:
        learner = super().fresh()
        learner.set_wary(self._is_wary)
        return learner

    def weight_table(self) -> WeightTable:
        weights = np.empty(len(self._weights.vector.raw))
        _combine(self._experts(), self._mix(), weights)
        return self._weights.table_of(weights)

    def score_rows(self, rows: Rows) -> Floats:
        scores = np.empty(len(rows))
        _score(self._experts(), self._mix(), self._weights.find(rows), scores)
        return scores

    def footprint(self) -> Footprint:
        return super().footprint().plus(self._features.nbytes)

    def state(self) -> State:
        features = self._features[self._weights.vector.raw.nonzero()]
        return (
            super().state()
            | {"moments": record_state(self._moments)}
            | {name: features[name].flatten() for name in FEATURE.names or ()}
            | {name: array.flatten() for name, array in self._small_arrays().items()}
        )

    def restore(self, state: State) -> None:
        super().restore(state)
        self._moments = row_weights.new_moments(**state["moments"])
        self._features = np.zeros(len(self._weights.vector.raw), FEATURE)
        saved = self._features[1 : 1 + self._weights.stored]
        arrays = {name: saved[name] for name in FEATURE.names or ()} | self._small_arrays()
        for name, array in arrays.items():
            array[:] = state[name].reshape(array.shape)

    def _run(self, w: Vector, batch: Batch, labels: Floats, trace: Trace) -> None:
        if len(self._features) < len(w.raw):
            self._features = grown(self._features, len(w.raw))
        model = _Model(
            self._experts(), self._blends, self._settled_mix, self._moments, self._totals
        )
        _learn(
            w,
            model,
            batch,
            labels,
            self.max_weights,
            self._mix(),
            self._is_wary,
            Opinions.blank(),
            trace,
        )

    def _mix(self) -> Floats:
        return _WARY_MIX if self._is_wary else self._blends.mix

    def _experts(self) -> Experts:
        return Experts(self._features, self._weights.vector.raw, self._born_at)

    def _small_arrays(self) -> dict[str, Floats]:
        return {"born_at": self._born_at, "settled_mix": self._settled_mix} | {
            f"blend_{name}": array for name, array in self._blends._asdict().items()
        }


@kernel
def _learn(
    w: Vector,
    model: _Model,
    batch: Batch,
    labels: Floats,
    max_weights: int,
    answering_mix: Floats,
    is_wary: bool,
    opinions: Opinions,
    trace: Trace,
) -> None:
    panel, (_, _, _, mix), settled_mix, moments, totals = model
    for t in range(len(labels)):
        x = row(batch, t)
        label = math.copysign(row_weights.effective_weight(moments, abs(labels[t])), labels[t])
        base_rate = _count(totals, label)
        tick = 4 * base_rate * (1 - base_rate) * row_weights.mean_effective_weight(moments)

        trace.scores[t] = experts.consult(panel, answering_mix, x, totals.clock, opinions)
        experts.learn(panel, x, label, base_rate, opinions)
        _prefetch_row(w, panel, row(batch, min(t + 1, len(labels) - 1)))
        if is_wary:
            totals.moved_at = totals.clock  # and that is no drift
        trace.drift[t] = movement.watch(totals, settled_mix, mix, opinions.scores, label, tick)
        blends.learn(model.blends, opinions.scores, label, tick, opinions.scratch)
        totals.clock += tick

        _truncate(w, model, x, max_weights)
        if totals.clock >= (totals.restarts + 1) * succession.RESTART_EVERY:
            _restart_one(model)
        trace.nonzeros[t] = w.header.nonzeros


@inline
def _prefetch_row(w: Vector, panel: Experts, x: Row) -> None:
    for k in range(len(x.columns)):
        slot = x.slots[x.columns[k]]
        prefetch(panel.features, slot)
        prefetch(panel.features, slot + 1)  # where its own record ends
        prefetch(w.raw, slot)


@inline
def _count(totals: Record, label: float) -> float:
    """Returns the recent share of positives."""
    totals.positives = totals.positives * (1 - 1 / _BASE_RATE_MEMORY) + max(label, 0.0)
    totals.negatives = totals.negatives * (1 - 1 / _BASE_RATE_MEMORY) + max(-label, 0.0)
    share = (totals.positives + 1) / (totals.positives + totals.negatives + 2)
    return float(min(max(share, _LEAST_BASE_RATE), 1 - _LEAST_BASE_RATE))


@inline
def _truncate(w: Vector, model: _Model, x: Row, max_weights: int) -> None:
    vector.multiply(w, 1 - 0.5 / max_weights)
    for k in range(len(x.columns)):
        slot, standing = x.slots[x.columns[k]], 0.0
        feature = model.experts.features[slot]
        # The steady expert is never restarted, so a feature that it knows keeps a weight.
        if feature.means[STEADY] != 0:
            standing = abs(experts.mixed(feature, model.blends.mix)) * math.sqrt(feature.count)
            standing = max(standing, _LEAST_STANDING)
        vector.assign(w, slot, standing / w.header.scale)
    vector.cap(w, max_weights)


@inline
def _restart_one(model: _Model) -> None:
    (_, _, born_at), mix, totals = model.experts, model.blends.mix, model.totals
    expert = succession.most_dispensable(born_at, mix, totals.clock)
    blends.forget(model.blends, expert, model.settled_mix)
    born_at[expert] = totals.clock
    totals.restarts += 1


@kernel
def _combine(panel: Experts, mix: Floats, weights: Floats) -> None:
    for slot in range(len(weights)):
        weights[slot] = experts.weight(panel, mix, slot)


@kernel
def _score(panel: Experts, mix: Floats, batch: Batch, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = experts.dot(panel, mix, row(batch, i))
