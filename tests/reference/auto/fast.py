"""The fast weights: eight experts, and two blends of their scores."""

import math

import numpy as np
from scipy.special import expit

from tests.reference.auto.arithmetic import single

PRIOR = np.array([0.4, 0.2, 3, 10, 0.5, 0.5, 0.5, 0.5])
WANDER = PRIOR * [0, 1e-3, 0.04, 0, 5e-4, 5e-4, 5e-4, 5e-4]
NOISE = np.array([0, 0.05, 0, 0, 0.05, 0.05, 0.05, 0.05])
STEADY, NAIVE, YOUNG = 0, 3, range(4, 8)


class Feature:
    def __init__(self):
        self.means, self.variances = np.zeros(8), PRIOR.copy()
        self.seen_at, self.absence = -1, 0
        self.count = self.slow = self.standing = 0

    def catch_up(self, clock):
        self.absence, self.seen_at = clock - self.seen_at, clock
        self.variances = single(np.minimum(self.variances + WANDER * self.absence, PRIOR))


def teach_experts(entries, y, weight, base_rate, as_truth):
    """`entries` are pairs of a feature and its value. Returns the experts' scores from before."""
    c = np.full(8, weight)
    c[STEADY] *= as_truth
    m = sum((feature.means * value for feature, value in entries), np.zeros(8))
    v = sum((feature.variances * value**2 for feature, value in entries), np.zeros(8))
    kappa = 1 / np.sqrt(1 + 0.2 * v)
    p = expit(y * kappa * m)
    slope = (1 - p) * (1 - 2 * NOISE) * p / (NOISE + (1 - 2 * NOISE) * p)
    excess = np.maximum(c - 1, 0) * slope / (1 + np.maximum(-y * kappa * m, 0))
    step, curvature = y * c * slope * kappa / (1 + excess * kappa**2 * v), c * slope * p
    curvature[NAIVE] = weight
    target = 0.3 * ((y > 0) - base_rate) / math.sqrt(base_rate * (1 - base_rate))
    for feature, value in entries:
        means, before = feature.means, feature.variances
        after = 1 / (1 / before + curvature * value**2)
        change = before * value * step
        change[NAIVE] = weight * after[NAIVE] * value * (target - means[NAIVE] * value)
        feature.means, feature.variances = single(means + change), single(after)
        feature.count += value != 0
    return m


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


class Blends:
    def __init__(self):
        self.both, self.born_at = [Blend(1e-6), Blend(1.5e-4)], np.zeros(8)
        self.clock = self.restarts = 0

    @property
    def mix(self):
        return sum(blend.share * blend.a for blend in self.both)

    def learn(self, scores, y, c, tick):
        for blend in self.both:
            blend.learn(scores / max(np.abs(scores).max() / 100, 1), y, c, tick)
        total = sum(blend.share for blend in self.both)
        for blend in self.both:
            blend.share = (1 - 1e-3 * tick) * blend.share / total + 1e-3 * tick / 2
        self.clock += tick

    def restart_if_due(self, features):
        if self.clock < 40 * (self.restarts + 1):
            return
        e = min(YOUNG, key=self.cost_of_losing)
        for blend in self.both:
            blend.forget(e)
        for feature in features:
            feature.means[e], feature.variances[e] = 0, PRIOR[e]
        self.born_at[e], self.restarts = self.clock, self.restarts + 1

    def cost_of_losing(self, e):
        ages = self.clock - self.born_at
        ranked = sorted(YOUNG, key=lambda k: (ages[k], k))
        younger = max([40 / 3, *ages[ranked[: ranked.index(e)]]])
        older = min([4 * ages[e], *ages[ranked[ranked.index(e) + 1 :]]])
        return (0.1 + abs(self.mix[e]) / np.abs(self.mix).sum()) * math.log(older / younger)
