"""The class `ManyAuto`, which owns the arrays of `auto` for many classes, and keeps to the cap."""

from dataclasses import replace
from typing import Self

import numpy as np

from learners import row_weights
from learners.aggregation.stacking import Stack
from learners.auto.learner import Auto
from learners.auto.many import experts, rounds
from learners.auto.many import pairs as blocks
from learners.auto.many.contest import MOST_CONTENDERS, Contest
from learners.auto.many.experts import Advice
from learners.auto.many.judging import CLASS
from learners.auto.many.pairs import BELIEF, FEATURE, Pairs
from learners.base import Footprint, ManyClassLearner, Terms, Trace, learn_in_parts
from learners.kernels.arrays import (
    Bytes,
    Flags,
    Floats,
    Integers,
    State,
    columns_state,
    grown,
    new_record,
    record_state,
    restored_records,
)
from learners.sparse.rows import Delivery, Rows
from learners.sparse.weight_table import WeightTable
from learners.sparse.weights import Weights

_KEPT_OF_THE_CAP = 0.9  # pruning passes over all pairs, so it makes room for many at once
_QUICK_PASS = 50_000  # pairs
_UNSEEN_FOR = 20_000.0  # rows, after which a feature's pairs matter half as much
_LARGEST = 1e9  # learning never comes near it, and products of a few still fit single precision
_SURE_AFTER = 50.0  # rows of a feature, for what is taken over from two classes


