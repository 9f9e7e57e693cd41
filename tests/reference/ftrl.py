import math

from scipy.special import expit

from tests.reference.linear import Linear, largest_first, soft, top


class FTRL(Linear):
    def __init__(self, alpha=0.1, beta=1, lambda1=1, lambda2=1, max_weights=None):
        super().__init__(max_weights)
        self.alpha, self.beta, self.lambda1, self.lambda2 = alpha, beta, lambda1, lambda2
        self.z, self.n = {}, {}

    @property
    def stored(self):
        return len(self.z)

    def limit_weights(self, max_weights):
        self.max_weights = max_weights
        self.w = top(self.step({}, 1), None)

    def step(self, x, y):
        slope = -y * expit(-y * self.score(x))
        for j, value in x.items():
            g, n = slope * value, self.n.get(j, 0)
            sigma = (math.sqrt(n + g * g) - math.sqrt(n)) / self.alpha
            self.z[j] = self.z.get(j, 0) + g - sigma * self.w.get(j, 0)
            self.n[j] = n + g * g
        for j in largest_first(self.z)[self.max_weights or len(self.z) :]:
            del self.z[j], self.n[j]
        return {j: -soft(self.z[j], self.lambda1) / self.stiffness(j) for j in self.z}

    def stiffness(self, j):
        return (self.beta + math.sqrt(self.n[j])) / self.alpha + self.lambda2
