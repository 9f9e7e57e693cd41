from tests.reference.linear import Linear, largest_first


class SALC(Linear):
    def __init__(self, eta=0.01, lambda_=0.01, rho=None, epsilon=None, kappa=1, max_weights=None):
        super().__init__(max_weights)
        rho = 0.3 / eta if rho is None else rho
        self.eta, self.lambda_, self.kappa = eta, lambda_, kappa
        self.epsilon = rho * eta**2 if epsilon is None else epsilon

    def step(self, x, y):
        v = self.hinge_step(x, y, self.eta, self.lambda_)
        kept, removed = largest_first(v), 0
        while len(kept) > self.kappa and removed + v[kept[-1]] ** 2 <= self.epsilon**2:
            removed += v[kept.pop()] ** 2
        return {name: v[name] for name in kept}
