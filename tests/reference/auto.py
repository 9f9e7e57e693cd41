import math

import numpy as np
from scipy.special import expit

from tests.reference.linear import largest_first

PRIOR = np.array([0.4, 0.2, 3, 10, 0.5, 0.5, 0.5, 0.5])
WANDER = PRIOR * [0, 1e-3, 0.04, 0, 5e-4, 5e-4, 5e-4, 5e-4]
NOISE = np.array([0, 0.05, 0, 0, 0.05, 0.05, 0.05, 0.05])
NAIVE, YOUNG = 3, range(4, 8)


def single(array):
    return np.float64(np.float32(array))


class Blend:
    def __init__(self, wander):
        self.wander, self.share = wander, 0.5
        self.a, self.covariance = np.array([0.2, 0.2, 0.2, 0.1, 0, 0, 0, 0]), 0.1 * np.eye(8)

    def learn(self, scores, y, c, tick):
        margin, gain = y * self.a @ scores, self.covariance @ scores
        p = expit(margin)
        h = c * (1 - p) * max(p, 1 / (1 + abs(margin)))
        self.a = self.a + gain * y * c * (1 - p) / (1 + h * gain @ scores)
        self.covariance -= np.outer(gain, gain) * h / (1 + h * gain @ scores)
        if self.covariance.diagonal().max() <= 1:
            self.covariance += tick * self.wander * (np.eye(8) + 30 * np.outer(self.a, self.a))
        self.share *= max((0.005 * tick + (1 - 0.005 * tick) * p) ** c, math.exp(-100))

    def forget(self, e):
        self.a = self.a - self.covariance[e] * self.a[e] / max(self.covariance[e, e], 1e-6)
        self.a[e] = self.covariance[e] = self.covariance[:, e] = 0
        self.covariance[e, e] = 0.1


class Auto:
    """Without the drift report, which changes no weight."""

    def __init__(self, max_weights=None):
        self.max_weights = max_weights or 100_000
        self.means, self.variances, self.seen_at, self.counts, self.standing = {}, {}, {}, {}, {}
        self.blends, self.born_at = [Blend(1e-6), Blend(1.5e-4)], np.zeros(8)
        self.clock = self.restarts = self.positives = self.total = self.rows = self.log_mean = 0
        self.moments = np.ones(2)

    @property
    def mix(self):
        return sum(blend.share * blend.a for blend in self.blends)

    @property
    def w(self):
        mix = self.mix
        return {j: mix @ means for j, means in self.means.items()}

    @property
    def stored(self):
        return len(self.means)

    def score(self, x):
        w = self.w
        return sum(w.get(j, 0) * value for j, value in x.items())

    def limit_weights(self, max_weights):
        self.max_weights = max_weights
        for j in largest_first(self.standing)[max_weights:]:
            del self.means[j], self.variances[j], self.seen_at[j], self.counts[j], self.standing[j]

    def effective(self, c):
        self.rows = min(self.rows + 1, 2000)
        self.log_mean += (math.log(c) - self.log_mean) / self.rows
        c = min(c / math.exp(self.log_mean), 20 * self.moments[1] / self.moments[0])
        self.moments += ([c, c * c] - self.moments) / (self.rows + 20)
        return c * self.moments[0] / self.moments[1]

    def learn(self, x, y, c=1):
        c = self.effective(c)
        self.positives = self.positives * (1 - 1 / 5000) + c * (y > 0)
        self.total = self.total * (1 - 1 / 5000) + c
        rate = (self.positives + 1) / (self.total + 2)
        tick = 4 * rate * (1 - rate) * self.moments[0] ** 2 / self.moments[1]

        scores = self.learn_experts(x, y, c, rate)
        for blend in self.blends:
            blend.learn(scores / max(np.abs(scores).max() / 100, 1), y, c, tick)
        total = sum(blend.share for blend in self.blends)
        for blend in self.blends:
            blend.share = (1 - 1e-3 * tick) * blend.share / total + 1e-3 * tick / 2
        self.clock += tick

        self.standing = {j: s * (1 - 0.5 / self.max_weights) for j, s in self.standing.items()}
        self.standing |= {j: abs(self.mix @ self.means[j]) * math.sqrt(self.counts[j]) for j in x}
        self.limit_weights(self.max_weights)
        if self.clock >= 40 * (self.restarts + 1):
            self.restart(min(YOUNG, key=self.cost_of_losing))

    def learn_experts(self, x, y, c, rate):
        for j in x:
            elapsed = self.clock - self.seen_at.get(j, 0)
            wandered = self.variances.get(j, PRIOR) + WANDER * elapsed
            self.variances[j], self.seen_at[j] = single(np.minimum(wandered, PRIOR)), self.clock
            self.counts[j] = self.counts.get(j, 0) + 1
            self.means.setdefault(j, np.zeros(8))
        m = sum((self.means[j] * x[j] for j in x), np.zeros(8))
        v = sum((self.variances[j] * x[j] ** 2 for j in x), np.zeros(8))
        kappa = 1 / np.sqrt(1 + 0.2 * v)
        p = expit(y * kappa * m)
        slope = (1 - p) * (1 - 2 * NOISE) * p / (NOISE + (1 - 2 * NOISE) * p)
        excess = max(c - 1, 0) * slope / (1 + np.maximum(-y * kappa * m, 0))
        step, curvature = y * c * slope * kappa / (1 + excess * kappa**2 * v), c * slope * p
        curvature[NAIVE] = c
        target = 0.3 * ((y > 0) - rate) / math.sqrt(rate * (1 - rate))
        for j, value in x.items():
            means, before = self.means[j], self.variances[j]
            after = 1 / (1 / before + curvature * value**2)
            change = before * value * step
            change[NAIVE] = c * after[NAIVE] * value * (target - means[NAIVE] * value)
            self.means[j], self.variances[j] = single(means + change), single(after)
        return m

    def cost_of_losing(self, e):
        ages = self.clock - self.born_at
        ranked = sorted(YOUNG, key=lambda k: (ages[k], k))
        younger = max([40 / 3, *ages[ranked[: ranked.index(e)]]])
        older = min([4 * ages[e], *ages[ranked[ranked.index(e) + 1 :]]])
        return (0.1 + abs(self.mix[e]) / np.abs(self.mix).sum()) * math.log(older / younger)

    def restart(self, e):
        for blend in self.blends:
            blend.forget(e)
        for j in self.means:
            self.means[j][e], self.variances[j][e] = 0, PRIOR[e]
        self.born_at[e], self.restarts = self.clock, self.restarts + 1
