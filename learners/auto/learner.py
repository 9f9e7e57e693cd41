"""The class `Auto`, which owns the default learner's arrays and passes them to its kernels."""

from dataclasses import dataclass, replace

import numpy as np

from learners import row_weights
from learners.auto import answers, rounds, runs
from learners.auto.blends import Blends
from learners.auto.experts import EXPERTS, FEATURE, Experts, Opinions
from learners.base import Footprint, Terms, Trace, cap_parameter
from learners.kernels.arrays import Floats, State, columns_state, grown, record_state
from learners.linear.base import SparseLearner
from learners.sparse.rows import Delivery, Rows
from learners.sparse.weight_table import WeightTable
from learners.sparse.weights import Batch


@dataclass(kw_only=True, eq=False)
class Auto(SparseLearner):
    """The default learner: a blend of Bayesian linear models that needs no tuning.

    It expects feature values of about 1, such as `Scaled` produces. Its score is a log-odds.

    >>> learner = Auto()
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 50, [+1, -1] * 50)
    >>> _ = learner.learn_many([{"cheap": 1}, {"lunch": 1}] * 10, [-1, +1] * 10)
    >>> learner.predict_one({"cheap": 1})
    -1
    """

    max_weights: int = cap_parameter(100_000)

    scores_are_log_odds = True
    reports_drift = True
    is_guarded = True

    _TOTALS = rounds.TOTALS

    def __post_init__(self) -> None:
        super().__post_init__()
        self._features = np.zeros(1, FEATURE)
        self._born_at = np.zeros(EXPERTS)
        self._settled_mix = np.zeros(EXPERTS)
        self._blends = Blends.start()
        self._moments = row_weights.new_moments()
        self._habits = runs.first_habits()

    def weight_table(self) -> WeightTable:
        weights = np.empty(len(self._weights.vector.raw))
        answers.weights_in_use(self._experts(), self._blends.mix, self._totals, weights)
        return self._weights.table_of(weights)

    def score_rows(self, rows: Rows) -> Floats:
        scores, batch = np.empty(len(rows)), self._weights.find(rows)
        panel, mix = self._experts(), self._blends.mix
        answers.score(panel, mix, self._totals, answers.Instances.of(rows, batch), scores)
        return scores

    def terms(self, row: Rows, answer: int) -> Terms:
        terms, batch = np.empty(len(row.values)), self._weights.find(row.entry_by_entry())
        answers.dot_all(self._experts(), self._blends.mix, self._totals, batch, terms)
        return Terms(row.names, row.columns, terms)

    def frequencies(self, rows: Rows) -> Floats:
        return self._features["count"][self._weights.find(rows).slots[rows.columns]].astype(float)

    def learn_early(self, rows: Rows, labels: Floats) -> None:
        early = np.full(len(rows), Delivery.EARLY, np.int8)
        self.learn_rows(replace(rows, deliveries=early), labels)

    def footprint(self) -> Footprint:
        return super().footprint().plus(self._features.nbytes)

    def state(self) -> State:
        features = self._features[self._weights.vector.raw.nonzero()]
        return (
            super().state()
            | {"moments": record_state(self._moments)}
            | columns_state(features)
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
        runs.check(self._totals, self._habits)

    def _run_rows(self, rows: Rows, batch: Batch, labels: Floats, trace: Trace) -> None:
        w = self._weights.vector
        if len(self._features) < len(w.raw):
            self._features = grown(self._features, len(w.raw))
        small = self._settled_mix, self._habits, self._moments, self._totals
        model = rounds.Model(self._experts(), self._blends, *small)
        examples = rounds.Examples(answers.Instances.of(rows, batch), labels, rows.all_deliveries())
        rounds.learn(w, model, examples, self.max_weights, Opinions.blank(rows), trace)

    def _experts(self) -> Experts:
        return Experts(self._features, self._weights.vector.raw, self._born_at)

    def _small_arrays(self) -> dict[str, Floats]:
        blends = {f"blend_{name}": array for name, array in self._blends._asdict().items()}
        return blends | {
            "born_at": self._born_at,
            "settled_mix": self._settled_mix,
            "habits": self._habits.view(np.float64),
        }

    def _exercise(self) -> None:
        self.terms(Rows.from_dicts([{"a": 1}]), 1)
        super()._exercise()
