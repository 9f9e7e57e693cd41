"""The steps of the slow weights. `entries` are pairs of a feature and its value."""

import math

from scipy.special import expit

from tests.reference.auto.arithmetic import single


def follow(entries, mix, trust, rows, worth, memory):
    first = 2 * rare_count(rows) * worth
    for feature, _ in entries:
        by_count = first / (first + max(feature.count - 1, 0)) if rows > 2 else 1
        by_age = feature.absence / (feature.absence + memory / worth)
        gap = mix @ feature.means - feature.slow
        feature.slow = single(feature.slow + trust * max(by_count, by_age) * gap)


def nudge(entries, y, size, score, rows, has_intercept):
    def rarity(feature):
        return 1 / (1 + max(feature.count - 1, 0) / rare_count(rows)) ** 3

    length = sum(value**2 * rarity(feature) for feature, value in entries)
    step, shift = y * size * expit(-y * score) / math.sqrt(1 + 0.2 * size * length), 0
    for feature, value in entries:
        change = step * value * rarity(feature)
        feature.slow = single(feature.slow + change)
        if feature.count < rows / 2:
            shift += change * value * max(feature.count - 0.7, 0.3) / rows
    if has_intercept:
        intercept, value = entries[-1]
        intercept.slow = single(intercept.slow - 0.75 * shift / value)


def rare_count(rows):
    return max(4, rows / 1000)
