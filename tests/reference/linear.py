def largest_first(w):
    """Of equal magnitudes, the shorter name comes first, and then the earlier one."""
    return sorted(w, key=lambda name: (-abs(w[name]), len(name.encode()), name.encode()))


def top(w, k):
    return {name: w[name] for name in largest_first(w)[:k] if w[name] != 0}


def combination(a, w, b, x):
    """a·w + b·x."""
    v = {name: a * w.get(name, 0) + b * x.get(name, 0) for name in w.keys() | x.keys()}
    return {name: value for name, value in v.items() if value != 0}


def soft(value, threshold):
    return max(value - threshold, 0) + min(value + threshold, 0)


def l1_threshold(magnitudes, radius):
    """The τ of the projection onto the ℓ1 ball."""
    m = sorted(magnitudes, reverse=True)
    if sum(m) <= radius:
        return 0
    taus = [(sum(m[:k]) - radius) / k for k in range(1, len(m) + 1)]
    return [tau for m_k, tau in zip(m, taus, strict=True) if m_k > tau][-1]


class Linear:
    """A subclass gives the next weights in `step`."""

    def __init__(self, max_weights):
        self.max_weights, self.w, self.t = max_weights, {}, 0

    @property
    def stored(self):
        return len(self.w)

    def limit_weights(self, max_weights):
        self.max_weights, self.w = max_weights, top(self.w, max_weights)

    def score(self, x):
        return sum(self.w.get(name, 0) * value for name, value in x.items())

    def learn(self, x, y):
        self.t += 1
        self.w = top(self.step(x, y), self.max_weights)

    def hinge_step(self, x, y, eta, lambda_=0):
        a = 1 if y * self.score(x) < 1 else 0
        return combination(1 - lambda_ * eta, self.w, eta * a * y, x)
