import math


def largest_first(w):
    """Of equal magnitudes, the shorter name comes first, and then the earlier one."""
    return sorted(w, key=lambda name: (-abs(w[name]), len(name.encode()), name.encode()))


class GDLC:
    def __init__(self, schedule="constant", eta=0.01, lambda_=0.01, max_weights=None):
        self.schedule, self.eta, self.lambda_, self.max_weights = (
            schedule,
            eta,
            lambda_,
            max_weights,
        )
        self.w, self.t = {}, 0

    def score(self, x):
        return sum(self.w.get(name, 0) * value for name, value in x.items())

    def learn(self, x, y):
        self.t += 1
        eta = self.step_size()
        a = 1 if y * self.score(x) < 1 else 0
        v = {
            name: (1 - self.lambda_ * eta) * self.w.get(name, 0) + eta * a * y * x.get(name, 0)
            for name in self.w.keys() | x.keys()
        }
        w = self.truncate({name: value for name, value in v.items() if value != 0})
        self.w = {name: w[name] for name in largest_first(w)[: self.max_weights]}

    def step_size(self):
        if self.schedule == "inverse":
            return 1 / (self.lambda_ * self.t)
        return self.eta / math.sqrt(self.t) if self.schedule == "inverse_sqrt" else self.eta

    def truncate(self, v):
        return v
