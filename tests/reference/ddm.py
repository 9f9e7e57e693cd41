import math


class DDM:
    def __init__(self, warm_up=30, min_errors=20, warning_level=2, drift_level=3.5):
        self.warm_up, self.min_errors = warm_up, min_errors
        self.warning_level, self.drift_level = warning_level, drift_level
        self.reset()

    def reset(self):
        self.bits, self.p_min, self.s_min = [], math.inf, math.inf

    def update(self, error):
        self.bits.append(error)
        n, e = len(self.bits), sum(self.bits)
        if n < self.warm_up or e < self.min_errors:
            return "stable"
        p = e / n
        s = math.sqrt(p * (1 - p) / n)
        if p + s <= self.p_min + self.s_min:
            self.p_min, self.s_min = p, s
        if p + s > self.p_min + self.drift_level * self.s_min:
            self.reset()
            return "drift"
        return "warning" if p + s > self.p_min + self.warning_level * self.s_min else "stable"
