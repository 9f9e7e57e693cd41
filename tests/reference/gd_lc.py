import math

from tests.reference.linear import Linear


class GDLC(Linear):
    def __init__(self, schedule="constant", eta=0.01, lambda_=0.01, max_weights=None):
        super().__init__(max_weights)
        self.schedule, self.eta, self.lambda_ = schedule, eta, lambda_

    def step(self, x, y):
        return self.hinge_step(x, y, self.step_size(), self.lambda_)

    def step_size(self):
        if self.schedule == "inverse":
            return 1 / (self.lambda_ * self.t)
        return self.eta / math.sqrt(self.t) if self.schedule == "inverse_sqrt" else self.eta
