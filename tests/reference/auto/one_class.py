"""Scores while only one class has labels. `entries` leave the intercept out."""

import math

from tests.reference.auto.arithmetic import clip


class OneClass:
    def __init__(self):
        self.labels = {-1: 0, 1: 0}
        self.known_entries = self.recent_entries = 0

    @property
    def only(self):
        negatives, positives = self.labels[-1], self.labels[1]
        if negatives <= 2 and positives > 10 * negatives:
            return 1
        return -1 if negatives and not positives else 0

    def known(self, entries):
        return sum(self.only * value * feature.slow > 0 for feature, value in entries)

    def score(self, entries, has_numbers):
        labels, known = sum(self.labels.values()), self.known(entries)
        shared = sum(feature.count for feature, _ in entries)
        if not has_numbers and shared > labels * len(entries) / 2:
            return self.only
        by_chance = max(self.known_entries / (self.recent_entries + 1), 0.1 * min(labels, 3))
        if_related = 1 - (1 - by_chance) / (labels + 1) ** 2
        evidence = known * math.log(if_related / by_chance)
        evidence += (len(entries) - known) * math.log((1 - if_related) / (1 - by_chance))
        return self.only * clip(evidence - 1.5 * math.log(labels), 0, 1)

    def observe(self, entries, y):
        if self.only:
            self.known_entries = 0.95 * self.known_entries + self.known(entries)
            self.recent_entries = 0.95 * self.recent_entries + len(entries)
        self.labels[y] += 1
