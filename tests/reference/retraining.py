class Retraining:
    """Keeps the examples since the warning, as the paper puts it, and not a shadow model."""

    def __init__(self, new_learner, detector):
        self.new_learner, self.detector = new_learner, detector
        self.main, self.since_warning = new_learner(), []

    def learn(self, x, y):
        state = self.detector.update((self.main.score(x) > 0) != (y > 0))
        if state == "drift":
            self.main = self.new_learner()
            for example in self.since_warning:
                self.main.learn(*example)
        self.since_warning = [*self.since_warning, (x, y)] if state == "warning" else []
        self.main.learn(x, y)
        return state
