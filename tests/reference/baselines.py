import math

from tests.reference.linear import Linear, combination, l1_threshold, soft, top


class SPA(Linear):
    def __init__(self, lambda_=0.001, max_weights=None):
        super().__init__(max_weights)
        self.lambda_, self.k = lambda_, 0

    def step(self, x, y):
        if y * self.score(x) > 0:
            return self.w
        fading = self.lambda_ / (self.lambda_ + self.k) if self.lambda_ else 0
        self.k += 1
        return combination(1 - fading, self.w, y, x)


class TrunGrad(Linear):
    def __init__(self, eta=0.01, g=0.001, K=10, theta=None, max_weights=None):  # noqa: N803
        super().__init__(max_weights)
        self.eta, self.g, self.K, self.theta = eta, g, K, theta or math.inf

    def step(self, x, y):
        v = self.hinge_step(x, y, self.eta)
        if self.t % self.K:
            return v
        pull = self.eta * self.K * self.g
        return {j: soft(v[j], pull) if abs(v[j]) <= self.theta else v[j] for j in v}


class FOBOS(Linear):
    def __init__(self, eta=0.01, gamma=0.001, max_weights=None):
        super().__init__(max_weights)
        self.eta, self.gamma = eta, gamma

    def step(self, x, y):
        v = self.hinge_step(x, y, self.eta)
        return {j: soft(v[j], self.eta * self.gamma) for j in v}


class ProjL1(Linear):
    def __init__(self, eta=0.01, r=10, max_weights=None):
        super().__init__(max_weights)
        self.eta, self.r = eta, r

    def step(self, x, y):
        v = self.hinge_step(x, y, self.eta)
        tau = l1_threshold(map(abs, v.values()), self.r)
        return {j: soft(v[j], tau) for j in v}


class OFS(Linear):
    def __init__(self, eta=0.01, lambda_=0.01, B=100, max_weights=None):  # noqa: N803
        super().__init__(max_weights)
        self.eta, self.lambda_, self.B = eta, lambda_, B

    def step(self, x, y):
        v = self.hinge_step(x, y, self.eta, self.lambda_)
        if y * self.score(x) >= 1 or not v:
            return v
        factor = min(1, 1 / (math.sqrt(self.lambda_) * math.hypot(*v.values())))
        return top({j: factor * v[j] for j in v}, self.B)
