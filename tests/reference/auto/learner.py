import math

import numpy as np

from tests.reference.auto import slow
from tests.reference.auto.arithmetic import clip
from tests.reference.auto.change import Reversal, Takeover
from tests.reference.auto.fast import STEADY, Blends, Feature, teach_experts
from tests.reference.auto.one_class import OneClass
from tests.reference.auto.runs import Runs
from tests.reference.auto.trust import RowWeights, Trust
from tests.reference.linear import largest_first

WARY_MIX = np.array([0.4, 0.4, 0, 0, 0, 0, 0, 0])


class Auto:
    """A delivery is the name of one, in lower case. An intercept is a row's last entry."""

    def __init__(self, max_weights=None):
        self.max_weights, self.features = max_weights or 100_000, {}
        self.blends, self.row_weights, self.one_class = Blends(), RowWeights(), OneClass()
        self.runs, self.trust = Runs(), Trust()
        self.takeover, self.reversal = Takeover(), Reversal()
        self.mass, self.rows, self.reversals = {-1: 0, 1: 0}, 0, 0

    @property
    def is_wary(self):
        return self.runs.is_burst or self.trust.are_complaints

    @property
    def is_fast(self):
        return self.takeover.is_fast_ahead and not self.is_wary

    @property
    def w(self):
        mix, is_fast = self.blends.mix, self.is_fast
        return {j: mix @ f.means if is_fast else f.slow for j, f in self.features.items()}

    @property
    def stored(self):
        return len(self.features)

    def entries(self, x):
        return [(self.features.get(j) or Feature(), value) for j, value in x.items()]

    def score(self, x, has_intercept=False, has_numbers=False):
        if self.one_class.only:
            return self.one_class.score(self.entries(x)[: len(x) - has_intercept], has_numbers)
        w = self.w
        return sum(w.get(j, 0) * value for j, value in x.items())

    def limit_weights(self, max_weights):
        standings = {j: feature.standing for j, feature in self.features.items()}
        kept = [j for j in largest_first(standings)[:max_weights] if standings[j]]
        self.max_weights, self.features = max_weights, {j: self.features[j] for j in kept}

    def learn(self, x, y, weight=1, delivery="prompt", has_intercept=False, has_numbers=False):
        """Returns the label's weight for a calibrator, unless it is early."""
        answer, entries = self.score(x, has_intercept, has_numbers), self.entries(x)
        new = x.keys() - self.features.keys()
        for j, (feature, _) in zip(x, entries, strict=True):
            self.features[j] = feature
            feature.catch_up(self.blends.clock)
        fitness = self.trust.composure if min(self.one_class.labels.values()) >= 10 else 0
        self.one_class.observe(entries[: len(x) - has_intercept], y)
        if delivery == "early":
            slow.nudge(entries, y, 1, self.scores(entries)[1], self.rows, has_intercept)
            evidence = None
        else:
            evidence = fitness * self.teach(entries, y, weight, delivery, answer, has_intercept)
        if y * answer >= 5.5 and delivery != "early" and not self.takeover.is_changing:
            self.features = {j: own for j, own in self.features.items() if j not in new}
        self.renew_standings(entries)
        self.blends.restart_if_due(self.features.values())
        return evidence

    def scores(self, entries):
        """Those of the fast and of the slow weights."""
        mix = self.blends.mix
        return sum(mix @ f.means * v for f, v in entries), sum(f.slow * v for f, v in entries)

    def teach(self, entries, y, weight, delivery, answer, has_intercept):
        fast_score, slow_score = self.scores(entries)
        weight = self.row_weights.bounded(weight, y, self.one_class.labels[y], self.rows)
        c = min(self.row_weights.effective(weight), 2)
        as_sample, as_truth, in_all = self.judge(y, c, delivery, answer)
        assured = 0 if self.trust.are_complaints else min(c, 1)
        fair_c = assured + (c - assured) * in_all

        base_rate = self.count(y, fair_c)
        expert_scores = teach_experts(entries, y, fair_c, base_rate, as_truth)
        tick = 4 * base_rate * (1 - base_rate) * self.row_weights.mean
        if not self.is_wary:
            may_begin = self.trust.are_fair and not self.runs.excess
            composure = self.trust.composure
            self.takeover.observe(fast_score, slow_score, y, fair_c, tick, composure, may_begin)
        if not self.trust.are_complaints:
            self.blends.learn(expert_scores, y, fair_c, tick)

        self.follow(entries, in_all)
        size = 0.4 * min(c, 1) * (1 - as_sample)
        slow.nudge(entries, y, size, slow_score, self.rows, has_intercept)
        if delivery != "complaint":
            self.test_for_reversal(slow_score, y, c, base_rate)
        return 0 if self.runs.is_burst else c * as_sample

    def judge(self, y, c, delivery, answer):
        runs, trust, labels = self.runs, self.trust, self.one_class.labels
        runs.observe(y, delivery == "late")
        excess = runs.excess
        if delivery == "sorted":
            runs.begin_burst()
            if y < 0 or labels[1] == runs.length:
                excess = 0
        if runs.is_burst and not excess:
            trust.excuse(self.reversal.contradictions <= runs.length)
        is_complaint, is_changing = delivery == "complaint", self.takeover.is_changing
        as_sample, as_truth, in_all = trust.assess(y * answer, c, excess, is_complaint, is_changing)
        if not labels[1] and not trust.are_complaints:
            return 1, 1, 1
        if labels[y] <= 20:
            return as_sample, 1, as_sample
        return as_sample, as_truth, in_all

    def count(self, y, c):
        """Returns the base rate."""
        if not self.trust.are_complaints:
            self.mass = {own: mass * (1 - 1 / 5000) for own, mass in self.mass.items()}
        self.mass[y] += c
        self.rows += 1
        return clip((self.mass[1] + 1) / (sum(self.mass.values()) + 2), 1e-4, 1 - 1e-4)

    def follow(self, entries, trust):
        worth = math.sqrt(self.row_weights.mean) / (1 + self.trust.caution)
        if self.is_wary:
            slow.follow(entries, WARY_MIX, trust, self.rows, worth, 600)
        else:
            trust, memory = trust * self.takeover.soundness, 25 if self.is_fast else 600
            slow.follow(entries, self.blends.mix, trust, self.rows, worth, memory)

    def test_for_reversal(self, slow_score, y, c, base_rate):
        self.reversal.observe(slow_score, y, c, base_rate)
        if not self.reversal.contradictions:
            self.trust.fairness = min(self.trust.fairness, 1)
        if not (self.reversal.is_proven and self.trust.are_fair and self.trust.error_rate < 0.42):
            return
        for feature in self.features.values():
            feature.slow = -feature.slow
        self.reversal.forget()
        self.runs.reverse()
        self.takeover.begin()
        self.takeover.recent_lead, self.trust.surprise = -1.5, 0
        self.mass = {-own: mass for own, mass in self.mass.items()}
        self.reversals += 1

    def renew_standings(self, entries):
        for feature in self.features.values():
            feature.standing *= 1 - 0.5 / self.max_weights
        for feature, _ in entries:
            standing = max(abs(feature.slow) * math.sqrt(max(feature.count, 1)), 1e-100)
            feature.standing = standing if feature.slow or feature.means[STEADY] else 0
        self.limit_weights(self.max_weights)