class ManyAuto(ManyClassLearner):
    """Its scores are the logs of the classes' probabilities, up to a common constant."""

    def __init__(self, classes: int, max_weights: int) -> None:
        self._max_weights, self._capped = max_weights, 0
        self._in_use = Weights()
        no_pairs = np.zeros(0, np.uint16), np.zeros(0, np.float32), np.zeros(0, BELIEF)
        self._pairs = Pairs.of(np.zeros(1, FEATURE), *no_pairs)
        self._classes = np.zeros(classes, CLASS)
        self._stack = Stack.start(rounds.FIRST_MIX, rounds.FIRST_COVARIANCE)
        self._applied_mix = rounds.FIRST_MIX.copy()
        self._moments = row_weights.new_moments()
        self._totals = new_record(rounds.TOTALS)

    @classmethod
    def of_two(cls, auto: Auto, positive: int, label_counts: Integers) -> Self:
        """Continue from two classes. Each weight goes to the class that it speaks for."""
        (names, raw, _), learner = auto.weight_table(), cls(2, auto.max_weights)
        classes = np.where(raw > 0, positive, 1 - positive).astype(np.uint16)
        features, beliefs = np.zeros(len(raw) + 1, FEATURE), np.zeros(len(raw), BELIEF)
        every = Rows(np.array([0, len(raw)]), np.arange(len(raw), dtype=np.uint32), raw, names)
        features["size"][1:], features["count"][1:] = 1, auto.frequencies(every)
        beliefs["touches"] = counts = features["count"][1:]
        beliefs["hits"] = counts * (label_counts[classes] + 1) / (label_counts.sum() + 2)
        beliefs["means"] = np.abs(raw)[:, None] / sum(rounds.FIRST_MIX[: experts.NAIVE].tolist())
        beliefs["variances"] = experts.PRIOR_VARIANCE[:2] / (1 + counts[:, None] / _SURE_AFTER)
        learner._pairs = Pairs.of(features, classes, np.abs(raw).astype(np.float32), beliefs)
        learner._in_use = _all_in_use(names.text, len(raw))
        learner._classes["labels"] = learner._classes["recent"] = label_counts
        learner._totals["rows"] = learner._totals["recent"] = label_counts.sum()
        learner._totals["seen_classes"] = np.count_nonzero(label_counts)
        return learner

    @classmethod
    def compile(cls) -> None:
        learner, rows = cls(3, 1), Rows.from_dicts([{"a": 1, "b": 1}])
        learner.learn_rows(rows, np.array([[1.0, -1, -1]]))
        learner.score_rows(rows)
        learner.terms(rows, 0)

    def with_classes(self, classes: int, blanks: Rows) -> Self:
        self._classes = grown(self._classes, classes)
        return self

    @property
    def nonzero_weights(self) -> int:
        return int(self._pairs.header["size"])

    @property
    def has_long_rounds(self) -> bool:
        return self.nonzero_weights > _QUICK_PASS

    def weight_table_of(self, index: int) -> WeightTable:
        slots, places = self._pairs.places()
        is_own, by_slot = self._pairs.classes[places] == index, np.zeros(len(self._pairs.features))
        by_slot[slots[is_own]] = self._pairs.weights[places[is_own]]
        return self._in_use.table_of(by_slot)

    def score_rows(self, rows: Rows) -> Floats:
        scores = np.zeros((len(rows), len(self._classes)))
        rounds.score(self._pairs, self._in_use.find(rows), scores)
        return scores

    def terms(self, row: Rows, answer: int) -> Terms:
        terms = np.zeros(len(row.values))
        rounds.terms(self._pairs, self._in_use.find(row), answer, terms)
        return Terms(row.names, row.columns, terms)

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        return learn_in_parts(self._learn_part, rows, labels)

    def learn_early(self, rows: Rows, labels: Floats) -> None:
        early = np.full(len(rows), Delivery.EARLY, np.int8)
        self.learn_rows(replace(rows, deliveries=early), labels)

    def frequencies(self, rows: Rows) -> Floats:
        counts = self._pairs.features["count"][self._in_use.find(rows).slots[rows.columns]]
        return counts.astype(float)

    def fresh(self) -> Self:
        return type(self)(len(self._classes), self._max_weights)

    def limit_weights(self, max_weights: int) -> None:
        is_lower, self._max_weights = max_weights < self._max_weights, max_weights
        if is_lower and self.nonzero_weights > max_weights:
            self._prune(max_weights)
            self._release()
            self.restore(self.state())  # in smaller arrays

    def forget(self, rows: Rows) -> None:
        self._drop(np.isin(self._pairs.places()[0], self._in_use.find(rows).slots))
        self._release()

    def footprint(self) -> Footprint:
        nbytes = self._in_use.nbytes + self._pairs.nbytes + self._classes.nbytes
        return Footprint(self._in_use.stored, self._capped, nbytes)

    def state(self) -> State:
        pairs, places = self._pairs, self._pairs.places()[1]
        features = pairs.features[self._in_use.vector.raw.nonzero()]
        return record_state(self._totals) | {
            "names": self._in_use.table().names.text,
            "features": {name: features[name].copy() for name in ("size", "count", "seen_at")},
            "pair_classes": pairs.classes[places],
            "pair_weights": pairs.weights[places],
            "beliefs": columns_state(pairs.beliefs[places]),
            "classes": columns_state(self._classes),
            "stack": self._stack.state(),
            "applied_mix": self._applied_mix.copy(),
            "moments": record_state(self._moments),
            "capped": self._capped,
        }

    def restore(self, state: State) -> None:
        features = np.zeros(len(state["features"]["size"]) + 1, FEATURE)
        for name in ("size", "count", "seen_at"):
            features[name][1:] = state["features"][name]
        self._in_use = _all_in_use(state["names"], len(features) - 1)
        self._pairs = Pairs.of(
            features,
            state["pair_classes"].astype(np.uint16),
            state["pair_weights"].astype(np.float32),
            restored_records(BELIEF, state["beliefs"]),
        )
        self._classes[:] = restored_records(CLASS, state["classes"])
        self._stack.restore(state["stack"])
        self._applied_mix[:], self._capped = state["applied_mix"], state["capped"]
        self._moments = row_weights.new_moments(**state["moments"])
        for name in rounds.TOTALS.names or ():
            self._totals[name] = state[name]
        self._check()

    def _check(self) -> None:
        """The kernels index with a restored state, and check no bounds."""
        features, classes, weights, beliefs, _ = self._pairs
        is_sound = (features["size"][1:] > 0).all() and (classes < len(self._classes)).all()
        factors = weights, beliefs["means"], beliefs["variances"], self._applied_mix
        if not (
            is_sound
            and all((np.abs(own) < _LARGEST).all() for own in (*factors, self._stack.coefficients))
            and features["size"].sum() == len(classes) == len(weights) == len(beliefs)
            and np.diff(np.sort((self._pairs.places()[0] << 16) + classes)).all()
            and (beliefs["variances"] > 0).all()
            and all(
                (own >= 0).all() for own in (beliefs["hits"], beliefs["touches"], features["count"])
            )
            and self._totals["run_class"] < len(self._classes)
        ):
            raise ValueError("the weights of the classes are out of range")

    def _learn_part(self, rows: Rows, labels: Floats) -> Trace:
        batch, done = self._in_use.admit(rows), 0
        if len(self._pairs.features) < (slots := len(self._in_use.vector.raw)):
            self._pairs = self._pairs._replace(features=grown(self._pairs.features, slots))
        trace = Trace.blank(len(rows))._replace(scores=np.zeros(labels.shape))
        examples = rounds.Examples(batch, labels, rows.all_deliveries())
        contest = Contest.blank(len(self._classes), int(np.diff(rows.indptr).max(initial=0)))
        while done < len(rows):
            small = self._classes, self._stack, self._applied_mix, self._moments, self._totals
            model = rounds.Model(self._pairs, self._in_use.vector, *small, contest, Advice.blank())
            done = rounds.learn(model, examples, done, self._max_weights, trace)
            if self.nonzero_weights > self._max_weights:
                self._prune(max(round(_KEPT_OF_THE_CAP * self._max_weights), 1))
                trace.nonzeros[done - 1] = self.nonzero_weights
            elif done < len(rows):
                waiting = batch.slots[rows.between(done, done + 1).columns]
                self._pairs = self._pairs.packed(waiting, MOST_CONTENDERS)
        self._release()
        return trace

    def _prune(self, kept: int) -> None:
        """Keep the pairs with the largest |weight|·√count. Names settle a tie."""
        features, standings = self._pairs.features, np.empty(self.nonzero_weights, np.float32)
        unseen = (self._totals["rows"] - features["seen_at"]) / _UNSEEN_FOR
        by_slot = np.sqrt(features["count"], dtype=np.float64) / (1 + unseen)
        blocks.magnitudes(self._pairs, by_slot, standings)
        excess = len(standings) - kept
        last = np.partition(standings, excess - 1)[excess - 1]
        is_dropped, (tied,) = standings < last, (standings == last).nonzero()
        slots = np.searchsorted(features["size"].cumsum(), tied, "right").astype(np.uint32)
        by_name = WeightTable(self._in_use.vector.names.names(slots), np.ones(len(tied)), 1.0)
        is_dropped[tied[by_name.ranked()[::-1]][: excess - is_dropped.sum()]] = True
        self._drop(is_dropped)
        self._capped += excess

    def _drop(self, is_dropped: Flags) -> None:
        blocks.remove(self._pairs, is_dropped)
        is_empty = (self._pairs.features["size"] == 0) & (self._in_use.vector.raw != 0)
        self._in_use.clear(is_empty.nonzero()[0].astype(np.uint32))

    def _release(self) -> None:
        """Give up the slots of the features without a pair."""
        self._in_use.settle(self._in_use.nonzeros)


def _all_in_use(names: Bytes, count: int) -> Weights:
    return Weights.restored({"names": names, "raw": np.ones(count), "scale": 1.0, "capped": 0})
