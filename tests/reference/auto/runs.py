"""Runs of one class, and bursts of them."""

import math

from tests.reference.auto.arithmetic import clip

KEPT = 1 - 1 / 5000


class Habits:
    def __init__(self):
        self.labels = self.repeats = self.changes = self.usual_length = 1


class Runs:
    def __init__(self):
        self.habits, self.runs = {-1: Habits(), 1: Habits()}, {-1: 1, 1: 1}
        self.y, self.length, self.evidence, self.is_burst = None, 0, 0, False

    @property
    def excess(self):
        return max(self.length / self.habits[self.y].usual_length - 3, 0)

    @property
    def are_sorted(self):
        return all(habits.usual_length > 20 for habits in self.habits.values())

    def observe(self, y, is_late):
        for own, habits in self.habits.items():
            habits.labels = habits.labels * KEPT + (own == y)
        if self.length:
            self.test_for_burst(y == self.y, is_late or self.are_sorted)
            if y != self.y:
                self.end_run()
        self.y, self.length = y, self.length + 1

    def test_for_burst(self, is_repeat, is_late):
        own = self.habits[self.y]
        if is_late:
            usual = own.labels / sum(habits.labels for habits in self.habits.values())
        else:
            usual = own.repeats / (own.repeats + own.changes)
            own.repeats = own.repeats * KEPT + is_repeat
            own.changes = own.changes * KEPT + (not is_repeat)
        self.evidence = clip(self.evidence + math.log(0.2 + 0.8 * is_repeat / usual), 0, 25)
        self.is_burst = self.evidence > (3 if self.is_burst else 10 if is_late else 20)

    def end_run(self):
        own, runs = self.habits[self.y], self.runs[self.y]
        length = self.length if runs < 10 else min(self.length, 10 * own.usual_length)
        own.usual_length += (length - own.usual_length) / runs
        self.runs[self.y], self.length = min(runs + 1, 10), 0

    def begin_burst(self):
        self.evidence, self.is_burst = 10, True

    def reverse(self):
        self.habits = {-y: habits for y, habits in self.habits.items()}
        self.evidence, self.is_burst = 0, False
