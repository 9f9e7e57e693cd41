"""The learners on the ℓ1 ball, with every corner from the start and dense points."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy.special import expit

from tests.reference import aggregation
from tests.reference.linear import l1_threshold, largest_first, top


def corners(d, reach):
    return [sign * reach * axis for axis in np.eye(d) for sign in (1, -1)]


def soft(v, threshold):
    return np.sign(v) * np.maximum(np.abs(v) - threshold, 0)


def project(v, radius):
    return soft(v, l1_threshold(np.abs(v), radius))


def dilated_soft(average, epsilon, s, radius):
    v = soft(average, epsilon)
    norm = np.abs(v).sum()
    return v / norm * min(norm + 2 * s * epsilon, radius) if norm else v


class Ball:
    lambda_ = 0

    def __init__(self, radius, dimension, max_weights):
        self.radius, self.d, self.names = radius, dimension, []
        self.room = min(dimension, max_weights or dimension)

    @property
    def w(self):
        return top(dict(zip(self.names, self.mixture.theta(), strict=False)), None)

    @property
    def stored(self):
        return len(self.names)

    def dense(self, x):
        values = [x.get(name, 0) for name in self.names]
        return np.clip(values + [0] * (self.d - len(values)), -1, 1)

    def score(self, x):
        return self.mixture.theta() @ self.dense(x)

    def gradient(self, theta, x, y):
        return -y * expit(-y * (theta @ x)) * x + self.lambda_ * theta

    def learn(self, x, y):
        new = largest_first({name: 1 for name in x if x[name] and name not in self.names})
        self.names = (self.names + new)[: self.room]
        self.play(self.dense(x), y)

    def play(self, x, y):
        self.mixture.update(self.gradient(self.mixture.theta(), x, y))


class BOA(Ball):
    def __init__(self, radius=10, dimension=2**18, horizon=10**9, max_weights=None):
        super().__init__(radius, dimension, max_weights)
        prior = [1 / (2 * dimension)] * (2 * dimension)
        self.mixture = aggregation.BOA(corners(dimension, radius), prior, 2 * radius, horizon)


class Squint(Ball):
    def __init__(self, radius=10, dimension=10_000, max_weights=None):
        super().__init__(radius, dimension, max_weights)
        prior = [1 / (2 * dimension)] * (2 * dimension)
        self.mixture = aggregation.Squint(corners(dimension, radius), prior, 2 * radius)


class BOAGrid(Ball):
    def __init__(self, radius=10, dimension=3, m=10, horizon=10**9, max_weights=None):
        super().__init__(radius, dimension, max_weights)
        cube = itertools.product(range(-m, m + 1), repeat=dimension)
        lattice = np.array([k for k in cube if sum(map(abs, k)) <= m])
        sizes = np.count_nonzero(lattice, axis=1)
        counts = Counter(sizes)
        prior = [1 / (len(counts) * counts[s]) for s in sizes]
        self.mixture = aggregation.BOA(radius * lattice / m, prior, 2 * radius, horizon)


class Epochs(Ball):
    """`split_prior` off is the uniform prior of the worked examples."""

    split_prior, aggregator = True, aggregation.BOA

    def start(self, reach, bound):
        self.reach, self.bound, self.t = reach, bound, 1
        self.restart([np.zeros(self.d)])

    def restart(self, points):
        points = list(dict.fromkeys(map(tuple, points)))
        prior = [1 / (4 * self.d)] * (2 * self.d) + [1 / (2 * len(points))] * len(points)
        prior = prior if self.split_prior else [1 / len(prior)] * len(prior)
        experts = corners(self.d, self.reach) + points
        self.mixture = self.aggregator(experts, prior, self.bound, self.t)

    def play(self, x, y):
        self.observe(x, y)
        super().play(x, y)
        self.t += 1
        if math.log2(self.t).is_integer():
            self.restart(self.points(epoch=int(math.log2(self.t))))

    def sizes(self):
        return [s for s in range(1, self.d + 1) if s == self.d or math.log2(s).is_integer()]

    def truncations(self, v):
        entries = dict(zip(self.names, v, strict=False))
        kept = [top(entries, k) for k in [0, *self.sizes()]]
        return [v * (self.dense(names) != 0) for names in kept]


class SABOA(Epochs):
    def __init__(self, radius=10, dimension=10_000, average="previous_epoch", max_weights=None):
        super().__init__(radius, dimension, max_weights)
        self.average, self.plays = average, []
        self.start(reach=radius, bound=2 * radius)

    def observe(self, x, y):
        self.plays.append(self.mixture.theta())

    def points(self, epoch):
        plays = self.plays if self.average == "all_rounds" else self.plays[-(2 ** (epoch - 1)) :]
        average = np.mean(plays, axis=0)
        return self.truncations(average) + [
            dilated_soft(average, self.radius * 2**-j, s, self.radius)
            for j in range(epoch + 1)
            for s in self.sizes()
        ]


class BOAPlus(Epochs):
    def __init__(
        self,
        radius=10,
        dimension=10_000,
        lambda_=0.001,
        leader="streaming",
        max_history=10**6,
        rates="self_tuned",
        max_weights=None,
    ):
        super().__init__(radius, dimension, max_weights)
        self.lambda_, self.leader, self.max_history = lambda_, leader, max_history
        self.aggregator = aggregation.BOA if rates == "grid" else aggregation.SelfTunedBOA
        self.history, self.iterates, self.squares = [], [np.zeros(dimension)], np.zeros(dimension)
        self.start(reach=2 * radius, bound=4 * radius * (1 + 2 * radius * lambda_))

    def observe(self, x, y):
        self.history.append((x, y))
        g = self.gradient(self.iterates[-1], x, y)
        self.squares += g**2
        step = np.divide(g, np.sqrt(self.squares), out=np.zeros(self.d), where=self.squares > 0)
        self.iterates.append(self.iterates[-1] - 0.1 * step)

    def points(self, epoch):
        stored = sum(1 + np.count_nonzero(x) for x, _ in self.history)
        if self.leader == "exact" and stored <= self.max_history:
            return self.truncations(self.exact_leader())
        average = np.mean(self.iterates[-(2 ** (epoch - 1)) :], axis=0)
        return self.truncations(project(average, self.radius))

    def exact_leader(self):
        xs, ys = map(np.array, zip(*self.history, strict=True))
        step = 1 / (np.linalg.norm(xs, 2) ** 2 / (4 * len(xs)) + self.lambda_)
        theta, earlier = np.zeros(self.d), np.inf
        while np.abs(theta - earlier).max() > 1e-14:
            g = (-ys * expit(-ys * (xs @ theta))) @ xs / len(xs) + self.lambda_ * theta
            theta, earlier = project(theta - step * g, self.radius), theta
        return theta
