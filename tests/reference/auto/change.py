"""The two proofs of a change: a lead of the fast weights, and a reversal of the classes."""

import math

from scipy.special import expit

from tests.reference.auto.arithmetic import clip, fading


class Takeover:
    def __init__(self):
        self.lead = self.sudden_lead = self.recent_lead = 0
        self.witnesses, self.is_changing = [], False

    @property
    def is_fast_ahead(self):
        return self.is_changing and self.recent_lead >= 0

    @property
    def soundness(self):
        return fading((-1.5 - self.recent_lead) / 1.5)

    def observe(self, fast, slow, y, c, tick, composure, may_begin):
        gain = math.log(0.05 + expit(y * fast)) - math.log(0.05 + expit(y * slow))
        gain = min(c, 1) * clip(gain, -1, 1)
        sudden = 0 if self.is_changing else gain * (1 - composure)
        handicap = 0.04 if self.is_changing else 0.02 * tick
        self.lead = clip(self.lead + gain - sudden - handicap, 0, 30)
        self.sudden_lead = clip(self.sudden_lead + sudden - handicap, 0, 30)
        self.recent_lead = clip(self.recent_lead + gain + 0.02, -6, 2)

        lead = max(self.lead, self.sudden_lead)
        self.witnesses = [*self.witnesses, y] if lead > 4 and not self.is_changing else []
        if self.is_changing:
            self.is_changing = self.lead > 1
        elif may_begin and lead > 10 and min(map(self.witnesses.count, (-1, 1))) >= 3:
            self.begin()

    def begin(self):
        self.is_changing, self.lead, self.sudden_lead = True, max(self.lead, 20), 0


class Reversal:
    def __init__(self):
        self.forget()

    @property
    def is_proven(self):
        return self.contradictions >= 15 and min(self.by_class.values()) >= 1.5

    def observe(self, slow, y, c, base_rate):
        count = self.contradictions + min(c, 1) * clip(-1.5 * y * slow, -1, 1)
        if count <= 0:
            self.forget()
            return
        against = clip(-y * (slow - math.log(base_rate / (1 - base_rate))), -2, 1)
        self.contradictions = min(count, 19)
        self.by_class[y] = clip(self.by_class[y] + against, 0, 5)

    def forget(self):
        self.contradictions, self.by_class = 0, {-1: 0, 1: 0}
