"""Aggregation over the rows of a matrix of points."""

import math

import numpy as np


class BOA:
    def __init__(self, points, prior, bound, horizon=10**9):
        self.points, self.prior, self.bound = np.array(points, float), np.array(prior), bound
        self.etas = 2.0 ** -np.arange(1, 2 + math.ceil(math.log2(horizon) / 2)) / bound
        self.R, self.V = np.zeros(len(points)), np.zeros(len(points))

    def potentials(self, etas):
        return np.exp(np.outer(self.R, etas) - np.outer(self.V, etas**2))

    def evidence(self):
        return (self.etas * self.potentials(self.etas)).sum(axis=1)

    def pi(self):
        weights = self.prior * self.evidence()
        return weights / weights.sum()

    def theta(self):
        return (self.pi()[:, None] * self.points).sum(axis=0)

    def phi(self):
        """Never above 1."""
        return self.prior @ self.potentials(self.etas).mean(axis=1)

    def update(self, gradient):
        r = (self.theta() - self.points) @ gradient
        self.R, self.V = self.R + r, self.V + r**2
        return r


class Squint(BOA):
    NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(60)

    def evidence(self):
        etas = (self.NODES + 1) / 2 / (2 * self.bound)
        return (self.NODE_WEIGHTS * self.potentials(etas)).sum(axis=1)

    def psi(self):
        """A positive multiple of Ψ, which is never above 0."""
        etas = (self.NODES + 1) / 2 / (2 * self.bound)
        return self.prior @ (self.NODE_WEIGHTS * (self.potentials(etas) - 1) / etas).sum(axis=1)


class SelfTunedBOA(BOA):
    def __init__(self, *arguments, floor=0.1):
        super().__init__(*arguments)
        self.W, self.Q = np.full_like(self.R, (floor * self.bound) ** 2), np.zeros_like(self.R)

    def evidence(self):
        eta = 1 / np.sqrt(self.W) if self.W.all() else np.ones_like(self.W)
        return eta * np.exp(eta * self.Q)

    def update(self, gradient):
        r = super().update(gradient)
        self.W += 2.2 * r**2
        self.Q += r - r**2 / np.sqrt(self.W)
