"""What a label weighs, and how far it is believed."""

import math

import numpy as np
from scipy.special import expit

from tests.reference.auto.arithmetic import clip, fading


class RowWeights:
    def __init__(self):
        self.usual_logs, self.rows, self.log_mean, self.moments = {-1: 0, 1: 0}, 0, 0, np.ones(2)

    @property
    def mean(self):
        return self.moments[0] ** 2 / self.moments[1]

    def bounded(self, c, y, labels, rows):
        """`labels` are those of its class, with this one."""
        if labels > 1 and rows >= 100:
            c = min(c, 3 * math.exp(self.usual_logs[y]))
        self.usual_logs[y] += (math.log(c) - self.usual_logs[y]) / min(labels, 200)
        return c

    def effective(self, c):
        self.rows = min(self.rows + 1, 2000)
        self.log_mean += (math.log(c) - self.log_mean) / self.rows
        c = min(c / math.exp(self.log_mean), 20 * self.moments[1] / self.moments[0])
        self.moments += ([c, c * c] - self.moments) / (self.rows + 20)
        return c * self.moments[0] / self.moments[1]


class Trust:
    def __init__(self):
        self.fair_labels = self.fair_loss = self.error_rate = 0
        self.surprise = self.caution = self.fairness = 0
        self.are_complaints = False

    @property
    def composure(self):
        return fading((self.surprise - 3) / 1.5)

    @property
    def are_fair(self):
        return self.fairness > 3

    def assess(self, margin, c, run_excess, is_complaint, is_changing):
        """Returns the trust in the label as a sample, as the truth, and in all."""
        self.fairness = clip(self.fairness + self.evidence_of_fairness(margin), -10, 10)
        seem_complaints = self.fairness < (-8 if is_changing else -3) and self.fair_labels > 50
        self.are_complaints = is_complaint or seem_complaints

        loss = min(-math.log(expit(margin) + 1e-9), 3)
        self.surprise = clip(self.surprise + max(c, 1) * (loss - self.fair_loss) - 0.3, 0, 12)
        if self.are_complaints:
            little = fading(self.fair_labels / 50)
            return little, 1, little

        self.caution = 0 if is_changing else max(self.caution * (1 - 1 / 300), self.surprise - 3)
        as_sample = fading(run_excess / 2)
        in_all = as_sample * self.composure
        self.fair_labels += 1
        self.fair_loss += as_sample * (loss - self.fair_loss) / min(self.fair_labels, 200)
        self.error_rate += in_all * ((margin <= 0) - self.error_rate) / min(self.fair_labels, 300)
        return as_sample, self.composure, in_all

    def evidence_of_fairness(self, margin):
        if margin > 0:
            return 2.5
        error_rate = self.error_rate + 1 / (self.fair_labels + 1)
        doubt = max(expit(margin), error_rate / 4)
        return math.log(max((1 - doubt) * error_rate / doubt, math.exp(-2)))

    def excuse(self, last_run_agreed):
        self.surprise = self.caution = 0
        if last_run_agreed:
            self.fairness = max(self.fairness, 0)
